"""What a cell of a log holds: a number, a time stamp, or neither."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd

from pidlab.errors import InputError

_NUMBER = re.compile(
    r"([-+]?(?:\d{1,3}(?:[ '’\xa0\u202f]\d{3})+(?:[.,]\d+)?"
    r"|[.,]?\d+(?:[.,]\d+)*\.?)(?:[eE][-+]?\d+)?)"
    r"(?:\s*(?:%|°\w?)|\s+[^\W\d][\w/]{0,5})?"
)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+(?:\{other}\d*)?")
    for mark, other in (",.", ".,")
}
CLOCK = re.compile(r"\d+:\d\d(?::\d\d)?(?:[.,:]\d+)?(?:\s*[AaPp][Mm])?")
DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}(?![\d.,])"
    r"|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d{1,2},? \d{4}"
)


def _digits(cell: str) -> str | None:
    """Return the number in a cell as it is written, less its unit and any spaces."""
    match = _NUMBER.fullmatch(cell.strip().lstrip("'").replace("−", "-"))
    return re.sub(r"[\s'’]", "", match[1]) if match else None


def is_stamp(cell: str) -> bool:
    """Say whether a cell holds a date, a time of day or a duration."""
    cell = cell.strip()
    return bool(DATE.match(cell) or CLOCK.fullmatch(re.sub(r"^\d+ days?,? ", "", cell)))


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """Say whether a cell holds data, as opposed to a name or a remark."""
    return _digits(cell) is not None or is_stamp(cell)


def decimal_mark(cells: Iterable[str], usual: str | None) -> str:
    """Work out the decimal mark. `usual` settles a file in which 1,234 could be either."""
    votes = {".": 0, ",": 0}
    doubtful = None
    distinct = set(cells)
    # With no comma anywhere there is nothing to decide.
    for cell in distinct if any("," in cell for cell in distinct) else ():
        text = _digits(cell)
        if text is None or is_stamp(cell):
            continue
        for mark, other in (".,", ",."):
            if text.count(mark) == 1 and text.rfind(mark) > text.rfind(other):
                if not _GROUPED[mark].fullmatch(text):
                    votes[mark] += 1
                elif mark == ",":
                    doubtful = text
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubtful and not usual:
        raise InputError(
            f"The comma in {doubtful!r} may mark decimals or thousands. "
            "Give the decimal mark with decimal=',' or decimal='.' (--decimal)."
        )
    return usual if doubtful and usual else "."


def _number(cell: object, decimal: str) -> float:
    if isinstance(cell, str):
        text = _digits(cell) or {"true": "1", "on": "1", "false": "0", "off": "0"}.get(
            cell.strip().lower(), ""
        )
        thousands = "," if decimal == "." else "."
        if _GROUPED[thousands].fullmatch(text):
            text = text.replace(thousands, "")
        cell = text.replace(",", ".")
    try:
        return float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return np.nan


def numbers(column: pd.Series, decimal: str) -> np.ndarray:
    """Return a column as a new array of floats, with NaN wherever it holds no finite number."""
    if column.dtype.kind in "biuf":
        values = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    else:
        values = np.full(len(column), np.nan)
        if decimal == "." and column.dtype.kind == "O":
            values[:] = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        unread = np.isnan(values)
        codes, distinct = pd.factorize(column[unread])
        values[unread] = np.array([*(_number(cell, decimal) for cell in distinct), np.nan])[codes]
    # Historians write 1e30 and the like for a failed sensor.
    values[np.abs(values) >= 1e30] = np.nan
    return values
