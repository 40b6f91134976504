"""Fit the first-order summary near the best shape, and find its 95 % intervals."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.identification.first_order.intervals import parameter_spreads
from pidlab.identification.first_order.regression import Record, Regression, polish
from pidlab.identification.first_order.search import CELLS, averaged
from pidlab.identification.first_order.spread import Spectrum
from pidlab.plants import FOPDT, Uncertain

# Starts are compared on a sample of a long record, and only the winner is refined on all of it.
# Larger numbers are more exact, and slower.
_WORKING_ROWS = 6000
_ROWS_NEAR_MOVE = 1000  # of those, just after the largest move
_FULL_PASSES = 6

_FEW_ROWS = 20  # With a lag of fewer rows, the cost has a kink at each whole row of delay.

_WORTH_REMOVING = 4.0
"""Upsets are taken out of the log only if that divides the summary's squared error by this."""


class Summary(NamedTuple):
    """The model with its intervals as its range, its `residual`, and any second input's model."""

    model: FOPDT
    uncertain: Uncertain
    residual: Array
    disturbance_model: FOPDT | None


class Guidance(NamedTuple):
    """What the best shape and the set of plants tell the summary.

    Attributes:
        starts: Rows of a lag and a delay for each input.
        upsets: What a start, a drift and loads add to each row, or None if there were none.
        doubts: Standard errors that these add: relative for the gain and lag, then of the delay.
        gap: How long before its row a move may have been made.
    """

    integrating: bool
    sign: float
    starts: Sequence[Array]
    upsets: Array | None
    doubts: Array
    gap: float


def summarise(record: Record, guidance: Guidance) -> Summary:
    regression = _fitted(record, guidance)
    if guidance.upsets is not None:
        cleaned = record.y - guidance.upsets
        without = _fitted(replace(record, y=cleaned - cleaned.mean()), guidance)
        if regression.cost > _WORTH_REMOVING * without.cost:
            regression = without
    gains, times = regression.linear[: len(record.inputs)], regression.times.reshape(-1, 2)
    model, *others = (
        FOPDT(float(gain), float(tau), float(delay), guidance.integrating)
        for gain, (tau, delay) in zip(gains, times, strict=True)
    )
    covariance, first = Spectrum(regression).covariance(), regression.linear.size
    errors = np.sqrt(np.abs(np.diag(covariance)))[[0, first, first + 1]]
    doubts = guidance.doubts * [abs(model.gain), model.tau, 1.0]
    if guidance.upsets is None:
        # The errors already allow for slow noise. Only a steady drift in the gain escapes them.
        errors[0] = max(errors[0], doubts[0])
    else:
        errors = np.hypot(errors, doubts)
    sum_error = float(np.sqrt(abs(covariance[first : first + 2, first : first + 2].sum())))
    spreads = parameter_spreads(model, errors, sum_error, record.sample_time, guidance.gap)
    uncertain = Uncertain(model, samples=None, **spreads)
    return Summary(model, uncertain, regression.residual(), others[0] if others else None)


def _fitted(record: Record, guidance: Guidance) -> Regression:
    """The least-squares fit, among those whose gain has the sign of the best shape's."""
    working, integrating, starts = _thinned(record), guidance.integrating, guidance.starts
    if working is not record and starts[0][:2].sum() < record.t[-1] / CELLS * _FEW_ROWS:
        return polish(record, integrating, starts[0], _FULL_PASSES)  # Too quick for a sample.
    fits = [_descend(working, integrating, start) for start in starts]
    best = min(fits, key=lambda fit: (fit.linear[0] * guidance.sign <= 0, fit.cost))
    return best if working is record else polish(record, integrating, best.times, _FULL_PASSES)


def _descend(record: Record, integrating: bool, start: Array) -> Regression:
    """Polish a start and, where the cost has kinks, try the row on either side too."""
    best = polish(record, integrating, start)
    if best.times[0] < _FEW_ROWS * record.sample_time:
        for side in (-0.7, 0.7):
            times = best.times.copy()
            times[0] = max(times[0], record.sample_time / 2)
            times[1] += side * record.sample_time
            best = min(best, polish(record, integrating, times, 12), key=lambda fit: fit.cost)
    return best


def _thinned(record: Record) -> Record:
    """Keep rows from all along the record, and more of them just after the largest move."""
    rows = record.t.size
    if rows <= _WORKING_ROWS:
        return record
    moves = record.inputs[0]
    largest = moves.times[np.abs(moves.sizes).argmax()]
    near = (
        np.searchsorted(record.t, largest) + np.geomspace(1, rows, _ROWS_NEAR_MOVE).astype(int) - 1
    )
    evenly_spaced = np.linspace(0, rows - 1, _WORKING_ROWS - _ROWS_NEAR_MOVE).astype(int)
    keep = np.union1d(evenly_spaced, near[near < rows])
    edges = np.linspace(0.0, record.t[-1], 4 * CELLS)
    inputs = tuple(averaged(moves, edges) for moves in record.inputs)
    return replace(record, t=record.t[keep], y=record.y[keep], inputs=inputs)
