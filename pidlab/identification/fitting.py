"""Fit a log: `identify` takes it as it was saved, and `fit_log` once it is read."""

import math
from typing import Any

import numpy as np

from pidlab.compiled import Array
from pidlab.errors import InputError
from pidlab.identification import checks
from pidlab.identification import hypothesis as slots
from pidlab.identification.explaining import Explanation, explain
from pidlab.identification.findings import findings_of
from pidlab.identification.first_order.regression import Record
from pidlab.identification.first_order.summary import summarise
from pidlab.identification.fit import Fit
from pidlab.identification.guidance import guidance_of
from pidlab.identification.models import lags_of
from pidlab.identification.noise import NoiseSpectrum, row_to_row, spectrum_of
from pidlab.identification.outline import outline_of
from pidlab.identification.prediction import Inputs
from pidlab.identification.signals import moves_constantly
from pidlab.logs import Log, read_log
from pidlab.logs.compression import stored_rows

_SPECTRUM_ROWS = 16_384  # More are slower, and change the noise's spectrum little.

_SLOW_SHARE = 0.1
"""An integrator has no time of its own. What lasts this share of the test counts as an upset."""


def identify(
    source: Any = None,
    *,
    time: Any = None,
    mv: Any = None,
    pv: Any = None,
    sp: Any = None,
    dt: float | None = None,
    mv_before: float | None = None,
    disturbance: Any = None,
    integrating: bool | None = None,
    time_unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Fit:
    """Find every plant that a log allows, the best of them, and a first-order summary.

    Args:
        source: A path, an open file, bytes, a DataFrame or a dict of columns. Leave it out to
            give `time`, `mv`, `pv` and any other signal as arrays.
        time, mv, pv: The columns of the time, the controller output and the measurement: a name
            in any case, or a number from 1. Each may be left out where only one column fits.
        sp: The column of the set-point, for a test in automatic. Its name may be enough.
        dt: The seconds between rows, instead of a time column.
        mv_before: The input's steady level before the log, if it was stepped as the log began.
        disturbance: The column of a second measured input, which gets a model of its own.
        integrating: Whether the process ramps instead of settling. By default the data decide.
        time_unit: The unit of a numeric time: "us", "ms", "s", "min", "h" or "d". By default it
            is the one in the header, or else seconds. The result is always in seconds.
        dayfirst: Whether 01/02/2025 is in February. Only needed where the log cannot tell.
        decimal: "." or ",". Only needed where the log cannot tell.
        sheet: The name of the sheet, in a workbook with several tables.

    Raises:
        InputError: The log cannot be read without guessing.
        PoorTestError: The test cannot support a tuning. The message says which test to run.

    >>> t = np.arange(100.0)
    >>> y = 20 + 2 * (1 - np.exp(-np.maximum(t - 13, 0) / 15))
    >>> model = identify(time=t, mv=t >= 10, pv=y).model
    >>> [round(value, 2) for value in (model.gain, model.tau, model.delay)]
    [2.0, 15.0, 3.0]
    """
    log = read_log(
        source,
        time=time,
        mv=mv,
        pv=pv,
        sp=sp,
        dt=dt,
        mv_before=mv_before,
        disturbance=disturbance,
        time_unit=time_unit,
        dayfirst=dayfirst,
        decimal=decimal,
        sheet=sheet,
    )
    return fit_log(log, integrating)


def fit_log(log: Log, integrating: bool | None = None) -> Fit:
    """Fit a clean log, or raise `PoorTestError`. With `integrating` None, the data decide."""
    if integrating not in (None, True, False):
        raise InputError(f"integrating must be True, False or None, not {integrating!r}.")
    checks.check_log(log)
    stored = stored_rows(log.t, log.pv)
    record = Record(log.t, log.pv - log.pv.mean(), log.inputs, log.sample_time)
    found = explain(log, record, np.arange(log.t.size) if stored is None else stored, integrating)
    fitter, best, points = found.fitter, found.best, found.fitter.points
    checks.check_not_only_ramped(log, fitter, best)
    checks.check_response(log, fitter, best, found.edges)

    if best.hypothesis.interpolated and (stepped := points.stepped_moves):
        record = Record(record.t, record.y, (stepped, *record.inputs[1:]), record.sample_time)
    parts = best.weights[:, None] * fitter.responses(best, log.t, _whole_inputs(found, record))
    best_predicted = points.pv_origin + points.pv_range * parts.sum(axis=0)
    summary = summarise(record, guidance_of(found, parts[1 + len(log.inputs) :]))
    checks.check_long_enough(log, summary.model, best, record.observed)

    residual = log.pv - best_predicted
    noise, spectrum = _noise(log, found, residual, stored)
    drift = math.sqrt(max(np.var(residual[points.rows]) - spectrum.total**2, 0.0))
    return Fit(
        model=summary.model,
        uncertain=summary.uncertain,
        plants=outline_of(found.edges, points),
        findings=findings_of(log, found, spectrum, drift, stored is not None),
        rms=float(np.sqrt(np.mean(summary.residual**2))),
        noise=noise,
        spectrum=spectrum,
        largest_move=_largest_move(log, record),
        predicted=log.pv - summary.residual,
        best_predicted=best_predicted,
        log=log,
        disturbance_model=summary.disturbance_model,
    )


def _whole_inputs(found: Explanation, record: Record) -> Inputs:
    """Every move of the record, where the points kept only the means of many."""
    points, (output, *others) = found.fitter.points, record.inputs
    inputs = points.inputs_for(found.best.hypothesis)
    inputs = inputs._replace(times=output.times, levels=output.levels / points.mv_range)
    for other in others:
        inputs = inputs._replace(
            other_times=other.times, other_levels=other.levels / points.other_range
        )
    return inputs


def _noise(
    log: Log, found: Explanation, residual: Array, stored: Array | None
) -> tuple[float, NoiseSpectrum]:
    """The sensor's noise from row to row, and its spectrum."""
    if stored is not None:
        # The lines between stored values hide the noise, but those values themselves still hold it.
        white = max(row_to_row(residual[stored]), float(np.std(residual[stored])))
        return white, NoiseSpectrum(white, np.zeros(0), np.zeros(0))
    best, points = found.best, found.fitter.points
    slowest = sum(lags_of(best)) + max(best.parameters[slots.DELAY], 0.0)
    if best.hypothesis.shape.integrating:
        slowest = _SLOW_SHARE * points.observed
    residual = residual[points.rows]
    return row_to_row(residual), spectrum_of(residual[-_SPECTRUM_ROWS:], log.sample_time, slowest)


def _largest_move(log: Log, record: Record) -> float:
    """Return the input's largest step, or its whole range if it creeps instead of stepping."""
    levels = np.append(0.0, record.inputs[0].levels)
    return float(np.ptp(levels) if moves_constantly(log) else np.abs(np.diff(levels)).max())
