"""Refuse a test that cannot support a tuning, and say which test to run instead."""

import numpy as np
from scipy.ndimage import median_filter

from pidlab.errors import InputError
from pidlab.identification.choice import Estimate
from pidlab.logs.log import Log

_STEP_TEST = (
    "Put the loop in manual, let it settle, step the output far enough to move the "
    "measurement by five times its noise, and hold it until the measurement settles."
)
# A random walk's best chance match, over all lags and delays, seldom scores this much.
_EVIDENCE = 18.0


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
    if (after := np.count_nonzero(log.t > moves.times[0])) < 8:
        raise PoorTestError(
            f"The record is too short: only {after} rows follow the input's first move. "
            "Keep logging until the measurement settles."
        )
    if not all(other.times.size for other in log.inputs[1:]):
        raise PoorTestError(
            f"The second input {log.disturbance_name!r} never moves. "
            "Leave out disturbance= (--disturbance)."
        )
    if log.disturbance is not None and _in_proportion(log.mv, log.disturbance):
        raise PoorTestError(
            f"{log.mv_name!r} and {log.disturbance_name!r} move together, so their effects "
            "cannot be told apart. Step the output while the second input is steady."
        )
    if moves_constantly(log) and _only_jumps(log.pv) and not _only_jumps(log.mv):
        raise PoorTestError(
            f"{log.pv_name!r} moves in steps while {log.mv_name!r} moves smoothly, so the two "
            "look swapped. Give the controller output as mv= (--mv) and the measurement as "
            "pv= (--pv). If they are right, make a step that the sensor can resolve."
        )
    if moves_constantly(log) and _follows_measurement(log):
        raise PoorTestError(
            f"This is closed-loop data with no excitation: {log.mv_name!r} only reacts to "
            f"{log.pv_name!r}, so a fit would describe the controller. {_STEP_TEST}"
        )


def moves_constantly(log: Log) -> bool:
    """Say whether the input creeps from row to row, as a controller's output does."""
    steps = np.abs(np.diff(log.mv))
    return bool(np.mean(steps > 0) > 0.3 and steps.mean() < 0.2 * np.ptp(log.mv))


def _in_proportion(first: np.ndarray, second: np.ndarray) -> bool:
    a, b = first - first.mean(), second - second.mean()
    return bool((a @ b) ** 2 > 0.999 * (a @ a) * (b @ b))


def _only_jumps(values: np.ndarray) -> bool:
    steps = np.abs(np.diff(values))
    return bool(steps.max() > 0.25 * np.ptp(values) and np.mean(steps > 0) < 0.1)


def _follows_measurement(log: Log) -> bool:
    """Say whether a fixed control law explains every move that the input's own past does not."""
    rows = log.t.size
    if rows < 40:
        return False
    largest = np.abs(np.diff(log.mv))[2:].argmax() + 3
    now = np.union1d(np.arange(3, rows, rows // 5000 + 1), largest)
    own = [np.ones(now.size), *(log.mv[now - back] - log.mv.mean() for back in (1, 2, 3))]
    measured = [log.pv[now - back] - log.pv.mean() for back in range(4)]
    left = []
    for terms in (own, own + measured):
        matrix = np.transpose([term / (np.abs(term).max() or 1.0) for term in terms])
        left.append(log.mv[now] - matrix @ np.linalg.lstsq(matrix, log.mv[now])[0])
    span = np.ptp(log.mv)
    explained = left[0].std() > 1e-6 * span and left[1].std() < 0.3 * left[0].std()
    return bool(explained and np.abs(left[1]).max() < max(0.02 * span, 5 * left[1].std()))


def check_fit(log: Log, found: Estimate, observed: float, rms: float, noise: float) -> None:
    """Refuse a fit that the record does not pin down."""
    trial, (gain, tau, delay) = found.trial, found.values
    response = gain * trial.basis[0]
    doubt = 2 * found.errors[0] / abs(gain) if gain else np.inf
    unproven = found.evidence < _EVIDENCE
    if moves_constantly(log) and (
        response.std() < 1.5 * rms or unproven or doubt > 0.6 or delay > observed / 4
    ):
        raise PoorTestError(
            f"The log has no usable excitation: {log.mv_name!r} only drifts, as in routine "
            f"closed-loop running, and does not explain the changes in {log.pv_name!r}. "
            + _STEP_TEST
        )
    if np.ptp(response) < 1.5 * rms or ((unproven or doubt > 0.6) and response.std() < rms):
        raise PoorTestError(
            f"The response is lost in noise: the input moves {log.pv_name!r} by about "
            f"{np.ptp(response):.3g}, against noise and upsets of {rms:.3g}. {_STEP_TEST}"
        )
    if not trial.form.integrating and observed - delay < tau:
        raise PoorTestError(
            f"The record is too short: it ends {observed:.4g} s after the first move, when "
            f"{log.pv_name!r} is still far from settled, so the gain would be a guess. Log until "
            "it levels off. If it never does, as with a level or a position, pass "
            "integrating=True (--integrating)."
        )
    if doubt > 0.8 and found.evidence > 2 * _EVIDENCE:
        raise PoorTestError(
            f"The steps are too short: {log.pv_name!r} responds, but the log does not show where "
            "it would settle. Hold at least one step until the measurement levels off."
        )
    if doubt >= 1:
        raise PoorTestError(
            f"The sign of the gain is unclear: it fits as {gain:.3g}, give or take "
            f"{2 * found.errors[0]:.3g}, because {log.pv_name!r} also moves for other reasons. "
            "Make larger steps, up and down, while the process is quiet."
        )
    if unproven or doubt > 0.8:
        raise PoorTestError(
            f"The response is lost in noise and drift: {log.pv_name!r} could have wandered that "
            "far by itself. "
            "Make larger steps, up and down, and hold each until the measurement settles."
        )
    if np.count_nonzero(log.t > log.inputs[0].times[0] + delay) < 6 or delay > 0.84 * observed:
        raise PoorTestError(
            f"The record is too short: {log.pv_name!r} only starts to respond as it ends. "
            "Keep logging until the measurement settles."
        )
    if rms > 5 * noise:
        misfit = np.ptp(median_filter(trial.residual(), 7)) / np.ptp(response)
        if misfit > 0.6:
            raise PoorTestError(
                f"The model does not describe this log: its error spans {misfit:.0%} of the "
                "response. If something upset the process, repeat the test or name that signal "
                "with disturbance= (--disturbance). If the process rings or overshoots by "
                "itself, tune it from a TransferFunction instead."
            )
