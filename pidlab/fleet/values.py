"""Read the cells of a fleet's known columns as numbers, yes or no, and names."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pidlab.fleet.columns import KNOWN, NUMBERS, OF_A_LOG, as_text
from pidlab.tables.cells import decimal_mark, numbers

Values = dict[str, list[Any]]
"""Each known column's cells: None if empty, and still text if it cannot be read."""

_YES_OR_NO = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "x"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0"), False),
}
_NUMBER_WITHOUT_UNIT = r"[-+−\d.,eE\s'’]+"


def read_values(table: pd.DataFrame, decimal: str | None, usual_decimal: str | None) -> Values:
    """Read every known column but `name`.

    Without `decimal` the numbers decide the mark, and `usual_decimal` settles any doubt.
    """
    if not decimal:
        numeric_cells = (cell for name in NUMBERS if name in table for cell in table[name])
        typed = (cell for cell in numeric_cells if isinstance(cell, str))
        decimal = decimal_mark(typed, usual_decimal)
    names = [name for name in KNOWN if name in table and name != "name"]
    return {name: _read_column(name, table[name], decimal) for name in names}


def _read_column(name: str, column: pd.Series, decimal: str) -> list[Any]:
    cells: list[Any]
    if name in NUMBERS:
        cells = _numbers_or_text(column, decimal, allow_percent=name == "uncertainty")
    elif name == "integrating":
        cells = [_YES_OR_NO.get(cell.casefold(), cell) for cell in as_text(column)]
    elif name in OF_A_LOG:  # A spreadsheet may save the column number 2 as 2.0.
        cells = [re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in as_text(column)]
    else:
        cells = as_text(column).tolist()
    return [None if cell == "" else cell for cell in cells]


def _numbers_or_text(column: pd.Series, decimal: str, allow_percent: bool) -> list[float | str]:
    """Read each number. One with a unit, as in "5 min", stays text: dropping it would mislead."""
    text = as_text(column)
    is_percent = text.str.endswith("%").to_numpy(bool) & allow_percent
    bare = text.where(~is_percent, text.str.rstrip("% "))
    values = numbers(column.where(~is_percent, bare), decimal)
    values[is_percent] /= 100
    is_number = bare.str.fullmatch(_NUMBER_WITHOUT_UNIT).to_numpy(bool) & np.isfinite(values)
    cells = text.to_numpy(dtype=object, copy=True)
    cells[is_number] = values[is_number].tolist()
    return cells.tolist()
