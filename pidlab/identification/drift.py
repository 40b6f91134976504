"""Choose the model of the noise: how much of it is white, and how much is a slow drift.

A fit absorbs the slow part of the noise, so its residual understates just the part that matters.
The restricted likelihood allows for that.
"""

import math

import numpy as np

from pidlab.compiled import Array, kernel
from pidlab.identification.likelihood import NoiseModel, eliminate, products, whiten, write_filter

_MEMORIES = 7
_DRIFT_RATIOS = np.geomspace(0.03, 3e6, 13)
"""Variances of the drift over the white noise's, from hardly any to a sensor with no hiss."""

_CLEAR_DRIFT = 2.0
"""The deviance by which a drift must beat white noise, as Akaike charges for a parameter."""

QUIETEST = 1e-7
"""The least variance, for a measurement of unit range. Averaging rows into points errs by as much,
and a fit would otherwise explain that error with conditions that were never there."""


def likeliest_noise(
    t: Array, counts: Array, regressors: Array, residual: Array, restricted: bool = True
) -> tuple[NoiseModel, float]:
    """The noise that best explains what `regressors` leave of `residual`, and its deviance."""
    memories = np.geomspace(np.diff(t).min(), t[-1] - t[0], _MEMORIES)
    ratios, memories = (a.ravel() for a in np.meshgrid(_DRIFT_RATIOS, memories))
    ratios, memories = np.append(0.0, ratios), np.append(1.0, memories)
    rows = np.vstack([regressors, residual])
    rows[:-1] /= np.abs(rows[:-1]).max(axis=1, keepdims=True) + 1e-300
    log_covariance, log_regressors, squares = _terms(t, counts, rows, ratios, memories)
    freedom = max(len(t) - (len(regressors) if restricted else 0), 1)
    whites = np.maximum(squares / freedom, QUIETEST)
    deviances = log_covariance + freedom * np.log(whites) + squares / whites
    deviances += _CLEAR_DRIFT * (ratios > 0) + (log_regressors if restricted else 0.0)
    best = int(np.nanargmin(deviances))
    noise = NoiseModel(
        float(whites[best]), float(whites[best] * ratios[best]), float(memories[best])
    )
    return noise, float(deviances[best])


@kernel
def _terms(t: Array, counts: Array, rows: Array, ratios: Array, memories: Array) -> Array:
    """For each model: the log determinants of the noise and of the regressors, and what is left."""
    found, filter, work = np.zeros((3, len(ratios))), np.empty((3, len(t))), np.empty_like(rows)
    for model in range(len(ratios)):
        noise = NoiseModel(1.0, ratios[model], memories[model])
        found[0, model] = write_filter(t, counts, noise, filter)
        whiten(rows, filter, work)
        gram = products(work)
        # A slope that repeats the others tells nothing, and must not decide by its rounding.
        for i in range(len(rows) - 1):
            gram[i, i] *= 1 + 1e-8
        eliminate(gram)
        for i in range(len(rows) - 1):
            found[1, model] += math.log(gram[i, i])
        found[2, model] = max(gram[-1, -1], 0.0)
    return found
