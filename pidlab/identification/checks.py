"""Refuse a test that cannot support a tuning, and say which test to run instead.

Most refusals need no threshold of their own: the set of plants holds one that does nothing, or
plants of both signs.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from pidlab.compiled import Array
from pidlab.errors import InputError
from pidlab.identification.candidate import Candidate, Fitter
from pidlab.identification.drift import likeliest_noise
from pidlab.identification.hypothesis import DELAY, LEAD, Start
from pidlab.identification.models import lags_of
from pidlab.identification.prediction import GAIN, LEVEL
from pidlab.identification.selection import MARGIN
from pidlab.identification.signals import (
    follows_measurement,
    in_proportion,
    large_moves,
    moves_constantly,
    only_jumps,
)
from pidlab.logs import Log
from pidlab.logs.log import Moves
from pidlab.plants import FOPDT

_STEP_TEST = (
    "Put the loop in manual, let it settle, step the output far enough to move the "
    "measurement by five times its noise, and hold it until the measurement settles."
)
_LARGER_STEPS = "Make larger steps, up and down, and hold each until the measurement settles."

# Rows that show the response's shape: after the first move, and after the delay that follows it.
_MIN_ROWS_AFTER_MOVE = 8
_MIN_ROWS_AFTER_DELAY = 6

_MIN_SIGNAL_TO_NOISE = 1.5  # the response's size over that of all else in the log
_MAX_DELAY_SHARE = 0.25  # Two drifting signals often match at a delay of more of the log.

_MISFIT_MEDIAN_POINTS = 7  # A median of these keeps a few odd points out of the model's error.
_MAX_MISFIT = 0.6  # that error's range, as a share of the response's


class PoorTestError(InputError):
    """The log was read, but the test in it cannot support a tuning."""


def check_log(log: Log) -> None:
    """Refuse what is plain before any fit."""
    moves = log.inputs[0]
    if not moves.times.size:
        raise PoorTestError(
            f"The input {log.mv_name!r} never moves: it is {log.mv[0]:g} throughout. If it was "
            "stepped just as the log began, give its earlier level with mv_before= "
            f"(--mv-before). Otherwise run a step test. {_STEP_TEST}"
        )
    if np.ptp(log.pv) == 0:
        raise PoorTestError(
            f"The measurement {log.pv_name!r} never moves, so there is no response to fit. "
            "Check the column and the sensor, then make a larger step and log for longer."
        )
    if (after := np.count_nonzero(log.t > moves.times[0])) < _MIN_ROWS_AFTER_MOVE:
        raise PoorTestError(
            f"The record is too short: only {after} rows follow the input's first move. "
            "Keep logging until the measurement settles."
        )
    if not all(other.times.size for other in log.inputs[1:]):
        raise PoorTestError(
            f"The second input {log.disturbance_name!r} never moves. "
            "Leave out disturbance= (--disturbance)."
        )
    if log.disturbance is not None and in_proportion(log.mv, log.disturbance):
        raise PoorTestError(
            f"{log.mv_name!r} and {log.disturbance_name!r} move together, so their effects "
            "cannot be told apart. Step the output while the second input is steady."
        )
    if moves_constantly(log) and only_jumps(log.pv) and not only_jumps(log.mv):
        raise PoorTestError(
            f"{log.pv_name!r} moves in steps while {log.mv_name!r} moves smoothly, so the two "
            "look swapped. Give the controller output as mv= (--mv) and the measurement as "
            "pv= (--pv). If they are right, make a step that the sensor can resolve."
        )
    steady_setpoint = log.sp_name and not (log.setpoint or large_moves(moves)[0].size)
    if moves_constantly(log) and not log.setpoint and (steady_setpoint or follows_measurement(log)):
        raise PoorTestError(
            f"This is closed-loop data with no excitation: {log.mv_name!r} only reacts to "
            f"{log.pv_name!r}, so a fit would describe the controller. {_STEP_TEST}"
        )


def check_response(log: Log, fitter: Fitter, best: Candidate, edges: Sequence[Candidate]) -> None:
    """Refuse a log whose `edges` include no response or the other sign, or that nothing fits."""
    points = fitter.points
    rows = fitter.responses(best, points.t)
    response, residual = best.gain * rows[GAIN], points.y - best.weights @ rows
    size, rms = np.ptp(response), float(np.sqrt(np.average(residual**2, weights=points.counts)))
    unproven = _evidence(fitter, best, rows[LEVEL : LEVEL + 1]) < MARGIN
    both_signs = any(edge.gain * best.gain <= 0 for edge in edges)
    delay = best.parameters[DELAY]
    if moves_constantly(log) and not best.hypothesis.interpolated:
        buried = response.std() < _MIN_SIGNAL_TO_NOISE * (points.y - response).std()
        by_chance = not log.setpoint and (buried or delay > _MAX_DELAY_SHARE * points.observed)
        if unproven or both_signs or by_chance:
            raise PoorTestError(
                f"The log has no usable excitation: {log.mv_name!r} only drifts, as in routine "
                f"closed-loop running, and does not explain the changes in {log.pv_name!r}. "
                + _STEP_TEST
            )
    if (unproven or both_signs) and size < 2 * _MIN_SIGNAL_TO_NOISE * rms:
        raise PoorTestError(
            f"The response is lost in noise: the input moves {log.pv_name!r} by about "
            f"{size * points.pv_range:.3g}, against noise and upsets of "
            f"{rms * points.pv_range:.3g}. {_STEP_TEST}"
        )
    if both_signs:
        raise PoorTestError(
            f"The sign of the gain is unclear: plants of either sign fit the log, because "
            f"{log.pv_name!r} also moves for other reasons. {_ask_for_start(edges)}{_LARGER_STEPS}"
        )
    if unproven:
        raise PoorTestError(
            f"The response is lost in noise and drift: {log.pv_name!r} could have wandered that "
            f"far by itself. {_LARGER_STEPS}"
        )
    if np.count_nonzero(log.t > log.inputs[0].times[0] + delay) < _MIN_ROWS_AFTER_DELAY:
        raise PoorTestError(
            f"The record is too short: {log.pv_name!r} only starts to respond as it ends. "
            "Keep logging until the measurement settles."
        )
    misfit = np.ptp(median_filter(residual, _MISFIT_MEDIAN_POINTS)) / size
    if misfit > _MAX_MISFIT and fitter.noise.drift > fitter.noise.white:
        raise PoorTestError(
            f"No model describes this log: the best one's error spans {misfit:.0%} of the "
            "response. If something upset the process, repeat the test or name that signal "
            "with disturbance= (--disturbance)."
        )


def _evidence(fitter: Fitter, best: Candidate, level: Array) -> float:
    """By how much `best` outscores an input that does nothing, each with its own noise."""
    points = fitter.points
    without = likeliest_noise(points.t, points.counts, level, points.y, restricted=False)[1]
    charge_for_the_level = np.log(len(points.t))
    return float(without + charge_for_the_level - fitter.deviance(best))


def _ask_for_start(candidates: Sequence[Candidate]) -> str:
    if all(each.hypothesis.start != Start.JUST_MOVED for each in candidates):
        return ""
    return "If the output had another level before the log, give it as mv_before= (--mv-before). "


def check_not_only_ramped(log: Log, fitter: Fitter, best: Candidate) -> None:
    """Behind a slow ramp, friction looks just like dead time, and a lag like nothing at all."""
    moves, points = log.inputs[0], fitter.points
    if points.stepped is None or large_moves(moves)[0].size:
        return
    if best.hypothesis.interpolated:
        # A ramp that lasts until the log ends cannot have been a step at its end.
        first_step = large_moves(Moves(*points.stepped[:2]))[0].min(initial=log.t[-1])
        only_ramps = np.count_nonzero(log.t > first_step) < _MIN_ROWS_AFTER_MOVE
    else:
        ramp = len(moves.times) * log.sample_time / len(points.stepped.times)
        only_ramps = ramp > 2 * (sum(lags_of(best)) + best.parameters[DELAY])
    if only_ramps:
        raise PoorTestError(
            f"{log.mv_name!r} only ramps, and more slowly than the process follows. That shows no "
            "dynamics: friction or slack would look just like dead time. Step the output instead, "
            "from a level at which the process already responds."
        )


def check_long_enough(log: Log, model: FOPDT, best: Candidate, observed: float) -> None:
    """A settling process must be followed for a time constant, or its gain would be a guess."""
    # A curved valve can stretch the summary's lag, and a second lag the best fit's.
    x = best.parameters
    needed = min(model.delay + model.tau, x[DELAY] + sum(lags_of(best)) - max(x[LEAD], 0.0))
    if not model.integrating and observed < needed:
        raise PoorTestError(
            f"The record is too short: it ends {observed:.4g} s after the first move, when "
            f"{log.pv_name!r} is still far from settled, so the gain would be a guess. Log until "
            "it levels off. If it never does, as with a level or a position, pass "
            "integrating=True (--integrating)."
        )
