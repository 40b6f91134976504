"""The cost of a step under a continuous controller, in any units."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from pidlab.compiled import WIDTH, kernel
from pidlab.controllers import PID
from pidlab.controllers.law import IDLE, tabulate
from pidlab.plants import Array, Factors
from pidlab.plants.dynamics import discretise
from pidlab.simulation.observers import AREA, ERROR, MOVES, PEAK, PEAK_AREA, SUMS, integrals
from pidlab.simulation.rollout import arrays, pairings, signals, specialise
from pidlab.simulation.time_scales import pace
from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import Problem

SETTLED = 5e-4
_MAX_STEPS = 100_000


def timing(plant: Factors, gains: Array) -> tuple[float, int]:
    """A step and a number of steps that resolve the first plant's loop and see it settle."""
    fast, slow, _ = pace(plant, PID(*gains[:4]))
    ringing = [-1 / p.real for p in plant.poles[0].tolist() if 0 < -p.real < abs(p.imag)]
    dt = 0.15 * fast
    return dt, math.ceil(min(max(25 * slow, 6 * max(ringing, default=0)) / dt, _MAX_STEPS))


class StepTest:
    """The objective's step on a batch of plants, to be run under many gains close to `near`."""

    def __init__(self, objective: Objective, plants: Factors, near: Array) -> None:
        self.count = plants.size
        dt, steps = timing(plants, near)
        dynamics, observer = discretise(plants, dt, "continuous"), integrals(objective.error)
        self._score = _scorer(specialise(dynamics, IDLE, observer))
        load, weight = objective.step == "load", dt * dt if objective.error == "itae" else dt
        self._tables = arrays(
            dynamics, IDLE, observer, signals(dynamics, load=load, setpoint=not load)
        )
        tail = load and objective.error == "iae"
        self._terms = dt, steps, weight, objective.move_penalty, load, tail

    def __call__(self, gains: Array) -> tuple[Array, Array]:
        """Costs and per cent overshoots, (plants, controllers), under rows of (kp, ki, kd, tf).

        After a load, the overshoot is that of a set-point step with b = 0: that response is ki
        times the integral of the load's.
        """
        lanes = pairings(self.count, len(gains))
        return self._score(np.ascontiguousarray(gains), lanes, *self._terms, *self._tables)


@cache
def _scorer(run: Callable[..., Array]) -> Callable[..., tuple[Array, Array]]:
    @kernel
    def score(
        gains: Array,
        lanes: Array,
        dt: float,
        steps: int,
        weight: float,
        penalty: float,
        load: bool,
        tail: bool,
        *tables: Array,
    ) -> tuple[Array, Array]:
        law = tabulate(gains, dt, True)
        out = run(*tables[:3], law, *tables[4:], lanes, steps, SETTLED, SUMS)
        costs = np.empty((lanes.shape[1] // len(gains), len(gains)))
        overshoots = np.empty_like(costs)
        for index in range(lanes.shape[1]):
            sums, where = out[index // WIDTH, :, index % WIDTH], (lanes[0, index], lanes[1, index])
            ki = gains[where[1], 1]
            cost = weight * sums[ERROR] + penalty * sums[MOVES]
            # The error's integral must end at 1 / ki, which gives the tail not simulated.
            cost += abs(1 / ki - dt * sums[AREA]) if tail else 0.0
            peak = ki * dt * sums[PEAK_AREA] if load else sums[PEAK]
            costs[where] = cost if cost < 1e300 else 1e300
            overshoots[where] = 100 * (peak - 1) if peak < 1e290 else 1e300
        return costs, overshoots

    return score


def step_costs(problem: Problem, plants: Factors, gains: Any) -> Array:
    """The objective's cost on each of `plants` under one controller, of shape (plants, 1)."""
    assert problem.objective is not None
    return StepTest(problem.objective, plants, gains)(np.atleast_2d(gains))[0]
