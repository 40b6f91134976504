"""Turn a table's chosen columns into a `Log`: order the rows, and leave out the unusable ones."""

import numpy as np

from pidlab.errors import InputError
from pidlab.logs.faults import dropouts, spikes, stray_times
from pidlab.logs.log import Log, Moves
from pidlab.logs.ordering import Signals, distinct_times, rows_in_order
from pidlab.logs.rows import STATISTIC_ROWS, thinned
from pidlab.logs.table import LogTable
from pidlab.tables.cells import numbers

MIN_ROWS = 12  # A fit finds a level, a gain, a lag and a delay, and needs spare rows for the noise.

# A spike stands out by more than this many times its signal's range. A short pulse of an input
# is a real move, unless it is far outside all the others.
_SPIKE_SIZE = {"pv": 0.1, "mv": 3.0, "disturbance": 3.0}
_GAP_SAMPLES = 20  # A pause of more sample times gets a note. Fewer would report mere jitter.


def clean(
    table: LogTable, columns: dict[str, int], t: np.ndarray, time_note: str, mv_before: float | None
) -> Log:
    """Return the log of the given columns, whose rows have the times `t`."""
    labels = {role: table.label(column) for role, column in columns.items()}
    roles: list[str] = [role for role in ("pv", "mv", "disturbance", "sp") if role in columns]
    signals = {role: numbers(table.frame[columns[role]], table.decimal) for role in roles}
    _require_numbers({"time": t, **signals}, labels)
    notes, left_out = [time_note], {"empty": table.empty_rows}

    if not (t[1:] >= t[:-1]).all():
        t[stray_times(t)] = np.nan
    left_out["bad or missing time"] = int(np.isnan(t).sum())
    t, signals = _select(rows_in_order(t, signals["pv"], notes), t, signals)
    _require_rows(t.size, left_out)
    timed_rows = t.size
    if mv_before is None and t[1] == t[0] < t[2] and np.abs(np.diff(signals["mv"][:2])) > 0:
        mv_before = float(signals["mv"][0])  # The rows before and after a step share its time.
    t, signals = distinct_times(t - t[0], signals, notes)
    left_out["repeated time"] = timed_rows - t.size

    # The set-point only says when the loop was stepped, so its faults cost no rows.
    setpoint = Moves.of(t, signals.pop("sp")) if "sp" in signals else None
    for role in signals:
        if role != "pv" and _is_written_on_change(signals[role]):
            signals[role] = _held(signals[role])
            notes.append(f"{labels[role]!r} is mostly empty, so each value is held until the next.")
    usable = _blank_out_faults(signals, left_out)

    # The moves come from every row, because the plant felt them even where the sensor failed.
    inputs = [Moves.of(t, signals["mv"], mv_before)]
    if "disturbance" in signals:
        inputs.append(Moves.of(t, signals["disturbance"]))
    if not usable.all():
        t, signals = _select(usable, t, signals)
    sample_time = _sample_time(t, notes)
    if summary := _describe(left_out):
        notes.append(summary)
    return Log(
        t=t,
        pv=signals["pv"],
        mv=signals["mv"],
        disturbance=signals.get("disturbance"),
        inputs=tuple(inputs),
        name=table.name,
        time_name=labels.get("time"),
        mv_name=labels["mv"],
        pv_name=labels["pv"],
        disturbance_name=labels.get("disturbance"),
        sample_time=sample_time,
        left_out={reason: count for reason, count in left_out.items() if count},
        notes=tuple(notes),
        mv_before=mv_before,
        setpoint=setpoint if setpoint and setpoint.times.size else None,
        sp_name=labels.get("sp"),
    )


def _select(
    rows: np.ndarray | slice, t: np.ndarray, signals: Signals
) -> tuple[np.ndarray, Signals]:
    return t[rows], {role: values[rows] for role, values in signals.items()}


def _is_written_on_change(values: np.ndarray) -> bool:
    return bool(0 < np.count_nonzero(~np.isnan(values)) < values.size / 2)


def _held(values: np.ndarray) -> np.ndarray:
    """Fill each empty row with the last value before it."""
    known_rows = np.where(np.isnan(values), 0, np.arange(values.size))
    return values[np.maximum.accumulate(known_rows)]


def _blank_out_faults(signals: Signals, left_out: dict[str, int]) -> np.ndarray:
    """Set dropouts and spikes to NaN, count them in `left_out`, and return the rows still whole."""
    pv = signals["pv"]
    pv[dropouts(pv)] = np.nan
    with_values = int(_whole_rows(signals).sum())
    left_out["bad or missing value"] = pv.size - with_values
    _require_rows(with_values, left_out)

    for role, values in signals.items():
        values[spikes(values, _SPIKE_SIZE[role])] = np.nan
    usable = _whole_rows(signals)
    without_spikes = int(usable.sum())
    left_out["spike"] = with_values - without_spikes
    _require_rows(without_spikes, left_out)
    return usable


def _whole_rows(signals: Signals) -> np.ndarray:
    return ~np.any([np.isnan(values) for values in signals.values()], axis=0)


def _sample_time(t: np.ndarray, notes: list[str]) -> float:
    """Return the median time between rows, and add a note if some are much further apart."""
    steps = np.diff(t)
    sample_time = float(np.median(thinned(steps, STATISTIC_ROWS)))
    if gaps := np.count_nonzero(steps > _GAP_SAMPLES * sample_time):
        notes.append(
            f"The log has {gaps:,} gap(s), the longest of {steps.max():.4g} s. "
            "The input is taken to have held its last value through them."
        )
    return sample_time


def _require_numbers(columns: Signals, labels: dict[str, str]) -> None:
    for role, values in columns.items():
        if role in labels and np.isnan(values).all():
            raise InputError(
                f"{labels[role]!r} holds no numbers. Choose another column with {role}= (--{role})."
            )


def _require_rows(rows: int, left_out: dict[str, int]) -> None:
    if rows < MIN_ROWS:
        raise InputError(
            f"The record is too short: it has {rows} usable rows, and a fit needs {MIN_ROWS}. "
            f"Log for longer, or sample faster. {_describe(left_out)}".strip()
        )


def _describe(left_out: dict[str, int]) -> str:
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items() if count)
    return f"Left out {sum(left_out.values()):,} row(s) ({reasons})." if reasons else ""
