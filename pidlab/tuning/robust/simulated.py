"""Find the best PIDs for loops that need simulating: digital, limited, nonlinear or coupled."""

import math
from dataclasses import replace

import numpy as np

from pidlab.analysis import Analysis
from pidlab.controllers.gains import Gains, PIDs
from pidlab.errors import InfeasibleError
from pidlab.plants.system import Batch, take
from pidlab.simulation.time_scales import system_time_scales
from pidlab.tuning.back_off import DETUNING, back_off, retreating
from pidlab.tuning.backends import Backend, ContinuousBackend, SimulatedBackend
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.constraints.ms import MsLimits
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.feasible import infeasible
from pidlab.tuning.robust.search import improve
from pidlab.tuning.verdict import within_limit

_SCANNED, _CHECKED = 256, 64
_SCAN_LOGS = -3.0, 0.3
"""Limits and nonlinearity mostly ask for lower gains: a scan runs from 0.05 to 1.35 times."""

_SCAN_FINENESS, _SCAN_SPARE_TIME = 0.2, 5.0  # Low gains need long runs, but not fine ones.

_IDLE_DERIVATIVE = 0.01
"""A derivative time below this share of the loop's fastest time does nothing."""


class SimulatedSearch:
    """A search from `start`, the controllers that are best on a simpler form of the loops.

    It moves the controllers that are given a set-point. A cascade's inner one stays as it is.
    """

    def __init__(self, problem: Problem, start: PIDs) -> None:
        self._tuned = problem.system.setpoints
        self.start = Gains.of(start).with_weight(problem.lowest_weight, self._tuned)[0]
        ms = MsLimits(problem, inner_loop=False)
        self._stable_start = self._detuned_for_nominal(ms)
        self.backend = SimulatedBackend(problem, self._stable_start)
        self.problem = self.backend.problem
        # A single loop also keeps every constraint of its linear, continuous form.
        linear: list[Backend] = [] if problem.multiloop else [ContinuousBackend(self.problem)]
        self.constraints = Constraints(self.problem, ms, [*linear, self.backend])

    def _detuned_for_nominal(self, ms: MsLimits) -> PIDs:
        """The start, detuned until the nominal plant keeps its limit on Ms or comes nearest."""
        best, least = self.start, math.inf
        for pids in retreating(self.start, DETUNING, self._tuned):
            if (share := ms.nominal_share(pids)) < least:
                best, least = pids, share
            if share <= 1:
                break
        if least == math.inf:
            raise InfeasibleError("No controllers were found that stabilise these loops together.")
        return best

    def optimise(self) -> PIDs:
        """The best controllers that meet the constraints. Raises if none is found."""
        best, corners = self._best_from(self.start), list[Batch]()
        while (corner := self._broken_corner(best)) is not None:
            corners.append(corner)
            self.constraints.ms = MsLimits(self.problem, inner_loop=False, corners=tuple(corners))
            best = self._best_from(best)
        return self.constraints.with_best_weights(best)

    def _broken_corner(self, pids: PIDs) -> Batch | None:
        """Where a range has too many corners to check them all, search for one over its limit."""
        problem = self.problem
        if not problem.system.searched:
            return None
        batch, peaks = Analysis(problem.system, pids, problem.sample_time).range_peaks
        limits = problem.ms_limits(batch)
        worst = int(np.argmax(peaks / limits))
        if within_limit(peaks[worst], limits[worst]):
            return None
        return take(batch, [[worst]] * len(batch))

    def _best_from(self, start: PIDs) -> PIDs:
        constraints = self.constraints
        starts = back_off(start, constraints.met, DETUNING, self._tuned), self._scanned(start)
        if ends := [improve(constraints, pids) for pids in starts if pids is not None]:
            best = min(ends, key=self.backend.cost) if len(ends) > 1 else ends[0]
            return self._without_idle_derivatives(best)
        nearest = improve(constraints, self._stable_start, feasible=False)
        if not constraints.met(nearest):
            raise infeasible(constraints, nearest)
        return nearest

    def _scanned(self, start: PIDs) -> PIDs | None:
        """A second start from a wide scan, since a nonlinear loop's cost may have many valleys."""
        if not (self.problem.closed_loop.nonlinear and self.problem.integral):
            return None
        logs = np.random.default_rng(0).uniform(*_SCAN_LOGS, (_SCANNED, self._tuned, 4))
        kp, ki, kd, _ = np.exp(logs).transpose(2, 0, 1)
        options = Gains.of(start).scaled(kp, ki, kd, tf=kd / kp, first=self._tuned)
        nominal = self.backend.as_designed(self.problem.system.alone())
        (costs,) = self.backend.steps.costs(nominal, start, _SCAN_FINENESS, _SCAN_SPARE_TIME)(
            options
        )
        return next(filter(self.constraints.met, options.take(np.argsort(costs)[:_CHECKED])), None)

    def _without_idle_derivatives(self, pids: PIDs) -> PIDs:
        """Drop a derivative term that the search was driving to zero, where that is allowed."""
        shortest = _IDLE_DERIVATIVE * system_time_scales(self.problem.system, pids).fast
        tidied = tuple(
            replace(pid, kd=0.0, tf=0.0) if i < self._tuned and pid.kd / pid.kp < shortest else pid
            for i, pid in enumerate(pids)
        )
        return tidied if tidied != pids and self.constraints.met(tidied) else pids
