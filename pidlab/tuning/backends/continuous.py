"""The quick back end, for one linear loop that may be taken as continuous and unlimited."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from pidlab.analysis.step import BAND
from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.controllers.gains import Gains, PIDs
from pidlab.plants import Factors
from pidlab.simulation.continuous import step_response
from pidlab.simulation.time_scales import LONGEST_STABLE_STEP, time_scales
from pidlab.tuning.backends.base import Backend, StepMeasures
from pidlab.tuning.backends.continuous_costs import ContinuousCosts
from pidlab.tuning.overshoot import room_used, weight_for
from pidlab.tuning.problem import Problem

_FIRST_HORIZON = 6
"""In the loop's slowest times. A response that has not settled by then gets four times as long."""

_FINENESS = 0.05
"""The step of a check, as a share of the loop's sharpest time."""

_FEWEST_SAMPLES, _MOST_SAMPLES, _MOST_IN_SLOW_TIME = 300, 20_000, 12_500

_MAX_STEPS = 1_000_000
_LONG_RUN, _LONG_RUNS_BUDGET = _MAX_STEPS / 20, 20.0 * _MAX_STEPS
"""Runs of over so many steps share a budget, so that a hopeless search ends within seconds."""

_ECHOING, _FAR_OFF = 5, 3.0
"""Echoes this many times quicker than the loop need very short steps. A rough look is enough if it
leaves so many points of overshoot to spare."""

_NEVER_SETTLES = 1e9


class ContinuousBackend(Backend):
    """The nominal plant is checked with any delay that the design adds, and also without."""

    def __init__(self, problem: Problem) -> None:
        self.problem, plant = problem, problem.model.factors
        later = [plant.delayed(problem.design_delay)] if problem.design_delay else []
        self._nominals = [*later, plant]
        self._last: tuple[PID | None, list[Array]] = None, []
        self._budget = _LONG_RUNS_BUDGET

    @cached_property
    def _drawn(self) -> Factors:
        if self.problem.plant.certain:
            return self._nominals[0]
        return self.problem.factor(self.problem.draws()[0])

    def near(self, centre: PIDs, costed: bool = True) -> Callable[[Gains], StepMeasures]:
        problem, nominals = self.problem, len(self._nominals)
        if not problem.integral:
            # The offset falls as kp rises, and there is no overshoot to limit.
            return lambda gains: StepMeasures(-np.log(abs(gains.kp.T)), np.zeros((0, len(gains))))
        with_draws = costed and not problem.plant.certain
        plants = [*self._nominals, self._drawn] if with_draws else self._nominals
        joined = Factors.join(*plants) if len(plants) > 1 else plants[0]
        score = ContinuousCosts(problem, joined, centre[0])

        def measure(gains: Gains) -> StepMeasures:
            costs, overshoots = score(gains)
            cost = problem.risk.terms(costs[nominals:]) if with_draws else costs[:1]
            return StepMeasures(np.log(cost), overshoots[:nominals])

        return measure

    def cost(self, pids: PIDs) -> float:
        if not self.problem.integral:
            return 1 / abs(pids[0].kp)
        costs, _ = ContinuousCosts(self.problem, self._drawn, pids[0])(Gains.of(pids))
        return float(self.problem.risk(costs)[0])

    def overshoot(self, pids: PIDs) -> float:
        (pid,) = pids
        kick = pid.b * pid.kp
        peak = max((base + kick * load if kick else base).max() for base, load in self._steps(pid))
        return float(100 * (peak - 1))

    def largest_weights(self, pids: PIDs, ceiling: float, highest: Array) -> Array:
        (pid,) = pids
        steps, top = self._steps(pid), 1 + ceiling / 100
        used = max(room_used(base, pid.kp * load, top).max() for base, load in steps)
        return np.minimum(weight_for(used), highest)

    def _steps(self, pid: PID) -> list[Array]:
        """For each nominal plant, the responses to a set-point step with b = 0 and to a load."""
        pid = replace(pid, b=0.0) if pid.b else pid
        if self._last[0] != pid:
            self._last = pid, [self._until_settled(plant, pid) for plant in self._nominals]
        return self._last[1]

    def _until_settled(self, plant: Factors, pid: PID) -> Array:
        """Samples of the step responses, far enough to hold their peak.

        A loop that does not settle within the work allowed counts as overshooting without end.
        """
        fast, slow, sharp = time_scales(plant, pid)
        horizon = _FIRST_HORIZON * slow
        if sharp < fast / _ECHOING:
            samples = min(math.ceil(slow / sharp / _FINENESS), _MOST_SAMPLES)
            base, load = rough = step_response(plant, pid, horizon, samples, fineness=1.0)[1]
            peak = 100 * (max(base.max(), (base + pid.kp * load).max()) - 1)
            if peak < (self.problem.objective.max_overshoot or 0.0) - _FAR_OFF and _settled(base):
                return rough
        spacing, parts = max(_FINENESS * sharp, slow / _MOST_IN_SLOW_TIME), []
        while True:
            steps = horizon / min(spacing, LONGEST_STABLE_STEP * fast)
            if steps >= min(_MAX_STEPS, self._budget):
                return np.full((2, 1), _NEVER_SETTLES)
            if steps > _LONG_RUN:
                self._budget -= steps
            samples = min(max(math.ceil(steps / 2) + 1, _FEWEST_SAMPLES), _MOST_SAMPLES)
            parts.append(y := step_response(plant, pid, horizon, samples, spacing / sharp)[1])
            if _settled(y[0]):
                return y if len(parts) == 1 else np.concatenate(parts, axis=1)
            horizon, spacing = 4 * horizon, 4 * spacing


def _settled(response: Array) -> bool:
    """Whether the last quarter of a set-point's response stays within the settling band."""
    return bool(np.abs(response[len(response) * 3 // 4 :] - 1).max() < BAND)
