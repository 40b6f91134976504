"""Ms and the margins of one continuous loop, by following its Nyquist curve in compiled code."""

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
    response,
    span,
    square,
)
from pidlab.analysis.stability import crossovers, is_stable
from pidlab.compiled import kernel, step
from pidlab.plants import Array, Factors

_STRIDE = 0.25
"""About how far the logarithm of L moves between two frequencies: too little to hide a peak."""

_SPINNING = 400.0
"""A delay that turns L this many times faster than its size changes will meet its worst phase."""

_NEAR_RECORD = 0.7
"""Below this share of the size that would set a new peak, L is not followed closely."""

_HUGE = 1e100
"""Stands for an infinite L, and can still be squared."""

_BELOW_FOR_MS, _BELOW_FOR_ALL, _ABOVE = 4, 30, 100
"""How many times beyond the loop's corners a sweep starts and ends. T can peak far below them."""

_FAR_OUTSIDE = 8
"""Where |L| is larger than this, S and T hardly move, and strides are twice as long."""

_ON_AXIS = 1e-3
"""After bisection, L is within this angle of the real axis unless it jumped there, at a pole."""

_SECTIONS, _BISECTIONS = 16, 28  # They leave a peak or a crossing right to about eight figures.
_GOLDEN = (3 - math.sqrt(5)) / 2


@step
def _inverse_peak(value: complex, complementary: bool) -> float:
    """1 / |S|^2 or 1 / |T|^2."""
    return square(1 + value) / (square(value) + TINY if complementary else 1.0)


@step
def _point(loop: LoopGain, w: float, spinning: bool) -> complex:
    """L(jw). Where the delay spins far faster than the gain moves, its worst phase."""
    return complex(-abs(rational(loop, w))) if spinning else response(loop, w)


@step
def _deepest(loop: LoopGain, low: float, high: float, spinning: bool, complementary: bool) -> float:
    """The least `_inverse_peak` between two frequencies, by golden section."""
    inner = low + _GOLDEN * (high - low)
    least = _inverse_peak(_point(loop, inner, spinning), complementary)
    for _ in range(_SECTIONS):
        trial = inner + _GOLDEN * (high - inner)
        value = _inverse_peak(_point(loop, trial, spinning), complementary)
        if value < least:
            low, inner, least = inner, trial, value
        else:
            low, high = trial, low
    return least


@step
def _on_real_axis(loop: LoopGain, low: float, high: float) -> float:
    """L where it crosses the real axis between two frequencies, or 0 if it only jumps."""
    rising = response(loop, low).imag < 0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        value = response(loop, middle)
        if (value.imag < 0) == rising:
            low = middle
        else:
            high = middle
    return value.real if abs(value.imag) < _ON_AXIS * abs(value.real) else 0.0


@step
def nyquist_peaks(loop: LoopGain, everything: bool) -> tuple[float, float, float, float]:
    """Ms and, with `everything`, Mt and the sizes of L nearest one on the negative real axis."""
    zeros, poles, _, delay = loop
    (low, high), (static, integrators) = span(loop), at_zero(loop)
    limit = max(min(at_infinity(loop), _HUGE), -_HUGE)
    ends = (
        -abs(limit) if delay > 0 else limit,
        static if integrators == 0 or static == 0 else _HUGE if integrators > 0 else 0.0,
    )
    # The least `_inverse_peak` of S and of T, and the crossings on either side of -1.
    least, inside, outside = np.full(2, math.inf), 0.0, math.inf
    for end in ends:
        least[0] = min(least[0], _inverse_peak(complex(end), False))
        least[1] = min(least[1], _inverse_peak(complex(end), True))
        inside = max(inside, -end if end > -1 else 0.0)
        outside = min(outside, -end if end <= -1 else math.inf)

    w = low / (_BELOW_FOR_ALL if everything else _BELOW_FOR_MS)
    first = second = w
    oldest = older = response(loop, w)
    was_resolved = True
    while w < high * _ABOVE:
        # Follow the delay's turns only where the gain is large enough to set a record.
        size, change = math.sqrt(square(older)), rate_of_change(loop, w)
        record = 1 - math.sqrt(least[0])
        if everything:
            record = min(record, inside, 1 / (1 + math.sqrt(least[1])))
        spinning = delay > _SPINNING * change
        resolved = size > _NEAR_RECORD * record and not spinning
        if size < _NEAR_RECORD * record and w > 2 * high and len(poles) > len(zeros):
            break
        w += (2 if size > _FAR_OUTSIDE else 1) * _STRIDE / (change + delay * resolved)
        value = _point(loop, w, spinning)
        for kind in range(1 + everything):
            before, middle = _inverse_peak(oldest, kind == 1), _inverse_peak(older, kind == 1)
            after = _inverse_peak(value, kind == 1)
            least[kind] = min(least[kind], after)
            # Look closely at a dip that could be deep enough between the three to set a record.
            if before > middle <= after and 3 * middle - before - after < least[kind]:
                least[kind] = min(least[kind], _deepest(loop, first, w, spinning, kind == 1))
        if everything and value.real < 0:
            crossing = value.real if spinning else 0.0
            if resolved and was_resolved and (value.imag < 0) != (older.imag < 0):
                crossing = _on_real_axis(loop, second, w)
            inside = max(inside, -crossing if crossing > -1 else 0.0)
            outside = min(outside, -crossing if crossing <= -1 else math.inf)
        first, second, oldest, older, was_resolved = second, w, older, value, not spinning
    return 1 / math.sqrt(least[0]), 1 / math.sqrt(least[1]), inside, outside


@kernel
def _sensitivity_peaks(zeros: Array, poles: Array, gain: Array, delay: Array, pid: Array) -> Array:
    found = np.full(len(gain), math.inf)
    for i in range(len(gain)):
        loop = loop_gain(zeros[i], poles[i], gain[i], delay[i], pid)
        if is_stable(loop, crossovers(loop), 0.0):
            found[i] = nyquist_peaks(loop, False)[0]
    return found


def sensitivity_peaks(plants: Factors, gains: Any) -> Array:
    """Ms on each plant under `gains` (kp, ki, kd, tf). Infinite where the loop is unstable."""
    return _sensitivity_peaks(*plants, np.ascontiguousarray(gains, dtype=float))


@kernel
def sweep(
    zeros: Array, poles: Array, gain: Array, delay: Array, pid: Array
) -> tuple[bool, tuple[float, float, float, float], float, Array, Array]:
    """For the first plant: stability, `nyquist_peaks`, L at infinity, crossovers, their phases."""
    loop = loop_gain(zeros[0], poles[0], gain[0], delay[0], pid)
    crossings = crossovers(loop)
    static, integrators = at_zero(loop)
    start = -math.pi / 2 * integrators - math.pi * (static < 0)
    start -= phase(loop[0], TINY) - phase(loop[1], TINY)
    phases = np.empty_like(crossings)
    for i, w in enumerate(crossings):
        phases[i] = start + phase(loop[0], w) - phase(loop[1], w) - w * loop[3]
    stable = is_stable(loop, crossings, 0.0)
    return stable, nyquist_peaks(loop, True), at_infinity(loop), crossings, phases
