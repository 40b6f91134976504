"""Ms and the margins of one continuous loop, by following its Nyquist curve in compiled code."""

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

_SECTIONS, _BISECTIONS = 16, 28  # They leave a peak or a crossing right to about eight figures.
_GOLDEN = (3 - math.sqrt(5)) / 2


@step
def _inverse_peak(value: complex, complementary: bool) -> float:
    """1 / |S|^2 or 1 / |T|^2."""
    return square(1 + value) / (square(value) + 1e-300 if complementary else 1.0)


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
    return value.real if abs(value.imag) < 1e-3 * abs(value.real) else 0.0


@step
def nyquist_peaks(loop: LoopGain, everything: bool) -> tuple[float, float, float, float]:
    """Ms and, with `everything`, Mt and the sizes of L nearest one on the negative real axis."""
    delay, (low, high), (static, integrators) = loop[3], span(loop), at_zero(loop)
    limit = max(min(at_infinity(loop), 1e100), -1e100)
    ends = (
        -abs(limit) if delay > 0 else limit,
        static if integrators == 0 or static == 0 else 1e100 if integrators > 0 else 0.0,
    )
    least, inside, outside = np.full(2, math.inf), 0.0, math.inf
    for end in ends:
        least[0] = min(least[0], _inverse_peak(complex(end), False))
        least[1] = min(least[1], _inverse_peak(complex(end), True))
        inside = max(inside, -end if end > -1 else 0.0)
        outside = min(outside, -end if end <= -1 else math.inf)

    w = low / (30 if everything else 4)
    first = second = w
    oldest = older = response(loop, w)
    was_resolved = True
    while w < high * 100:
        # Follow the delay's turns only where the gain is large enough to set a record.
        size, change = math.sqrt(square(older)), rate_of_change(loop, w)
        record = 1 - math.sqrt(least[0])
        if everything:
            record = min(record, inside, 1 / (1 + math.sqrt(least[1])))
        spinning = delay > _SPINNING * change
        resolved = size > _NEAR_RECORD * record and not spinning
        if size < _NEAR_RECORD * record and w > 2 * high and len(loop[1]) > len(loop[0]):
            break
        w += (2 if size > 8 else 1) * _STRIDE / (change + delay * resolved)
        value = _point(loop, w, spinning)
        for kind in range(1 + everything):
            before, middle = _inverse_peak(oldest, kind == 1), _inverse_peak(older, kind == 1)
            after = _inverse_peak(value, kind == 1)
            least[kind] = min(least[kind], after)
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
    start -= phase(loop[0], 1e-300) - phase(loop[1], 1e-300)
    phases = np.empty_like(crossings)
    for i, w in enumerate(crossings):
        phases[i] = start + phase(loop[0], w) - phase(loop[1], w) - w * loop[3]
    stable = is_stable(loop, crossings, 0.0)
    return stable, nyquist_peaks(loop, True), at_infinity(loop), crossings, phases
