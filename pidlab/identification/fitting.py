"""Fit a model to a log: `identify` takes the log as it was saved, and `fit_log` once it is read."""

from typing import Any

import numpy as np

from pidlab.errors import InputError
from pidlab.identification.cautions import cautions
from pidlab.identification.checks import check_fit, check_log
from pidlab.identification.choice import estimate
from pidlab.identification.fit import Fit
from pidlab.identification.intervals import parameter_spreads
from pidlab.identification.regression import Record
from pidlab.identification.signals import moves_constantly
from pidlab.logs import Log, read_log
from pidlab.logs.rows import thinned
from pidlab.plants import FOPDT, Uncertain

_NOISE_ROWS = 50_000  # More are slower, and change the estimate little.
_KEPT_SHARE = 0.98  # of the residual's changes; the largest are where the model lags a step
_KEPT_VARIANCE = 0.8735  # of a normal variable, when only that share is kept


def identify(
    source: Any = None,
    *,
    time: Any = None,
    mv: Any = None,
    pv: Any = None,
    dt: float | None = None,
    mv_before: float | None = None,
    disturbance: Any = None,
    integrating: bool | None = None,
    time_unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Fit:
    """Fit a first-order model with dead time to a log, by least squares.

    Args:
        source: A path, an open file, bytes, a DataFrame or a dict of columns. Leave it out to
            give `time`, `mv`, `pv` and `disturbance` as arrays.
        time, mv, pv: The columns of the time, the controller output and the measurement: a name
            in any case, or a number from 1. Each may be left out where only one column fits.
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
    check_log(log)
    record = Record(log.t, log.pv - log.pv.mean(), log.inputs, log.sample_time)
    found = estimate(record, integrating, at_rest=log.mv_before is not None)
    regression = found.regression
    residual = regression.residual()
    rms, noise = float(np.sqrt(np.mean(residual**2))), _sensor_noise(residual)
    check_fit(log, found, record.observed, rms, noise)

    gains, times = regression.linear[: len(log.inputs)], regression.times.reshape(-1, 2)
    model, *disturbance_models = (
        FOPDT(float(gain), float(tau), float(delay), bool(regression.form.integrating))
        for gain, (tau, delay) in zip(gains, times, strict=True)
    )
    spreads = parameter_spreads(found, log.sample_time)
    return Fit(
        model=model,
        uncertain=Uncertain(model, **spreads),
        intervals={name: (spread.low, spread.high) for name, spread in spreads.items()},
        rms=rms,
        noise=noise,
        largest_move=_largest_move(log),
        predicted=log.pv - residual,
        log=log,
        notes=(*log.notes, *cautions(log, found, record.observed, rms, noise)),
        disturbance_model=disturbance_models[0] if disturbance_models else None,
    )


def _sensor_noise(residual: np.ndarray) -> float:
    """Estimate the noise's standard deviation from the residual's row-to-row changes."""
    squares = thinned(np.diff(residual), _NOISE_ROWS) ** 2
    kept = squares[squares <= np.quantile(squares, _KEPT_SHARE)]
    variance = kept.mean() / 2 / _KEPT_VARIANCE  # A change holds the noise of two rows.
    return float(np.sqrt(variance))


def _largest_move(log: Log) -> float:
    """Return the input's largest step, or its whole range if it creeps instead of stepping."""
    levels = np.append(0.0, log.inputs[0].levels)
    return float(np.ptp(levels) if moves_constantly(log) else np.abs(np.diff(levels)).max())
