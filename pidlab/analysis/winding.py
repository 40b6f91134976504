"""Stability and the peak of the sensitivity of a `Cut`, by the generalised Nyquist criterion.

The closed loop is stable if det(I + L) makes half a turn for each unstable pole of L as the
frequency rises, along a line just right of the imaginary axis. Delays are exact. The line is
sampled until I + L changes little between neighbours, so that no turn can hide, and up to where
L is too small to turn the determinant or to set a new peak.
"""

import math

import numpy as np

from pidlab.analysis.openings import Cut
from pidlab.analysis.sweep import sensitivity_peaks
from pidlab.plants import Array
from pidlab.simulation.time_scales import Pace

_CHANGE = 0.25
_TURN = 0.2
"""Radians of a delay's phase between two frequencies."""
_MAX_TURNS = 600.0
_CHUNK = 32
_AROUND = np.array([-8, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 8])


def peaks(cut: Cut, gains: Array, pace: Pace) -> Array:
    """For each plant, the peak of the largest singular value of S. Infinite where unstable."""
    if cut.sample_time is None and len(cut.plants) == 1:
        return sensitivity_peaks(cut.plants[0], gains[cut.loops[0]])
    count = len(cut.unstable)
    parts = [cut.take(slice(i, i + _CHUNK)) for i in range(0, count, _CHUNK)]
    with np.errstate(all="ignore"):
        return np.concatenate(
            [_peaks(part, gains, pace) for part in (parts if parts[1:] else [cut])]
        )


def _peaks(cut: Cut, gains: Array, pace: Pace) -> Array:
    s, end, tail = contour(cut, gains, pace)
    s = s[s.imag <= end]
    difference = cut.at(s)(gains[None])[:, 0]
    for refinement in range(40):
        sensitivity = _inverse(difference)
        change = _norm(sensitivity[:, :-1] @ np.diff(difference, axis=1))
        coarse = np.asarray((change > _CHANGE).any(axis=0))
        if refinement < 2:
            nearest = distances(difference).argmin(axis=1)
            coarse[np.clip([nearest - 1, nearest], 0, len(coarse) - 1)] = True
        if not coarse.any() or len(s) > 30_000:
            break
        after = np.flatnonzero(coarse) + 1
        middles = (s[after - 1] + s[after]) / 2
        difference = np.insert(difference, after, cut.at(middles)(gains[None])[:, 0], axis=1)
        s = np.insert(s, after, middles)
    determinant = np.linalg.det(difference)
    turned = np.angle(determinant[:, 1:] / determinant[:, :-1]).sum(axis=1)
    if end < _nyquist(cut):
        turned -= np.angle(np.linalg.eigvals(np.nan_to_num(difference[:, -1]))).sum(axis=1)
    stable = (abs(turned - math.pi * cut.unstable) < 1) & (change <= _CHANGE).all(axis=1)
    # An integral that cannot remove an offset leaves a closed-loop pole at the origin.
    stable &= (abs(sensitivity[:, 0, gains[cut.loops, 1] != 0]) < 0.1).all(axis=(1, 2))
    nearest = np.minimum(troughs(s.imag, distances(difference)).min(axis=1), 1 - tail)
    return np.where(stable & (nearest > 0), 1 / nearest, math.inf)


def contour(cut: Cut, gains: Array, pace: Pace, spare: float = 1.0) -> tuple[Array, float, Array]:
    """Frequencies s that resolve each plant up to an end, and how large L can be beyond it.

    Past the end, which lies `spare` times further than needed, delays' turns are not followed.
    """
    roots = np.concatenate([np.hstack(part[:2]).ravel() for part in cut.plants])
    delay = len(cut.loops) * max(part.delay.max() for part in cut.plants) + (cut.sample_time or 0)
    filters = 1 / gains[gains[:, 3] > 0, 3]
    marks = np.concatenate([abs(roots[roots != 0]), filters, [1 / pace.slow, 1 / pace.fast]])
    high = min(100 * marks.max(), _nyquist(cut))
    low = min(marks.min(), high) / 50
    ringing = np.unique(roots[roots.imag > 2 * abs(roots.real)])
    widths = np.maximum(abs(ringing.real), 1e-5 * low)
    w = np.concatenate(
        [
            [0.0],
            np.geomspace(1e-6 * low, low, 40, endpoint=False),
            np.geomspace(low, high, math.ceil(25 * math.log10(high / low))),
            (ringing.imag[:, None] + widths[:, None] * _AROUND).ravel(),
        ]
    )
    w, shift = np.unique(w[(w >= 0) & (w <= high)]), 1e-5 * low
    difference = cut.at(shift + 1j * w)(gains[None])[:, 0]
    size = _norm(difference - np.eye(len(cut.loops)))
    harmless = np.clip(0.8 * (1 - distances(difference).min(axis=1)), 0.01, 0.5)
    last = np.flatnonzero((size > harmless[:, None]).any(axis=0)).max(initial=1)
    end = min(spare * w[min(last + 1, len(w) - 1)], high)
    if delay:
        end = min(end, _MAX_TURNS / delay)
        even = np.linspace(0, end, math.ceil(end * delay / _TURN) + 1)
        # Beyond the end a delay could give L any phase.
        tail = size[:, w >= end].max(axis=1) * (end < _nyquist(cut))
        w = np.union1d(w, even)
        return shift + 1j * w[np.diff(w, append=math.inf) > 1e-9 * w], end, tail
    return shift + 1j * w, end, np.zeros(len(size))


def _nyquist(cut: Cut) -> float:
    return math.pi / cut.sample_time if cut.sample_time else math.inf


def _norm(matrices: Array) -> Array:
    return np.asarray(np.sqrt((matrices.real**2 + matrices.imag**2).sum(axis=(-1, -2))))


def _inverse(matrices: Array) -> Array:
    if matrices.shape[-1] == 1:
        return np.asarray(1 / matrices)
    singular = ~(abs(np.linalg.det(matrices)) > 0)[..., None, None]
    return np.asarray(
        np.linalg.inv(np.where(singular, 1e-9 * np.eye(matrices.shape[-1]), matrices))
    )


def distances(difference: Array) -> Array:
    """The least singular value of I + L. For one loop, the Nyquist curve's distance from -1."""
    if difference.shape[-1] == 1:
        return np.asarray(abs(difference[..., 0, 0]))
    if difference.shape[-1] > 2:
        return np.asarray(np.linalg.svd(difference, compute_uv=False)[..., -1])
    (a, b), (c, d) = np.moveaxis(difference, (-2, -1), (0, 1))
    area, size = abs(a * d - b * c), _norm(difference) ** 2
    return np.asarray(2 * area / (np.sqrt(size + 2 * area) + np.sqrt(abs(size - 2 * area))))


def troughs(w: Array, values: Array) -> Array:
    """`values` with each local minimum along the last axis lowered to its parabola's bottom."""
    squares = values**2
    slopes = np.diff(squares) / np.diff(w)
    left, right = slopes[..., :-1], slopes[..., 1:]
    curve = np.where((left < 0) & (right >= 0), (right - left) / (w[2:] - w[:-2]), np.nan)
    drop = np.nan_to_num((left + curve * np.diff(w)[:-1]) ** 2 / (4 * curve))
    squares[..., 1:-1] -= np.minimum(drop, 0.1 * squares[..., 1:-1])
    return np.asarray(np.sqrt(squares))
