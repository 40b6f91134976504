"""The sensor's noise, and how it is spread over frequency, from what the best fit leaves."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from pidlab.compiled import Array
from pidlab.logs.rows import thinned

_NOISE_ROWS = 50_000  # More are slower, and change the estimate little.
_KEPT_SHARE = 0.98  # of the residual's changes; the largest are where the model lags a step
_KEPT_VARIANCE = 0.8735  # of a normal variable, when only that share is kept

_BANDS = 40  # Each is then about a fifth wide, over which a controller's gain changes little.

_CLEAR_EXCESS = 3.0
"""The deviations of its own estimate by which a band must stand above white noise."""


class NoiseSpectrum(NamedTuple):
    """White noise of deviation `white`, plus further `variances` at angular `frequencies`."""

    white: float
    frequencies: Array
    variances: Array

    @property
    def total(self) -> float:
        return float(np.sqrt(self.white**2 + self.variances.sum()))


def row_to_row(residual: Array) -> float:
    """The deviation of white noise that would give these changes from row to row."""
    squares = thinned(np.diff(residual), _NOISE_ROWS) ** 2
    kept = squares[squares <= np.quantile(squares, _KEPT_SHARE)]
    variance = kept.mean() / 2 / _KEPT_VARIANCE  # A change holds the noise of two rows.
    return float(np.sqrt(variance))


def spectrum_of(residual: Array, sample_time: float, slowest: float) -> NoiseSpectrum:
    """Split the residual into white noise and what stands above that.

    What is slower than the time `slowest` is an upset for the controller to undo, and fades out.
    """
    powers, rows = fft.dct(residual, norm="ortho") ** 2, len(residual)
    white = min(row_to_row(residual) ** 2, powers[rows // 2 :].mean())
    starts = np.unique(np.geomspace(1, rows, _BANDS, endpoint=False).astype(int))
    counts, sums = np.diff(starts, append=rows), np.add.reduceat(powers, starts)
    w = np.pi * np.arange(rows) / (rows * sample_time)
    frequencies = np.add.reduceat(powers * w, starts) / (sums + 1e-300)
    clear = sums > white * (counts + _CLEAR_EXCESS * np.sqrt(2 * counts))
    fading = 1 - 1 / (1 + (frequencies * slowest) ** 2)
    variances = (sums - white * counts) / rows * fading
    return NoiseSpectrum(float(np.sqrt(white)), frequencies[clear], variances[clear])
