"""Boil a log down to at most a few thousand points, in its own units, for the many fits to come.

A response changes quickly just after a move and slowly later on, so later rows are averaged.
"""

from dataclasses import dataclass

import numpy as np

from pidlab.compiled import Array
from pidlab.identification.first_order.search import averaged
from pidlab.identification.hypothesis import MAX_SEGMENTS, Hypothesis
from pidlab.identification.prediction import Inputs
from pidlab.identification.signals import large_moves, moves_constantly
from pidlab.logs import Log
from pidlab.logs.log import Moves

_FEWEST, _FOR_EACH_MOVE, _MOST = 500, 100, 2000
"""How many points are kept. Each then spans at most about 2 % of the time since its move."""

_MOST_STEPS = 40
"""A test with more large moves than this is busy all along, and is averaged evenly."""

_POINTS_IN_A_RESPONSE = 20
"""If evenly spaced points would be fewer, only a stretch of the log is kept."""

_WARM_UP = 10
"""Before such a stretch, the input is followed closely for so many response times."""

_SAME_LEVEL = 0.04
"""Levels of the output within this share of its range count as one operating point."""

_EVEN_SEGMENTS = 3  # For an output that visits too many levels for each to have its own gain.


@dataclass(frozen=True, eq=False)
class Points:
    """Means of `counts` rows of the measurement. It and the output are scaled to unit range.

    Attributes:
        rows: Those of the log that the points cover.
        stepped: The inputs with the output's ramps as steps, if it has any.
        stepped_moves: Those steps in the output's own unit.
        step_times: When the output, or in automatic the set-point, made a large move.
        gap: How long before its row a move may have been made.
        observed: The time from the first move to the last point.
    """

    t: Array
    y: Array
    counts: Array
    rows: slice
    inputs: Inputs
    stepped: Inputs | None
    stepped_moves: Moves | None
    step_times: Array
    pv_origin: float
    pv_range: float
    mv_range: float
    other_range: float
    sample_time: float
    gap: float
    observed: float

    def inputs_for(self, hypothesis: Hypothesis) -> Inputs:
        return (self.stepped if hypothesis.interpolated else None) or self.inputs


def points_of(
    log: Log, kept: Array, lag: float, delay: float, gap: float, stepped: Moves | None
) -> Points:
    """Average the rows `kept`, for a plant of roughly this `lag` and `delay`."""
    t, pv, moves = log.t[kept], log.pv[kept], log.inputs[0]
    step_times = large_moves(
        log.setpoint if log.setpoint and moves_constantly(log) else stepped or moves
    )[0]
    if 0 < len(step_times) <= _MOST_STEPS:
        rows = slice(0, len(t))
        count = min(_FEWEST + _FOR_EACH_MOVE * len(step_times), _MOST)
        starts = _widening(t, step_times, max(delay, 5 * log.sample_time), count)
    else:
        rows = _stretch(t, moves, (lag + delay) / _POINTS_IN_A_RESPONSE)
        t, pv = t[rows], pv[rows]
        starts = np.unique(np.linspace(0, len(t), _MOST, endpoint=False).astype(int))
    if log.setpoint and moves_constantly(log):
        # The controller echoes each row's noise, so the output would "explain" a mean's noise.
        counts, times, means = np.ones(len(starts)), t[starts], pv[starts]
    else:
        counts = np.diff(starts, append=len(t))
        times, means = (np.add.reduceat(values, starts) / counts for values in (t, pv))
    earlier = np.linspace(max(t[0] - _WARM_UP * (lag + delay), 0.0), t[0], _FEWEST)
    edges = np.unique([0.0, *earlier, *t[starts], t[-1]])
    mv_range, other_range = (
        float(np.ptp(np.append(m.levels, 0.0))) for m in (moves, log.inputs[-1])
    )

    def scaled(output: Moves) -> Inputs:
        output = averaged(output, edges)
        other = Moves(np.zeros(0), np.zeros(0))
        if len(log.inputs) > 1:
            other = averaged(log.inputs[1], edges)
        levels = output.levels / mv_range
        return Inputs(output.times, levels, other.times, other.levels / other_range, _knots(levels))

    origin, pv_range = float(means.mean()), float(np.ptp(pv)) or 1.0
    return Points(
        t=times,
        y=(means - origin) / pv_range,
        counts=counts.astype(float),
        rows=slice(int(kept[rows.start]), int(kept[rows.stop - 1]) + 1),
        inputs=scaled(moves),
        stepped=scaled(stepped) if stepped else None,
        stepped_moves=stepped,
        step_times=step_times,
        pv_origin=origin,
        pv_range=pv_range,
        mv_range=mv_range,
        other_range=other_range,
        sample_time=log.sample_time,
        gap=gap,
        observed=float(times[-1] - max(moves.times[0], times[0])),
    )


def _widening(t: Array, step_times: Array, narrow_for: float, count: int) -> Array:
    """The first row of each of about `count` points, which widen with the time since a step."""
    if len(t) <= count:
        return np.arange(len(t))
    last_step = np.searchsorted(step_times, t, side="right") - 1
    since = np.abs(t - step_times[np.maximum(last_step, 0)])
    density = 1 / (since + narrow_for)
    # No row can fill more than one point, so what it would have filled goes to the others.
    for _ in range(4):
        density = np.minimum(density * (count / density.sum()), 1.0)
    filled = np.floor(np.cumsum(density) + 1e-9)
    return np.union1d(
        np.flatnonzero(np.diff(filled, prepend=-1)), np.searchsorted(t[:-1], step_times)
    )


def _stretch(t: Array, moves: Moves, widest_point: float) -> slice:
    """As many rows about the largest move as the points can resolve."""
    rows_in_a_point = max(int(widest_point * len(t) / (t[-1] - t[0])), 1)
    count = min(_MOST * rows_in_a_point, len(t))
    largest = moves.times[np.abs(moves.sizes).argmax()]
    first = int(np.clip(np.searchsorted(t, largest) - count // 5, 0, len(t) - count))
    return slice(first, first + count)


def _knots(levels: Array) -> Array:
    """The levels of the output between which the gain is taken as constant."""
    visited = np.unique(np.append(levels, 0.0))
    apart = np.diff(visited) > _SAME_LEVEL
    knots = visited[np.append(True, apart)]
    knots[-1] = visited[-1]
    creeps = np.diff(visited)[~apart].sum() > 2 * _SAME_LEVEL
    if creeps or len(knots) > MAX_SEGMENTS + 1:
        return np.linspace(visited[0], visited[-1], _EVEN_SEGMENTS + 1)
    return knots
