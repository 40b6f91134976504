"""From a table to a clean record: rows in order, with a count of those left out."""

from dataclasses import dataclass, field

import numpy as np

from pidlab.errors import InputError
from pidlab.logs.faults import dropouts, spikes, stray_times
from pidlab.logs.table import Table
from pidlab.tables.cells import numbers

MIN_ROWS = 12


@dataclass(frozen=True, eq=False)
class Moves:
    """An input that is held between its changes."""

    times: np.ndarray
    levels: np.ndarray  # after each change, less the level before the first

    @classmethod
    def of(cls, t: np.ndarray, values: np.ndarray, before: float | None = None) -> "Moves":
        known = ~np.isnan(values)
        t, values = (t, values) if known.all() else (t[known], values[known])
        before = values[0] if before is None else before
        changed = np.diff(values, prepend=before) != 0
        return cls(t[changed], values[changed] - before)


@dataclass(frozen=True, eq=False)
class Log:
    """The rows that were fitted. `t` is in seconds from the log's first row."""

    t: np.ndarray = field(repr=False)
    mv: np.ndarray = field(repr=False)
    pv: np.ndarray = field(repr=False)
    disturbance: np.ndarray | None = field(repr=False)
    inputs: tuple[Moves, ...] = field(repr=False)  # also from rows whose measurement was bad
    name: str
    time_name: str | None
    mv_name: str
    pv_name: str
    disturbance_name: str | None
    sample_time: float
    left_out: dict[str, int]  # reason: rows
    notes: tuple[str, ...]
    time_unit: str = "s"


def clean(
    table: Table,
    columns: dict[str, int],
    t: np.ndarray,
    note: str,
    mv_before: float | None,
) -> Log:
    """Order the rows and leave out those that cannot be used."""
    labels = {role: table.label(column) for role, column in columns.items()}
    roles = [role for role in ("pv", "mv", "disturbance") if role in columns]
    signals = [numbers(table.frame[columns[role]], table.decimal) for role in roles]
    for role, values in zip(["time", *roles], [t, *signals], strict=True):
        if role in labels and np.isnan(values).all():
            raise InputError(
                f"{labels[role]!r} holds no numbers. Choose another column with {role}= (--{role})."
            )
    notes = [note]
    if not (t[1:] >= t[:-1]).all():
        t[stray_times(t)] = np.nan
    left_out = {"empty": table.empty_rows, "bad or missing time": int(np.isnan(t).sum())}
    rows = _in_order(t, signals, notes)
    t, signals = t[rows], [values[rows] for values in signals]
    _enough(t.size, left_out)
    t, signals, left_out["repeated time"] = _distinct(t - t[0], signals, notes)

    for role, values in zip(roles[1:], signals[1:], strict=True):
        known = ~np.isnan(values)
        if 0 < known.sum() < t.size / 2:
            values[:] = values[np.maximum.accumulate(np.where(known, np.arange(t.size), 0))]
            notes.append(f"{labels[role]!r} is mostly empty, so each value is held until the next.")
    signals[0][dropouts(signals[0])] = np.nan
    good = ~np.any([np.isnan(values) for values in signals], axis=0)
    left_out["bad or missing value"] = int(t.size - good.sum())
    _enough(int(good.sum()), left_out)
    for role, values in zip(roles, signals, strict=True):
        # A short pulse of an input is a real move, unless it is far outside all the others.
        values[spikes(values, share=0.1 if role == "pv" else 3.0)] = np.nan
    kept = ~np.any([np.isnan(values) for values in signals], axis=0)
    left_out["spike"] = int(good.sum() - kept.sum())
    _enough(int(kept.sum()), left_out)

    inputs = (Moves.of(t, signals[1], mv_before), *(Moves.of(t, v) for v in signals[2:]))
    if not kept.all():
        t, signals = t[kept], [values[kept] for values in signals]
    steps = np.diff(t)
    sample_time = float(np.median(steps[:: steps.size // 20_000 + 1]))
    if gaps := np.count_nonzero(steps > 20 * sample_time):
        notes.append(
            f"The log has {gaps:,} gap(s), the longest of {steps.max():.4g} s. "
            "The input is taken to have held its last value through them."
        )
    left_out = {reason: count for reason, count in left_out.items() if count}
    return Log(
        t=t,
        pv=signals[0],
        mv=signals[1],
        disturbance=signals[2] if len(signals) > 2 else None,
        inputs=inputs,
        name=table.name,
        time_name=labels.get("time"),
        mv_name=labels["mv"],
        pv_name=labels["pv"],
        disturbance_name=labels.get("disturbance"),
        sample_time=sample_time,
        left_out=left_out,
        notes=(*notes, _left_out(left_out)) if left_out else tuple(notes),
    )


def _left_out(left_out: dict[str, int]) -> str:
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in left_out.items() if count)
    return f"Left out {sum(left_out.values()):,} row(s) ({reasons})." if reasons else ""


def _enough(rows: int, left_out: dict[str, int]) -> None:
    if rows < MIN_ROWS:
        raise InputError(
            f"The record is too short: it has {rows} usable rows, and a fit needs {MIN_ROWS}. "
            f"Log for longer, or sample faster. {_left_out(left_out)}".strip()
        )


def _in_order(t: np.ndarray, signals: list[np.ndarray], notes: list[str]) -> np.ndarray | slice:
    """Return the rows that have a time, oldest first."""
    if t.size and (np.diff(t) >= 0).all() and not np.isnan(t[0]):
        return slice(None)
    rows = np.flatnonzero(~np.isnan(t))
    steps = np.diff(t[rows])
    if (steps < 0).sum() > (steps > 0).sum():
        rows = rows[::-1]
        notes.append("The newest row came first, so the order was reversed.")
    back = np.flatnonzero(np.diff(t[rows]) < 0)
    if not back.size:
        return rows
    # Sorting mends stray rows and overlapping exports, but would interleave two different runs.
    order = np.argsort(t[rows], kind="stable")
    pv = np.nan_to_num(signals[0][rows[order]])
    copies = (np.diff(t[rows[order]]) == 0) & (np.diff(pv) == 0)
    if np.count_nonzero(np.diff(order[np.append(True, ~copies)]) < 0) > 3 * back.size + 3:
        before, after = rows[back[0]], rows[back[0] + 1]
        raise InputError(
            f"The time goes back by {t[before] - t[after]:.6g} s at data row {after + 1:,} and "
            "repeats with other values: the clock was changed, or the log holds two runs. "
            "Keep one run, or give the seconds between rows with dt= (--dt) instead of a time."
        )
    notes.append("Some rows were out of order, and were sorted by time.")
    return rows[order]


def _distinct(
    t: np.ndarray, signals: list[np.ndarray], notes: list[str]
) -> tuple[np.ndarray, list[np.ndarray], int]:
    """Give each row its own time. Also return how many rows that cost."""
    repeats = np.diff(t) == 0
    if not repeats.any():
        return t, signals, 0
    last = np.append(~repeats, True)
    counts = np.diff(np.flatnonzero(last), prepend=-1)
    changing = np.abs(np.diff(signals[0])) > 0
    if repeats.mean() > 0.3 and counts.size > 2 and changing[repeats].sum() > 0.2 * changing.sum():
        # The stamps are coarser than the samples. The first and last stamps may be part full.
        tick, usual = np.median(np.diff(t[last])), np.median(counts)
        place = np.arange(t.size) - np.repeat(np.cumsum(counts) - counts, counts)
        slots = counts.astype(float)
        slots[[0, -1]] = np.maximum(slots[[0, -1]], usual)
        place[: counts[0]] += int(slots[0]) - counts[0]
        room = np.minimum(np.append(np.diff(t[last]), tick), tick)
        t = t + place * np.repeat(room / slots, counts)
        notes.append(f"Rows that share a time stamp were spread evenly over its {tick:.4g} s.")
        return t - t[0], signals, 0
    for values in signals:  # One row for each tag at the same time makes one whole row.
        known = ~np.isnan(values)
        merged = np.full(counts.size, np.nan)
        merged[np.repeat(np.arange(counts.size), counts)[known]] = values[known]
        values[last] = merged
    return t[last], [values[last] for values in signals], int(repeats.sum())
