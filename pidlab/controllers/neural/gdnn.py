"""The general dynamic neural network of Günther et al., and the PID whose gains it sets.

Each loop has its own network of nine neurons: two inputs (the measurement and the error), four
hidden, and three outputs (kp, ki, kd). Besides the connections from layer to layer, any neuron
may feed any other after a delay. Input and output neurons are linear, which is assumed: the
paper says tanh throughout, yet its gains reach 25.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from pidlab.compiled import Lane, Rows, clip, scratch, shared, step
from pidlab.controllers.law import Law
from pidlab.plants import Array

INPUTS, HIDDEN, OUTPUTS = 2, 4, 3
NEURONS = INPUTS + HIDDEN + OUTPUTS
FORWARD_WEIGHTS = HIDDEN * (INPUTS + 1) + OUTPUTS * (HIDDEN + 1)
LONGEST_DELAY = 3  # One less than a power of two, so that it masks a position in a ring.

_LOW, _HIGH, _DT, _PER_DT, _LINKS, _HEAD = range(6)
_INTEGRAL, _ERROR, _HISTORY = range(3)
_MEMORY = _HISTORY + (LONGEST_DELAY + 1) * NEURONS


@step
def tanh(value: Lane) -> Lane:
    """The hyperbolic tangent to 1e-4, from Lambert's continued fraction."""
    x = clip(value, -4.97, 4.97)
    s = x * x
    return x * (135135 + s * (17325 + s * (378 + s))) / (135135 + s * (62370 + s * (3150 + s * 28)))


@step
def _evaluate(links: Rows, count: int, w: Rows, past: Rows, k: int, y: Lane, error: Lane) -> Rows:
    """Put the neurons' values at step `k` into the ring `past`, and return the outputs."""
    now = past[(k & LONGEST_DELAY) * NEURONS :]
    now[0], now[1] = y, error
    for i in range(INPUTS, NEURONS):
        now[i] = 0.0
    for i in range(count):
        link = links[3 * i :]
        then = past[((k - shared(link[2])) & LONGEST_DELAY) * NEURONS :]
        now[shared(link[1])] += w[FORWARD_WEIGHTS + i] * then[shared(link[0])]
    first, second, hidden = now[0], now[1], scratch(HIDDEN)
    for i in range(HIDDEN):
        row = w[i * (INPUTS + 1) :]
        hidden[i] = tanh(now[INPUTS + i] + row[2] + row[0] * first + row[1] * second)
        now[INPUTS + i] = hidden[i]
    outputs = now[INPUTS + HIDDEN :]
    for i in range(OUTPUTS):
        row = w[HIDDEN * (INPUTS + 1) + i * (HIDDEN + 1) :]
        total = outputs[i] + row[HIDDEN]
        for j in range(HIDDEN):
            total += row[j] * hidden[j]
        outputs[i] = total
    return outputs


@cache
def _build(loops: int) -> Callable[..., None]:
    @step
    def act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
        count, total = shared(p[_LINKS]), 0.0 * y[0]
        for j in range(loops):
            m, error = x[loops * OUTPUTS + j * _MEMORY :], r[j] - y[j]
            weights = p[_HEAD + 3 * count + j * (FORWARD_WEIGHTS + count) :]
            gains = _evaluate(p[_HEAD:], count, weights, m[_HISTORY:], k, y[j], error)
            rate = (error - m[_ERROR]) * p[_PER_DT] * min(k, 1)
            integral = m[_INTEGRAL] + error * p[_DT]
            total = total + gains[0] * error + gains[1] * integral + gains[2] * rate
            m[_INTEGRAL], m[_ERROR] = integral, error
            for i in range(OUTPUTS):
                x[j * OUTPUTS + i] = gains[i]
        u[0] = clip(total, p[_LOW], p[_HIGH])

    return act


@dataclass(frozen=True, eq=False)
class Gdnn:
    """The paper's controller. It has no filter, no anti-windup and no bound on its gains.

    Attributes:
        links: A row (from, to, delay in samples) for each feedback connection. Neurons count
            from 0, layer by layer.
        weights: For each loop: each hidden and output neuron's weights and bias, then the links'.
    """

    links: Array
    weights: Array

    @staticmethod
    def random(rng: np.random.Generator, loops: int = 1) -> "Gdnn":
        """One to six random feedback connections (assumed), and standard normal weights."""
        count = rng.integers(1, 7)
        links = rng.integers([0, 0, 1], [NEURONS, NEURONS, LONGEST_DELAY + 1], (count, 3))
        return Gdnn(links, rng.standard_normal((loops, FORWARD_WEIGHTS + count)))

    def near(self, gains: Any, share: float = 0.1) -> "Gdnn":
        """This network shrunk to a `share` of its weights, about each loop's (kp, ki, kd)."""
        weights = share * self.weights
        weights[:, HIDDEN * (INPUTS + 2) : FORWARD_WEIGHTS : HIDDEN + 1] = gains
        return Gdnn(self.links, weights)

    def law(self, dt: float, limits: tuple[float, float], weights: Array | None = None) -> Law:
        """This controller, or one with its links for each row of flattened `weights`.

        The first rows of the state are each loop's (kp, ki, kd).
        """
        rows = np.atleast_2d(self.weights.ravel() if weights is None else weights)
        head = np.tile([*limits, dt, 1 / dt, len(self.links), *self.links.ravel()], (len(rows), 1))
        loops = len(self.weights)
        state = np.zeros((1, loops * (OUTPUTS + _MEMORY)))
        return Law(_build(loops), np.hstack([head, rows]), state)
