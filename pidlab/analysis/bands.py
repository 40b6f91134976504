"""The Nyquist curve's distance from -1 in each of several bands of frequency, for an optimiser.

Ms is one over the least distance. An optimum often touches its limit at two frequencies, where
one constraint on the nearer would have a crease; a constraint for each band stays smooth.
"""

import math
from collections.abc import Callable

import numpy as np

from pidlab.analysis.loop_gain import loop_gain, rate_of_change, rational, response, square
from pidlab.analysis.openings import Opening
from pidlab.analysis.stability import crossovers, is_stable
from pidlab.analysis.winding import contour, distances, troughs
from pidlab.compiled import Array, kernel, step
from pidlab.controllers.gains import Gains, PIDs
from pidlab.controllers.law import transfer
from pidlab.plants import System
from pidlab.plants.factors import present
from pidlab.simulation.time_scales import system_time_scales, time_scales

_EDGES = np.array([0.2, 0.5, 0.8, 1.2, 1.7, 2.4, 3.4, 5, 8, 16, math.inf])
"""The top of each band, in units of the loop's own frequency. They are narrowest where Ms peaks."""

_STRIDE = 0.2
"""About how far the plant's logarithm moves between two frequencies. Parabolas fill the gaps."""

_POINTS = 3000

_TURNS = 25.0
"""Past this phase lag of the delay, in radians, a plant is taken at its worst phase."""

_FAR = 10.0
"""A distance that no limit on Ms comes near. It stands for any larger one, and an empty band."""

_BANDS = 10
_SPARE = 4.0  # One round of a search may move the gains, and so the peak, by about this factor.


def band_distances(
    opening: Opening, system: System, near: PIDs, limits: Array
) -> Callable[[Gains], Array]:
    """From gains close to `near` to each system's distances times its limit on Ms.

    The result has the shape (systems, bands, candidates), and is at least one within the limits.
    """
    if not opening.simple:
        return _singular_values(opening, system, near, limits)
    (plants,), (loop,) = opening.plants, opening.loops
    scales = time_scales(plants, near[loop])
    speed = 1 / math.sqrt(scales.fast * scales.slow)
    tables = *plants, *_tabulate(*plants, speed), limits, speed * _EDGES
    return lambda gains: _distances(*tables, gains.of_controller(loop))


def _singular_values(
    opening: Opening, system: System, near: PIDs, limits: Array
) -> Callable[[Gains], Array]:
    """For a digital loop or several loops, the distance is the least singular value of I + L."""
    scales = system_time_scales(system, near)
    s = contour(opening, Gains.of(near), scales, _SPARE).s
    s = s[s.imag > 0.01 / scales.slow]  # Further down, the integrals keep the curve far away.
    difference = opening.return_difference(s)
    edges = np.searchsorted(s.imag, np.geomspace(0.5 / scales.slow, 6 / scales.fast, _BANDS))
    starts = np.unique([0, *edges[edges < len(s)]])

    def measure(gains: Gains) -> Array:
        least = np.minimum.reduceat(troughs(s.imag, distances(difference(gains))), starts, -1)
        return np.asarray(np.minimum(least * limits[:, None, None], _FAR).swapaxes(1, 2))

    return measure


@kernel
def _tabulate(
    zeros: Array, poles: Array, gain: Array, delay: Array, speed: float
) -> tuple[Array, Array, Array]:
    """Each plant's response, finely about `speed` and on to past its fastest pole."""
    frequencies = np.empty((len(gain), _POINTS))
    values = np.empty((len(gain), _POINTS), np.complex128)
    counts = np.zeros(len(gain), np.intp)
    for i in range(len(gain)):
        plant = present(zeros[i]), present(poles[i]), gain[i], delay[i]
        w, end = speed / 200, 1000 * speed
        for pole in plant[1]:
            end = max(end, 4 * min(abs(pole), 1e7 * speed))
        while w < end and counts[i] < frequencies.shape[1]:
            turning = w * delay[i] < _TURNS
            value = response(plant, w) if turning else rational(plant, w)
            frequencies[i, counts[i]], values[i, counts[i]] = w, value
            counts[i] += 1
            coarse = 1 if speed / 10 < w < 30 * speed else 2
            w += coarse * _STRIDE / (rate_of_change(plant, w) + delay[i] * turning)
    return frequencies, values, counts


@step
def _vertex(w: Array, values: Array, j: int) -> float:
    """The frequency at the bottom of the parabola through the points about `j`."""
    left = (values[j] - values[j - 1]) / (w[j] - w[j - 1])
    right = (values[j + 1] - values[j]) / (w[j + 1] - w[j])
    return float((w[j - 1] + w[j] - left * (w[j + 1] - w[j - 1]) / (right - left)) / 2)


@step
def _clearance(gains: tuple[float, ...], w: float, plant: complex, turning: bool) -> float:
    """The squared distance from -1, negative if the plant at its worst phase is past it."""
    kp, ki, kd, tf = gains
    loop = transfer(kp, ki, kd, tf, complex(0.0, w)) * plant
    if turning:
        return square(1 + loop)
    gap = 1 - math.sqrt(square(loop))
    return gap * abs(gap)


@kernel
def _distances(
    zeros: Array,
    poles: Array,
    gain: Array,
    delay: Array,
    frequencies: Array,
    values: Array,
    counts: Array,
    limits: Array,
    edges: Array,
    gains: Array,
) -> Array:
    """Where the curve has passed to the wrong side of -1, its nearest distance is negative."""
    found = np.full((len(counts), len(edges), len(gains)), _FAR**2)
    squares = np.empty(frequencies.shape[1])
    for i in range(len(counts)):
        w, plant = frequencies[i], (present(zeros[i]), present(poles[i]), gain[i], delay[i])
        for n in range(len(gains)):
            pid = gains[n, 0], gains[n, 1], gains[n, 2], gains[n, 3]
            for j in range(counts[i]):
                squares[j] = _clearance(pid, w[j], values[i, j], w[j] * delay[i] < _TURNS)
            band = 0
            for j in range(counts[i]):
                while w[j] > edges[band]:
                    band += 1
                least = squares[j]
                if 0 < j < counts[i] - 1 and squares[j - 1] > least <= squares[j + 1]:
                    at, turning = _vertex(w, squares, j), w[j] * delay[i] < _TURNS
                    value = response(plant, at) if turning else rational(plant, at)
                    least = min(least, _clearance(pid, at, value, turning))
                found[i, band, n] = min(found[i, band, n], least)
            for band in range(len(edges)):
                least = found[i, band, n]
                found[i, band, n] = limits[i] * math.copysign(math.sqrt(abs(least)), least)
        loop = loop_gain(zeros[i], poles[i], gain[i], delay[i], gains[0])
        if not is_stable(loop, crossovers(loop), 0.0):
            nearest = found[i, :, 0].argmin()
            for n in range(len(gains)):
                found[i, nearest, n] = -abs(found[i, nearest, n])
    return found
