"""The general back end, for loops that need simulating: digital, limited, nonlinear or coupled."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Gains, PIDs
from pidlab.errors import InputError
from pidlab.plants.system import Batch, join
from pidlab.tuning.backends.base import Backend, StepMeasures
from pidlab.tuning.backends.continuous_costs import HUGE
from pidlab.tuning.backends.simulated_steps import CHECK_FINENESS, SimulatedSteps
from pidlab.tuning.overshoot import SCANNED_WEIGHTS, overshoot_ceiling, weight_by_scan
from pidlab.tuning.problem import Problem


class SimulatedBackend(Backend):
    """Runs the steps of `problem`. What it leaves open is chosen for the stable gains `near`."""

    def __init__(self, problem: Problem, near: PIDs) -> None:
        self.steps = SimulatedSteps(problem, near)
        self.problem = self.steps.problem

    def as_designed(self, batch: Batch) -> Batch:
        """`batch` with any delay that the design assumes."""
        pairs = zip(batch, self.problem.assumed_delays, strict=True)
        return [part | {"delay": part["delay"] + delay} for part, delay in pairs]

    @cached_property
    def _drawn(self) -> Batch:
        return self.as_designed(self.problem.draws())

    def near(self, centre: PIDs, costed: bool = True) -> Callable[[Gains], StepMeasures]:
        cost = self._logarithmic_cost(centre)
        if overshoot_ceiling(self.problem) == math.inf:
            return lambda gains: StepMeasures(cost(gains), np.zeros((0, len(gains))))
        overshoots = self.steps.overshoots(centre)
        return lambda gains: StepMeasures(cost(gains), overshoots(gains))

    def _logarithmic_cost(self, centre: PIDs) -> Callable[[Gains], Array]:
        problem, risk = self.problem, self.problem.risk
        if not (problem.integral or problem.objective.cost):
            return lambda gains: -np.log(abs(gains.kp.T))  # The offset falls as kp rises.
        costs = self.steps.costs(self._drawn, centre)
        if not problem.objective.cost:
            return lambda gains: np.log(risk.terms(costs(gains)))
        usual = abs(float(risk(costs(Gains.of(centre)))[0]))
        if not usual < HUGE / 2:
            raise InputError("The cost must be a finite number, and is not on a well-tuned loop.")
        # A user's cost may have any sign. This is its logarithm down to a tenth of the usual size.
        return lambda gains: np.arcsinh(risk.terms(costs(gains)) / (usual or 1.0) * 10)

    def cost(self, pids: PIDs) -> float:
        return float(self.problem.risk(self.steps.costs(self._drawn, pids)(Gains.of(pids)))[0])

    def overshoot(self, pids: PIDs) -> float:
        return float(self.steps.overshoots(pids, CHECK_FINENESS)(Gains.of(pids)).max())

    def largest_weights(self, pids: PIDs, ceiling: float, highest: Array) -> Array:
        offered = highest.min() * SCANNED_WEIGHTS
        gains = Gains.of(pids).with_weight(offered, first=len(highest))
        return weight_by_scan(offered, self.steps.overshoots(pids, CHECK_FINENESS)(gains), ceiling)

    def settles(self, pids: PIDs) -> bool:
        system = self.problem.system
        if not (self.steps.loop.nonlinear and self.problem.integral):
            return True
        plants = system.alone() if system.certain else join(system.alone(), system.cover())
        return self.steps.die_out(plants, pids)
