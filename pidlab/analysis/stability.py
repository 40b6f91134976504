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
    TINY,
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

_BEYOND_CORNERS = 8
"""This many times outside its corners, |L| is nearly a power of w and passes one at most once."""

_FAR_BELOW, _FAR_ABOVE, _FAR_STRIDE = 1e-8, 1e8, 30
"""So it is followed in long strides, far enough for a gain that levels off very close to one."""

_LEAST_REACH, _REACH_SHARE, _MOST_REACH = 0.03, 0.15, 0.6
"""How far log |L| may move in a step: a little, plus a share of the way to |L| = 1."""

_BRACKET = 1.001
"""Between frequencies in this ratio, a straight line finds a crossover to about six figures."""

_CANCELLED = 1e-16
"""A zero within this squared relative distance is on a pole: rounding splits roots by 1e-8."""


@step
def crossovers(loop: LoopGain) -> Array:
    """Every frequency at which |L| passes one, rising."""
    zeros, poles, gain, _ = loop
    found, count = np.empty(2 * (len(zeros) + len(poles)) + 2), 0
    low, high = span(loop)
    static, integrators = at_zero(loop)
    w, above = low * _FAR_BELOW, integrators > 0 or (integrators == 0 and abs(static) > 1)
    stride = low / _BEYOND_CORNERS
    while w < high * _FAR_ABOVE and count < len(found) and gain != 0:
        size = square(rational(loop, w + stride))
        if (size > 1) != above:
            found[count] = _cross(loop, w, w + stride, above)
            count, above = count + 1, not above
        w += stride
        # Step as far as the gain could move without reaching one.
        reach = _LEAST_REACH + min(_REACH_SHARE * abs(math.log(size + TINY)), _MOST_REACH)
        stride = reach / rate_of_change(loop, w) if w < _BEYOND_CORNERS * high else _FAR_STRIDE * w
    return found[:count]


@step
def _cross(loop: LoopGain, low: float, high: float, above: bool) -> float:
    """The crossover between two frequencies. `above` is whether |L| exceeds one at the lower."""
    while high > low * _BRACKET:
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
            if pole.real >= 0 and square(pole - zero) <= _CANCELLED * square(pole):
                return False  # A cancellation hides the mode but does not stabilise it.
    if integrators == 0 and static == -1:
        return False
    above = gain != 0 and (integrators > 0 or (integrators == 0 and abs(static) > 1))
    turned = -phase(zeros if above else poles, TINY)
    for w in crossings:
        lag = delay * (math.atan(w * warp) / warp if warp > 0 else w)
        value = rational(loop, w) * complex(math.cos(lag), -math.sin(lag))
        # At a crossover, 1 + L and 1 + 1/L have opposite phases, each half that of L.
        switch = phase(poles, w) - phase(zeros, w) + lag + math.atan2(value.imag, value.real)
        turned += -switch if above else switch
        above = not above
    # Each stable pole adds a quarter turn, and each unstable one takes a quarter turn away.
    # So a wrong count is off by half a turn, and one radian leaves ample room for rounding.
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
