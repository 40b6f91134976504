"""Refuse a test that cannot support a tuning, and say which test to run instead.

Each threshold trades a poor model that is accepted against a usable test that is refused.
"""

import numpy as np
from scipy.ndimage import median_filter

from pidlab.errors import InputError
from pidlab.identification.choice import Estimate
from pidlab.identification.signals import (
    follows_measurement,
    in_proportion,
    moves_constantly,
    only_jumps,
)
from pidlab.logs import Log

_STEP_TEST = (
    "Put the loop in manual, let it settle, step the output far enough to move the "
    "measurement by five times its noise, and hold it until the measurement settles."
)
# A random walk's best chance match, over all lags and delays, seldom scores this much.
_EVIDENCE = 18.0
_STRONG_EVIDENCE = 2 * _EVIDENCE  # The response is real, so any doubt is about its size.

# Rows that show the response's shape: after the first move, and after the delay that follows it.
_MIN_ROWS_AFTER_MOVE = 8
_MIN_ROWS_AFTER_DELAY = 6
_MIN_SIGNAL_TO_NOISE = 1.5  # the response's size over the residual's

# The doubt is the half-width of the gain's 95 % interval, as a share of the gain.
_SOME_DOUBT = 0.6  # too much for a drifting input, or for a response smaller than the residual
_MAX_DOUBT = 0.8  # too much for any test
_SIGN_IN_DOUBT = 1.0  # The interval includes zero.

# The longest delay, as a share of the time from the first move to the end.
_MAX_DELAY_SHARE = 0.84  # just inside the end of the search, in `search.py`
_MAX_DELAY_SHARE_IF_DRIFTING = 0.25  # Two drifting signals often match at some long delay.

_MISFIT_OVER_NOISE = 5  # A residual this many times the noise is the model's error, not noise.
_MISFIT_MEDIAN_ROWS = 7  # A median of these keeps a few odd rows out of that error's range.
_MAX_MISFIT = 0.6  # that range, as a share of the response's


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
    if moves_constantly(log) and follows_measurement(log):
        raise PoorTestError(
            f"This is closed-loop data with no excitation: {log.mv_name!r} only reacts to "
            f"{log.pv_name!r}, so a fit would describe the controller. {_STEP_TEST}"
        )


def check_fit(log: Log, found: Estimate, observed: float, rms: float, noise: float) -> None:
    """Refuse a fit that the record does not pin down.

    `observed` is the time from the first move to the end, `rms` is the size of the residual, and
    `noise` is the sensor's part of it.
    """
    regression, (gain, tau, delay) = found.regression, found.values
    response = gain * regression.basis[0]
    doubt = 2 * found.errors[0] / abs(gain) if gain else np.inf
    unproven = found.evidence < _EVIDENCE
    doubtful = unproven or doubt > _SOME_DOUBT
    if moves_constantly(log) and (
        doubtful
        or response.std() < _MIN_SIGNAL_TO_NOISE * rms
        or delay > _MAX_DELAY_SHARE_IF_DRIFTING * observed
    ):
        raise PoorTestError(
            f"The log has no usable excitation: {log.mv_name!r} only drifts, as in routine "
            f"closed-loop running, and does not explain the changes in {log.pv_name!r}. "
            + _STEP_TEST
        )
    if np.ptp(response) < _MIN_SIGNAL_TO_NOISE * rms or (doubtful and response.std() < rms):
        raise PoorTestError(
            f"The response is lost in noise: the input moves {log.pv_name!r} by about "
            f"{np.ptp(response):.3g}, against noise and upsets of {rms:.3g}. {_STEP_TEST}"
        )
    if not regression.form.integrating and observed - delay < tau:
        raise PoorTestError(
            f"The record is too short: it ends {observed:.4g} s after the first move, when "
            f"{log.pv_name!r} is still far from settled, so the gain would be a guess. Log until "
            "it levels off. If it never does, as with a level or a position, pass "
            "integrating=True (--integrating)."
        )
    if doubt > _MAX_DOUBT and found.evidence > _STRONG_EVIDENCE:
        raise PoorTestError(
            f"The steps are too short: {log.pv_name!r} responds, but the log does not show where "
            "it would settle. Hold at least one step until the measurement levels off."
        )
    if doubt >= _SIGN_IN_DOUBT:
        raise PoorTestError(
            f"The sign of the gain is unclear: it fits as {gain:.3g}, give or take "
            f"{2 * found.errors[0]:.3g}, because {log.pv_name!r} also moves for other reasons. "
            "Make larger steps, up and down, while the process is quiet."
        )
    if unproven or doubt > _MAX_DOUBT:
        raise PoorTestError(
            f"The response is lost in noise and drift: {log.pv_name!r} could have wandered that "
            "far by itself. "
            "Make larger steps, up and down, and hold each until the measurement settles."
        )
    rows_after_delay = np.count_nonzero(log.t > log.inputs[0].times[0] + delay)
    if rows_after_delay < _MIN_ROWS_AFTER_DELAY or delay > _MAX_DELAY_SHARE * observed:
        raise PoorTestError(
            f"The record is too short: {log.pv_name!r} only starts to respond as it ends. "
            "Keep logging until the measurement settles."
        )
    if rms > _MISFIT_OVER_NOISE * noise:
        model_error = median_filter(regression.residual(), _MISFIT_MEDIAN_ROWS)
        misfit = np.ptp(model_error) / np.ptp(response)
        if misfit > _MAX_MISFIT:
            raise PoorTestError(
                f"The model does not describe this log: its error spans {misfit:.0%} of the "
                "response. If something upset the process, repeat the test or name that signal "
                "with disturbance= (--disturbance). If the process rings or overshoots by "
                "itself, tune it from a TransferFunction instead."
            )
