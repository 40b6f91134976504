"""Find a loop's poles at each instant, as if gains that change with time were frozen there.

This is a diagnostic and not a proof. A loop whose frozen poles all lie on the left can still be
unstable, because the gains move and the plant is not linear, and the reverse can happen too.
"""

import math
from typing import Any

import numpy as np

from pidlab.errors import InputError
from pidlab.plants import Array, LinearPlant
from pidlab.plants.benchmarks import BenchmarkPlant

PADE_ORDER = 6
"""The approximant then follows a delay's phase for a whole turn, which is past any crossover."""

_QUICK_FILTER = 1e-6
"""As a share of the longest filter time: too quick to move the poles that matter."""


def _multiply(a: Array, b: Array) -> Array:
    """Products of polynomials, highest power first along the last axis."""
    size = b.shape[-1]
    product = np.zeros((*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), a.shape[-1] + size - 1))
    for i in range(a.shape[-1]):
        product[..., i : i + size] += a[..., i, None] * b
    return product


def has_poles(plant: Any) -> bool:
    """Whether this module can linearise `plant`."""
    return isinstance(plant, BenchmarkPlant | LinearPlant)


def _linearised(plant: Any, level: Any) -> tuple[Array, Array]:
    if isinstance(plant, BenchmarkPlant):
        return plant.polynomials_about(level)
    if not has_poles(plant):
        raise InputError(f"Poles need a linear or benchmark plant, not {type(plant).__name__}.")
    factors = plant.factors
    num, den = (np.atleast_1d(np.poly(roots[0]).real) for roots in (factors.zeros, factors.poles))
    num, n, delay = factors.gain[0] * num, PADE_ORDER, factors.delay[0]
    powers = np.arange(n if delay else 0, -1, -1)
    pade = np.array([math.comb(n, k) / math.perm(2 * n, k) * delay**k for k in powers])
    return _multiply(num, pade * (-1.0) ** powers)[None], _multiply(den, pade)


def characteristic(plant: Any, gains: Any, level: Any = 0.0) -> Array:
    """The closed loop's characteristic polynomials: the denominator of Günther et al.'s equation 5.

    `gains` has shape (..., loops, 3) for (kp, ki, kd), or (..., loops, 4) with the filter time tf.
    The plant is linearised about the steady output `level`; a delay becomes a Padé approximant.
    """
    gains = np.asarray(gains, dtype=float)
    nums, den = _linearised(plant, level)
    kp, ki, kd = np.moveaxis(gains[..., :3], -1, 0)
    tf = gains[..., 3] if gains.shape[-1] > 3 else np.zeros_like(kp)
    # Polynomials of one batch share a degree, so a missing filter becomes a very quick one.
    tf = np.maximum(tf, _QUICK_FILTER * tf.max())
    tops = np.stack([kp * tf + kd, kp + ki * tf, ki], -1)
    filters = np.stack([tf, np.ones_like(tf)], -1)
    # Over the common denominator, the plant's own term has every filter and each loop's the rest.
    terms = [_multiply(den, np.array([1.0, 0.0]))]
    terms += [_multiply(nums[..., j, :], tops[..., j, :]) for j in range(kp.shape[-1])]
    for j in range(kp.shape[-1]):
        terms = [t if i == j + 1 else _multiply(t, filters[..., j, :]) for i, t in enumerate(terms)]
    total = np.zeros((*terms[0].shape[:-1], max(term.shape[-1] for term in terms)))
    for term in terms:
        total[..., -term.shape[-1] :] += term
    while not total[..., 0].any():
        total = total[..., 1:]
    return total


def frozen_poles(plant: Any, gains: Any, level: Any = 0.0) -> Array:
    """The roots of `characteristic`, the rightmost first.

    >>> from pidlab.plants.benchmarks import Convection
    >>> frozen_poles(Convection(), [[25.3, 0, 8.9]]).real.round(2)
    array([ 0.  , -3.96, -3.96, -4.08])
    """
    polynomials = characteristic(plant, gains, level)
    order = polynomials.shape[-1] - 1
    companion = np.zeros((*polynomials.shape[:-1], order, order)) + np.eye(order, k=-1)
    companion[..., 0, :] = -polynomials[..., 1:] / polynomials[..., :1]
    return np.asarray(np.sort_complex(np.linalg.eigvals(companion))[..., ::-1])


def frozen_unstable(plant: Any, gains: Any, level: Any = 0.0, growth: float = 1e-3) -> Array:
    """Whether any frozen pole's real part is above `growth`, in reciprocal time units.

    Routh's test finds no roots, and so is quick enough for training.
    """
    with np.errstate(all="ignore"):
        shifted = characteristic(plant, gains, level)
        order = shifted.shape[-1] - 1
        for end in range(order, 0, -1):  # Horner's scheme moves the axis to `growth`.
            for i in range(end):
                shifted[..., i + 1] += growth * shifted[..., i]
        stable = np.ones(shifted.shape[:-1], dtype=bool)
        for i in range(order):
            ratio = shifted[..., i] / shifted[..., i + 1]
            stable &= ratio > 0
            shifted[..., i + 2 : -1 : 2] -= ratio[..., None] * shifted[..., i + 3 :: 2]
    return ~stable
