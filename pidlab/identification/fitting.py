"""`identify`: from a log to a model and its uncertainty."""

from dataclasses import replace
from typing import Any

import numpy as np

from pidlab.errors import InputError, finite, positive
from pidlab.identification.checks import check_fit, check_log, moves_constantly
from pidlab.identification.choice import Estimate, estimate
from pidlab.identification.fit import Fit
from pidlab.identification.regression import Record
from pidlab.logs.clock import read_clock
from pidlab.logs.columns import choose_columns, other_inputs
from pidlab.logs.log import Log, clean
from pidlab.logs.table import read_table
from pidlab.plants import FOPDT, Normal, Uncertain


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
    if time is not None and dt is not None:
        raise InputError("Give either time= (--time) or dt= (--dt), not both.")
    if integrating not in (None, True, False):
        raise InputError(f"integrating must be True, False or None, not {integrating!r}.")
    if mv_before is not None:
        mv_before = finite("mv_before (--mv-before)", mv_before)
    asked = {"time": time, "mv": mv, "pv": pv, "disturbance": disturbance}
    if source is None:
        source = {role: values for role, values in asked.items() if values is not None}
        if mv is None or pv is None or any(np.ndim(values) != 1 for values in source.values()):
            raise InputError("Give a log, or flat arrays as identify(time=..., mv=..., pv=...).")
        source = {role: np.asarray(values) for role, values in source.items()}
        asked = {role: role for role in source}

    table = read_table(source, decimal, sheet)
    columns = choose_columns(table, asked, has_dt=dt is not None)
    if dt is None:
        t, note = read_clock(table, columns["time"], time_unit, dayfirst)
    else:
        dt = positive("dt (--dt)", dt)
        t, note = np.arange(len(table.frame)) * dt, f"Times are in seconds, at {dt:g} s a row."
    log = clean(table, columns, t, note, mv_before)
    if disturbance is None and (others := other_inputs(table, columns)):
        caution = (
            f"{others[0]!r} also moves. If it affects {log.pv_name!r}, this model is biased beyond "
            "its intervals: fit both with disturbance= (--disturbance)."
        )
        log = replace(log, notes=(*log.notes, caution))
    del table
    return _fit(log, integrating, at_rest=mv_before is not None)


def _fit(log: Log, integrating: bool | None, at_rest: bool) -> Fit:
    check_log(log)
    record = Record(log.t, log.pv - log.pv.mean(), log.inputs, log.sample_time)
    found = estimate(record, integrating, at_rest)
    trial = found.trial
    residual = trial.residual()
    rms, noise = float(np.sqrt(np.mean(residual**2))), _sensor_noise(residual)
    check_fit(log, found, record.observed, rms, noise)
    model, *others = (
        FOPDT(float(gain), float(tau), float(delay), bool(trial.form.integrating))
        for gain, (tau, delay) in zip(trial.linear, trial.times.reshape(-1, 2), strict=False)
    )
    spreads = _spreads(found, log.sample_time)
    levels = np.append(0.0, log.inputs[0].levels)
    return Fit(
        model=model,
        uncertain=Uncertain(model, **spreads),
        intervals={name: (spread.low, spread.high) for name, spread in spreads.items()},
        rms=rms,
        noise=noise,
        largest_move=float(np.ptp(levels) if moves_constantly(log) else abs(np.diff(levels)).max()),
        predicted=log.pv - residual,
        log=log,
        notes=(*log.notes, *_cautions(log, found, record.observed, rms, noise)),
        disturbance_model=others[0] if others else None,
    )


def _sensor_noise(residual: np.ndarray) -> float:
    """Estimate the noise from row-to-row changes, less the largest 2 %, where the model lags."""
    changes = np.diff(residual)[:: residual.size // 50_000 + 1] ** 2
    kept_variance = 0.8735  # of a normal variable, without those 2 %
    return float(np.sqrt(changes[changes <= np.quantile(changes, 0.98)].mean() / 2 / kept_variance))


def _spreads(found: Estimate, sample_time: float) -> dict[str, Normal]:
    """Turn standard errors into 95 % intervals that respect each parameter's bounds."""
    gain, tau, delay = found.values
    half = 2 * np.maximum(found.errors, 1e-6 * np.array([abs(gain), tau, tau + delay]))
    half[1:] *= 1 + half[0] / abs(gain)  # The times' errors scale with the unknown true gain.
    integrating, unresolved = found.trial.form.integrating, tau < sample_time / 2
    # A short lag and a delay stand in for each other, but neither can exceed their sum.
    slack = 2 * found.lag_error
    if unresolved and not integrating:
        half[1:] = slack = sample_time  # All that the samples show is which row responds.
    elif unresolved:
        half[1:] = np.maximum(half[1:], sample_time)
    total = tau + delay + max(slack, sample_time)
    shortest = 0.0 if integrating or unresolved else tau / 10
    # A slower lag is harder to rule out than a faster one.
    longest = tau + half[1] * (1 + min(half[1] / tau, 1.0) / 2)
    ends = {
        "gain": (gain, gain - half[0], gain + half[0]),
        "tau": (tau, max(tau - half[1], shortest), min(longest, total)),
        "delay": (delay, max(delay - half[2], 0.0), min(delay + half[2], total)),
    }
    return {
        name: Normal(float(mean), float(max(high - mean, mean - low) / 2), float(low), float(high))
        for name, (mean, low, high) in ends.items()
    }


def _cautions(log: Log, found: Estimate, observed: float, rms: float, noise: float) -> list[str]:
    form, (_, tau, delay) = found.trial.form, found.values
    cautions = {
        "The process was not at rest when the log began; the fit allows for that.": (
            not form.at_rest
        ),
        "The model is integrating: the measurement ramps. Within this log, a very slow lag would "
        "look the same, and would need much the same gains.": (form.integrating),
        "The log ends before the response settles. A longer test would pin down the gain.": (
            not form.integrating and observed - delay < 3 * tau
        ),
        "The response takes only a few rows. Sample faster to tell the lag from the delay.": (
            tau + delay < 3 * log.sample_time
        ),
        "The input moves in most rows. If the loop was in automatic, feedback can bias the fit: "
        "confirm it with a step in manual.": moves_constantly(log),
        "The residual is well above the sensor noise: the process is disturbed, nonlinear or "
        "of higher order. The intervals are wider for it.": (
            rms > 3 * noise and rms > 0.01 * np.ptp(log.pv)
        ),
    }
    return [caution for caution, applies in cautions.items() if applies]
