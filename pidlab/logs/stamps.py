"""Turn time stamps into seconds: dates, times of day and durations, as loggers write them."""

import re
import warnings
from typing import Literal

import numpy as np
import pandas as pd

from pidlab.errors import InputError
from pidlab.logs.rows import thinned
from pidlab.tables.cells import CLOCK, DATE, is_numeric, is_stamp, read_distinct

DAY = 86400.0
_MONTHS = 12
# How many cells are tried, to tell what a column holds and whether its dates are ISO 8601.
# More outvote a longer run of bad cells, and take longer.
_KIND_CELLS = 50
_ISO_CELLS = 100
_DAYS = re.compile(r"(\d+) days?,? ")
_ZONE = re.compile(r"\s*(?:z|utc|gmt|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d))$")


def stamp_kind(column: pd.Series) -> Literal["date", "clock", "date and clock"] | None:
    """Say what most of a column's cells hold. A "clock" is a time of day or a duration."""
    if is_numeric(column):
        return None
    if _holds_durations(column):
        return "clock"
    cells = [str(cell).strip() for cell in thinned(column, _KIND_CELLS).dropna()]
    stamps = [cell for cell in cells if is_stamp(cell)]
    if len(stamps) <= len(cells) / 2:
        return None
    if not any(map(DATE.match, stamps)):
        return "clock"
    has_time_of_day = any(":" in stamp.removesuffix("00:00:00") for stamp in stamps)
    return "date and clock" if has_time_of_day else "date"


def clock_seconds(column: pd.Series) -> np.ndarray:
    """Return times of day or durations in seconds, with NaN for any other cell."""
    if _holds_durations(column):
        return column.dt.total_seconds().to_numpy(copy=True)
    return read_distinct(column, _read_clock_cell)


def date_seconds(
    column: pd.Series, dayfirst: bool | None, clock: np.ndarray | float = 0.0
) -> np.ndarray:
    """Return dates, with any time of day, in seconds from the earliest one.

    `clock` is the seconds into each day, where another column holds them.
    """
    if column.dtype.kind == "M":  # pandas already holds them as dates.
        return _elapsed(column) + clock
    if (stamps := _iso_stamps(column)) is not None:
        return _elapsed(stamps) + clock

    dates, time_of_day = _split_stamps(column)
    positions, distinct = pd.factorize(dates)
    texts = pd.Series(distinct).str.strip(" T,-_")
    texts = texts.where(texts.str.fullmatch(DATE.pattern))

    def seconds(dayfirst: bool) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            days = pd.to_datetime(texts, format="mixed", dayfirst=dayfirst, errors="coerce")
        return _elapsed(days)[positions] + time_of_day + clock

    first_two_fields = texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]").dropna().astype(int)
    if first_two_fields.empty:  # The year is first, or the month is a word.
        return seconds(dayfirst=False)
    cannot_be_month = first_two_fields > _MONTHS
    if cannot_be_month.any(axis=None):
        return seconds(dayfirst=bool(cannot_be_month[0].any()))
    if dayfirst is not None or len(first_two_fields) == 1:
        return seconds(dayfirst=bool(dayfirst))

    # Across midnight, the wrong order makes a log of seconds or minutes jump by a month.
    shorter, longer = sorted([seconds(dayfirst=True), seconds(dayfirst=False)], key=_duration)
    if np.allclose(shorter, longer, equal_nan=True) or _longest_gap(shorter) < DAY / 2:
        return shorter
    raise InputError(
        f"Dates such as {texts.dropna().iloc[-1]!r} may have the day or the month first, and it "
        "matters here. Say which with dayfirst=True (--dayfirst) or False (--monthfirst)."
    )


def _read_clock_cell(cell: object) -> float:
    """Read "14:05", "2:05:30.5 PM", "1 day, 02:00:00" or "14:05:30+01:00" as seconds."""
    text = str(cell).strip().lower()
    if days := _DAYS.match(text):
        text = text[days.end() :]
    if zone := _ZONE.search(text):
        text = text[: zone.start()]
    if not CLOCK.fullmatch(text):
        return np.nan
    fields = text.rstrip("apm \u202f").replace(",", ".").split(":")
    if len(fields) == 2 and "." in fields[1]:  # a spreadsheet's mm:ss.0
        fields.insert(0, "0")
    hours, minutes, seconds, thousandths = map(float, [*fields, "0", "0"][:4])
    if text.endswith("am"):
        hours = hours % 12
    elif text.endswith("pm"):
        hours = hours % 12 + 12
    if days:
        hours += 24 * int(days[1])
    if zone and zone["sign"]:
        offset = 60 * int(zone["hours"]) + int(zone["minutes"])
        minutes += offset if zone["sign"] == "-" else -offset
    return 3600 * hours + 60 * minutes + seconds + thousandths / 1000


def _iso_stamps(column: pd.Series) -> pd.Series | None:
    """Parse stamps such as 2025-03-04T10:00 in one quick call, unless that would lose some."""
    if not column.iloc[:_ISO_CELLS].astype(str).str.match(r"\d{4}-\d\d-\d\d").any():
        return None
    stamps = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    unread = column[stamps.isna()].astype(str).str.strip()
    return None if unread.str.match(DATE.pattern).any() else stamps


def _split_stamps(column: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Part dates from times of day. Each repeats, so each distinct one is parsed only once."""
    cells = [str(cell) for cell in column.to_numpy()]
    hour_digits = 2
    cuts = [cell.find(":") - hour_digits if ":" in cell else len(cell) for cell in cells]
    dates = [cell[:cut] for cell, cut in zip(cells, cuts, strict=True)]
    clocks = [cell[cut:] or "0:00" for cell, cut in zip(cells, cuts, strict=True)]
    return pd.Series(dates, dtype=object), clock_seconds(pd.Series(clocks, dtype=object))


def _holds_durations(column: pd.Series) -> bool:
    return column.dtype.kind == "m"


def _elapsed(stamps: pd.Series) -> np.ndarray:
    return (stamps - stamps.min()).dt.total_seconds().to_numpy(copy=True)


def _duration(t: np.ndarray) -> float:
    return np.nanmax(t) - np.nanmin(t)


def _longest_gap(t: np.ndarray) -> float:
    return np.nanmax(np.abs(np.diff(t)))
