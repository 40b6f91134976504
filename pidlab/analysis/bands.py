"""The limit on Ms as smooth constraints: the Nyquist curve's distance from -1, band by band.

An optimum often touches the Ms circle at two frequencies. One constraint on the nearer of them
would have a crease just there.
"""

import math

import numpy as np

from pidlab.analysis.loop_gain import bend, close, rational, response, square
from pidlab.analysis.stability import crossovers, is_stable
from pidlab.compiled import kernel, step
from pidlab.plants import Array, Factors

_EDGES = np.array([0.2, 0.5, 0.8, 1.2, 1.7, 2.4, 3.4, 5, 8, 16, math.inf])
_STRIDE = 0.2
_POINTS = 3000
_TURNS = 25.0
"""Past this phase lag of the delay, in radians, a plant is taken at its worst phase."""


class Bands:
    """Frequency responses of `plants`, tabulated for loops that cross over near `speed`."""

    def __init__(self, plants: Factors, limits: Array, speed: float) -> None:
        self._tables = *plants, *_tabulate(*plants, float(speed)), limits, speed * _EDGES

    def __call__(self, gains: Array) -> Array:
        """Distances times the limits on Ms, (plants, bands, rows), for close rows of gains.

        Where the curve has passed to the wrong side of -1, its nearest distance is negative.
        """
        return _distances(*self._tables, gains)


@kernel
def _tabulate(
    zeros: Array, poles: Array, gain: Array, delay: Array, speed: float
) -> tuple[Array, Array, Array]:
    frequencies, values = (
        np.empty((len(gain), _POINTS)),
        np.empty((len(gain), _POINTS), np.complex128),
    )
    counts = np.zeros(len(gain), np.intp)
    for i in range(len(gain)):
        plant = zeros[i], poles[i], gain[i], delay[i]
        w, end = speed / 200, 1000 * speed
        for pole in poles[i]:
            end = max(end, 4 * min(abs(pole), 1e7 * speed))
        while w < end and counts[i] < frequencies.shape[1]:
            turning = w * delay[i] < _TURNS
            value = response(plant, w) if turning else rational(plant, w)
            frequencies[i, counts[i]], values[i, counts[i]] = w, value
            counts[i] += 1
            coarse = 1 if speed / 10 < w < 30 * speed else 2
            w += coarse * _STRIDE / (bend(plant, w) + delay[i] * turning)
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
    lead = kd * w / (1 + (tf * w) ** 2)
    loop = complex(kp + lead * tf * w, lead - ki / w) * plant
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
    found = np.full((len(counts), len(edges), len(gains)), 100.0)
    squares = np.empty(frequencies.shape[1])
    for i in range(len(counts)):
        w, plant = frequencies[i], (zeros[i], poles[i], gain[i], delay[i])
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
        loop = close(zeros[i], poles[i], gain[i], delay[i], gains[0])
        if not is_stable(loop, crossovers(loop), 0.0):
            nearest = found[i, :, 0].argmin()
            for n in range(len(gains)):
                found[i, nearest, n] = -abs(found[i, nearest, n])
    return found
