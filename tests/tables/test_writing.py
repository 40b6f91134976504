import pandas as pd
import pytest

from pidlab.errors import InputError
from pidlab.tables.limits import SizeLimits
from pidlab.tables.reading import open_file
from pidlab.tables.writing import escape_formula, unescape_formula, write_table


def limits(unpacked_bytes):
    return SizeLimits(100_000, unpacked_bytes, rows=10, columns=5, advice="")


@pytest.mark.parametrize(
    ("cell", "written"),
    [("=A1", "'=A1"), (" @x", "' @x"), ("-1.5e3", "-1.5e3"), ("'tis", "'tis"), (-2, -2)],
)
def test_only_text_like_a_formula_is_escaped(cell, written):
    assert escape_formula(cell) == written
    assert unescape_formula(written) == cell


def test_a_workbook_reads_back_unless_it_unpacks_past_the_limit(tmp_path):
    path = tmp_path / "table.xlsx"
    write_table(pd.DataFrame({"name": ["=1+1", "007"], "ΔP": [1.5, None]}), path, sheet="loops")
    cells = open_file(path, limits(100_000)).sheets["loops"]
    assert cells.to_numpy().tolist() == [["name", "ΔP"], ["=1+1", 1.5], ["007", ""]]
    with pytest.raises(InputError, match="bytes when unpacked"):
        open_file(path, limits(1000))
