"""Read the cells of every sheet in an xlsx workbook."""

import io
import zipfile
from dataclasses import dataclass

import pandas as pd

from pidlab.errors import InputError
from pidlab.tables.limits import SizeLimits

_ZIP_SIGNATURE = b"PK\x03\x04"


@dataclass(frozen=True, eq=False)
class Workbook:
    """Each sheet by its title. A cell keeps the type it was saved with, and an empty one is ""."""

    name: str
    sheets: dict[str, pd.DataFrame]


def is_workbook(data: bytes) -> bool:
    """Say whether a file is a zip archive, as every xlsx workbook is."""
    return data.startswith(_ZIP_SIGNATURE)


def read_workbook(data: bytes, name: str, limits: SizeLimits) -> Workbook:
    """Read a workbook, unless it would unpack to more than the limit."""
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        limits.check_unpacked_bytes(name, sum(part.file_size for part in parts))
        sheets = pd.read_excel(
            io.BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False
        )
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its damaged part does.
        raise InputError(f"Cannot read {name} as an xlsx workbook: {error}.") from None
    return Workbook(name, sheets)
