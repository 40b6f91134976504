"""Decode a text file such as a CSV, and split it into cells."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit

from pidlab.errors import InputError
from pidlab.tables.limits import SizeLimits

SPACES = r"\s+"
"""The separator of columns that are set apart by any run of spaces."""

# Tried in turn, after any byte-order mark. Latin-1 takes the five bytes that Windows-1252 lacks,
# so the library never goes on to guess with whichever detector happens to be installed.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
# What is left of UTF-16 that lacks its byte-order mark: every other character is a null.
_UNMARKED_UTF16 = re.compile(r"\0?(?:[^\0]\0){4}")

# A look at a few lines stays quick, even in a file that is one enormous line.
_FIRST_BYTES = 2_000_000
_MIDDLE_BYTES = 20_000
_LONGEST_LINE = 100_000  # characters; the csv module refuses a cell of more than 131,072

_BLANK_ROW = re.compile(rb"\n[,;| \t\r]*(?=\n)")
_MAY_START_BLANK_ROW = np.isin(np.arange(256), list(b",;| \t\r\n"))  # for each value of a byte


@dataclass(frozen=True, eq=False)
class TextFile:
    """A file's text, with three ways to get cells from it.

    `split_lines` on a few lines serves to find the header and the separator. After that,
    `text_rows` keeps each cell as it was typed, and `parse_columns` is quick on millions of rows.
    """

    name: str
    utf8: bytes  # what pandas' parser takes without a further copy
    line_feeds: np.ndarray  # their positions in `utf8`

    def first_lines(self, count: int) -> list[bytes]:
        """Return up to `count` lines, with their line ends."""
        end = self.line_feeds[count] + 1 if self.line_feeds.size > count else len(self.utf8)
        return self.utf8[: min(end, _FIRST_BYTES)].splitlines(keepends=True)[:count]

    def middle_lines(self, count: int) -> list[bytes]:
        """Return up to `count` whole lines from half way through the file."""
        middle = len(self.utf8) // 2
        whole_lines = self.utf8[middle : middle + _MIDDLE_BYTES].splitlines()[1:-1]
        return whole_lines[:count]

    def text_rows(self, separator: str, skip_lines: int) -> list[list[str]]:
        """Return the rows as text. A cell in quotation marks may span several lines."""
        lines = io.StringIO(self._after(skip_lines).decode(), newline="")
        # Unless strict, a quotation mark that is never closed would swallow the rows after it.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        rows, lines_read = [], 0
        try:
            for row in reader:
                rows.append(row)
                lines_read = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Cannot read line {skip_lines + lines_read + 1} of {self.name}: {error}. "
                "Check its quotation marks."
            ) from None
        return rows

    def parse_columns(
        self, separator: str, skip_lines: int, width: int, decimal: str, missing: Sequence[str]
    ) -> tuple[pd.DataFrame, int]:
        """Return the first `width` columns by pandas' C parser, and the count of blank rows.

        A row of bare separators is only spacing, and is left out. A row of words from `missing`
        keeps its place, as NaN.
        """
        body, blank_rows = self._after(skip_lines), 0
        if self._may_have_blank_rows():
            body, blank_rows = _BLANK_ROW.subn(b"", body)
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    io.BytesIO(body),
                    sep=separator,
                    names=range(width),
                    usecols=range(width),
                    index_col=False,
                    decimal=decimal,
                    skipinitialspace=True,
                    na_values=missing,
                )
        except ValueError as error:
            raise InputError(f"Cannot read {self.name} as a table: {str(error).strip()}") from None
        return frame, blank_rows

    def _after(self, lines: int) -> bytes:
        return self.utf8[sum(map(len, self.first_lines(lines))) :]

    def _may_have_blank_rows(self) -> bool:
        """Look at each line's first byte alone, which is much quicker than a search."""
        first_bytes = np.frombuffer(self.utf8, np.uint8)[self.line_feeds[:-1] + 1]
        return bool(_MAY_START_BLANK_ROW[first_bytes].any())


def read_text(data: bytes, name: str, limits: SizeLimits) -> TextFile:
    """Decode a file's bytes, and check that it has no more rows than the limit."""
    utf8 = _decode(data, name).encode()
    line_feeds = np.flatnonzero(np.frombuffer(utf8, np.uint8) == ord("\n"))
    limits.check_rows(name, line_feeds.size or utf8.count(b"\r"))
    return TextFile(name, utf8, line_feeds)


def _decode(data: bytes, name: str) -> str:
    if data in (b"", codecs.BOM_UTF8):
        return ""  # The library takes empty text for a failure, and logs a warning.
    if data.startswith(_XLS_SIGNATURE):
        raise InputError(f"{name} is neither text nor an xlsx workbook. Save it as UTF-8 CSV.")
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if _UNMARKED_UTF16.match(text):
        raise InputError(
            f"{name} looks like UTF-16 that is cut short or has no byte-order mark. "
            "Save it as UTF-8 CSV."
        )
    return text


def split_lines(lines: list[bytes], separator: str) -> list[list[str]]:
    """Split each line alone, so that a stray quotation mark in a title cannot swallow the rest."""
    # The last of `first_lines` may end in the middle of a character.
    texts = [line.decode(errors="ignore").strip("\r\n\0")[:_LONGEST_LINE] for line in lines]
    if separator == SPACES:
        texts, separator = [" ".join(text.split()) for text in texts], " "
    return [next(csv.reader([text], delimiter=separator, skipinitialspace=True)) for text in texts]
