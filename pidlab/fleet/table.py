"""Take a fleet's loops from a text file, a workbook or a DataFrame: find the header and rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pidlab.errors import InputError
from pidlab.fleet.columns import is_header
from pidlab.tables.cells import is_value, usual_decimal_mark
from pidlab.tables.limits import SizeLimits
from pidlab.tables.reading import as_frame, open_file
from pidlab.tables.text import TextFile, split_lines
from pidlab.tables.workbook import Workbook
from pidlab.tables.writing import unescape_formula

_HEADER_LINES = 50  # The header is among these. More allow a longer title, and take longer.
# Each cell becomes a Python object, so higher limits cost memory. See book/reference/fleet.md.
FLEET_LIMITS = SizeLimits(
    file_bytes=100_000_000,
    unpacked_bytes=100_000_000,
    rows=500_000 + _HEADER_LINES,
    columns=200,
    advice="Split it.",
)
_SEPARATORS = (",", ";", "\t", "|")
_TIME_UNITS = {"ms", "s", "sec", "seconds", "min", "minutes", "h", "hours"}

Cells = list[list[Any]]


@dataclass(frozen=True, eq=False)
class FleetTable:
    """A row of cells for each loop, under the user's own headings."""

    cells: pd.DataFrame
    faults: dict[int, str] = field(default_factory=dict)  # row: what is wrong with its shape
    usual_decimal: str | None = None  # the mark to assume if the numbers leave it in doubt


def read_fleet(source: Any) -> FleetTable:
    """Read a `Path` to text or a workbook, a DataFrame, a dict of columns or a list of rows."""
    if isinstance(source, pd.DataFrame | Mapping | list):
        return FleetTable(as_frame(source))
    if not isinstance(source, Path):
        raise InputError(f"A fleet is a DataFrame, a dict or a path, not {type(source).__name__}.")
    file = open_file(source, FLEET_LIMITS)
    return _from_workbook(file) if isinstance(file, Workbook) else _from_text(file)


def _from_text(file: TextFile) -> FleetTable:
    """Read from the first line that some separator splits into a header."""
    for number, line in enumerate(file.first_lines(_HEADER_LINES)):
        for separator in _SEPARATORS:
            if _header_onwards(split_lines([line], separator)):
                rows = file.text_rows(separator, skip_lines=number)
                return _from_rows(rows, file.name, usual_decimal_mark(separator))
    raise _no_header(file.name)


def _from_workbook(book: Workbook) -> FleetTable:
    """Read the only sheet that has a header."""
    found = {
        title: rows
        for title, cells in book.sheets.items()
        if (rows := _header_onwards(cells.to_numpy().tolist()))
    }
    if not found:
        raise _no_header(book.name)
    if len(found) > 1:
        raise InputError(f"{book.name} has loops on several sheets ({', '.join(found)}). Keep one.")
    (rows,) = found.values()
    return _from_rows(rows, book.name, usual_decimal=None)


def _header_onwards(rows: Cells) -> Cells:
    """Return the header and the rows below it, or nothing if there is no header."""
    for number, row in enumerate(rows[:_HEADER_LINES]):
        if is_header(row[: FLEET_LIMITS.columns]):
            return rows[number:]
    return []


def _no_header(name: str) -> InputError:
    return InputError(
        f"Found no header in the first {_HEADER_LINES} lines of {name}. A fleet's table has the "
        "columns name, gain, tau and delay, or a column log with paths."
    )


def _from_rows(rows: Cells, name: str, usual_decimal: str | None) -> FleetTable:
    """Fit the rows to the header, which is the first. Blank rows and repeated headers go."""
    header, *body = rows
    width = len(header)
    FLEET_LIMITS.check_columns(name, width)
    if body and (units := _units_in(body[0])):
        del body[0]
        units += [""] * width
        header = [
            f"{heading} ({unit})" if unit else heading
            for heading, unit in zip(header, units, strict=False)
        ]

    loops: Cells = []
    faults = {}
    for row in body:
        if row == header or _is_blank(row):
            continue
        if not _is_blank(row[width:]):
            faults[len(loops)] = (
                f"The row has {len(row)} cells, and the header {width}. "
                "Put quotation marks around a cell that holds the separator."
            )
        padding = [""] * (width - len(row))
        loops.append([unescape_formula(cell) for cell in row[:width]] + padding)

    cells = pd.DataFrame(loops, columns=[str(heading).strip() for heading in header], dtype=object)
    has_heading_or_cells = (cells.columns != "") | (cells != "").any()
    return FleetTable(cells.loc[:, has_heading_or_cells], faults, usual_decimal)


def _units_in(row: list[Any]) -> list[str]:
    """Return the units in a row such as ",,(min),(min)", or nothing for any other row."""
    texts = [str(cell).strip("()[] ") for cell in row]
    is_units = _TIME_UNITS.intersection(texts) and not any(map(is_value, texts))
    return texts if is_units else []


def _is_blank(cells: list[Any]) -> bool:
    return not any(str(cell).strip() for cell in cells)
