"""What to keep of a simulation: whole signals, or only sums, which need no memory for time."""

from collections.abc import Callable
from functools import cache

import numpy as np

from pidlab.compiled import Array, Rows, maximum, shared, step
from pidlab.compiled.vectors import rotate
from pidlab.plants import Dynamics
from pidlab.simulation.rollout import Observer

ERRORS = ("iae", "ise", "itae")

# Rows of `integrals`.
ERROR, MOVES, AREA, PEAK_AREA, PEAK, _LAST, SUMS = range(7)


def recorder(
    steps: int, stride: int = 1, outputs: int = 1, inputs: int = 1, states: int = 0
) -> Observer:
    """Keep the outputs, the controls and the controller's first `states` rows.

    One step in `stride` is kept. The result reshapes to (lanes, samples, signals).
    """
    samples = -(-(steps - 1) // stride) + 1
    watch = _record(outputs, inputs, states)
    return Observer(watch, samples * (outputs + inputs + states), np.array([[float(stride)]]))


@cache
def _record(outputs: int, inputs: int, states: int) -> Callable[..., None]:
    @step
    def record(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
        stride = shared(p[0])
        sample = out[(k + stride - 1) // stride * (outputs + inputs + states) :]
        for i in range(outputs):
            sample[i] = y[i]
        for i in range(inputs):
            sample[outputs + i] = u[i]
        for i in range(states):
            sample[outputs + inputs + i] = x[i]

    return record


def integrals(error: str = "iae") -> Observer:
    """Sum, over steps, the chosen measure of error, the control's travel and the output.

    Also keeps the highest value that the output and its running sum reach.
    """
    return Observer(_integrate(error == "ise", error == "itae"), SUMS)


@cache
def _integrate(squared: bool, timed: bool) -> Callable[..., None]:
    @step
    def integrate(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
        size = abs(r[0] - y[0])
        out[ERROR] += size * size if squared else size * (k + 0.5) if timed else size
        out[MOVES] += abs(u[0] - out[_LAST])
        out[_LAST] = u[0]
        area = out[AREA] + y[0]
        out[AREA] = area
        out[PEAK_AREA] = maximum(out[PEAK_AREA], area)
        out[PEAK] = maximum(out[PEAK], y[0])

    return integrate


def weighted_sum(plants: Dynamics, powers: Array, errors: Array, moves: Array) -> Observer:
    """Row 0 sums, over several loops, their weighted `errors` and the controls' weighted `moves`.

    `powers` weighs the three measures of an error e at step k: |e|, e squared and k |e|.
    """
    errors = np.pad(errors, (0, plants.outputs - len(errors)))
    table = np.concatenate([powers, errors, moves])[None]
    return Observer(_weigh(plants.outputs, plants.inputs), 1 + plants.inputs, table)


@cache
def _weigh(outputs: int, inputs: int) -> Callable[..., None]:
    @step
    def weigh(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
        error_weights, move_weights, last_controls = p[3:], p[3 + outputs :], out[1:]
        for i in range(outputs):
            error = error_weights[i] * abs(r[i] - y[i])
            out[0] += error * (p[0] + p[1] * error + p[2] * k)
        for i in range(inputs):
            out[0] += move_weights[i] * abs(u[i] - last_controls[i])
            last_controls[i] = u[i]

    return weigh


@step
def _square(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
    error, move = r[0] - y[0], u[0] - out[1]
    out[0] = out[0] + error * error + move * move
    out[1] = u[0]


@step
def _multiply(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
    error, move = r[0] - y[0], u[0] - out[1]
    out[2] = out[2] + error * rotate(error, 1) + move * rotate(move, 1)
    out[3] = out[3] + error * rotate(error, 2) + move * rotate(move, 2)
    _square(p, out, k, r, y, u, x)


SQUARES = Observer(_square, 2)
"""Row 0 sums the squares of the error and of the control's moves: McClement's equation 10."""

PRODUCTS = Observer(_multiply, 4)
"""As `SQUARES`; rows 2 and 3 sum products with the next two lanes of each group of four.

Those are all the inner products among four lanes, from which Gauss-Newton gets its matrices
without ever storing a residual.
"""
