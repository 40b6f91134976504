"""Read a fitted candidate as a plant, in the log's own units."""

import math

import numpy as np

from pidlab.compiled import Array
from pidlab.identification import hypothesis as slots
from pidlab.identification.candidate import Candidate
from pidlab.identification.hypothesis import DELAY, LAG, LEAD, SECOND, THIRD, Valve
from pidlab.identification.points import Points
from pidlab.plants import FOPDT, LinearPlant, TransferFunction
from pidlab.plants.sopdt import SOPDT


def damping_of(candidate: Candidate) -> float:
    """The damping ratio of the second-order part. A single lag has no overshoot at all."""
    x = candidate.parameters
    return (
        math.exp((x[LAG] - x[SECOND]) / 2) / 2 if candidate.hypothesis.shape.lags > 1 else math.inf
    )


def lags_of(candidate: Candidate) -> list[float]:
    """The time constants, the longest first. A pair that rings counts as two of its period."""
    x, count = candidate.parameters, candidate.hypothesis.shape.lags
    lag, second = math.exp(x[LAG]), math.exp(x[SECOND])
    if count == 1:
        return [lag]
    if 4 * second < lag:
        slow = lag * (1 + math.sqrt(1 - 4 * second / lag)) / 2
        pair = [slow, lag * second / slow]
    else:
        pair = [math.sqrt(lag * second)] * 2
    return sorted([*pair, math.exp(x[THIRD])][:count], reverse=True)


def local_gains(candidate: Candidate, points: Points) -> Array:
    """The gain in each stretch of the output's range, or upward and downward, or the only one."""
    x, valve = candidate.parameters, candidate.hypothesis.valve
    logs = np.zeros(1)
    if valve == Valve.CURVED:
        logs = x[slots.SLOPES :][: len(points.inputs.knots) - 1]
    elif valve == Valve.DIRECTIONAL:
        logs = np.array([0.0, x[slots.DOWNWARD]])
    return np.asarray(candidate.gain * np.exp(logs) * points.pv_range / points.mv_range)


def delay_range(candidate: Candidate, points: Points) -> tuple[float, float]:
    """The plant's shortest and longest delay, since each move came somewhere before its row."""
    x, shifts = candidate.parameters, np.zeros(1)
    if candidate.hypothesis.shifted:
        shifts = np.append(x[slots.SHIFTS :][: len(points.inputs.times) - 1], 0.0)
    shortest = max(x[DELAY] + shifts.max(), 0.0)
    return float(shortest), float(max(x[DELAY] + shifts.min() + points.gap, shortest))


def plant_of(candidate: Candidate, gain: float, delay: float) -> LinearPlant:
    """The candidate's dynamics with this gain and delay, as the simplest model that holds them."""
    x, (count, zero, integrating) = candidate.parameters, candidate.hypothesis.shape
    lag, second, damping = math.exp(x[LAG]), math.exp(x[SECOND]), damping_of(candidate)
    if count == 1 and not zero:
        return FOPDT(gain, lag, delay, integrating)
    if count == 2 and not (zero or integrating):
        slow, fast = lags_of(candidate)
        if damping < 1:
            return SOPDT(gain, slow, delay=delay, damping=damping)
        return SOPDT(gain, slow, fast, delay)
    den = [lag * second, lag, 1.0] if count > 1 else [lag, 1.0]
    den = np.convolve(den, [math.exp(x[THIRD]), 1.0]).tolist() if count > 2 else den
    num = [x[LEAD], 1.0] if zero else [1.0]
    return TransferFunction(num, [*den, 0.0] if integrating else den, delay, gain=gain)


def log_response(candidate: Candidate, gain: float, delay: float, w: Array) -> Array:
    """The logarithm of that plant's frequency response, without the gain's sign."""
    x, (count, zero, integrating), s = candidate.parameters, candidate.hypothesis.shape, 1j * w
    second, third = math.exp(x[SECOND]) * (count > 1), math.exp(x[THIRD]) * (count > 2)
    # No factor turns by more than half a circle, so the sum of their phases needs no unwrapping.
    lags = np.log(1 + math.exp(x[LAG]) * s * (1 + second * s)) + np.log(1 + third * s)
    rest = np.log(1 + zero * x[LEAD] * s) - delay * s - integrating * np.log(s)
    return np.asarray(math.log(abs(gain)) + rest - lags)
