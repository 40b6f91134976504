"""Decide whether one continuous loop is stable, with the exact delay, by the argument principle.

The closed loop's poles are the zeros of `D + N exp(-Ls)`. Where the loop gain is below one, the
phase of that sum stays within a quarter turn of the phase of `D`, and where it is above one, of
`N exp(-Ls)`. Both are known in closed form, so the turns can be counted from the gain crossovers
alone, however fast the delay spins in between.
"""

import math
from typing import Any

import numpy as np

from pidlab.analysis.loop_gain import (
    LoopGain,
    at_infinity,
    at_zero,
    loop_gain,
    phase,
    rate_of_change,
    rational,
    span,
    square,
)
from pidlab.compiled import kernel, step
from pidlab.plants import Array, Factors


@step
def crossovers(loop: LoopGain) -> Array:
    """Every frequency at which |L| passes one, rising."""
    found, count = np.empty(2 * (len(loop[0]) + len(loop[1])) + 2), 0
    low, high = span(loop)
    static, integrators = at_zero(loop)
    w, above = low * 1e-8, integrators > 0 or (integrators == 0 and abs(static) > 1)
    stride = low / 8
    while w < high * 1e8 and count < len(found) and loop[2] != 0:
        size = square(rational(loop, w + stride))
        if (size > 1) != above:
            found[count] = _cross(loop, w, w + stride, above)
            count, above = count + 1, not above
        w += stride
        # Step as far as the gain could move without reaching one.
        reach = 0.03 + min(0.15 * abs(math.log(size + 1e-300)), 0.6)
        stride = reach / rate_of_change(loop, w) if w < 8 * high else 30 * w
    return found[:count]


@step
def _cross(loop: LoopGain, low: float, high: float, above: bool) -> float:
    while high > low * 1.001:
        middle = math.sqrt(low * high)
        if (square(rational(loop, middle)) > 1) == above:
            low = middle
        else:
            high = middle
    first, last = square(rational(loop, low)) - 1, square(rational(loop, high)) - 1
    return low + (high - low) * first / (first - last) if first * last < 0 else low


@step
def is_stable(loop: LoopGain, crossings: Array, warp: float) -> bool:
    """Whether the closed loop is stable.

    With `warp`, the loop is a sampled one after the bilinear map, and `warp` is half its step.
    """
    zeros, poles, gain, delay = loop
    limit = at_infinity(loop)
    if (abs(limit) >= 1 and (delay > 0 or warp > 0)) or limit == -1:
        return False
    static, integrators = at_zero(loop)
    for pole in poles:
        if pole.real == 0 and gain == 0:
            return False
        for zero in zeros:
            if pole.real >= 0 and square(pole - zero) <= 1e-16 * square(pole):
                return False  # A cancellation hides the mode but does not stabilise it.
    if integrators == 0 and static == -1:
        return False
    above = gain != 0 and (integrators > 0 or (integrators == 0 and abs(static) > 1))
    turned = -phase(zeros if above else poles, 1e-300)
    for w in crossings:
        lag = delay * (math.atan(w * warp) / warp if warp > 0 else w)
        value = rational(loop, w) * complex(math.cos(lag), -math.sin(lag))
        # At a crossover, 1 + L and 1 + 1/L have opposite phases, each half that of L.
        switch = phase(poles, w) - phase(zeros, w) + lag + math.atan2(value.imag, value.real)
        turned += -switch if above else switch
        above = not above
    # Each stable pole adds a quarter turn, and each unstable one takes a quarter turn away.
    return abs(turned - math.pi / 2 * len(zeros if above else poles)) < 1


@kernel
def _stable(
    zeros: Array, poles: Array, gain: Array, delay: Array, pid: Array, warp: float
) -> Array:
    found = np.empty(len(gain), np.bool_)
    for i in range(len(gain)):
        loop = loop_gain(zeros[i], poles[i], gain[i], delay[i], pid)
        found[i] = is_stable(loop, crossovers(loop), warp)
    return found


def stable(plants: Factors, gains: Any, warp: float = 0.0) -> Array:
    """For each plant, whether the controller with `gains` (kp, ki, kd, tf) stabilises it."""
    return _stable(*plants, np.ascontiguousarray(gains, dtype=float), float(warp))
