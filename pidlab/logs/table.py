"""Take a log's columns and their names from a text file, a workbook or a DataFrame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pidlab.errors import InputError
from pidlab.logs.layout import LAYOUT_LINES, Layout, count_data_rows, find_layout, find_separator
from pidlab.logs.rows import thinned
from pidlab.tables.cells import decimal_mark, usual_decimal_mark
from pidlab.tables.limits import SizeLimits
from pidlab.tables.reading import as_frame, is_file_source, open_file
from pidlab.tables.text import TextFile, split_lines
from pidlab.tables.workbook import Workbook

# A log is read whole, so higher limits cost memory. book/reference/logs.md states them.
LOG_LIMITS = SizeLimits(
    file_bytes=200_000_000,
    unpacked_bytes=100_000_000,
    rows=3_000_000,
    columns=2_000,
    advice="Export only the test's period and columns, or a longer sample time.",
)
# What historians write for a lost sample. Any text is left out, but these keep a column numeric.
_LOST_SAMPLE = ["Bad", "BAD", "bad", "Bad Input", "I/O Timeout", "No Data", "Shutdown", "---", "?"]
_MIN_SHEET_ROWS = 5  # A sheet with fewer rows of numbers is taken for a cover or for notes.


@dataclass(frozen=True)
class LogTable:
    """A log's columns, numbered from 0, with what stood above each."""

    frame: pd.DataFrame
    names: list[str]  # empty strings where there is no header
    captions: list[list[str]]  # every heading of each column: name, unit, description
    decimal: str = "."
    name: str = "the data"
    empty_rows: int = 0  # already left out

    def label(self, column: int) -> str:
        """Return what messages call a column."""
        return self.names[column] or f"column {column + 1}"


def read_table(source: Any, decimal: str | None, sheet: str | None) -> LogTable:
    """Read a path, an open file, bytes, a DataFrame or a dict of columns."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal (--decimal) must be '.' or ',', not {decimal!r}.")
    if isinstance(source, pd.DataFrame | Mapping):
        return _from_frame(as_frame(source), decimal)
    if not is_file_source(source):
        raise InputError(
            "A log is a path, an open file, a DataFrame or a dict, not a "
            f"{type(source).__name__}. Give arrays as identify(time=..., mv=..., pv=...)."
        )
    file = open_file(source, LOG_LIMITS, default_name="the log")
    if isinstance(file, Workbook):
        return _from_workbook(file, decimal, sheet)
    return _from_text(file, decimal)


def _from_text(file: TextFile, decimal: str | None) -> LogTable:
    lines = file.first_lines(LAYOUT_LINES)
    separator = find_separator(lines)
    rows = split_lines(lines, separator)
    layout = _checked_layout(rows, file.name)
    if decimal is None:
        # The first rows are often whole numbers, so look at the middle too.
        middle = split_lines(file.middle_lines(LAYOUT_LINES), separator)
        cells = (cell for row in rows[layout.first_data_row :] + middle for cell in row)
        decimal = decimal_mark(cells, usual_decimal_mark(separator))
    frame, empty_rows = file.parse_columns(
        separator, layout.first_data_row, len(layout.names), decimal, _LOST_SAMPLE
    )
    return LogTable(frame, layout.names, layout.captions, decimal, file.name, empty_rows)


def _from_workbook(book: Workbook, decimal: str | None, sheet: str | None) -> LogTable:
    cells = _choose_sheet(book, sheet)
    layout = _checked_layout(_first_rows(cells), book.name)
    rows = cells.iloc[layout.first_data_row :, : len(layout.names)]
    frame = rows.mask(rows == "").dropna(how="all").reset_index(drop=True).infer_objects()
    empty_rows = len(rows) - len(frame)
    decimal = decimal or _decimal_mark_of(frame)
    return LogTable(frame, layout.names, layout.captions, decimal, book.name, empty_rows)


def _from_frame(frame: pd.DataFrame, decimal: str | None) -> LogTable:
    LOG_LIMITS.check_rows("The data", len(frame))
    names = [name.strip() if isinstance(name, str) else "" for name in frame.columns]
    frame = frame.set_axis(range(len(names)), axis=1)
    index_may_be_time = frame.index.dtype.kind in "mMf"  # durations, dates or floats
    if frame.index.name is not None or index_may_be_time:
        frame[len(names)] = frame.index
        names.append(str(frame.index.name or "time"))
    frame = frame.reset_index(drop=True)
    captions = [[name] for name in names]
    return LogTable(frame, names, captions, decimal or _decimal_mark_of(frame))


def _checked_layout(rows: list[list[str]], name: str) -> Layout:
    LOG_LIMITS.check_columns(name, max(map(len, rows), default=0))
    return find_layout(rows, name)


def _choose_sheet(book: Workbook, asked: str | None) -> pd.DataFrame:
    """Return the sheet that was asked for, or else the only one with a table of numbers."""
    titles = list(book.sheets)
    if asked is None:
        data_rows = {title: count_data_rows(_first_rows(book.sheets[title])) for title in titles}
        found = [title for title in titles if data_rows[title] >= _MIN_SHEET_ROWS] or titles[:1]
    else:
        found = [title for title in titles if title.casefold() == str(asked).strip().casefold()]
    if len(found) != 1:
        raise InputError(
            f"Choose a sheet of {book.name} with sheet= (--sheet): {', '.join(titles)}."
        )
    return book.sheets[found[0]]


def _first_rows(cells: pd.DataFrame) -> list[list[str]]:
    rows = cells.head(LAYOUT_LINES).to_numpy()
    return [["" if pd.isna(cell) else str(cell) for cell in row] for row in rows]


def _decimal_mark_of(frame: pd.DataFrame) -> str:
    """Return the decimal mark of the numbers that a frame holds as text."""
    cells = thinned(frame, LAYOUT_LINES).to_numpy(dtype=object).ravel()
    return decimal_mark((cell for cell in cells if isinstance(cell, str)), None)
