"""Put a log's rows in order of time, and give each row a time of its own.

Each function adds to `notes` whatever the user should know about what it did.
"""

import numpy as np

from pidlab.errors import InputError

Signals = dict[str, np.ndarray]
"""The values of "pv", "mv" and any "disturbance", with NaN where a row has none."""

# Sorting may break the file's order this often for each step back in time, and for one to spare.
# A stray row makes a break or two, whereas two runs that interleave make one in every other row.
_BREAKS_PER_STEP_BACK = 3
# Stamps are coarser than the samples if more than this share of the rows repeat a stamp,
_REPEATED_SHARE = 0.3
# and more than this share of the measurement's changes are within one. Lower shares would
# spread out rows that were merely written twice.
_CHANGES_WITHIN_STAMP = 0.2


def rows_in_order(t: np.ndarray, pv: np.ndarray, notes: list[str]) -> np.ndarray | slice:
    """Return the rows that have a time, oldest first."""
    if t.size and (np.diff(t) >= 0).all() and not np.isnan(t[0]):
        return slice(None)  # All of them, without a copy.
    rows = np.flatnonzero(~np.isnan(t))
    steps = np.diff(t[rows])
    if (steps < 0).sum() > (steps > 0).sum():
        rows = rows[::-1]
        notes.append("The newest row came first, so the order was reversed.")
    steps_back = np.flatnonzero(np.diff(t[rows]) < 0)
    if not steps_back.size:
        return rows

    # Sorting mends stray rows and overlapping exports, but would interleave two different runs.
    order = np.argsort(t[rows], kind="stable")
    sorted_rows = rows[order]
    is_copy = (np.diff(t[sorted_rows]) == 0) & (np.diff(np.nan_to_num(pv[sorted_rows])) == 0)
    order_without_copies = order[np.append(True, ~is_copy)]
    breaks = np.count_nonzero(np.diff(order_without_copies) < 0)
    if breaks > _BREAKS_PER_STEP_BACK * (steps_back.size + 1):
        before, after = rows[steps_back[0]], rows[steps_back[0] + 1]
        raise InputError(
            f"The time goes back by {t[before] - t[after]:.6g} s at data row {after + 1:,} and "
            "repeats with other values: the clock was changed, or the log holds two runs. "
            "Keep one run, or give the seconds between rows with dt= (--dt) instead of a time."
        )
    notes.append("Some rows were out of order, and were sorted by time.")
    return sorted_rows


def distinct_times(t: np.ndarray, signals: Signals, notes: list[str]) -> tuple[np.ndarray, Signals]:
    """Spread out rows that share a time if they are separate samples, and otherwise merge them."""
    repeats = np.diff(t) == 0
    if not repeats.any():
        return t, signals
    is_last_of_stamp = np.append(~repeats, True)
    stamps = t[is_last_of_stamp]
    rows_per_stamp = np.diff(np.flatnonzero(is_last_of_stamp), prepend=-1)

    pv_changes = np.abs(np.diff(signals["pv"])) > 0
    stamps_are_coarse = (
        repeats.mean() > _REPEATED_SHARE
        and stamps.size > 2  # The first and the last may be only part full.
        and pv_changes[repeats].sum() > _CHANGES_WITHIN_STAMP * pv_changes.sum()
    )
    if stamps_are_coarse:
        tick = np.median(np.diff(stamps))
        t = t + _time_within_stamp(stamps, rows_per_stamp, tick)
        notes.append(f"Rows that share a time stamp were spread evenly over its {tick:.4g} s.")
        return t - t[0], signals
    return stamps, {role: _last_known(values, rows_per_stamp) for role, values in signals.items()}


def _time_within_stamp(stamps: np.ndarray, rows_per_stamp: np.ndarray, tick: float) -> np.ndarray:
    """Return how long after its stamp each row came, if the rows share each `tick` evenly."""
    first_row = np.cumsum(rows_per_stamp) - rows_per_stamp
    slot = np.arange(rows_per_stamp.sum()) - np.repeat(first_row, rows_per_stamp)
    slots = rows_per_stamp.astype(float)
    # The log may start and end part way through a stamp. The first rows take the last slots.
    ends = [0, -1]
    slots[ends] = np.maximum(slots[ends], np.median(rows_per_stamp))
    slot[: rows_per_stamp[0]] += int(slots[0]) - rows_per_stamp[0]
    duration = np.minimum(np.append(np.diff(stamps), tick), tick)
    return slot * np.repeat(duration / slots, rows_per_stamp)


def _last_known(values: np.ndarray, rows_per_stamp: np.ndarray) -> np.ndarray:
    """Return each stamp's last value, so that one row for each tag makes one whole row."""
    stamp_of_row = np.repeat(np.arange(rows_per_stamp.size), rows_per_stamp)
    known = ~np.isnan(values)
    merged = np.full(rows_per_stamp.size, np.nan)
    merged[stamp_of_row[known]] = values[known]
    return merged
