"""Name the columns of a fleet's table, and recognise them under the headings that people use."""

import re
from typing import Any

import pandas as pd

from pidlab.errors import InputError

MODEL = ("gain", "tau", "delay")
GAINS = ("kp", "ki", "kd", "tf")
PRESENT = tuple(f"present_{gain}" for gain in GAINS)  # the gains that a loop runs with now
NUMBERS = (*MODEL, "uncertainty", "sample_time", "mv_span", "dt", *PRESENT)
OF_A_LOG = ("time", "mv", "pv", "dt")  # the options for reading a row's log
KNOWN = ("name", "integrating", "log", "time", "mv", "pv", *NUMBERS)

_TIMES = ("tau", "delay", "sample_time")
_ALIASES = {
    "tag": "name",
    "loop": "name",
    "process_gain": "gain",
    "time_constant": "tau",
    "dead_time": "delay",
    "deadtime": "delay",
    "theta": "delay",
    **{gain: f"present_{gain}" for gain in GAINS},
    **{f"current_{gain}": f"present_{gain}" for gain in GAINS},
}
_NAME_AND_UNIT = re.compile(r"[#\s]*(.*?)\s*(?:[(\[](.*)[)\]])?\s*", re.DOTALL)
_LONGEST_HEADING = 200  # characters that are matched; the pattern is slow on long text
_COLUMNS_LISTED = 20  # in a message


def is_header(cells: list[Any]) -> bool:
    """Say whether a row names two known columns, or only `log`. One could be a word in a title."""
    names = {_ALIASES.get(name, name) for name, _ in map(_name_and_unit, cells)}
    return len(names & set(KNOWN)) >= 2 or names == {"log"}


def with_known_names(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with pidlab's names on the columns that it reads. Others keep their own."""
    names, units = [], {}
    given = [_name_and_unit(heading) for heading in table.columns]
    taken = {name for name, _ in given}
    for heading, (name, unit) in zip(table.columns, given, strict=True):
        if name in _ALIASES and _ALIASES[name] not in taken:
            name = _ALIASES[name]
            taken.add(name)
        if name in KNOWN and name in names:
            raise InputError(f"The table has two columns for {name}. Remove or rename one.")
        names.append(name if name in KNOWN else str(heading))
        units[name] = unit
    _require_model_or_log(names)
    _require_one_time_unit(units)
    table = table.set_axis(names, axis=1)
    if units.get("uncertainty") == "%":  # Move the sign from the heading to each cell.
        cells = as_text(table["uncertainty"]).str.rstrip("% ")
        table["uncertainty"] = (cells + "%").where(cells != "", "")
    return table


def as_text(column: pd.Series) -> pd.Series:
    """Return each cell as text with no spaces around it, and "" where it is empty."""
    filled = column.astype(object).where(column.notna(), "")
    return filled.map(str).astype(object).str.strip()


def _name_and_unit(heading: Any) -> tuple[str, str]:
    """Split a heading such as "Dead time (min)" into "dead_time" and "min"."""
    match = _NAME_AND_UNIT.fullmatch(str(heading).casefold()[:_LONGEST_HEADING])
    assert match  # Any text matches, if only as a name.
    name, unit = match.groups("")
    return re.sub(r"[\s_-]+", "_", name), unit.strip()


def _require_model_or_log(names: list[str]) -> None:
    missing = [name for name in MODEL if name not in names]
    if missing and "log" not in names:
        listed = ", ".join(names[:_COLUMNS_LISTED]) or "none"
        raise InputError(
            f"The table has no column {missing[0]!r}; it has {listed}. "
            "A fleet needs the columns gain, tau and delay, or a column log with paths."
        )


def _require_one_time_unit(units: dict[str, str]) -> None:
    stated = {name: units[name] for name in _TIMES if units.get(name)}
    if len(set(map(_unit_stem, stated.values()))) > 1:
        found = ", ".join(f"{name} in {unit}" for name, unit in stated.items())
        raise InputError(f"The table has {found}. Give all of a row's times in one unit.")


def _unit_stem(unit: str) -> str:
    """Return what the spellings of a unit of time have in common.

    >>> [_unit_stem(unit) for unit in ("s", "sec", "ms", "min", "minutes", "h", "hr", "hours")]
    ['s', 's', 'ms', 'mi', 'mi', 'h', 'h', 'h']
    """
    return unit[:2].rstrip("eor")
