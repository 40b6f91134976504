"""Turn a plant into difference equations, which the rollout steps through time."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from pidlab.compiled import Rows, kernel, shared, step
from pidlab.plants.factors import Array, Factors, MixedFactors, distinct, present

Scheme: TypeAlias = Literal["hold", "continuous", "euler"]
"""How a plant is stepped.

"hold" is exact for an input held over each step. "continuous" also takes the lag of that hold
out of the delay, so that a continuous controller is followed to second order in the step.
"euler" is the explicit Euler method.
"""

_SERIES_BELOW = 1e-4
"""For a smaller exponent, e^a - 1 - a loses more to rounding than its series does to truncation."""


class Dynamics(NamedTuple):
    """A batch of plants for the rollout. Arrays have one row for each plant.

    `measure(p, x, y)` writes the outputs `y` from parameters `p` and state `x`, and
    `advance(p, x, v)` moves `x` on by one step under the inputs `v`. With `sources`, `v[i]` is
    input `sources[i]` delayed by `delays[:, i]` steps; without, `v` is the inputs as they are.
    """

    measure: Callable[..., None]
    advance: Callable[..., None]
    parameters: Array
    state: Array
    delays: Array
    sources: tuple[int, ...] = (0,)
    inputs: int = 1
    outputs: int = 1


@step
def first_state(p: Rows, x: Rows, y: Rows) -> None:
    y[0] = x[0]


@step
def _advance_lag(p: Rows, x: Rows, v: Rows) -> None:
    x[0] = p[0] * x[0] + p[1] * v[0]


@step
def _advance_integrating_lag(p: Rows, x: Rows, v: Rows) -> None:
    rate = x[1]
    x[0] += p[2] * rate + p[3] * v[0]
    x[1] = p[0] * rate + p[1] * v[0]


@step
def _advance_matrix(p: Rows, x: Rows, v: Rows) -> None:
    """Rows of `p` after the order map (state, input) to (output, next state)."""
    order = shared(p[0])
    before = x[order + 1 :]
    for j in range(order):
        before[j] = x[1 + j]
    for i in range(order + 1):
        row = p[1 + i * (order + 1) :]
        total = row[order] * v[0]
        for j in range(order):
            total += row[j] * before[j]
        x[i] = total


def discretise(plants: Factors, dt: float, scheme: Scheme) -> Dynamics:
    """Turn linear plants into dynamics that start at rest and move in steps of `dt`."""
    order = plants.poles.shape[1]
    delays = _delays(plants.poles, plants.delay, float(dt), scheme == "continuous")
    integrating = order == 2 and not plants.poles[:, 1].any()
    one_lag = (order == 1 or integrating) and not plants.zeros.shape[1]
    if isinstance(plants, MixedFactors) or not one_lag:
        advance, states = _advance_matrix, 2 * order + 1
        parameters = _matrix_table(plants, dt, scheme)
    else:
        advance, states = (_advance_integrating_lag if integrating else _advance_lag), order
        parameters = _lags(plants.poles, plants.gain, float(dt), scheme == "euler")
    return Dynamics(first_state, advance, parameters, np.zeros((1, states)), delays)


@step
def _means(a: float) -> tuple[float, float]:
    """(e^a - 1) / a and (e^a - 1 - a) / a^2."""
    if abs(a) < _SERIES_BELOW:
        return 1 + a / 2 + a * a / 6, 0.5 + a / 6
    return math.expm1(a) / a, (math.expm1(a) - a) / (a * a)


@kernel
def _delays(poles: Array, delay: Array, dt: float, without_hold: bool) -> Array:
    """Delays in steps. A hold lags by half a step, or by a whole one if the plant has no lag."""
    steps = np.empty((len(delay), 1))
    for i in range(len(delay)):
        slowest = 1e9
        for pole in present(poles[i]):
            slowest = min(slowest, abs(pole) * dt)
        first, second = _means(-slowest)
        steps[i, 0] = delay[i] / dt - (second / first if without_hold else 0.0)
    return steps


@kernel
def _lags(poles: Array, gain: Array, dt: float, euler: bool) -> Array:
    table = np.empty((len(gain), 2 * poles.shape[1]))
    for i in range(len(gain)):
        pole, drive = poles[i, 0].real * dt, gain[i] * dt
        first, second = (1.0, 0.0) if euler else _means(pole)
        table[i, 0], table[i, 1] = 1 + pole * first, drive * first
        if poles.shape[1] > 1:
            table[i, 2], table[i, 3] = dt * first, drive * dt * second
    return table


def _expand(roots: Array, length: int) -> Array:
    """Coefficients of monic polynomials, lowest power first."""
    coefficients = np.zeros((len(roots), length), dtype=complex)
    coefficients[:, 0] = 1
    for root in roots.T:
        coefficients = np.roll(coefficients, 1, axis=1) - root[:, None] * coefficients
    return coefficients.real


def _matrix_table(plants: Factors, dt: float, scheme: Scheme) -> Array:
    """The parameters of `_advance_matrix`. A plant of lower order leaves its last states idle."""
    order = plants.poles.shape[1]
    matrices = np.zeros((plants.size, order + 1, order + 1))
    for rows, alike in plants.by_order():
        own, own_order = _matrices(alike, dt, scheme), alike.poles.shape[1]
        matrices[rows, : own_order + 1, :own_order] = own[:, :, :-1]
        matrices[rows, : own_order + 1, -1] = own[:, :, -1]
    return np.column_stack([np.full(plants.size, order), matrices.reshape(plants.size, -1)])


def _matrices(plants: Factors, dt: float, scheme: Scheme) -> Array:
    """For each plant, the matrix from (state, input) to (output, next state)."""
    from scipy.linalg import expm

    poles = distinct(plants.poles) * dt
    count, order = poles.shape
    # Companion form with time counted in steps, balanced so that stiff plants stay accurate.
    sizes = np.sort(np.maximum(np.abs(poles), 1.0), axis=1)
    scale = np.cumprod(np.column_stack([np.ones(count), sizes]), axis=1)
    scale /= scale[:, -1:]
    den = _expand(poles, order + 1) * scale
    num = _expand(plants.zeros * dt, order + 1) * scale
    num *= (plants.gain * dt**plants.relative_degree)[:, None]
    highest = np.column_stack([-den[:, :-1], np.ones(count)])
    derivatives = np.tile(np.eye(order + 1), (count, 1, 1))
    derivatives[:, -1] = highest
    slopes = np.zeros_like(derivatives)
    slopes[:, :-1] = sizes[:, :, None] * derivatives[:, 1:]
    moved = np.eye(order + 1) + slopes if scheme == "euler" else expm(slopes)
    output = num[:, None] @ derivatives @ moved
    next_state = np.broadcast_to(moved[:, :-1], (plants.size, order, order + 1))
    return np.concatenate([output, next_state], axis=1)
