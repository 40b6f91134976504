"""A PID whose gains are set by the general dynamic neural network (GDNN) of Günther et al.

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

_MAX_LINKS = 6  # Assumed: more give a random network more memory, and more weights to train.

# Parameters: these rows, then each link's rows, then each loop's weights.
_LOW, _HIGH, _DT, _PER_DT, _LINK_COUNT, _HEAD = range(6)
_FROM, _TO, _DELAY, _LINK_ROWS = range(4)
# State: each loop's (kp, ki, kd), then each loop's memory, which ends in the neurons' history.
_INTEGRAL, _ERROR, _HISTORY = range(3)
_MEMORY = _HISTORY + (LONGEST_DELAY + 1) * NEURONS

_TANH_SATURATES = 4.97
"""Where the fraction in `tanh` reaches 1. Beyond, it would go on rising."""


@step
def tanh(value: Lane) -> Lane:
    """The hyperbolic tangent to 1e-4, from Lambert's continued fraction. It runs on vectors."""
    x = clip(value, -_TANH_SATURATES, _TANH_SATURATES)
    square = x * x
    numerator = x * (135135 + square * (17325 + square * (378 + square)))
    denominator = 135135 + square * (62370 + square * (3150 + square * 28))
    return numerator / denominator


@step
def _evaluate(
    links: Rows, count: int, weights: Rows, past: Rows, k: int, y: Lane, error: Lane
) -> Rows:
    """Put the neurons' values at step `k` into the ring `past`, and return the outputs."""
    now = past[(k & LONGEST_DELAY) * NEURONS :]
    now[0], now[1] = y, error
    for i in range(INPUTS, NEURONS):
        now[i] = 0.0
    for i in range(count):
        link = links[_LINK_ROWS * i :]
        then = past[((k - shared(link[_DELAY])) & LONGEST_DELAY) * NEURONS :]
        now[shared(link[_TO])] += weights[FORWARD_WEIGHTS + i] * then[shared(link[_FROM])]
    first, second, hidden = now[0], now[1], scratch(HIDDEN)
    for i in range(HIDDEN):
        row = weights[i * (INPUTS + 1) :]
        hidden[i] = tanh(now[INPUTS + i] + row[INPUTS] + row[0] * first + row[1] * second)
        now[INPUTS + i] = hidden[i]
    outputs = now[INPUTS + HIDDEN :]
    for i in range(OUTPUTS):
        row = weights[HIDDEN * (INPUTS + 1) + i * (HIDDEN + 1) :]
        total = outputs[i] + row[HIDDEN]
        for j in range(HIDDEN):
            total += row[j] * hidden[j]
        outputs[i] = total
    return outputs


@cache
def _act_for(loops: int) -> Callable[..., None]:
    @step
    def act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
        count, total = shared(p[_LINK_COUNT]), 0.0 * y[0]
        has_last_error = 1 if k else 0
        for j in range(loops):
            memory, error = x[loops * OUTPUTS + j * _MEMORY :], r[j] - y[j]
            weights = p[_HEAD + _LINK_ROWS * count + j * (FORWARD_WEIGHTS + count) :]
            gains = _evaluate(p[_HEAD:], count, weights, memory[_HISTORY:], k, y[j], error)
            rate = (error - memory[_ERROR]) * p[_PER_DT] * has_last_error
            integral = memory[_INTEGRAL] + error * p[_DT]
            total = total + gains[0] * error + gains[1] * integral + gains[2] * rate
            memory[_INTEGRAL], memory[_ERROR] = integral, error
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
        count = rng.integers(1, _MAX_LINKS + 1)
        links = rng.integers([0, 0, 1], [NEURONS, NEURONS, LONGEST_DELAY + 1], (count, 3))
        return Gdnn(links, rng.standard_normal((loops, FORWARD_WEIGHTS + count)))

    def near(self, gains: Any, share: float = 0.1) -> "Gdnn":
        """This network shrunk to a `share` of its weights, about each loop's (kp, ki, kd)."""
        weights = share * self.weights
        first_output_bias = HIDDEN * (INPUTS + 1) + HIDDEN
        weights[:, first_output_bias : FORWARD_WEIGHTS : HIDDEN + 1] = gains
        return Gdnn(self.links, weights)

    def law(self, dt: float, limits: tuple[float, float], weights: Array | None = None) -> Law:
        """This controller, or one with its links for each row of flattened `weights`.

        The first rows of the state are each loop's (kp, ki, kd).
        """
        rows = np.atleast_2d(self.weights.ravel() if weights is None else weights)
        head = np.tile([*limits, dt, 1 / dt, len(self.links), *self.links.ravel()], (len(rows), 1))
        loops = len(self.weights)
        state = np.zeros((1, loops * (OUTPUTS + _MEMORY)))
        return Law(_act_for(loops), np.hstack([head, rows]), state)
