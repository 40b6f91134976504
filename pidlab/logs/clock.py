"""Turn a log's time column into seconds, whether it holds numbers in some unit or time stamps."""

from typing import NamedTuple

import numpy as np

from pidlab.errors import InputError, one_of
from pidlab.logs.names import words
from pidlab.logs.stamps import DAY, clock_seconds, date_seconds, stamp_kind
from pidlab.logs.table import LogTable
from pidlab.tables.cells import numbers


class TimeUnit(NamedTuple):
    seconds: float
    name: str
    other_names: set[str]


UNITS = {
    "us": TimeUnit(1e-6, "microseconds", {"us", "μs", "usec", "micros"}),
    "ms": TimeUnit(1e-3, "milliseconds", {"ms", "msec", "millis"}),
    "s": TimeUnit(1.0, "seconds", {"s", "sec", "secs", "second"}),
    "min": TimeUnit(60.0, "minutes", {"m", "min", "mins", "minute"}),
    "h": TimeUnit(3600.0, "hours", {"h", "hr", "hrs", "hour"}),
    "d": TimeUnit(DAY, "days", {"day"}),
}

# Numbers with no unit are taken as seconds, unless their first rows look like a date.
_ROWS_TRIED = 1000
_LATEST_UNIX_SECOND = 1e11  # It is after the year 5000, so a higher count is in a smaller unit.
_SPREADSHEET_DAYS = (30_000, 70_000)  # 1982 to 2091, as a spreadsheet counts days
_LONGEST_STEP_IN_DAYS = 0.01  # about a quarter of an hour
_FINEST_TICKS_PER_SECOND = 1e4  # A step of whole ticks may be a fast logger's seconds after all.
_ROUNDING = 0.02  # how far from whole a step may be, since the file rounds its times


def read_clock(
    table: LogTable, column: int, time_unit: str | None, dayfirst: bool | None
) -> tuple[np.ndarray, str]:
    """Return the times in seconds, NaN where unreadable, and a note on how they were read."""
    cells = table.frame[column]
    kind = stamp_kind(cells)
    if kind is None:
        return _from_numbers(table, column, time_unit)
    if pair := _date_and_clock_columns(table, column, kind):
        date, clock = pair
        seconds = date_seconds(table.frame[date], dayfirst, clock_seconds(table.frame[clock]))
        both = f"{table.label(date)!r} and {table.label(clock)!r}"
        return seconds, f"Times are in seconds, from the date and time in {both}."
    if kind == "clock":
        seconds = _across_midnight(clock_seconds(cells))
    else:
        seconds = date_seconds(cells, dayfirst)
    return seconds, f"Times are in seconds, from the stamps in {table.label(column)!r}."


def _date_and_clock_columns(table: LogTable, column: int, kind: str) -> tuple[int, int] | None:
    """Pair a column of dates with a neighbour of times of day, or the other way round."""
    if kind == "date and clock":
        return None
    for neighbour in (column - 1, column + 1):
        other_kind = stamp_kind(table.frame[neighbour]) if neighbour in table.frame else None
        if (kind, other_kind) == ("date", "clock"):
            return column, neighbour
        if (kind, other_kind) == ("clock", "date"):
            return neighbour, column
    return None


def _across_midnight(seconds: np.ndarray) -> np.ndarray:
    """Add a day, in place, wherever a time of day starts again from zero."""
    known = ~np.isnan(seconds)
    if known.any() and seconds[known].max() < DAY:
        seconds[known] = np.unwrap(seconds[known], period=DAY)
    return seconds


def _from_numbers(table: LogTable, column: int, asked: str | None) -> tuple[np.ndarray, str]:
    values, label = numbers(table.frame[column], table.decimal), table.label(column)
    if asked is None:
        unit = _stated_unit(table.captions[column])
    else:
        unit = UNITS[one_of("time_unit (--time-unit)", asked, UNITS)]
    if unit is None:
        _refuse_numeric_dates(values, label)
        return values, (
            f"Times are taken to be seconds, as {label!r} states no unit. "
            "If they are not, set time_unit= (--time-unit)."
        )
    converted = "" if unit.seconds == 1 else f", converted from the {unit.name} in {label!r}"
    return values * unit.seconds, f"Times are in seconds{converted}."


def _stated_unit(captions: list[str]) -> TimeUnit | None:
    """Return the unit in a column's headings, if they name exactly one."""
    said = {word for caption in captions for word in words(caption)}
    stated = [unit for unit in UNITS.values() if said & {unit.name, *unit.other_names}]
    return stated[0] if len(stated) == 1 else None


def _refuse_numeric_dates(values: np.ndarray, label: str) -> None:
    """Ask for the unit of a spreadsheet's day numbers, or of Unix time finer than seconds."""
    first_rows = values[:_ROWS_TRIED]
    times = np.unique(first_rows[~np.isnan(first_rows)])
    if times.size <= 2:
        return
    start, step = times[0], np.median(np.diff(times))
    earliest, latest = _SPREADSHEET_DAYS
    is_in_days = (
        earliest < start < latest
        and step < _LONGEST_STEP_IN_DAYS
        and _is_whole(step * DAY)
        and not _is_whole(step * _FINEST_TICKS_PER_SECOND)
    )
    if is_in_days or start > _LATEST_UNIX_SECOND:
        raise InputError(
            f"{label!r} starts at {start:.15g}, which looks like a date counted in "
            f"{'days' if is_in_days else 'fractions of a second'}. Give its unit with "
            f"time_unit= (--time-unit): {', '.join(UNITS)}."
        )


def _is_whole(number: float) -> bool:
    """Say whether a number is close to 1, 2, 3 and so on."""
    return number > 0.5 and abs(number - round(number)) < _ROUNDING
