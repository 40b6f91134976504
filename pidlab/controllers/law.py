"""The PID control law, written once for the rollout and for real-time use."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Lane, Rows, clip, kernel, maximum, minimum, step
from pidlab.plants import Array

# Rows of the parameters, which `coefficients` computes.
ON_SETPOINT, ON_MEASUREMENT, ON_ERROR, ON_CHANGE, MEMORY, WEIGHT, LOW, HIGH, SLEW = range(9)
# Rows of the state.
INTEGRAL, DERIVATIVE, LAST_INPUT, LAST_OUTPUT = range(4)
PARAMETERS, STATES = 9, 4


class Law(NamedTuple):
    """A batch of controllers for the rollout. Arrays have one row for each controller.

    `act(p, x, k, r, y, u)` writes the controls `u` at step `k`, from parameters `p`, state `x`,
    set-points `r` and measurements `y`. A control that it does not write stays zero.
    """

    act: Callable[..., None]
    parameters: Array
    state: Array


@step
def coefficients(
    kp: Lane,
    ki: Lane,
    kd: Lane,
    tf: Lane,
    b: Lane,
    c: Lane,
    dt: float,
    limits: tuple[float, float] = (-math.inf, math.inf),
    rate_limit: float = math.inf,
) -> list[Lane]:
    """The law's parameters for a sample time `dt`, by backward differences."""
    return [kp * b, kp, ki * dt, kd / (tf + dt), tf / (tf + dt), c, *limits, rate_limit * dt]


@step
def transfer(kp: Any, ki: Any, kd: Any, tf: Any, s: Any) -> Any:
    """The transfer function kp + ki / s + kd s / (tf s + 1), for numbers or arrays.

    It is put over one real denominator, because a complex division is slow.
    """
    lag = tf * s + 1
    below = s * lag
    above = (kp * s + ki) * lag + kd * s * s
    return above * below.conjugate() * (1 / (below.real * below.real + below.imag * below.imag))


def backward_difference(s: Any, dt: float) -> Any:
    """What takes the place of s in `transfer` when the law takes a sample every `dt`."""
    return -np.expm1(-s * dt) / dt


@step
def unlimited_output(p: Rows, x: Rows, setpoint: Lane, measurement: Lane) -> Lane:
    """Take one sample and return the output that the three terms ask for."""
    integral = x[INTEGRAL] + p[ON_ERROR] * (setpoint - measurement)
    watched = p[WEIGHT] * setpoint - measurement
    derivative = p[MEMORY] * x[DERIVATIVE] + p[ON_CHANGE] * (watched - x[LAST_INPUT])
    output = p[ON_SETPOINT] * setpoint - p[ON_MEASUREMENT] * measurement + integral + derivative
    x[INTEGRAL], x[DERIVATIVE], x[LAST_INPUT] = integral, derivative, watched
    return output


@step
def limited_output(p: Rows, x: Rows, setpoint: Lane, measurement: Lane) -> Lane:
    """The same within the actuator's limits, which the integral may reach but not wind past."""
    before = x[INTEGRAL]
    wanted = unlimited_output(p, x, setpoint, measurement)
    low = clip(x[LAST_OUTPUT] - p[SLEW], p[LOW], p[HIGH])
    high = clip(x[LAST_OUTPUT] + p[SLEW], p[LOW], p[HIGH])
    rest = wanted - x[INTEGRAL]
    x[INTEGRAL] = clip(x[INTEGRAL], minimum(before, low - rest), maximum(before, high - rest))
    x[LAST_OUTPUT] = clip(wanted, low, high)
    return x[LAST_OUTPUT]


@step
def _act_freely(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    u[0] = unlimited_output(p, x, r[0], y[0])


@step
def _act_within_limits(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    u[0] = limited_output(p, x, r[0], y[0])


def pid_law(
    gains: Any,
    dt: float,
    *,
    continuous: bool = False,
    limits: tuple[float, float] = (-math.inf, math.inf),
    rate_limit: float = math.inf,
) -> Law:
    """PID controllers at rest, from rows of `gains` (kp, ki, kd, tf, b, c)."""
    rows = np.array(gains, dtype=float, ndmin=2, order="C")
    bounds = float(limits[0]), float(limits[1])
    table = _tabulate(rows, float(dt), continuous, bounds, float(rate_limit))
    limited = min(-limits[0], limits[1], rate_limit) < math.inf
    return Law(_act_within_limits if limited else _act_freely, table, np.zeros((1, STATES)))


@step
def tabulate(
    gains: Array,
    dt: float,
    continuous: bool,
    limits: tuple[float, float] = (-math.inf, math.inf),
    rate_limit: float = math.inf,
) -> Array:
    """The law's parameters for rows of (kp, ki, kd, tf), and of b and c unless they are 1 and 0.

    With `continuous`, they turn the backward differences into the trapezoidal rule, which follows
    a continuous controller to second order in `dt`.
    """
    table, half = np.empty((len(gains), PARAMETERS)), dt / 2 * continuous
    for i in range(len(gains)):
        kp, ki, kd, tf = gains[i, 0], gains[i, 1], gains[i, 2], max(gains[i, 3] - half, 0.0)
        b, c = (gains[i, 4], gains[i, 5]) if gains.shape[1] > 4 else (1.0, 0.0)
        for row, value in enumerate(coefficients(kp, ki, kd, tf, b, c, dt, limits, rate_limit)):
            table[i, row] = value - ki * half if row < ON_ERROR else value
    return table


_tabulate = kernel(tabulate)
IDLE = Law(_act_freely, np.zeros((1, PARAMETERS)), np.zeros((1, STATES)))
"""A law without limits, for compiled code that fills in its parameters with `tabulate`."""
