"""The limit on set-point overshoot, and the two ways to keep it: a weight b, or a filter.

On a linear loop, the response to a set-point step is `base + b * lift`, where `base` is the
response with b = 0 and `lift` is kp times the response to a load.
"""

import math

import numpy as np

from pidlab.compiled import Array, Lane, step
from pidlab.tuning.problem import Problem

_MARGIN = 0.005
"""The share of the limit that is left unused, to cover errors of simulation."""

SCANNED_WEIGHTS = np.linspace(0, 1, 201)
"""The weights to try where the loop is not linear, as shares of the highest on offer."""

_FILTER_MARGIN, _BISECTIONS = 0.02, 14  # A filter's response is found more roughly.


def overshoot_ceiling(problem: Problem) -> float:
    """The most overshoot that tuning aims for, in per cent. Without an integral there is none."""
    limit = problem.objective.max_overshoot
    return math.inf if limit is None or not problem.integral else limit * (1 - _MARGIN)


@step
def room_used(base: Lane, lift: Lane, highest: float) -> Lane:
    """The share of the room below `highest` that b = 1 takes. One over its peak is the best b."""
    return lift / (highest - base + 1e-300)


def weight_for(peak_room_used: Array) -> Array:
    """The largest weight b, up to one, from the peak of `room_used`."""
    return rounded_down(1 / np.maximum(peak_room_used, 1.0))


def weight_by_scan(weights: Array, overshoots: Array, ceiling: float) -> Array:
    """For each row of `overshoots`, the last of the rising `weights` before one goes too far."""
    passed = np.cumprod(overshoots <= ceiling, axis=1).sum(axis=1)
    return rounded_down(weights[np.maximum(passed - 1, 0)] + 1e-12)


def rounded_down(weight: Array) -> Array:
    """To three decimals, so that the weight as it is typed in still keeps the limit."""
    return np.asarray(np.floor(1000 * weight) / 1000)


def filter_time(t: Array, y: Array, limit: float) -> float:
    """The shortest first-order set-point filter that brings a step response within `limit` %."""
    short, long, middles = 0.0, t[-1], (t[1:] + t[:-1]) / 2
    for _ in range(_BISECTIONS):
        time = (short + long) / 2
        peak = np.convolve(np.diff(y), -np.expm1(-middles / time))[: len(middles)].max()
        too_short = 100 * (peak - 1) > (1 - _FILTER_MARGIN) * limit
        short, long = (time, long) if too_short else (short, time)
    return float(long)
