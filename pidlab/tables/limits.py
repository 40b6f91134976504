"""Refuse a table that is too large, before it fills the memory."""

from dataclasses import dataclass

from pidlab.errors import InputError


@dataclass(frozen=True)
class SizeLimits:
    """The largest table of one kind that is read, and what to do about a larger one."""

    file_bytes: int
    unpacked_bytes: int  # of a workbook, which is a zip archive
    rows: int
    columns: int
    advice: str

    def check_file_bytes(self, name: str, count: int) -> None:
        self._check(name, count, self.file_bytes, "bytes")

    def check_unpacked_bytes(self, name: str, count: int) -> None:
        self._check(name, count, self.unpacked_bytes, "bytes when unpacked")

    def check_rows(self, name: str, count: int) -> None:
        self._check(name, count, self.rows, "rows")

    def check_columns(self, name: str, count: int) -> None:
        self._check(name, count, self.columns, "columns")

    def _check(self, name: str, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise InputError(
                f"{name} has more than {limit:,} {what}, which is the limit. {self.advice}"
            )
