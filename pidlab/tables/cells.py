"""Read what a table's cell holds: a number however it is written, a time stamp, or neither."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from pidlab.errors import InputError

_NUMBER_AND_UNIT = re.compile(
    r"([-+]?(?:\d{1,3}(?:[ '’\xa0\u202f]\d{3})+(?:[.,]\d+)?"  # 1 234,5 or 1'234.5
    r"|[.,]?\d+(?:[.,]\d+)*\.?)"  # or 1234.5, 1,234.5 or .5
    r"(?:[eE][-+]?\d+)?)"
    r"(?:\s*(?:%|°\w?)|\s+[^\W\d][\w/]{0,5})?"  # then perhaps %, °C or m3/h
)
_OTHER_MARK = {".": ",", ",": "."}
# For each mark, the numbers in which it could separate thousands, such as 12,345.6.
_THOUSANDS = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+(?:\{other}\d*)?")
    for mark, other in _OTHER_MARK.items()
}
_SWITCH_STATES = {"true": "1", "on": "1", "false": "0", "off": "0"}
_FAILED_SENSOR = 1e30  # Historians write this and the like in place of a reading.

CLOCK = re.compile(r"\d+:\d\d(?::\d\d)?(?:[.,:]\d+)?(?:\s*[AaPp][Mm])?")
DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}(?![\d.,])"  # 2025-03-04 or 4.3.25
    r"|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}"  # 04-Mar-25
    r"|[A-Za-z]{3,9} \d{1,2},? \d{4}"  # March 4, 2025
)


def _bare_number(cell: str) -> str | None:
    """Return the number in a cell as it is written, less its unit and any spaces."""
    match = _NUMBER_AND_UNIT.fullmatch(cell.strip().lstrip("'").replace("−", "-"))
    return re.sub(r"[\s'’]", "", match[1]) if match else None


def is_stamp(cell: str) -> bool:
    """Say whether a cell holds a date, a time of day or a duration."""
    cell = cell.strip()
    return bool(DATE.match(cell) or CLOCK.fullmatch(re.sub(r"^\d+ days?,? ", "", cell)))


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """Say whether a cell holds data, as opposed to a name or a remark."""
    return _bare_number(cell) is not None or is_stamp(cell)


def usual_decimal_mark(separator: str) -> str | None:
    """Return the mark that a separator suggests: semicolons go with decimal commas."""
    return "," if separator == ";" else None


def decimal_mark(cells: Iterable[str], usual: str | None) -> str:
    """Work out the decimal mark. `usual` settles a file in which 1,234 could be either."""
    distinct = set(cells)
    if not any("," in cell for cell in distinct):
        return "."
    votes = {".": 0, ",": 0}
    ambiguous = None
    for cell in distinct:
        number = _bare_number(cell)
        if number is None or is_stamp(cell):
            continue
        for mark, other in _OTHER_MARK.items():
            may_be_decimal = number.count(mark) == 1 and number.rfind(mark) > number.rfind(other)
            if may_be_decimal and not _THOUSANDS[mark].fullmatch(number):
                votes[mark] += 1
            elif may_be_decimal and mark == ",":
                ambiguous = number
    if any(votes.values()):
        return "," if votes[","] > votes["."] else "."
    if ambiguous is None:
        return "."
    if usual:
        return usual
    raise InputError(
        f"The comma in {ambiguous!r} may mark decimals or thousands. "
        "Give the decimal mark with decimal=',' or decimal='.' (--decimal)."
    )


def _number(cell: Any, decimal: str) -> float:
    if isinstance(cell, str):
        text = _bare_number(cell) or _SWITCH_STATES.get(cell.strip().lower(), "")
        thousands = _OTHER_MARK.get(decimal, ".")
        if _THOUSANDS[thousands].fullmatch(text):
            text = text.replace(thousands, "")
        cell = text.replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def numbers(column: pd.Series, decimal: str) -> np.ndarray:
    """Return a column as a new array of floats, with NaN wherever it holds no finite number."""
    if is_numeric(column):
        values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    else:
        values = np.full(len(column), np.nan)
        if decimal == "." and column.dtype.kind == "O":
            values[:] = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        unread = np.isnan(values)
        values[unread] = read_distinct(column[unread], lambda cell: _number(cell, decimal))
    values[np.abs(values) >= _FAILED_SENSOR] = np.nan
    return values


def is_numeric(column: pd.Series) -> bool:
    """Say whether a column is already stored as booleans, integers or floats."""
    return column.dtype.kind in "biuf"


def read_distinct(column: pd.Series, read: Callable[[Any], float]) -> np.ndarray:
    """Return `read(cell)` for each cell, with one call for each distinct cell. Empty gives NaN."""
    positions, distinct = pd.factorize(column)  # An empty cell gets the position -1.
    return np.array([*map(read, distinct), np.nan])[positions]
