"""Reduce a linear plant to the few numbers that classical rules ask for."""

import math
from typing import NamedTuple

import numpy as np

from pidlab.controllers import PID
from pidlab.errors import InputError
from pidlab.plants import Factors
from pidlab.simulation.continuous import settling_horizon, step_response
from pidlab.tuning.problem import Problem

NO_LAG = 1e-9
"""Stands for a lag of zero, as a share of the loop's time, where a rule then has a limit."""

_LEAST_DAMPING = 0.6
"""A pair of poles that is damped less rings too much to pass for two lags."""


class ReducedModel(NamedTuple):
    """A gain, a delay, a lag `tau` or else an integrator, and perhaps a second lag `tau2`."""

    gain: float
    tau: float
    delay: float
    integrating: bool = False
    tau2: float = 0.0

    def __str__(self) -> str:
        lag = "an integrator" if self.integrating else f"time constant {self.tau:.4g}"
        return f"gain {self.gain:.4g}, {lag}, delay {self.delay:.4g}"


def half_rule(plant: Factors, order: int = 1) -> ReducedModel:
    """Skogestad's half rule, for chains of lags with at most one integrator.

    The largest neglected lag is shared between the delay and the smallest lag that is kept. All
    the others, and any inverse response, go to the delay.
    """
    poles, zeros = plant.poles[0].tolist(), plant.zeros[0].tolist()
    moving = [-pole for pole in poles if pole]
    integrators = len(poles) - len(moving)
    if (
        integrators > 1
        or any(p.real < _LEAST_DAMPING * abs(p) for p in moving)
        or any(z.real <= 0 for z in zeros)
    ):
        raise InputError("The half rule needs a chain of lags, with at most one integrator.")
    lags = (
        [math.inf] * integrators + sorted(((1 / p).real for p in moving), reverse=True) + [0.0] * 3
    )
    lags[order - 1] += lags[order] / 2
    neglected = lags[order] / 2 + sum(lags[order + 1 :]) + sum((1 / z).real for z in zeros)
    gain = float(plant.static_gain[0])
    tau, second = 0.0 if integrators else lags[0], lags[1] * (order - 1)
    return ReducedModel(gain, tau, float(plant.delay[0]) + neglected, integrators == 1, second)


def reduce_plant(plant: Factors, order: int = 1) -> ReducedModel:
    """By the half rule where it applies, and otherwise from two points of the step response."""
    try:
        return half_rule(plant, order)
    except InputError:
        if (plant.poles.real >= 0).any():
            raise InputError(
                "Classical rules need a stable plant, or a chain of lags with one integrator. "
                "The default method has no such limit."
            ) from None
    gain = float(plant.static_gain[0])
    t, y = step_response(plant, PID(0.0), settling_horizon(plant, PID(0.0)), samples=4000)
    # A first-order lag passes these levels a third of a time constant and a whole one in.
    early, late = (t[np.argmax(y[1] / gain >= 1 - np.exp(-share))] for share in (1 / 3, 1))
    delay = float(max(late - 1.5 * (late - early), plant.delay[0]))
    return ReducedModel(gain, max(float(late) - delay, 0.0), delay)


def first_order(problem: Problem) -> ReducedModel:
    """The problem's plant as most rules see it: one lag or an integrator, and a delay."""
    plant = problem.summary.model.factors.delayed(problem.hold_delay)
    model = reduce_plant(plant)
    if not model.integrating:
        return model
    # These rules read the delay off the ramp, where it includes every lag in full.
    return model._replace(delay=float(plant.delay[0] + plant.net_lag[0]))
