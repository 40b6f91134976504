"""Turn a time column into seconds."""

import re
import warnings

import numpy as np
import pandas as pd

from pidlab.errors import InputError, one_of
from pidlab.logs.names import words
from pidlab.logs.table import Table
from pidlab.tables.cells import CLOCK, DATE, is_stamp, numbers

DAY = 86400.0
UNITS = {
    "us": (1e-6, "microseconds", {"us", "μs", "usec", "micros"}),
    "ms": (1e-3, "milliseconds", {"ms", "msec", "millis"}),
    "s": (1.0, "seconds", {"s", "sec", "secs", "second"}),
    "min": (60.0, "minutes", {"m", "min", "mins", "minute"}),
    "h": (3600.0, "hours", {"h", "hr", "hrs", "hour"}),
    "d": (DAY, "days", {"day"}),
}


def stamp_kind(column: pd.Series) -> str | None:
    """Return "date", "clock" (a time of day or duration), "stamp" (both) or None."""
    if column.dtype.kind in "biuf":
        return None
    if column.dtype.kind == "m":
        return "clock"
    cells = [str(cell).strip() for cell in column.iloc[:: len(column) // 50 + 1].dropna()]
    stamps = [cell for cell in cells if is_stamp(cell)]
    if 2 * len(stamps) <= len(cells):
        return None
    if not any(map(DATE.match, stamps)):
        return "clock"
    return "stamp" if any(":" in cell.removesuffix("00:00:00") for cell in stamps) else "date"


def read_clock(
    table: Table, column: int, time_unit: str | None, dayfirst: bool | None
) -> tuple[np.ndarray, str]:
    """Return the times in seconds, NaN where unreadable, and a note on how they were read."""
    kind = stamp_kind(table.frame[column])
    if kind is None:
        return _from_numbers(table, column, time_unit)
    if kind != "stamp":
        other = "date" if kind == "clock" else "clock"
        for partner in (column - 1, column + 1):
            if partner in table.frame and stamp_kind(table.frame[partner]) == other:
                date, clock = (partner, column) if kind == "clock" else (column, partner)
                seconds = _from_dates(table.frame[date], dayfirst, _from_clock(table.frame[clock]))
                both = f"{table.label(date)!r} and {table.label(clock)!r}"
                return seconds, f"Times are in seconds, from the date and time in {both}."
    if kind == "clock":
        seconds = _from_clock(table.frame[column])
        known = ~np.isnan(seconds)
        if known.any() and seconds[known].max() < DAY:
            seconds[known] = np.unwrap(seconds[known], period=DAY)
    else:
        seconds = _from_dates(table.frame[column], dayfirst, 0.0)
    return seconds, f"Times are in seconds, from the stamps in {table.label(column)!r}."


def _from_numbers(table: Table, column: int, unit: str | None) -> tuple[np.ndarray, str]:
    values, label = numbers(table.frame[column], table.decimal), table.label(column)
    said = set().union(*map(words, table.captions[column]))
    stated = [key for key, (_, name, short) in UNITS.items() if said & {name, *short}]
    if unit is not None:
        stated = [one_of("time_unit (--time-unit)", unit, UNITS)]
    if len(stated) == 1:
        factor, name, _ = UNITS[stated[0]]
        converted = "" if factor == 1 else f", converted from the {name} in {label!r}"
        return values * factor, f"Times are in seconds{converted}."
    head = np.unique(values[:1000][~np.isnan(values[:1000])])
    if head.size > 2:
        step = np.median(np.diff(head))
        is_serial = 30_000 < head[0] < 70_000 and step < 0.01 and _is_whole(step * DAY)
        if head[0] > 1e11 or (is_serial and not _is_whole(step * 1e4)):
            raise InputError(
                f"{label!r} starts at {head[0]:.15g}, which looks like a date counted in "
                f"{'days' if is_serial else 'fractions of a second'}. Give its unit with "
                f"time_unit= (--time-unit): {', '.join(UNITS)}."
            )
    return values, (
        f"Times are taken to be seconds, as {label!r} states no unit. "
        "If they are not, set time_unit= (--time-unit)."
    )


def _is_whole(number: float) -> bool:
    return number > 0.5 and abs(number - round(number)) < 0.02


def _clock_seconds(cell: object) -> float:
    text = str(cell).strip().lower()
    days = re.match(r"(\d+) days?,? ", text)
    text = text[days.end() :] if days else text
    zone = re.search(r"\s*(?:z|utc|gmt|([-+])(\d\d):?(\d\d))$", text)
    text = text[: zone.start()] if zone else text
    if not CLOCK.fullmatch(text):
        return np.nan
    parts = text.rstrip("apm \u202f").replace(",", ".").split(":")
    if len(parts) == 2 and "." in parts[1]:  # a spreadsheet's mm:ss.0
        parts.insert(0, "0")
    hours, minutes, seconds, thousandths = map(float, [*parts, "0", "0"][:4])
    if text.endswith("m"):
        hours = hours % 12 + 12 * text.endswith("pm")
    hours += 24 * int(days[1]) if days else 0
    if zone and zone[1]:
        minutes -= int(zone[1] + "1") * (60 * int(zone[2]) + int(zone[3]))
    return 3600 * hours + 60 * minutes + seconds + thousandths / 1000


def _from_clock(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(copy=True)
    codes, distinct = pd.factorize(column)
    return np.array([*map(_clock_seconds, distinct), np.nan])[codes]


def _elapsed(stamps: pd.Series) -> np.ndarray:
    return (stamps - stamps.min()).dt.total_seconds().to_numpy(copy=True)


def _split_stamps(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Part dates from times of day. Each repeats, so each distinct one is parsed only once."""
    cells = [str(cell) for cell in column.to_numpy()]
    cuts = [cell.find(":") - 2 if ":" in cell else len(cell) for cell in cells]
    dates = [cell[:cut] for cell, cut in zip(cells, cuts, strict=True)]
    clocks = [cell[cut:] or "0:00" for cell, cut in zip(cells, cuts, strict=True)]
    return pd.Series(dates, dtype=object), _from_clock(pd.Series(clocks, dtype=object))


def _from_dates(column: pd.Series, dayfirst: bool | None, clock: np.ndarray | float) -> np.ndarray:
    if column.dtype.kind == "M":
        return _elapsed(column) + clock
    if column.iloc[:100].astype(str).str.match(r"\d{4}-\d\d-\d\d").any():
        stamps = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        if not column[stamps.isna()].astype(str).str.strip().str.match(DATE.pattern).any():
            return _elapsed(stamps) + clock
    dates, of_day = _split_stamps(column)
    codes, distinct = pd.factorize(dates)
    text = pd.Series(distinct).str.strip(" T,-_")
    text = text.where(text.str.fullmatch(DATE.pattern))

    def seconds(order: bool) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            days = pd.to_datetime(text, format="mixed", dayfirst=order, errors="coerce")
        return _elapsed(days)[codes] + of_day + clock

    fields = text.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").dropna().astype(int)
    if fields.empty:  # The year is first, or the month is a word.
        return seconds(False)
    if (fields > 12).any(axis=None):
        return seconds(bool((fields[0] > 12).any()))
    if dayfirst is not None or len(fields) == 1:
        return seconds(bool(dayfirst))
    # Across midnight, the wrong order makes a log of seconds or minutes jump by a month.
    short, long = sorted(map(seconds, (True, False)), key=lambda t: np.nanmax(t) - np.nanmin(t))
    if np.allclose(short, long, equal_nan=True) or np.nanmax(np.abs(np.diff(short))) < DAY / 2:
        return short
    raise InputError(
        f"Dates such as {text.dropna().iloc[-1]!r} may have the day or the month first, and it "
        "matters here. Say which with dayfirst=True (--dayfirst) or False (--monthfirst)."
    )
