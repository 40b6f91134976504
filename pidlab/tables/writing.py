"""Write a table as CSV or xlsx, so that a spreadsheet does not run its text as formulas."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from pidlab.files import replacing
from pidlab.tables.cells import is_numeric

_LOOKS_LIKE_FORMULA = re.compile(
    r"(?![-+][\d.,]+(?:[eE][-+]?\d+)?\Z)"  # It is not just a number with a sign,
    r"(?:\s*[-=+@]|[\t\r])"  # and it starts as a formula may.
)


def write_table(table: pd.DataFrame, path: Path, sheet: str) -> None:
    """Write CSV, or a workbook with one `sheet` if the name ends in .xlsx, whole or not at all."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(table, draft, sheet)
        else:
            _write_csv(table, draft)


def escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text that starts like a formula, which makes it plain text."""
    return f"'{cell}" if isinstance(cell, str) and _LOOKS_LIKE_FORMULA.match(cell) else cell


def unescape_formula(cell: Any) -> Any:
    """Undo `escape_formula`, so that a written table reads back as it was."""
    escaped = isinstance(cell, str) and cell.startswith("'") and _LOOKS_LIKE_FORMULA.match(cell, 1)
    return cell[1:] if escaped else cell


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    escaped = table.apply(_escape_column).rename(columns=escape_formula)
    escaped.to_csv(path, index=False, lineterminator="\r\n")


def _escape_column(column: pd.Series) -> pd.Series:
    return column if is_numeric(column) else column.astype(object).map(escape_formula)


def _write_workbook(table: pd.DataFrame, path: Path, sheet: str) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, TYPE_FORMULA, TYPE_STRING

    legal = table.replace(ILLEGAL_CHARACTERS_RE, " ", regex=True)
    legal = legal.rename(columns=lambda name: ILLEGAL_CHARACTERS_RE.sub(" ", name))
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        legal.to_excel(book, sheet_name=sheet, index=False, freeze_panes=(1, 1))
        for row in book.sheets[sheet].iter_rows():
            for cell in row:
                if cell.data_type == TYPE_FORMULA:
                    cell.data_type = TYPE_STRING
