"""The cost of a step on many linear plants under many continuous PIDs, in one compiled call."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from pidlab.compiled import WIDTH, Array, kernel
from pidlab.controllers import PID
from pidlab.controllers.gains import KI, Gains
from pidlab.controllers.law import IDLE, tabulate
from pidlab.plants import Factors
from pidlab.plants.dynamics import discretise
from pidlab.simulation.observers import AREA, ERROR, MOVES, PEAK, PEAK_AREA, SUMS, integrals
from pidlab.simulation.rollout import arrays, pairings, signals, specialise
from pidlab.simulation.time_scales import time_scales
from pidlab.tuning.problem import Problem

HUGE = 1e300
"""The cost of a loop that diverges: finite, so that an optimiser can still subtract it."""

_SETTLED = 5e-4
"""A run stops once its cost would grow by less than this share."""

_FINENESS = 0.15
"""The step, as a share of the loop's fastest time. The error in the cost goes with its square."""

_SLOW_TIMES, _RINGING_TIMES, _MAX_STEPS = 25, 6, 100_000
"""The longest run, in the loop's slowest times and in the decay times of a ringing plant."""


class ContinuousCosts:
    """The objective's unit step on a batch of plants, to be run under gains close to `near`.

    The step and the horizon suit the first plant.
    """

    def __init__(self, problem: Problem, plants: Factors, near: PID) -> None:
        objective, self._plants = problem.objective, plants.size
        dt, steps = _timing(plants, near)
        dynamics, observer = discretise(plants, dt, "continuous"), integrals(objective.error)
        self._score = _scorer(specialise(dynamics, IDLE, observer))
        on_load = objective.step == "load"
        # The load has the sign that makes the output rise, so that its peak is a maximum.
        drive = signals(dynamics, load=problem.sign * on_load, setpoint=not on_load)
        self._tables = arrays(dynamics, IDLE, observer, drive)
        weight = dt * dt if objective.error == "itae" else dt
        with_tail = on_load and objective.error == "iae"
        self._terms = dt, steps, weight, objective.move_penalty, on_load, with_tail
        self._lanes = np.empty((3, 0), np.intp)

    def __call__(self, gains: Gains) -> tuple[Array, Array]:
        """Costs and per cent overshoots, each of shape (plants, candidates).

        After a load, the overshoot is that of a set-point step with b = 0: that response is ki
        times the integral of the load's.
        """
        if self._lanes.shape[1] != self._plants * len(gains):
            self._lanes = pairings(self._plants, len(gains))
        return self._score(gains.of_controller(0), self._lanes, *self._terms, *self._tables)


def offsets(plants: Factors, gains: Gains) -> Array:
    """What a unit load leaves for ever without an integral, which is then the cost."""
    inverse_gain = np.where(plants.integrators > 0, 0.0, 1 / plants.static_gain)
    return np.asarray(abs(1 / (gains.kp[:, 0] + inverse_gain[:, None])))


def _timing(plants: Factors, pid: PID) -> tuple[float, int]:
    """A step and a number of steps that resolve the first plant's loop and see it settle."""
    fast, slow, _ = time_scales(plants, pid)
    ringing = [-1 / p.real for p in plants.poles[0].tolist() if 0 < -p.real < abs(p.imag)]
    horizon = max(_SLOW_TIMES * slow, _RINGING_TIMES * max(ringing, default=0))
    dt = _FINENESS * fast
    return dt, math.ceil(min(horizon / dt, _MAX_STEPS))


@cache
def _scorer(rollout: Callable[..., Array]) -> Callable[..., tuple[Array, Array]]:
    @kernel
    def score(
        gains: Array,
        lanes: Array,
        dt: float,
        steps: int,
        weight: float,
        move_penalty: float,
        on_load: bool,
        with_tail: bool,
        *tables: Array,
    ) -> tuple[Array, Array]:
        law = tabulate(gains, dt, True)
        out = rollout(*tables[:3], law, *tables[4:], lanes, steps, _SETTLED, SUMS)
        costs = np.empty((lanes.shape[1] // len(gains), len(gains)))
        overshoots = np.empty_like(costs)
        for lane in range(lanes.shape[1]):
            sums, plant, candidate = (
                out[lane // WIDTH, :, lane % WIDTH],
                lanes[0, lane],
                lanes[1, lane],
            )
            ki = abs(gains[candidate, KI])
            cost = weight * sums[ERROR] + move_penalty * sums[MOVES]
            # The error's integral must end at 1 / ki, which gives the tail not simulated.
            cost += abs(1 / ki - dt * sums[AREA]) if with_tail else 0.0
            peak = ki * dt * sums[PEAK_AREA] if on_load else sums[PEAK]
            costs[plant, candidate] = cost if cost < HUGE else HUGE
            overshoots[plant, candidate] = 100 * (peak - 1) if 100 * peak < HUGE else HUGE
        return costs, overshoots

    return score
