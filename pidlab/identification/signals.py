"""Recognise how a log's signals move: in steps, constantly, together, or under feedback."""

import numpy as np

from pidlab.logs import Log
from pidlab.logs.compression import corners_of
from pidlab.logs.log import Moves

# A controller's output changes in over this share of the rows,
_BUSY_SHARE = 0.3
_CREEP_SIZE = 0.2  # by less than this share of its range on average. A switching test moves more.
# A stepped signal changes in under this share of the rows,
_STEPPED_SHARE = 0.1
_JUMP_SIZE = 0.25  # and once by over this share of its range. A coarse sensor moves less.
_COLLINEAR = 0.999  # the squared correlation above which two inputs count as one

_LAW_ORDER = 3  # past rows that a control law may use, which is enough for a filtered PID
_MIN_LAW_ROWS = 40  # five for each of the law's terms; fewer could match by chance
_MAX_LAW_ROWS = 5000  # More are slower, and change the answer little.
_ROUNDING = 1e-6  # of the input's range: a remainder below this is no remainder
_LEFT_BY_LAW = 0.3  # Under feedback, the measurement cuts the remainder to below this share.
# A set-point step leaves a remainder above both this share of the range and this many deviations.
_STEP_SHARE = 0.02
_STEP_DEVIATIONS = 5

# A controller's answer to a set-point step is clear if it is this many times its moves before.
_CLEAR_KICK, _ROWS_BEFORE_A_KICK = 5.0, 30

_LARGE_MOVE = 0.08  # of a signal's range: a step that someone made, and not a controller's jitter

_RAMP_ROWS = 4  # A move that takes fewer rows is a step, as far as the fit can tell.
_MOST_RAMPS = 40


def large_moves(moves: Moves) -> tuple[np.ndarray, np.ndarray]:
    """Return the times and the sizes of a signal's steps."""
    sizes = moves.sizes
    large = np.abs(sizes) > _LARGE_MOVE * np.ptp(np.append(moves.levels, 0.0))
    return moves.times[large], sizes[large]


def ramps_as_steps(log: Log) -> Moves | None:
    """Return the output with a step at the end of each straight ramp, or None if it has none.

    A historian that stores only changes draws a line from the last stored value to the next.
    """
    if len(log.inputs[0].times) < _RAMP_ROWS:
        return None
    corners = corners_of(log.t, log.mv)
    ramps = (np.diff(corners) >= _RAMP_ROWS) & (
        np.abs(np.diff(log.mv[corners])) > _LARGE_MOVE * np.ptp(log.mv)
    )
    if len(corners) > _MOST_RAMPS or not ramps.any():
        return None
    return Moves.of(log.t[corners], log.mv[corners], log.mv_before)


def row_gap(log: Log) -> float:
    """Return how long before its row a move may have been made.

    A controller that moves in every row is right, on average, to half a row.
    """
    if moves_constantly(log):
        return log.sample_time / 2
    times = log.inputs[0].times
    rows = np.searchsorted(log.t, times)
    gaps = (times - log.t[np.maximum(rows - 1, 0)])[rows > 0]
    return float(gaps.min()) if gaps.size else log.sample_time


def moves_constantly(log: Log) -> bool:
    """Say whether the input creeps from row to row, as a controller's output does."""
    steps = np.abs(np.diff(log.mv))
    return bool(np.mean(steps > 0) > _BUSY_SHARE and steps.mean() < _CREEP_SIZE * np.ptp(log.mv))


def only_jumps(values: np.ndarray) -> bool:
    """Say whether a signal moves in a few large steps."""
    steps = np.abs(np.diff(values))
    return bool(steps.max() > _JUMP_SIZE * np.ptp(values) and np.mean(steps > 0) < _STEPPED_SHARE)


def in_proportion(first: np.ndarray, second: np.ndarray) -> bool:
    """Say whether one signal is the other, scaled and shifted."""
    a, b = first - first.mean(), second - second.mean()
    return bool((a @ b) ** 2 > _COLLINEAR * (a @ a) * (b @ b))


def follows_measurement(log: Log) -> bool:
    """Say whether a fixed control law explains every move that the input's own past does not."""
    count = log.t.size
    if count < _MIN_LAW_ROWS:
        return False
    largest_move = _LAW_ORDER + np.abs(np.diff(log.mv[_LAW_ORDER - 1 :])).argmax()
    rows = np.union1d(np.arange(_LAW_ORDER, count, count // _MAX_LAW_ROWS + 1), largest_move)
    lags = range(_LAW_ORDER + 1)
    own_past = [np.ones(rows.size), *(log.mv[rows - lag] - log.mv.mean() for lag in lags[1:])]
    measured = [log.pv[rows - lag] - log.pv.mean() for lag in lags]
    left_by_past = _remainder(log.mv[rows], own_past)
    left_by_law = _remainder(log.mv[rows], own_past + measured)

    span = np.ptp(log.mv)
    has_remainder = left_by_past.std() > _ROUNDING * span
    law_explains_it = left_by_law.std() < _LEFT_BY_LAW * left_by_past.std()
    smallest_step = max(_STEP_SHARE * span, _STEP_DEVIATIONS * left_by_law.std())
    return bool(has_remainder and law_explains_it and np.abs(left_by_law).max() < smallest_step)


def controller_action(log: Log) -> float:
    """Return the way that the output goes as the set-point rises, or zero if that is unclear.

    A loop that does not run away has a plant of the same sign.
    """
    if not (log.setpoint and moves_constantly(log)):
        return 0.0
    ways = set()
    for time, size in zip(*large_moves(log.setpoint), strict=True):
        # The output's first two rows after the step, beside its pairs of rows just before it.
        row = int(np.searchsorted(log.t, time))
        near = log.mv[max(row - _ROWS_BEFORE_A_KICK, 0) : row + 2]
        changes = near[2:] - near[:-2]
        usual = changes[:-2]
        if usual.size and abs(changes[-1]) > _CLEAR_KICK * np.sqrt(np.mean(usual**2)):
            ways.add(float(np.sign(changes[-1] * size)))
    return ways.pop() if len(ways) == 1 else 0.0


def _remainder(values: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
    """Return what is left of `values` after a least-squares fit of the terms."""
    matrix = np.transpose([term / (np.abs(term).max() or 1.0) for term in terms])
    return values - matrix @ np.linalg.lstsq(matrix, values)[0]
