"""The one statement of the constraints, for the optimiser, the neural rules and the faceplates."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Gains, PIDs
from pidlab.tuning.backends import Backend, ContinuousBackend, SimulatedBackend
from pidlab.tuning.constraints.ms import MsLimits
from pidlab.tuning.constraints.noise import noise_gain
from pidlab.tuning.overshoot import overshoot_ceiling
from pidlab.tuning.problem import Problem

_UNSETTLED = 1e6
"""An overshoot of so many times its limit is no figure: it marks a response that never settles."""


class Constraints:
    """Gains meet a problem's constraints if all of these hold:

    1. Ms is within its limit on every plant: see `MsLimits`.
    2. Each controller's noise gain is within the objective's limit.
    3. Set-point overshoot on the nominal plant is within its limit, at the lowest weight b.
    4. On a nonlinear loop, the steps die out on every plant.

    The last two are measured by each of the `backends`. A measure comes as a *share* of its limit,
    so that above one is too much.
    """

    def __init__(self, problem: Problem, ms: MsLimits, backends: Sequence[Backend]) -> None:
        self.problem, self.ms, self.backends = problem, ms, backends
        self.ceiling = overshoot_ceiling(problem)

    @classmethod
    def of(cls, problem: Problem, near: PIDs | None = None, ms: MsLimits | None = None) -> Self:
        """The constraints on gains that are like the stable gains `near`.

        Without those, a single loop's steps are taken as linear and continuous.
        """
        backends: list[Backend] = [] if problem.multiloop else [ContinuousBackend(problem)]
        if near and (problem.needs_simulation or problem.is_digital(near)):
            backends.append(SimulatedBackend(problem, near))
        return cls(problem, ms or MsLimits(problem), backends)

    def met(self, pids: PIDs) -> bool:
        """Whether every constraint holds. The quickest checks come first."""
        return (
            self.noise_share(pids) <= 1
            and self.ms.likely_met(pids)
            and self.overshoot_share(pids) <= 1
            and self.ms.met(pids)
            and self.settles(pids)
        )

    def noise_shares(self, gains: Gains) -> Array:
        """For each candidate, the noise of the loudest controller that a search moves."""
        moved = self._noise_gains[: self.problem.system.setpoints]
        loudest = np.max([noise(gains) for noise in moved], axis=0)
        return np.asarray(loudest / (self.problem.objective.max_noise_gain or math.inf))

    def noise_share(self, pids: PIDs) -> float:
        """The noise of the loudest of all the controllers."""
        if (limit := self.problem.objective.max_noise_gain) is None:
            return 0.0
        gains = Gains.of(pids)
        return float(max(noise(gains)[0] for noise in self._noise_gains) / limit)

    @cached_property
    def _noise_gains(self) -> list[Any]:
        return [noise_gain(loop, index) for index, loop in enumerate(self.problem.loops)]

    def overshoot_share(self, pids: PIDs) -> float:
        if self.ceiling == math.inf:
            return 0.0
        lowest = self._weighted(pids, self.problem.lowest_weight)
        return max(backend.overshoot(lowest) for backend in self.backends) / self.ceiling

    def settles(self, pids: PIDs) -> bool:
        return all(backend.settles(pids) for backend in self.backends)

    def with_best_weights(self, pids: PIDs) -> PIDs:
        """`pids` with the largest set-point weights that keep the constraints."""
        if self.problem.lowest_weight == 1:
            return self._weighted(pids, 1.0)
        weights, lowest = np.ones(self.problem.system.setpoints), self._weighted(pids, 0.0)
        for backend in self.backends if self.ceiling < math.inf else ():
            weights = backend.largest_weights(lowest, self.ceiling, weights)
        # A large kick can leave a limited or nonlinear loop in a cycle.
        halved = (self._weighted(pids, share * weights) for share in (1, 0.5))
        return next(filter(self.settles, halved), lowest)

    def _weighted(self, pids: PIDs, weights: float | Array) -> PIDs:
        """With these weights on the controllers that are given a set-point."""
        count = self.problem.system.setpoints
        each = [weights] * count if isinstance(weights, float) else weights.tolist()
        pairs = zip(pids, each, strict=False)
        return (*(pid if pid.b == b else replace(pid, b=b) for pid, b in pairs), *pids[count:])

    def shortfall(self, pids: PIDs) -> str:
        """How near stable `pids` come to the constraints that they break, in words."""
        objective, shares = self.problem.objective, self.ms.shares(pids)
        peaks, limits = shares * self.ms.limits, self.ms.limits
        reached = [f"Ms {peaks[0]:.3g} (limit {limits[0]:g})"]
        if len(shares) > 1:
            worst = 1 + shares[1:].argmax()
            reached.append(f"Ms {peaks[worst]:.3g} in the range (limit {limits[worst]:g})")
        if 1 < (share := self.overshoot_share(pids)) < _UNSETTLED:
            limit = objective.max_overshoot
            reached.append(f"{share * self.ceiling:.3g} % overshoot (limit {limit:g})")
        if (most := objective.max_noise_gain) and (share := self.noise_share(pids)) > 1:
            reached.append(f"noise gain {share * most:.3g} (limit {most:.3g})")
        if not self.settles(pids):
            reached.append("a step that never dies out (is it too large for the actuator?)")
        return ", ".join(reached)
