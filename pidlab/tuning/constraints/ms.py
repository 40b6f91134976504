"""The limits on Ms, the peak of the sensitivity: one for each plant that the real one may be."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pidlab.analysis.bands import band_distances
from pidlab.analysis.openings import Opening, openings
from pidlab.analysis.peaks import peaks_at
from pidlab.compiled import Array
from pidlab.controllers.gains import Gains, PIDs
from pidlab.plants import Factors
from pidlab.plants.system import Batch, join
from pidlab.tuning.problem import Problem

_SUSPECTS = 3
"""How many of the plants that were worst last time are tried before the whole range."""


class _Limit(NamedTuple):
    opening: Opening
    highest: Array
    """For each plant."""


class MsLimits:
    """The limit on each plant: first the nominal one, then those that cover the range.

    Each plant must keep its limit at every opening of the system. A continuous loop must keep it
    with the delay that the design adds and also without, and a digital one as it is sampled.

    Args:
        digital: False leaves out the sampled loop, for a first design that takes it as continuous.
        inner_loop: Whether to check a cascade's inner loop, which tuning the outer cannot change.
        corners: Further plants of the range to check.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        digital: bool = True,
        inner_loop: bool = True,
        corners: tuple[Batch, ...] = (),
    ) -> None:
        self.problem, self.system = problem, problem.system
        plants, self.limits = self._plants(corners)
        self._continuous: list[_Limit] = []
        if not (problem.multiloop and problem.sample_time):
            delays = problem.assumed_delays if problem.multiloop else [problem.design_delay]
            if any(delays):
                later = [part.delayed(delay) for part, delay in zip(plants, delays, strict=True)]
                self._continuous += self._limits(later, None, inner_loop)
            self._continuous += self._limits(plants, None, inner_loop)
        self._digital: list[_Limit] = []
        if digital and problem.sample_time:
            self._digital = self._limits(plants, problem.sample_time, inner_loop)
        self._last: tuple[PIDs, Array] = (), np.zeros(1)

    def _plants(self, corners: tuple[Batch, ...]) -> tuple[list[Factors], Array]:
        nominal = [model.factors for model in self.system.models]
        if self.system.certain:
            return nominal, np.array([self.problem.max_ms])
        cover = join(self.system.cover(), *corners)
        pairs = zip(nominal, self.system.factor(cover), strict=True)
        limits = np.append(self.problem.max_ms, self.problem.ms_limits(cover))
        return [Factors.join(*pair) for pair in pairs], limits

    def _limits(
        self, plants: list[Factors], sample_time: float | None, inner_loop: bool
    ) -> list[_Limit]:
        found = []
        for opening in openings(self.system, plants, sample_time):
            if opening.in_manual:
                found.append(_Limit(opening, np.append(self.problem.range_ms, self.limits[1:])))
            elif inner_loop or opening.loops[0] < self.system.setpoints:
                found.append(_Limit(opening, self.limits))
        return found

    def _in_force(self, pids: PIDs) -> list[_Limit]:
        if self._digital and self.problem.is_digital(pids):
            return self._continuous + self._digital
        return self._continuous

    def shares(self, pids: PIDs) -> Array:
        """Each plant's Ms as a share of its limit. Infinite where the loop is unstable."""
        if self._last[0] != pids:
            self._last = pids, self._shares(pids, self._in_force(pids))
        return self._last[1]

    def nominal_share(self, pids: PIDs) -> float:
        return float(self._shares(pids, _taken(self._in_force(pids), slice(1)))[0])

    def met(self, pids: PIDs) -> bool:
        return self.likely_met(pids) and bool(self.shares(pids).max() <= 1)

    def likely_met(self, pids: PIDs) -> bool:
        """A quick first look, which spares most gains that fail the slow sweep of the range."""
        limits = self._in_force(pids)
        slow = not all(limit.opening.simple for limit in limits)
        if self._last[0] == pids or not slow or len(self.limits) <= 1 + _SUSPECTS:
            return bool(self.shares(pids).max() <= 1)
        suspects = [0, *np.argsort(-self._last[1])[:_SUSPECTS].tolist()]
        return all(self._shares(pids, [limit]).max() <= 1 for limit in _taken(limits, suspects))

    def _shares(self, pids: PIDs, limits: list[_Limit]) -> Array:
        each = [peaks_at(opening, self.system, pids) / highest for opening, highest in limits]
        return each[0] if len(each) == 1 else np.asarray(np.max(each, axis=0))

    def distances_near(self, centre: PIDs, watched: list[int]) -> Callable[[Gains], Array]:
        """The limits on the `watched` plants as smooth functions of gains close to `centre`.

        They have the shape (watched plants, bands, candidates), and must be at least one.
        """
        each = [
            band_distances(opening, self.system, centre, highest)
            for opening, highest in _taken(self._in_force(centre), watched)
        ]
        if len(each) == 1:
            return each[0]
        return lambda gains: np.hstack([distances(gains) for distances in each])


def _taken(limits: list[_Limit], which: Any) -> list[_Limit]:
    return [_Limit(opening.take(which), highest[which]) for opening, highest in limits]
