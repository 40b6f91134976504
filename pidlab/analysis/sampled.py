"""The frequency response of a plant as a digital controller sees it."""

from collections.abc import Callable

import numpy as np

from pidlab.plants import Array, Factors
from pidlab.plants.factors import MixedFactors


def responder(plants: Factors, sample_time: float | None) -> Callable[[Array], Array]:
    """The function from complex frequencies s to responses of shape (plants, frequencies).

    With a `sample_time`, the input is held and the output sampled, and the delay need not be a
    whole number of samples: this is the modified z-transform, at z = exp(s sample_time).
    """
    if sample_time is None:
        return lambda s: plants.response(s / 1j)
    if isinstance(plants, MixedFactors):
        return _mixed_responder(plants, sample_time)
    from scipy.linalg import expm

    # A chain of first-order lags, behind a state that holds the input. Time is in samples.
    count, order = plants.poles.shape
    poles, chain = plants.poles * sample_time, np.arange(order)
    links = np.maximum(abs(poles), 1.0)
    slopes = np.zeros((count, order + 1, order + 1), complex)
    slopes[:, chain + 1, chain + 1], slopes[:, chain + 1, chain] = poles, links
    output = np.zeros((count, 1, order + 1), complex)
    output[:, 0, -1] = plants.gain * sample_time**plants.relative_degree / links.prod(axis=1)
    for zero in plants.zeros.T * sample_time:
        output = output @ slopes - zero[:, None, None] * output
    whole = np.floor(plants.delay / sample_time + 1e-9) + 1
    output = output @ expm(slopes * (whole - plants.delay / sample_time)[:, None, None])
    moved = expm(slopes)

    def respond(s: Array) -> Array:
        turn = s * sample_time
        states = np.ones((count, order + 1, len(s)), complex)
        for i in range(1, order + 1):
            gap = np.expm1(turn) - np.expm1(poles[:, i - 1, None])
            states[:, i] = (moved[:, i, None, :i] @ states[:, :i])[:, 0] / gap
        return np.asarray((output @ states)[:, 0] * np.exp(-whole[:, None] * turn))

    return respond


def _mixed_responder(plants: MixedFactors, sample_time: float) -> Callable[[Array], Array]:
    each = [(rows, responder(alike, sample_time)) for rows, alike in plants.by_order()]

    def respond(s: Array) -> Array:
        found = np.empty((plants.size, len(s)), complex)
        for rows, respond_alike in each:
            found[rows] = respond_alike(s)
        return found

    return respond
