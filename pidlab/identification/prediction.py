"""The responses whose weighted sum is what a hypothesis predicts, in compiled code."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array, kernel, step
from pidlab.identification.hypothesis import (
    DELAY,
    DOWNWARD,
    LAG,
    LEAD,
    LOAD_TIMES,
    OTHER_DELAY,
    OTHER_LAG,
    SECOND,
    SHIFTS,
    SLACK,
    SLOPES,
    THIRD,
    Hypothesis,
    Start,
    Valve,
)

# The entries of a hypothesis as compiled code reads it.
LAGS, _INTEGRATING, _START, _VALVE, _DRIFTING, _LOADS, _SHIFTED = range(7)
_SETTLING = int(Start.SETTLING)
_CURVED, _DIRECTIONAL, _SLACK = (
    int(Valve.CURVED),
    int(Valve.DIRECTIONAL),
    int(Valve.SLACK_NONE_FIRST),
)

GAIN, LEVEL = 0, 1
"""The first two responses: to the controller's output, and a constant."""

_APART = 3e-4
"""Poles are kept this share apart, since a sum of modes cannot describe a repeated one."""

_NEAR = 0.01
"""Below this exponent, three terms of its series correct a stored exponential to 1e-9."""

_NOT_SUBNORMAL = 1e-200  # Added to a mode that has died out, because subnormal numbers are slow.


class Inputs(NamedTuple):
    """The moves of the output and of any second input, and where the valve's curve may bend."""

    times: Array
    levels: Array
    other_times: Array
    other_levels: Array
    knots: Array


def coded(hypothesis: Hypothesis) -> Array:
    shape, start, valve, drifting, loads, shifted, _ = hypothesis
    return np.array([shape.lags, shape.integrating, start, valve, drifting, loads, shifted])


@step
def response_count(code: Array, inputs: Inputs) -> int:
    """After the first two come the second input's, the start's, the drift's and the loads'."""
    return int(
        2 + (len(inputs.other_times) > 0) + (code[_START] > 0) + code[_DRIFTING] + code[_LOADS]
    )


@step
def write_responses(code: Array, x: Array, inputs: Inputs, t: Array, out: Array) -> None:
    """Write each response at the times `t` into a row of `out`, for the parameters `x`."""
    integrating, one_step = code[_INTEGRATING] > 0, np.ones(1)
    other = LEVEL + (len(inputs.other_times) > 0)
    start = other + (code[_START] > 0)
    drift = start + code[_DRIFTING]
    slowest = 1.0
    for row in range(len(out)):
        lags, lag, lead, ramps = code[LAGS], math.exp(x[LAG]), x[LEAD], integrating
        times, levels = np.zeros(1), one_step
        if row == GAIN:
            times, levels = np.empty(len(inputs.times)), _through_valve(code[_VALVE], x, inputs)
            for move in range(len(times)):
                shift = x[SHIFTS + move - 1] if code[_SHIFTED] and move else 0.0
                times[move] = inputs.times[move] + x[DELAY] + shift
        elif row == LEVEL or start < row == drift:
            for k in range(len(t)):
                out[row, k] = 1.0 if row == LEVEL else t[k]
            continue
        elif row == other:
            times, levels = inputs.other_times + x[OTHER_DELAY], inputs.other_levels
            lags, lag, lead = 1, math.exp(x[OTHER_LAG]), 0.0
        elif row == start and code[_START] == _SETTLING:
            lags, lag, lead, ramps = 1, slowest, 0.0, False
        else:
            times[0] = x[DELAY] if row == start else x[LOAD_TIMES + row - drift - 1]
        modes = _modes(lags, lag, math.exp(x[SECOND]), math.exp(x[THIRD]), lead, ramps)
        if row == GAIN:
            slowest = 1 / min(-modes[0, 0].real, -modes[0, 2].real)
        _respond(modes, ramps, times, levels, t, out[row])


@kernel
def responses(code: Array, x: Array, moves: tuple[Array, ...], t: Array) -> Array:
    """`write_responses`, into a new array. A plain tuple of `Inputs` passes in much faster."""
    inputs = Inputs(*moves)
    out = np.empty((response_count(code, inputs), len(t)))
    write_responses(code, x, inputs, t, out)
    return out


@step
def _through_valve(valve: int, x: Array, inputs: Inputs) -> Array:
    """The level that reaches the process after each move."""
    levels, knots = inputs.levels, inputs.knots
    reached = levels.copy()
    if valve == _CURVED:
        reached = np.zeros(len(levels))
        for segment in range(len(knots) - 1):
            slope, low, high = math.exp(x[SLOPES + segment]), knots[segment], knots[segment + 1]
            for i in range(len(levels)):
                reached[i] += slope * (min(max(levels[i], low), high) - min(max(0.0, low), high))
    elif valve == _DIRECTIONAL:
        downward, before, position = math.exp(x[DOWNWARD]), 0.0, 0.0
        for i in range(len(levels)):
            position += (levels[i] - before) * (downward if levels[i] < before else 1.0)
            reached[i], before = position, levels[i]
    elif valve >= _SLACK:
        # The stem stays put until the output pushes it from one side of the slack or the other.
        half, first_share = x[SLACK] / 2, (valve - _SLACK) / 2
        stem = origin = math.copysign(1.0, levels[0]) * half * (2 * first_share - 1)
        for i in range(len(levels)):
            stem = min(max(stem, levels[i] - half), levels[i] + half)
            reached[i] = stem - origin
    return reached


@step
def _modes(
    lags: int, lag: float, second: float, third: float, lead: float, integrating: bool
) -> Array:
    """Three poles (row 0) and their weights (row 1) in the response to a unit step.

    The slower of two lags comes first. A pole that the shape lacks has no weight.
    """
    modes = np.zeros((2, 3), np.complex128)
    poles = modes[0]
    poles[0] = poles[1] = poles[2] = -1 / lag
    if lags > 1:
        discriminant = 1 - 4 * second / lag
        root = cmath.sqrt(discriminant if abs(discriminant) > _APART**2 else _APART**2)
        poles[0], poles[1] = -2 / (lag * (1 + root)), -(1 + root) / (2 * second)
        poles[2] = -1 / third if lags > 2 else poles[1]
    for i in range(2 if lags > 2 else 0):
        if abs(poles[2] - poles[i]) < _APART * abs(poles[2]):
            poles[2] *= 1 + 3 * _APART
    for i in range(lags):
        weight = -(1 + lead * poles[i])
        for j in range(lags):
            if j != i:
                weight *= poles[j] * _inverse(poles[j] - poles[i])
        modes[1, i] = weight * _inverse(poles[i]) if integrating else weight
    return modes


@step
def _inverse(z: complex) -> complex:
    return z.conjugate() * (1 / (z.real * z.real + z.imag * z.imag))


@step
def _respond(
    modes: Array, integrating: bool, times: Array, levels: Array, t: Array, out: Array
) -> None:
    """The exact response at the times `t` to an input that is held between its moves."""
    w0, w1, w2 = modes[1, 0], modes[1, 1], modes[1, 2]
    at_once = -(w0 + w1 + w2).real  # What makes the response start from zero.
    stored = np.ones((2, 4), np.complex128)  # For rows, and for moves: three decays and their span.
    stored[0, 3] = stored[1, 3] = 0.0
    x0 = x1 = x2 = 0j
    level, area, now, move = 0.0, 0.0, t[0], 0
    for k in range(len(t)):
        d0, d1, d2 = _decays(modes, t[k] - now, stored, 0)
        x0, x1, x2 = x0 * d0 + _NOT_SUBNORMAL, x1 * d1 + _NOT_SUBNORMAL, x2 * d2 + _NOT_SUBNORMAL
        area, now = area + level * (t[k] - now), t[k]
        while move < len(times) and times[move] < now:
            size, since = levels[move] - level, now - times[move]
            d0, d1, d2 = _decays(modes, since, stored, 1)
            x0, x1, x2 = x0 + size * d0, x1 + size * d1, x2 + size * d2
            area, level, move = area + size * since, levels[move], move + 1
        out[k] = (
            (w0 * x0 + w1 * x1 + w2 * x2).real + at_once * level + (area if integrating else 0.0)
        )


@step
def _decays(modes: Array, span: float, stored: Array, row: int) -> tuple[complex, complex, complex]:
    """How far each mode decays over `span`. Evenly spaced rows and moves share the work."""
    change = span - stored[row, 3].real
    if abs(change) > 1e-9 * span:
        for i in range(3):
            z = modes[0, i] * change
            if abs(z.real) + abs(z.imag) < _NEAR:
                stored[row, i] *= 1 + z * (1 + z * (0.5 + z * (1 / 6)))
            else:
                z = modes[0, i] * span
                size = math.exp(max(z.real, -100.0))
                stored[row, i] = (
                    size * complex(math.cos(z.imag), math.sin(z.imag)) if z.imag else size
                )
        stored[row, 3] = span
    return stored[row, 0], stored[row, 1], stored[row, 2]
