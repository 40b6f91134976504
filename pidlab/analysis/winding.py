"""Stability and Ms of a digital loop or of several loops, by the generalised Nyquist criterion.

The closed loop is stable if det(I + L) makes half a turn for each unstable pole of L as the
frequency rises, along a line just right of the imaginary axis. Delays are exact. The line is
sampled until I + L changes little between neighbours, so that no turn can hide, and up to where
L is too small to turn the determinant or to set a new peak.
"""

import math
from typing import NamedTuple

import numpy as np

from pidlab.analysis.openings import Opening
from pidlab.compiled import Array
from pidlab.controllers.gains import Gains
from pidlab.simulation.time_scales import TimeScales

_CHANGE = 0.25
"""The most that I + L may change between neighbours, relative to itself: far from a half turn."""

_TURN, _MAX_TURN = 0.2, 600.0
"""Radians of a delay's phase between two frequencies, and in all, which bounds the work."""

_REFINEMENTS, _MAX_FREQUENCIES = 40, 30_000
"""A curve that these do not resolve passes through -1 as near as matters: it counts as unstable."""

_PEAK_REFINEMENTS = 2
"""How often the grid is halved about the peak, where its parabola then holds to about 1e-4."""

_CHUNK = 32
"""Systems that share a grid. More would each pay for the others' refinements."""

_POINTS_IN_A_DECADE = 25
_BELOW, _ABOVE = 50, 100  # How far the grid reaches past the loop's corner frequencies.

_SHIFT = 1e-5
"""How far right of the axis the line runs, to pass integrators, beside the lowest frequency."""

_AROUND = np.array([-8, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 8])
"""Extra frequencies about a resonance, in units of its width."""

_OFFSET = 0.1
"""At s = 0, a loop with an integral has S = 0. Above this, its integral has no effect."""


class Contour(NamedTuple):
    """Complex frequencies `s` that resolve L up to `end`, and each system's largest L beyond."""

    s: Array
    end: float
    tail: Array


def winding_peaks(opening: Opening, gains: Gains, scales: TimeScales) -> Array:
    """For each system, the peak of the largest singular value of S. Infinite where unstable."""
    chunks = [opening]
    if opening.size > _CHUNK:
        chunks = [opening.take(slice(i, i + _CHUNK)) for i in range(0, opening.size, _CHUNK)]
    with np.errstate(all="ignore"):
        return np.concatenate([_peaks(chunk, gains, scales) for chunk in chunks])


def _peaks(opening: Opening, gains: Gains, scales: TimeScales) -> Array:
    s, end, tail = contour(opening, gains, scales)
    s = s[s.imag <= end]
    difference = opening.return_difference(s)(gains)[:, 0]
    for refinement in range(_REFINEMENTS):
        sensitivity = inverse(difference)
        change = _norm(sensitivity[:, :-1] @ np.diff(difference, axis=1))
        coarse = np.asarray((change > _CHANGE).any(axis=0))
        if refinement < _PEAK_REFINEMENTS:
            nearest = distances(difference).argmin(axis=1)
            coarse[np.clip([nearest - 1, nearest], 0, len(coarse) - 1)] = True
        if not coarse.any() or len(s) > _MAX_FREQUENCIES:
            break
        after = np.flatnonzero(coarse) + 1
        middles = (s[after - 1] + s[after]) / 2
        between = opening.return_difference(middles)(gains)[:, 0]
        difference, s = np.insert(difference, after, between, axis=1), np.insert(s, after, middles)
    determinant = np.linalg.det(difference)
    turned = np.angle(determinant[:, 1:] / determinant[:, :-1]).sum(axis=1)
    if end < nyquist_frequency(opening):
        turned -= np.angle(np.linalg.eigvals(np.nan_to_num(difference[:, -1]))).sum(axis=1)
    stable = abs(turned - math.pi * opening.unstable_poles) < 1
    stable &= (change <= _CHANGE).all(axis=1)
    # An integral that cannot remove an offset leaves a closed-loop pole at the origin.
    with_integral = gains.ki[0, opening.loops] != 0
    stable &= (abs(sensitivity[:, 0, with_integral]) < _OFFSET).all(axis=(1, 2))
    nearest = np.minimum(troughs(s.imag, distances(difference)).min(axis=1), 1 - tail)
    return np.where(stable & (nearest > 0), 1 / nearest, math.inf)


def contour(opening: Opening, gains: Gains, scales: TimeScales, spare: float = 1.0) -> Contour:
    """The frequencies at which to look at L under one candidate's `gains`.

    Past the end, which lies `spare` times further than needed, delays' turns are not followed.
    """
    roots = np.concatenate([np.hstack([part.zeros, part.poles]).ravel() for part in opening.plants])
    roots = roots[abs(roots) > 0]
    longest_delay = max(part.delay.max() for part in opening.plants)
    delay = len(opening.loops) * longest_delay + (opening.sample_time or 0)
    corners = np.concatenate(
        [abs(roots), 1 / gains.tf[gains.tf > 0], [1 / scales.slow, 1 / scales.fast]]
    )
    high = min(_ABOVE * corners.max(), nyquist_frequency(opening))
    low = min(corners.min(), high) / _BELOW
    shift, ringing = _SHIFT * low, np.unique(roots[roots.imag > 2 * abs(roots.real)])
    w = np.concatenate(
        [
            [0.0],
            np.geomspace(shift / 10, low, 40, endpoint=False),  # Around the integrators.
            np.geomspace(low, high, math.ceil(_POINTS_IN_A_DECADE * math.log10(high / low))),
            (ringing.imag[:, None] + np.maximum(abs(ringing.real), shift)[:, None] * _AROUND).flat,
        ]
    )
    w = np.unique(w[(w >= 0) & (w <= high)])
    difference = opening.return_difference(shift + 1j * w)(gains)[:, 0]
    size = _norm(difference - np.eye(len(opening.loops)))
    # Well within what the peak so far leaves, L can set no new one; below a half, it cannot turn.
    harmless = np.clip(0.8 * (1 - distances(difference).min(axis=1)), 0.01, 0.5)
    last = np.flatnonzero((size > harmless[:, None]).any(axis=0)).max(initial=1)
    end = min(spare * w[min(last + 1, len(w) - 1)], high)
    if not delay:
        return Contour(shift + 1j * w, end, np.zeros(len(size)))
    end = min(end, _MAX_TURN / delay)
    # Beyond the end a delay could give L any phase.
    tail = size[:, w >= end].max(axis=1) * (end < nyquist_frequency(opening))
    w = np.union1d(w, np.linspace(0, end, math.ceil(end * delay / _TURN) + 1))
    distinct = np.diff(w, append=math.inf) > 1e-9 * w
    return Contour(shift + 1j * w[distinct], end, tail)


def nyquist_frequency(opening: Opening) -> float:
    """Half the sampling rate, past which a digital loop's response only repeats."""
    return math.pi / opening.sample_time if opening.sample_time else math.inf


def _norm(matrices: Array) -> Array:
    return np.asarray(np.sqrt((matrices.real**2 + matrices.imag**2).sum(axis=(-1, -2))))


def inverse(matrices: Array) -> Array:
    """The inverse of each matrix, which is huge for one that is singular."""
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
