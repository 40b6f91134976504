"""Read a fleet's table as people save it, and write one that a spreadsheet opens safely."""

import csv
import io
import re
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from charset_normalizer import from_bytes

from pidlab.errors import InputError
from pidlab.files import replacing
from pidlab.fleet.columns import is_header
from pidlab.tables.cells import is_value

MAX_BYTES = 100_000_000
MAX_LOOPS = 500_000
MAX_COLUMNS = 200
_HEAD = 50
_UNITS = {"ms", "s", "sec", "seconds", "min", "minutes", "h", "hours"}
_FORMULA = re.compile(r"(?![-+][\d.,]+(?:[eE][-+]?\d+)?\Z)(?:\s*[-=+@]|[\t\r])")


class Sheet(NamedTuple):
    """A table's cells, what is wrong with the shape of some rows, and the likely decimal mark."""

    cells: pd.DataFrame
    faults: dict[int, str]
    decimal: str | None = None


def read(path: Path) -> Sheet:
    """Read delimited text or an xlsx workbook, from the first row that names the columns."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from None
    _limit(len(data), MAX_BYTES, "bytes")
    readings = _sheets(data, path) if data.startswith(b"PK\x03\x04") else _splits(data, path)
    found = [
        (key, rows, start)
        for key, rows in readings.items()
        for start in [i for i, row in enumerate(rows[:_HEAD]) if is_header(row[:MAX_COLUMNS])][:1]
    ]
    if not found:
        raise InputError(
            f"Found no header in the first {_HEAD} lines of {path.name}. A fleet's table has the "
            "columns name, gain, tau and delay, or a column log with paths."
        )
    if len(found) > 1 and data.startswith(b"PK\x03\x04"):
        titles = ", ".join(key for key, _, _ in found)
        raise InputError(f"{path.name} has loops on several sheets ({titles}). Keep one.")
    key, rows, start = found[0]
    return _sheet(rows[start], rows[start + 1 :], "," if key == ";" else None)


def _limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"The table has more than {limit:,} {what}, which is the limit. Split it.")


def _splits(data: bytes, path: Path) -> dict[str, list[list[Any]]]:
    """The rows, under the first separator that gives a header."""
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    lines = io.StringIO(str(text or ""), newline="").readlines()
    _limit(len(lines), MAX_LOOPS + _HEAD, "rows")
    for start, line in enumerate(lines[:_HEAD]):
        for mark in ",;\t|":
            if is_header(line[:10_000].replace('"', "").split(mark)):
                return {mark: _split(lines, start, mark, path)}
    return {}


def _split(lines: list[str], start: int, mark: str, path: Path) -> list[list[str]]:
    # Unless strict, a quotation mark that is never closed would swallow the rows after it.
    reader = csv.reader(lines[start:], delimiter=mark, skipinitialspace=True, strict=True)
    rows, line = [], start + 1
    try:
        for row in reader:
            rows.append(row)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Cannot read line {line} of {path.name}: {error}. Check its quotation marks."
        ) from None
    return rows


def _sheets(data: bytes, path: Path) -> dict[str, list[list[Any]]]:
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        _limit(unpacked, MAX_BYTES, "bytes when unpacked")
        book = pd.read_excel(io.BytesIO(data), None, header=None, dtype=object, na_filter=False)
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its damaged part does.
        raise InputError(f"Cannot read {path.name} as an xlsx workbook: {error}.") from None
    return {title: cells.to_numpy().tolist() for title, cells in book.items()}


def _sheet(header: list[Any], body: list[list[Any]], decimal: str | None) -> Sheet:
    _limit(len(header), MAX_COLUMNS, "columns")
    first = {str(cell).strip("()[] ") for cell in body[0]} if body else set()
    if first & _UNITS and not any(map(is_value, first)):
        units = [str(cell).strip("()[] ") for cell in body.pop(0)] + [""] * len(header)
        header = [f"{h} ({unit})" if unit else h for h, unit in zip(header, units, strict=False)]
    rows: list[list[Any]] = []
    faults, width = {}, len(header)
    for row in body:
        if row == header or not any(str(cell).strip() for cell in row):
            continue
        if any(str(cell).strip() for cell in row[width:]):
            faults[len(rows)] = (
                f"The row has {len(row)} cells, and the header {width}. "
                "Put quotation marks around a cell that holds the separator."
            )
        rows.append([_unguarded(cell) for cell in row[:width]] + [""] * (width - len(row)))
    cells = pd.DataFrame(rows, columns=[str(name).strip() for name in header], dtype=object)
    return Sheet(cells.loc[:, (cells.columns != "") | (cells != "").any()], faults, decimal)


def _guarded(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguarded(cell: Any) -> Any:
    guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell, 1)
    return cell[1:] if guarded else cell


def write(table: pd.DataFrame, path: Path) -> None:
    """Write CSV, or a workbook if the name ends in .xlsx, whole or not at all."""
    with replacing(path) as draft:
        if path.suffix.lower() != ".xlsx":
            safe = table.apply(
                lambda c: c if c.dtype.kind in "fib" else c.astype(object).map(_guarded)
            )
            safe = safe.rename(columns=_guarded)
            safe.to_csv(draft, index=False, lineterminator="\r\n")
            return
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        with draft.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
            clean = table.replace(ILLEGAL_CHARACTERS_RE, " ", regex=True)
            clean = clean.rename(columns=lambda name: ILLEGAL_CHARACTERS_RE.sub(" ", name))
            clean.to_excel(book, sheet_name="loops", index=False, freeze_panes=(1, 1))
            for row in book.sheets["loops"].iter_rows():
                for cell in row:
                    if cell.data_type == "f":
                        cell.data_type = "s"
