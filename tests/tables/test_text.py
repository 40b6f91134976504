import codecs
import io

import pytest

from pidlab.errors import InputError
from pidlab.tables.limits import SizeLimits
from pidlab.tables.reading import open_file
from pidlab.tables.text import SPACES, split_lines

LIMITS = SizeLimits(file_bytes=1000, unpacked_bytes=1000, rows=10, columns=5, advice="Split it.")


def rows(source):
    return open_file(source, LIMITS).text_rows(",", skip_lines=0)


@pytest.mark.parametrize(
    ("mark", "encoding", "name"),
    [
        (b"", "utf-8", "ΔP"),
        (codecs.BOM_UTF8, "utf-8", "ΔP"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "ΔP"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "ΔP"),
        (b"", "cp1252", "Kühler – 5 € °C"),
        (b"", "latin-1", "Kühler \x81"),  # Windows-1252 has no such byte.
    ],
)
def test_decodes_each_encoding(mark, encoding, name):
    assert rows(mark + f"{name},b\r\n1,2\r\n".encode(encoding)) == [[name, "b"], ["1", "2"]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("time,mv,pv\n".encode("utf-16-le"), "byte-order mark"),
        ("time,mv,pv\n".encode("utf-16-be"), "byte-order mark"),
        ("time,mv,pv\n".encode("utf-16")[:-1], "cut short"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "neither text nor an xlsx"),
        (b"PK\x03\x04 and no more", "as an xlsx workbook"),
        (b"1" * 1001, "1,000 bytes, which is the limit. Split it."),
        (io.BytesIO(b"1" * 1001), "1,000 bytes"),
        (b"1\n" * 11, "10 rows"),
        (b"1\r" * 11, "10 rows"),
        ("no such file.csv", "Cannot read no such file.csv"),
        ("a\0b.csv", "Cannot read"),
        (b'a,b\n"1\n2",3\n"4,5\n6,7\n', "line 4"),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str | bytes) else "stream",
)
def test_says_why_it_cannot_read(data, message):
    with pytest.raises(InputError, match=message):
        rows(data)


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8])
def test_an_empty_file_has_no_rows_and_logs_nothing(data, caplog):
    assert rows(data) == []
    assert not caplog.records


def test_a_stray_quotation_mark_stays_on_its_line():
    assert split_lines([b'"Trend\n', b"1   2\n"], SPACES) == [["Trend"], ["1", "2"]]


def test_a_blank_row_is_counted_and_a_lost_sample_keeps_its_place():
    file = open_file(b"a;b\n1,5;2\n;\nBad;Bad\n3;4\n", LIMITS)
    frame, blank_rows = file.parse_columns(";", 1, width=2, decimal=",", missing=["Bad"])
    assert frame[0].fillna(-1).tolist() == [1.5, -1, 3]
    assert blank_rows == 1
