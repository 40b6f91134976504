"""Find a log's separator, header and first row of data, among any titles and rows of units."""

from collections import Counter
from dataclasses import dataclass

from pidlab.errors import InputError
from pidlab.logs.names import is_column_name
from pidlab.tables.cells import is_value
from pidlab.tables.text import SPACES, split_lines

LAYOUT_LINES = 300  # These decide the layout. More allow a longer preamble, and take longer.

# Commas and spaces come last, because they also occur inside cells.
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_MIN_VALUES = 2  # in a row of data: the controller output and the measurement
_MIN_DATA_ROWS = 3  # Fewer could be numbers in a title.
_CELLS_TRIED = 50  # of each row, for each separator, so that a wide table stays quick
# Numbers with a heading fewer rows than this below them belong to the preamble.
_HEADING_REACH = 4
_COMMENT_MARKS = ("#", "%")


@dataclass(frozen=True)
class Layout:
    """Where a log's data start, and what stands above each column."""

    first_data_row: int
    names: list[str]  # empty strings where there is no header
    captions: list[list[str]]  # every heading of each column: name, unit, description


def find_separator(lines: list[bytes]) -> str:
    """Return the first separator that gives at least half as many rows of data as the best."""
    rows = {separator: split_lines(lines, separator) for separator in _SEPARATORS}
    data_rows = {separator: count_data_rows(rows[separator]) for separator in _SEPARATORS}
    lead_of_spaces = _count_pure_rows(rows[SPACES]) - _count_pure_rows(rows[","])
    commas_are_decimal_marks = lead_of_spaces > len(lines) / 2
    if commas_are_decimal_marks:
        del data_rows[","]
    best = max(data_rows.values())
    return next(separator for separator, count in data_rows.items() if count >= best / 2)


def count_data_rows(rows: list[list[str]]) -> int:
    """Count the rows that hold enough numbers or time stamps to be samples."""
    values_in_row = (sum(map(is_value, row[:_CELLS_TRIED])) for row in rows)
    return sum(count >= _MIN_VALUES for count in values_in_row)


def _count_pure_rows(rows: list[list[str]]) -> int:
    """Count the rows of data that hold nothing else."""
    return sum(len(row) >= _MIN_VALUES and all(map(is_value, row)) for row in rows)


def find_layout(rows: list[list[str]], name: str) -> Layout:
    """Work out the layout from the first rows of the log called `name`."""
    # For each row, the columns in which it has a value, and those in which it has other text.
    values = [{i for i, cell in enumerate(row) if is_value(cell)} for row in rows]
    filled = [{i for i, cell in enumerate(row) if cell.strip()} for row in rows]
    texts = [cells - numeric for cells, numeric in zip(filled, values, strict=True)]
    data_columns = _data_columns(values, name)
    leftmost = min(data_columns)

    enough_names = max(_MIN_VALUES, len(data_columns) // 2)
    is_heading = [
        len(text & data_columns) >= enough_names and leftmost not in numeric
        for text, numeric in zip(texts, values, strict=True)
    ]
    data_rows = [
        i for i, numeric in enumerate(values) if len(numeric & data_columns) > len(data_columns) / 2
    ] or [0]
    start = next(
        (i for i in data_rows if not any(is_heading[i : i + _HEADING_REACH])), data_rows[0]
    )
    # A first sample that is partly "Bad" still holds a time and a place in the count.
    while start > 0 and leftmost in values[start - 1] and not is_heading[start - 1]:
        start -= 1
    width = max(len(rows[i]) for i in data_rows if i >= start)

    headings = {
        i: [cell.strip() for cell in rows[i]] + [""] * width for i in range(start) if is_heading[i]
    }
    if not headings:
        return Layout(start, [""] * width, [[] for _ in range(width)])

    def likeness_to_header(i: int) -> tuple[int, int]:
        return sum(map(is_column_name, rows[i])), len(texts[i] & data_columns)

    header_row = max(headings, key=likeness_to_header)
    header = headings[header_row]
    if header[0] in _COMMENT_MARKS:
        del header[0]
    elif max(data_columns) >= len(rows[header_row]):
        raise InputError(
            f"Line {header_row + 1} of {name} names {len(rows[header_row])} columns, but the rows "
            f"hold {max(data_columns) + 1}. If commas mark both columns and decimals, export with "
            "semicolons."
        )
    header[0] = header[0].lstrip("".join(_COMMENT_MARKS) + " ")
    captions = [[heading[column] for heading in headings.values()] for column in range(width)]
    return Layout(start, header[:width], captions)


def _data_columns(values: list[set[int]], name: str) -> set[int]:
    """Return the columns that usually hold a value in the later rows, away from the preamble."""
    data_rows = [columns for columns in values if len(columns) >= _MIN_VALUES]
    if len(data_rows) < _MIN_DATA_ROWS:
        raise InputError(
            f"Found no table of numbers in the first {LAYOUT_LINES} lines of {name}. A log has one "
            "row for each sample, with columns for the controller output and the measurement."
        )
    later = data_rows[len(data_rows) // 2 :]
    counts = Counter(column for columns in later for column in columns)
    return {column for column, count in counts.items() if count >= len(later) / 2} or set(counts)
