"""Whether a loop keeps its limits on Ms, as a yes or no and in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pidlab.analysis import Analysis
from pidlab.controllers.gains import PIDs
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.problem import Problem

_TOLERANCE = 2e-4
"""Gains are tuned right up to a limit, and two sweeps of one loop can differ by this share."""

_ROBUST_MS = 2.0
"""The textbooks' upper end for Ms. It leaves a gain margin of 2 and a phase margin of 29°."""

_AT_THE_LIMIT = 0.025  # A search ends within this share of a limit that holds it back.


@dataclass(frozen=True)
class Verdict:
    """Ms on the nominal plant and at its highest in the range, beside the problem's limits.

    Attributes:
        in_manual: The highest Ms of one loop with the others in manual, if that can happen.
        tightest: The Ms and the limit of the plant in the range that comes off worst.
    """

    problem: Problem
    ms: float
    worst_ms: float
    in_manual: float | None
    tightest: tuple[float, float]

    @classmethod
    def of(cls, problem: Problem, analyses: Sequence[Analysis]) -> "Verdict":
        """Judge a loop by the worst of several analyses, such as continuous and digital."""
        in_manual = [ms for each in analyses for ms in each.peaks_in_manual.values()]
        checked = [(ms, problem.range_ms) for ms in in_manual]
        for batch, peaks in (each.range_peaks for each in analyses):
            limits = problem.ms_limits(batch)
            worst = np.argmax(peaks / limits)
            checked.append((float(peaks[worst]), float(limits[worst])))
        return cls(
            problem,
            max(each.ms for each in analyses),
            max(each.worst_ms for each in analyses),
            max(in_manual, default=None),
            max(checked, key=lambda pair: pair[0] / pair[1]),
        )

    @property
    def safe(self) -> bool:
        return within_limit(self.ms, self.problem.max_ms) and within_limit(*self.tightest)

    def __str__(self) -> str:
        ms, max_ms, evidence = self.ms, self.problem.max_ms, self.problem.evidence
        nominal, all_plants = "on the nominal plant", "in the range"
        if evidence:
            nominal, all_plants = "on the best fit", "among those that the log allows"
        if ms == math.inf:
            return f"UNSTABLE {nominal}. Do not use these gains."
        if self.in_manual == math.inf:
            return "UNSTABLE with some loops in manual. Do not use these gains."
        if self.worst_ms == math.inf:
            return f"UNSTABLE on some plants {all_plants}. Do not use these gains."
        all_plants = "on the plants that the log allows" if evidence else all_plants
        if not within_limit(ms, max_ms):
            return f"Stable, but Ms is {ms:.2f}, which exceeds max_ms = {max_ms:g}."
        if not self.safe:
            peak, limit = self.tightest
            where = "with some loops in manual" if peak == self.in_manual else all_plants
            return f"Stable, but Ms reaches {peak:.2f} {where}, over {limit:g}."
        text = f"{self._grade}: Ms is {ms:.2f} {nominal}"
        if not self.problem.plant.certain:
            text += f", and at most {self.worst_ms:.2f} {all_plants}"
        if self.in_manual:
            text += f". With the others in manual, a loop's is at most {self.in_manual:.2f}"
        return f"{text}."

    @property
    def _grade(self) -> str:
        if not within_limit(self.ms, _ROBUST_MS):
            return "Within your limit, but with thin margins"
        evidence = self.problem.evidence
        return "Within the limits, with a reserve" if evidence and evidence.reserves else "Robust"

    def on_the_log(self, pids: PIDs | None) -> list[str]:
        """What a log showed, which limits decided the `pids` if any did, and what to test next."""
        if (evidence := self.problem.evidence) is None:
            return []
        deciding = self._deciding_limits(pids) if pids and self.safe else []
        return [
            *(f"Reserve: {reserve}." for reserve in evidence.reserves),
            *evidence.found,
            evidence.tested,
            *([f"The gains are held back by {_listed(deciding)}."] if deciding else []),
            f"The further test that would buy the most: {evidence.next_test}.",
        ]

    def _deciding_limits(self, pids: PIDs) -> list[str]:
        constraints, (peak, limit) = Constraints.of(self.problem), self.tightest
        shares = {
            "the limit on Ms": self.ms / self.problem.max_ms,
            "the doubt that the log leaves about the plant": peak / limit,
            "the limit on noise in the output": constraints.noise_share(pids),
            "the limit on overshoot": constraints.overshoot_share(pids),
        }
        return [name for name, share in shares.items() if abs(share - 1) < _AT_THE_LIMIT]


def _listed(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def within_limit(ms: float, limit: float) -> bool:
    return ms <= limit * (1 + _TOLERANCE)
