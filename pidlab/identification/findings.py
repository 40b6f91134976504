"""Say in an engineer's words what a test found, what it could not show, and what to test next."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pidlab.identification import hypothesis as slots
from pidlab.identification.candidate import Candidate
from pidlab.identification.explaining import Explanation
from pidlab.identification.hypothesis import DELAY, LEAD, Hypothesis, Start, Valve
from pidlab.identification.models import damping_of, delay_range, lags_of, local_gains
from pidlab.identification.noise import NoiseSpectrum
from pidlab.identification.points import Points
from pidlab.identification.signals import moves_constantly
from pidlab.logs import Log

_RINGING = 0.6  # With less damping, a step overshoots by a tenth or more.
_RINGING_ROWS = 10  # A period of fewer rows only sharpens the corner of a response.
_OVERSHOOTING_LEAD = 1.5  # times the longest lag. A shorter one overshoots too little to be seen.
_NOTABLE_RATIO = 1.2  # Gains that differ by less are the same to a robust loop.

_NOTABLE_SHARE = 0.1
"""Of the response's time or size: a lead or a slack below this is not worth a remark."""

_UNEXPLAINED = 0.05
"""A slow error of this share of the measurement's range may hide a fault that no shape has."""

_COARSE_ROWS = 0.3
"""Rows further apart than this share of the delay and the short lags leave the gains in doubt."""

_WIDE_SET = 1.25  # The ratio of gains at which the set's limit on Ms, not the best fit's, decides.

_UNSEEN_START = 0.05
"""Of the lags. For the delay and this much longer, a move made as the log began hardly shows."""


class Findings(NamedTuple):
    """Sentences for the verdict. Each of `reserves` is a risk that no gains can cover."""

    found: tuple[str, ...]
    tested: str
    reserves: tuple[str, ...]
    next_test: str


def findings_of(
    log: Log,
    explanation: Explanation,
    noise: NoiseSpectrum,
    drift: float,
    compressed: bool,
) -> Findings:
    """`drift` is the deviation of the best fit's slow error."""
    best, edges, points = explanation.best, explanation.edges, explanation.fitter.points
    start = float(log.mv[0] if log.mv_before is None else log.mv_before)
    found = [*_of_shape(best, log.sample_time), *_of_valve(best, points, start)]
    found += _of_upsets(explanation.evident, best)
    if best.hypothesis.interpolated:
        found.append(
            f"The ramps in {log.mv_name!r} are a historian's interpolation: each was taken as a "
            "step at its end."
        )
    if compressed:
        found.append("A historian compressed the measurement, so only the stored values were used.")
    elif noise.variances.size and noise.variances.max() > max(noise.white, drift / 2) ** 2:
        period = 2 * math.pi / noise.frequencies[noise.variances.argmax()]
        if period < points.observed / 10:
            found.append(f"The measurement carries a wave with a period of about {period:.2g} s.")
    low, high = min(start, log.mv.min()), max(start, log.mv.max())
    tested = (
        f"The test covered outputs from {low:.4g} to {high:.4g}, and measurements from "
        f"{log.pv.min():.4g} to {log.pv.max():.4g}."
    )
    reserves = _reserves(log, best, drift / points.pv_range)
    remedies = [remedy for _, remedy in reserves] + [_further_test(points, edges)]
    return Findings(tuple(found), tested, tuple(reserve for reserve, _ in reserves), remedies[0])


def _of_shape(best: Candidate, sample_time: float) -> list[str]:
    x, lags, damping, found = best.parameters, lags_of(best), damping_of(best), []
    if best.hypothesis.shape.integrating:
        found.append("The process integrates: it ramps instead of settling.")
    if damping < _RINGING:
        natural = math.exp((x[slots.LAG] + x[slots.SECOND]) / 2)
        period = 2 * math.pi * natural / math.sqrt(1 - damping**2)
        if period > _RINGING_ROWS * sample_time:
            found.append(
                f"It rings, with a period of {period:.3g} s and a damping of {damping:.2g}."
            )
    notable = _NOTABLE_SHARE * (lags[-1] + max(x[DELAY], 0.0))
    if x[LEAD] < -max(notable, _NOTABLE_SHARE * lags[0]):
        found.append("It first moves the wrong way.")
    elif x[LEAD] > _OVERSHOOTING_LEAD * lags[0] and not best.hypothesis.shape.integrating:
        found.append("It overshoots by itself before it settles.")
    elif x[LEAD] > max(2 * lags[-1], notable):
        found.append("It answers quickly at first, and then creeps.")
    return found


def _of_valve(best: Candidate, points: Points, start: float) -> list[str]:
    valve, gains = best.hypothesis.valve, local_gains(best, points)
    if valve.has_slack:
        slack = best.parameters[slots.SLACK] * points.mv_range
        return [f"The valve has about {slack:.2g} of slack or stiction, in the output's unit."]
    if abs(gains).max() < _NOTABLE_RATIO * abs(gains).min():
        return []
    if valve == Valve.DIRECTIONAL:
        return [f"The gain is {gains[0]:.3g} as the output rises, and {gains[1]:.3g} as it falls."]
    knots = start + points.inputs.knots * points.mv_range
    weakest, strongest = (
        f"{gains[i]:.3g} between outputs of {knots[i]:.4g} and {knots[i + 1]:.4g}"
        for i in (abs(gains).argmin(), abs(gains).argmax())
    )
    ratio = abs(gains).max() / abs(gains).min()
    return [f"The gain varies {ratio:.2g}-fold: it is {weakest}, and {strongest}."]


def _of_upsets(hypothesis: Hypothesis, best: Candidate) -> list[str]:
    found = []
    if hypothesis.start != Start.AT_REST:
        found.append("The process was not at rest when the log began.")
    if hypothesis.drifting:
        found.append("The measurement also drifts steadily.")
    if hypothesis.loads:
        times = np.sort(best.parameters[slots.LOAD_TIMES :][: hypothesis.loads])
        listed = ", ".join(
            np.format_float_positional(t, 3, fractional=False, trim="-") for t in times
        )
        found.append(f"Something upset it at about {listed} s.")
    return found


def _reserves(log: Log, best: Candidate, drift: float) -> list[tuple[str, str]]:
    """Each reserve, with the test that would settle it."""
    moves, found = log.inputs[0], []
    sizes = moves.sizes
    waited = moves.times[0] - log.t[0]
    unseen = best.parameters[DELAY] + _UNSEEN_START * sum(lags_of(best))
    if log.mv_before is None and sizes.size == 1 and log.mv[0] != 0 and waited < unseen:
        found.append(
            (
                f"the log begins too late to show that the output had long been {log.mv[0]:.4g}. "
                "If it had not, the gain and the delay are wrong: give its earlier level with "
                "mv_before= (--mv-before)",
                "a step after the log has shown the process at rest",
            )
        )
    if best.hypothesis.valve.has_slack:
        found.append(
            (
                "the valve's slack can make the loop hunt, and no tuning cures that",
                "the same steps once the valve is mended",
            )
        )
    if not moves_constantly(log) and len(set(np.sign(sizes))) == 1:
        found.append(
            (
                "only one direction was tested, so slack in the valve could hide a higher gain",
                "a second step the same way, and then one back",
            )
        )
    if moves_constantly(log) and not (log.setpoint or best.hypothesis.interpolated):
        found.append(
            (
                "the output moves in most rows, and if the loop was in automatic, feedback can "
                "bias the fit",
                "a step in manual, or the same log with its set-point",
            )
        )
    if drift > _UNEXPLAINED:
        found.append(
            (
                f"the best model leaves a slow error of {drift:.0%} of the measurement's range",
                "larger steps, up and down, while the process is quiet",
            )
        )
    return found


def _further_test(points: Points, edges: Sequence[Candidate]) -> str:
    """With no reserve to settle, the test that would narrow the set the most."""
    best = edges[0]
    lags = lags_of(best)[0 if best.hypothesis.shape.integrating else 1 :]
    quickness = delay_range(best, points)[0] + sum(lags)
    if points.gap > _COARSE_ROWS * quickness:
        return "the same steps with rows closer together, which would pin down the delay"
    gains = [abs(local_gains(edge, points)).max() for edge in edges]
    longest = max(delay_range(edge, points)[1] for edge in edges)
    if max(gains) > _WIDE_SET * gains[0] or longest > _WIDE_SET * (quickness + points.gap):
        return "larger steps, or more of them"
    if len(points.inputs.knots) == 2:
        return "a step beyond these two outputs, since slack in the valve can hide between two"
    return "the same steps at another operating point"
