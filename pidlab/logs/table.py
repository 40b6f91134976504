"""Find the table in a log: its separator, its header and its first row of data."""

import csv
import io
import os
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from pidlab.errors import InputError
from pidlab.logs.names import is_known
from pidlab.tables.cells import decimal_mark, is_value

MAX_BYTES = 200_000_000
MAX_ROWS = 3_000_000
MAX_COLUMNS = 2_000
_HEAD = 300  # lines that decide the layout
_SPACES = r"\s+"
_BLANK = np.isin(np.arange(256), list(b",;| \t\r\n"))
_MISSING = ["Bad", "BAD", "bad", "Bad Input", "I/O Timeout", "No Data", "Shutdown", "---", "?"]


@dataclass(frozen=True)
class Table:
    """A log's columns, numbered from 0, with what stood above each."""

    frame: pd.DataFrame
    names: list[str]  # empty strings where there is no header
    captions: list[list[str]]  # every heading of each column: name, unit, description
    decimal: str = "."
    name: str = "the data"
    empty_rows: int = 0  # already left out

    def label(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"


def read_table(source: Any, decimal: str | None, sheet: str | None) -> Table:
    """Read a path, an open file, bytes, a DataFrame or a dict of columns."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal (--decimal) must be '.' or ',', not {decimal!r}.")
    if isinstance(source, pd.DataFrame | Mapping):
        return _from_memory(source, decimal)
    data, name = _read_bytes(source)
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(data, name, decimal, sheet)
    text = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"], threshold=1.0
    ).best()
    if text is None or data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is neither text nor an xlsx workbook. Save it as UTF-8 CSV.")
    return _from_text(str(text).encode(), name, decimal)


def _limit(name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"{name} has more than {limit:,} {what}, which is the limit. "
            "Export only the test's period and columns, or a longer sample time."
        )


def _read_bytes(source: Any) -> tuple[bytes, str]:
    name = Path(str(getattr(source, "name", "the log"))).name
    try:
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            name = path.name
            _limit(name, path.stat().st_size, MAX_BYTES, "bytes")
            with path.open("rb") as file:
                data = file.read() if path.is_file() else file.read(MAX_BYTES + 1)
        elif isinstance(source, bytes | bytearray | memoryview):
            data = bytes(source)
        elif hasattr(source, "read"):
            data = source.read(MAX_BYTES + 1)
        else:
            raise InputError(
                "A log is a path, an open file, a DataFrame or a dict, not a "
                f"{type(source).__name__}. Give arrays as identify(time=..., mv=..., pv=...)."
            )
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {source}: {getattr(error, 'strerror', error)}.") from None
    _limit(name, len(data), MAX_BYTES, "bytes")
    return (data.encode() if isinstance(data, str) else data), name


def _from_memory(source: Any, decimal: str | None) -> Table:
    try:
        frame = pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise InputError(f"The columns must be flat and of one length: {error}.") from None
    _limit("The data", len(frame), MAX_ROWS, "rows")
    names = [name.strip() if isinstance(name, str) else "" for name in frame.columns]
    frame = frame.set_axis(range(len(names)), axis=1)
    if frame.index.name is not None or frame.index.dtype.kind in "mMf":
        frame[len(names)] = frame.index
        names.append(str(frame.index.name or "time"))
    frame = frame.reset_index(drop=True)
    return Table(frame, names, [[name] for name in names], decimal or _mark_in_text(frame))


def _mark_in_text(frame: pd.DataFrame) -> str:
    sample = frame.iloc[:: len(frame) // _HEAD + 1].to_numpy(dtype=object).ravel()
    return decimal_mark((cell for cell in sample if isinstance(cell, str)), None)


def _from_workbook(data: bytes, name: str, decimal: str | None, sheet: str | None) -> Table:
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        _limit(name, unpacked, MAX_BYTES // 2, "bytes when unpacked")
        sheets = pd.read_excel(
            io.BytesIO(data), None, header=None, keep_default_na=False, na_values=[""]
        )
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its damaged part does.
        raise InputError(f"Cannot read {name} as an xlsx workbook: {error}.") from None
    heads = {
        title: [
            ["" if pd.isna(cell) else str(cell) for cell in row] for row in cells.values[:_HEAD]
        ]
        for title, cells in sheets.items()
    }
    if sheet is None:
        found = [title for title, rows in heads.items() if _data_rows(rows) >= 5] or [*heads][:1]
    else:
        found = [title for title in heads if title.casefold() == str(sheet).strip().casefold()]
    if len(found) != 1:
        raise InputError(f"Choose a sheet of {name} with sheet= (--sheet): {', '.join(heads)}.")
    start, names, captions = _layout(heads[found[0]], name)
    rows = sheets[found[0]].iloc[start:, : len(names)]
    frame = rows.dropna(how="all").reset_index(drop=True).infer_objects()
    decimal = decimal or _mark_in_text(frame)
    return Table(frame, names, captions, decimal, name, len(rows) - len(frame))


def _split(lines: list[bytes], separator: str) -> list[list[str]]:
    """Split each line alone, so that a stray quote in a title cannot swallow the rest."""
    texts = [line.decode().strip("\r\n\0")[:100_000] for line in lines]
    if separator == _SPACES:
        texts, separator = [" ".join(text.split()) for text in texts], " "
    return [next(csv.reader([text], delimiter=separator, skipinitialspace=True)) for text in texts]


def _data_rows(rows: list[list[str]]) -> int:
    return sum(sum(map(is_value, row[:50])) >= 2 for row in rows)


def _separator(lines: list[bytes]) -> str:
    """Return the first of the usual separators that gives rows of numbers."""
    tables = {mark: _split(lines, mark) for mark in ("\t", ";", "|", ",", _SPACES)}
    counts = {mark: _data_rows(rows) for mark, rows in tables.items()}
    whole = {
        mark: sum(len(row) > 1 and all(map(is_value, row)) for row in tables[mark])
        for mark in (",", _SPACES)
    }
    if whole[_SPACES] > whole[","] + len(lines) / 2:  # The commas are decimal marks.
        del counts[","]
    return next(mark for mark, count in counts.items() if 2 * count >= max(counts.values()))


def _from_text(data: bytes, name: str, decimal: str | None) -> Table:
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    _limit(name, ends.size or data.count(b"\r"), MAX_ROWS, "rows")
    head = min(ends[_HEAD] + 1, 2_000_000) if ends.size > _HEAD else 2_000_000
    lines = data[:head].splitlines(keepends=True)[:_HEAD]
    separator = _separator(lines)
    rows = _split(lines, separator)
    start, names, captions = _layout(rows, name)
    if decimal is None:
        # The first rows are often whole numbers, so look at the middle too.
        middle = data[len(data) // 2 : len(data) // 2 + 20_000].splitlines()[1:-1][:_HEAD]
        cells = (cell for row in rows[start:] + _split(middle, separator) for cell in row)
        decimal = decimal_mark(cells, "," if separator == ";" else None)
    body, empty = data[sum(map(len, lines[:start])) :], 0
    # A row of bare separators is only spacing, whereas a row of "NULL" is a lost sample.
    if _BLANK[codes[ends[:-1] + 1]].any():
        body, empty = re.subn(rb"\n[,;| \t\r]*(?=\n)", b"", body)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(body),
                sep=separator,
                names=range(len(names)),
                usecols=range(len(names)),
                index_col=False,
                decimal=decimal,
                skipinitialspace=True,
                na_values=_MISSING,
            )
    except ValueError as error:
        raise InputError(f"Cannot read {name} as a table: {str(error).strip()}") from None
    return Table(frame, names, captions, decimal, name, empty)


def _layout(rows: list[list[str]], name: str) -> tuple[int, list[str], list[list[str]]]:
    """Return the first row of data, the columns' names and all their headings."""
    _limit(name, max(map(len, rows), default=0), MAX_COLUMNS, "columns")
    values = [{i for i, cell in enumerate(row) if is_value(cell)} for row in rows]
    filled = [row for row in values if len(row) >= 2]
    if len(filled) < 3:
        raise InputError(
            f"Found no table of numbers in the first {_HEAD} lines of {name}. A log has one "
            "row for each sample, with columns for the controller output and the measurement."
        )
    later = filled[len(filled) // 2 :]
    seen = Counter(column for row in later for column in row)
    usual = {column for column, count in seen.items() if 2 * count >= len(later)} or set(seen)
    words = [{i for i, cell in enumerate(row) if cell.strip()} for row in rows]
    words = [cells - numeric for cells, numeric in zip(words, values, strict=True)]
    heading = [
        len(text & usual) >= max(2, len(usual) // 2) and min(usual) not in numeric
        for text, numeric in zip(words, values, strict=True)
    ]
    data = [i for i, row in enumerate(values) if 2 * len(row & usual) > len(usual)] or [0]
    start = next((i for i in data if not any(heading[i : i + 4])), data[0])
    # A first sample that is partly "Bad" still holds a time and a place in the count.
    while start and min(usual) in values[start - 1] and not heading[start - 1]:
        start -= 1
    above = [i for i in range(start) if heading[i]]
    width = max(len(rows[i]) for i in data if i >= start)
    padded = {i: [cell.strip() for cell in rows[i]] + [""] * width for i in above}
    if not above:
        return start, [""] * width, [[] for _ in range(width)]
    header = max(above, key=lambda i: (sum(map(is_known, rows[i])), len(words[i] & usual)))
    if padded[header][0] in ("#", "%"):
        del padded[header][0]
    elif max(usual) >= len(rows[header]):
        raise InputError(
            f"Line {header + 1} of {name} names {len(rows[header])} columns, but the rows hold "
            f"{max(usual) + 1}. If commas mark both columns and decimals, export with semicolons."
        )
    padded[header][0] = padded[header][0].lstrip("#% ")
    captions = [[padded[i][column] for i in above] for column in range(width)]
    return start, padded[header][:width], captions
