"""What the columns of a fleet's table mean, and the values in their cells."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pidlab.errors import InputError
from pidlab.tables.cells import decimal_mark, numbers

MODEL = ("gain", "tau", "delay")
GAINS = ("kp", "ki", "kd", "tf")
PRESENT = tuple(f"present_{gain}" for gain in GAINS)
NUMBERS = (*MODEL, "uncertainty", "sample_time", "mv_span", "dt", *PRESENT)
OF_A_LOG = ("time", "mv", "pv", "dt")
KNOWN = ("name", "integrating", "log", "time", "mv", "pv", *NUMBERS)

_ALIASES = {"tag": "name", "loop": "name", "time_constant": "tau", "dead_time": "delay"}
_ALIASES |= {"deadtime": "delay", "theta": "delay", "process_gain": "gain"}
_ALIASES |= {gain: f"present_{gain}" for gain in GAINS}
_ALIASES |= {f"current_{gain}": f"present_{gain}" for gain in GAINS}
_YES = {"true": True, "yes": True, "y": True, "1": True, "1.0": True, "x": True}
_YES |= {"false": False, "no": False, "n": False, "0": False, "0.0": False}
_HEADING = re.compile(r"[#\s]*(.*?)\s*(?:[(\[](.*)[)\]])?\s*", re.DOTALL)
_PLAIN_NUMBER = r"[-+−\d.,eE\s'’]+"


def _parts(heading: Any) -> tuple[str, str]:
    """The name and the unit in a heading such as "Dead time (min)"."""
    name, unit = _HEADING.fullmatch(str(heading).casefold()[:200]).groups("")  # type: ignore[union-attr]
    return re.sub(r"[\s_-]+", "_", name), unit.strip()


def is_header(cells: list[Any]) -> bool:
    names = {_ALIASES.get(name, name) for name, _ in map(_parts, cells)}
    return len(names & set(KNOWN)) >= 2 or names == {"log"}


def named(table: pd.DataFrame) -> pd.DataFrame:
    """The table with pidlab's names on the columns that it reads. Others keep their own."""
    names, units = [], {}
    given = [_parts(heading) for heading in table.columns]
    taken = {name for name, _ in given}
    for heading, (name, unit) in zip(table.columns, given, strict=True):
        if name in _ALIASES and _ALIASES[name] not in taken:
            taken.add(name := _ALIASES[name])
        if name in KNOWN and name in names:
            raise InputError(f"The table has two columns for {name}. Remove or rename one.")
        names.append(name if name in KNOWN else str(heading))
        units[name] = unit
    missing = [name for name in MODEL if name not in names]
    if missing and "log" not in names:
        raise InputError(
            f"The table has no column {missing[0]!r}; it has {', '.join(names[:20]) or 'none'}. "
            "A fleet needs the columns gain, tau and delay, or a column log with paths."
        )
    times = {name: units[name] for name in ("tau", "delay", "sample_time") if units.get(name)}
    if len({unit[:2].rstrip("eor") for unit in times.values()}) > 1:
        found = ", ".join(f"{name} in {unit}" for name, unit in times.items())
        raise InputError(f"The table has {found}. Give all of a row's times in one unit.")
    table = table.set_axis(names, axis=1)
    if units.get("uncertainty") == "%":
        cells = _texts(table["uncertainty"]).str.rstrip("% ")
        table["uncertainty"] = (cells + "%").where(cells != "", "")
    return table


def _texts(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").map(str).astype(object).str.strip()


def values(table: pd.DataFrame, decimal: str | None, usual: str | None) -> dict[str, list[Any]]:
    """Each known column's cells: None if empty, and still text if it cannot be read.

    `usual` is the decimal mark to assume where the table leaves it in doubt.
    """
    texts = {name: _texts(table[name]) for name in KNOWN if name in table and name != "name"}
    typed = (cell for name in NUMBERS if name in table for cell in table[name])
    decimal = decimal or decimal_mark((cell for cell in typed if isinstance(cell, str)), usual)
    found: dict[str, list[Any]] = {}
    for name, text in texts.items():
        cells = text.to_numpy(dtype=object, copy=True)
        if name in NUMBERS:
            # A unit in a cell, as in "5 min", must not be dropped in silence.
            percent = (text.str.endswith("%") & (name == "uncertainty")).to_numpy(bool)
            bare = text.where(~percent, text.str.rstrip("% "))
            read = numbers(table[name].where(~percent, bare), decimal) / np.where(percent, 100, 1)
            good = bare.str.fullmatch(_PLAIN_NUMBER).to_numpy(bool) & np.isfinite(read)
            cells[good] = read[good].tolist()
        elif name == "integrating":
            cells[:] = [_YES.get(cell.casefold(), cell) for cell in cells]
        elif name in OF_A_LOG:
            cells[:] = [re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in cells]
        found[name] = [None if cell == "" else cell for cell in cells]
    return found
