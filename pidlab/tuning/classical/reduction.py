"""Reduce a linear plant to the few numbers that classical rules ask for."""

import math
from typing import NamedTuple

import numpy as np

from pidlab.controllers import PID
from pidlab.errors import InputError
from pidlab.plants import Factors
from pidlab.simulation.continuous import settling_horizon, step_response


class Reduced(NamedTuple):
    """A gain, a delay, a lag `tau` or else an integrator, and perhaps a second lag `tau2`."""

    gain: float
    tau: float
    delay: float
    integrating: bool = False
    tau2: float = 0.0


def half_rule(plant: Factors, order: int = 1) -> Reduced:
    """Skogestad's half rule, for chains of lags with at most one integrator.

    The largest neglected lag is shared between the delay and the smallest lag that is kept. All
    the others, and any inverse response, go to the delay.
    """
    poles, zeros = plant.poles[0].tolist(), plant.zeros[0].tolist()
    moving = [-pole for pole in poles if pole]
    integrators = len(poles) - len(moving)
    if (
        integrators > 1
        or any(p.real < 0.6 * abs(p) for p in moving)
        or any(z.real <= 0 for z in zeros)
    ):
        raise InputError("The half rule needs a chain of lags, with at most one integrator.")
    lags = (
        [math.inf] * integrators + sorted(((1 / p).real for p in moving), reverse=True) + [0.0] * 3
    )
    lags[order - 1] += lags[order] / 2
    neglected = lags[order] / 2 + sum(lags[order + 1 :]) + sum((1 / z).real for z in zeros)
    gain = float(plant.gain[0]) * (math.prod(-z for z in zeros) / math.prod(moving)).real
    tau, second = 0.0 if integrators else lags[0], lags[1] * (order - 1)
    return Reduced(gain, tau, float(plant.delay[0]) + neglected, integrators == 1, second)


def reduce(plant: Factors, order: int = 1) -> Reduced:
    """By the half rule where it applies, and otherwise from two points of the step response."""
    try:
        return half_rule(plant, order)
    except InputError:
        if (plant.poles.real >= 0).any():
            raise InputError(
                "Classical rules need a stable plant, or a chain of lags with one integrator. "
                "The default method has no such limit."
            ) from None
    gain = plant.gain[0] * (np.prod(-plant.zeros) / np.prod(-plant.poles)).real
    t, y = step_response(plant, PID(0.0), settling_horizon(plant, PID(0.0)), samples=4000)
    # A first-order lag passes these levels a third of a time constant and a whole one in.
    early, late = (t[np.argmax(y[1] / gain >= 1 - np.exp(-share))] for share in (1 / 3, 1))
    delay = max(late - 1.5 * (late - early), plant.delay[0])
    return Reduced(gain, max(late - delay, 0.0), delay)
