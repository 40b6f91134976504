"""Estimate a fit's standard errors, allowing for noise that is correlated from row to row.

Least squares is linear in the noise, so the estimate's covariance follows from the noise's
spectrum. The residuals understate that spectrum just where it matters, because the fit has
absorbed the slow part of the noise. So we average over models of the noise (white plus a
first-order drift), each weighted by its restricted likelihood, which allows for what the fit
absorbed. The residuals' own spectrum, which holds any cycle or misfit, sets a floor.
"""

from itertools import pairwise

import numpy as np
from scipy import fft

from pidlab.identification.first_order.regression import Regression


class Spectrum:
    """A regression's derivatives and residual, as sums of products in widening frequency bands."""

    def __init__(self, regression: Regression) -> None:
        self.regression, self.rows = regression, regression.basis.shape[1]
        normal = regression.mixing @ regression.gram @ regression.mixing.T
        self.scale = np.sqrt(np.diag(normal)) + 1e-100
        values, vectors = np.linalg.eigh(normal / self.scale / self.scale[:, None])
        roots = np.sqrt(np.maximum(values, 1e-13))
        self.whiten = (vectors / roots).T / self.scale
        to_residual = -regression.linear @ regression.mixing[: regression.linear.size]
        to_residual[-1] = 1.0
        mixing = np.vstack(
            [self.whiten @ regression.mixing, to_residual / np.sqrt(regression.cost)]
        )

        # The cosine transform all but decorrelates stationary noise.
        size = fft.next_fast_len(self.rows, real=True) if self.rows > 10_000 else self.rows
        waves = fft.dct(
            (mixing @ regression.basis).astype(np.float32), n=size, norm="ortho", workers=-1
        )
        edges = np.unique(np.append(0, np.rint(np.geomspace(1, size, 60)).astype(int)))
        bands = (waves[:, a:b].astype(float) for a, b in pairwise(edges))
        self.grams = np.array([band @ band.T for band in bands])
        self.counts = np.diff(edges)

        self.frequency = np.pi * (edges[:-1] + edges[1:] - 1) / (2 * size)

    def _models(self, memory: float) -> np.ndarray:
        """Return spectra of white noise plus a drift that forgets within `memory` rows."""
        pole = np.exp(-1 / np.geomspace(0.5, memory, 14))[:, None]
        drift = (1 - pole**2) / (1 - 2 * pole * np.cos(self.frequency) + pole**2)
        ratio = np.geomspace(1e-3, 1e5, 17)[:, None, None]
        return (1 + ratio * drift).reshape(-1, self.counts.size)

    def covariance(self) -> np.ndarray:
        """Return the covariance of the regression's `linear` terms followed by its `times`."""
        models = self._models(self.rows / 3)
        log_terms, log_left = _weigh(models, self.grams)
        freedom = max(self.rows - len(self.whiten), 3)
        deviance = np.log(models) @ self.counts + log_terms + freedom * log_left
        weights = np.exp((deviance.min() - deviance) / 2)
        modelled = (weights * np.exp(log_left)) @ models / (weights.sum() * (freedom - 2))
        window = np.ones(5)
        power = np.convolve(self.grams[:, -1, -1], window, "same")
        seen = power / np.convolve(self.counts, window, "same")
        spectrum = np.maximum(modelled, seen) * self.regression.cost
        return self.whiten.T @ np.tensordot(spectrum, self.grams[:, :-1, :-1], 1) @ self.whiten


def _weigh(models: np.ndarray, grams: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Regress the last signal on the others under each model of the noise.

    Returns the log determinant of the normal equations and the log of what is left over.
    """
    weighted = np.tensordot(1 / models, grams, 1)
    weighted += 1e-10 * np.eye(grams.shape[1]) / models.max(axis=1)[:, None, None]
    log_terms = np.linalg.slogdet(weighted[:, :-1, :-1])[1]
    return log_terms, np.linalg.slogdet(weighted)[1] - log_terms
