"""Check the limit on Ms over a whole range of gains and delays in one sweep, for many loops.

At one frequency, the loop's values over those ranges fill a sector of a ring. If one of the
loops is stable and no sector comes near -1, they are all stable, with that margin.
"""

import math

import numpy as np

from pidlab.analysis.loop_gain import LoopGain, loop_gain, rate_of_change, rational, span, square
from pidlab.analysis.stability import crossovers, is_stable
from pidlab.analysis.sweep import nyquist_peaks
from pidlab.compiled import kernel, step
from pidlab.plants import Array

_STRIDE, _LONGEST_STRIDE = 0.04, 0.5
"""How far log L may move in a step near the limit. Room to spare lengthens that, up to a point."""

_NEAR, _LONGEST_LEAP = 0.5, 1.5
"""In log |L|: within this of a size that could break the limit, the phase is checked too.

Further out the sweep leaps, but no further than the slope of |L| can be trusted.
"""

_MARGIN = 1e-3
"""Covers what the curve can gain on -1 between two frequencies a least `_STRIDE` apart."""


@step
def keeps_clear(loop: LoopGain, weakest: float, shortest: float, distance: float) -> bool:
    """Whether a strictly proper loop with an integrator stays `distance` away from -1.

    Its gain may fall to the share `weakest` of what it is, and its delay to `shortest`.
    """
    (low, high), longest = span(loop), loop[3]
    w = low * weakest / 4
    while True:
        value, change = rational(loop, w), rate_of_change(loop, w)
        size = math.sqrt(square(value))
        if not size >= 1 - distance and not w <= 2 * high:
            return True
        # How far the gain could move before the sector's radius mattered.
        slack = math.log(max((1 - distance) / size, weakest * size / (1 + distance)))
        stride = min(slack, _LONGEST_LEAP) / change
        if slack < _NEAR:
            ahead = (math.atan2(value.imag, value.real) + math.pi - w * shortest) % math.tau
            # The sector's point that is nearest to -1, by its angle from there and its radius.
            angle = max(min(ahead - w * (longest - shortest), math.tau - ahead), 0.0)
            near = math.cos(angle)
            radius = min(max(near, weakest * size), size)
            spare = math.sqrt(1 + radius * (radius - 2 * near)) - distance
            if not spare >= 0:
                return False
            reach = min(_STRIDE + spare / (1 + spare), _LONGEST_STRIDE)
            stride = max(stride, reach / (change + longest))
        w += stride


@kernel
def robust_loops(poles: Array, delay: Array, scales: Array, limits: Array, gains: Array) -> Array:
    """Each loop's nominal Ms and crossover frequency, or NaN if it breaks a limit on Ms.

    The plants have a static gain, or ramp, of one. `poles[i]` holds the nominal plant's poles and
    then those at other time constants in the range. `scales[i]` holds the lowest and highest
    factor on the gain, then on the delay; `limits[i]` the nominal limit, then the range's.
    """
    found, zeros = np.full((len(gains), 2), np.nan), poles[0, 0, :0]
    for i in range(len(gains)):
        weak, strong, short, long = scales[i]
        lag_varies, others_vary = poles[i, 1, 0] != poles[i, 2, 0], strong * long > 1
        lags = poles.shape[1] if lag_varies else 1 + others_vary
        # Most misses show early in a sweep, so stability and the exact Ms come last.
        nominal = loop_gain(zeros, poles[i, 0], -poles[i, 0, 0].real, delay[i], gains[i])
        kept = keeps_clear(nominal, 1.0, delay[i], 1 / limits[i, 0])
        for distances_checked in range(2):
            for lag in range(1, lags):
                if kept:
                    gain, distance = -strong * poles[i, lag, 0].real, 1 / limits[i, 1] + _MARGIN
                    loop = loop_gain(zeros, poles[i, lag], gain, long * delay[i], gains[i])
                    if distances_checked:
                        kept = is_stable(loop, crossovers(loop), 0.0)
                    else:
                        kept = keeps_clear(loop, weak / strong, short * delay[i], distance)
        if kept:
            crossings, ms = crossovers(nominal), nyquist_peaks(nominal, False)[0]
            if len(crossings) and is_stable(nominal, crossings, 0.0) and ms <= limits[i, 0]:
                found[i, 0], found[i, 1] = ms, crossings[-1]
    return found
