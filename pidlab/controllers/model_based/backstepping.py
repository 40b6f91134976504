"""Nonlinear controllers for the two-tank and convection benchmarks, designed by backstepping.

Günther et al. only cite their laws, so these are derived from the models. Each picks the value
of a hidden state that would settle the output, and then steers that state to it.
The laws read every state.
"""

import math
from typing import Any

import numpy as np

from pidlab.compiled import Rows, clip, maximum, step, where
from pidlab.controllers.law import Law
from pidlab.plants.benchmarks import Convection, TwoTanks

# Rows of the parameters: the output's limits, the two gains, and then the plant's own.
_LOW, _HIGH, _K1, _K2, _PLANT = range(5)

# The laws divide by these quantities, so each has a floor. A lower one is truer to the law, and
# lets it ask for a larger output.
_SHALLOW = 0.01  # A level, in cm.
_LEAST_FLOW = 1e-3


@step
def _act_on_tanks(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    """With z = (h2 - r, h1 - wanted), V = z'z / 2 falls at the rate k1 z1^2 + k2 z2^2."""
    k1, k2, pump, drain = p[_K1], p[_K2], p[_PLANT], p[_PLANT + 1]
    # Outflows go with the square roots of the levels.
    lower, upper = math.sqrt(maximum(y[0], _SHALLOW)), math.sqrt(maximum(y[1], _SHALLOW))
    z1 = y[0] - r[0]
    wanted_root = maximum(lower - k1 * z1 / drain, 0.0)
    slope = where(y[0] > _SHALLOW, 1 / lower, 0.0) - 2 * k1 / drain
    wanted_rate = wanted_root * slope * drain * (upper - lower)
    rate = (
        wanted_rate - k2 * (y[1] - wanted_root * wanted_root) - z1 * drain / (upper + wanted_root)
    )
    u[0] = clip((rate + drain * upper) / pump, p[_LOW], p[_HIGH])


@step
def _cancel_convection(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    """The textbook law, whose wanted x3 cancels the nonlinear term and is singular at -beta."""
    k1, k2, prandtl, beta = p[_K1], p[_K2], p[_PLANT], p[_PLANT + 1]
    flow = where(abs(y[0] + beta) < _LEAST_FLOW, _LEAST_FLOW, y[0] + beta)
    rate1, rate2 = prandtl * (y[1] - y[0]), y[0] - y[1] - y[2] * flow
    wanted = ((1 + prandtl) * y[0] + (k1 - 1) * y[1]) / flow
    wanted_rate = ((1 + prandtl - wanted) * rate1 + (k1 - 1) * rate2) / flow
    u[0] = clip(beta * y[0] - y[2] - wanted_rate + k2 * (y[2] - wanted), p[_LOW], p[_HIGH])


@step
def _damp_convection(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    """With x3 wanted at k1 x2 (x1 + beta), V = (x1^2 / prandtl + x2^2 + z^2) / 2 never rises."""
    k1, k2, prandtl, beta = p[_K1], p[_K2], p[_PLANT], p[_PLANT + 1]
    flow = y[0] + beta
    wanted = k1 * y[1] * flow
    wanted_rate = k1 * ((y[0] - y[1] - y[2] * flow) * flow + y[1] * prandtl * (y[1] - y[0]))
    u[0] = clip(beta * y[0] - y[2] - wanted_rate + k2 * (y[2] - wanted), p[_LOW], p[_HIGH])


def backstepping_law(
    plant: TwoTanks | Convection, gains: Any, limits: tuple[float, float], *, damping: bool = False
) -> Law:
    """A controller for each row (k1, k2) of `gains`. The plant's outputs must be its states.

    `damping` chooses the convection law that has no singularity.
    """
    rows = [[*limits, *row, *plant.parameters.values()] for row in np.atleast_2d(gains)]
    convection = _damp_convection if damping else _cancel_convection
    act = _act_on_tanks if isinstance(plant, TwoTanks) else convection
    return Law(act, np.array(rows, dtype=float), np.zeros((1, 1)))
