"""Open a table from a path, an open file, bytes, or columns that are already in memory."""

import os
from pathlib import Path
from typing import IO, Any

import pandas as pd

from pidlab.errors import InputError
from pidlab.tables.limits import SizeLimits
from pidlab.tables.text import TextFile, read_text
from pidlab.tables.workbook import Workbook, is_workbook, read_workbook

FileSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[Any]


def is_file_source(source: object) -> bool:
    """Say whether `open_file` takes this."""
    is_path_or_bytes = isinstance(source, str | os.PathLike | bytes | bytearray | memoryview)
    return is_path_or_bytes or hasattr(source, "read")


def open_file(
    source: FileSource, limits: SizeLimits, default_name: str = "the table"
) -> TextFile | Workbook:
    """Read a file as text or as an xlsx workbook. Its content decides which, and not its name.

    Messages call it `default_name` if it has no name of its own.
    """
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    name = default_name if path is None else Path(str(path)).name
    try:
        data = _read_bytes(source, name, limits)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {source!s}: {getattr(error, 'strerror', error)}.") from None
    limits.check_file_bytes(name, len(data))
    read = read_workbook if is_workbook(data) else read_text
    return read(data, name, limits)


def _read_bytes(source: FileSource, name: str, limits: SizeLimits) -> bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    # A stream does not tell its size. One byte past the limit shows that it is too long.
    too_many = limits.file_bytes + 1
    if not isinstance(source, str | os.PathLike):
        content = source.read(too_many)
        return content.encode() if isinstance(content, str) else content
    path = Path(source).expanduser()
    limits.check_file_bytes(name, path.stat().st_size)
    with path.open("rb") as file:
        return file.read() if path.is_file() else file.read(too_many)


def as_frame(columns: Any) -> pd.DataFrame:
    """Return a DataFrame, a dict of columns or a list of rows as a DataFrame."""
    try:
        return pd.DataFrame(columns)
    except (ValueError, TypeError) as error:
        raise InputError(f"The columns must be flat and of one length: {error}.") from None
