"""Choose which of a log's columns are the time, the controller output and the measurement.

A column's role is "time", "mv", "pv", "sp" or "disturbance". It is the one that was asked for,
or else the only one that makes sense.
"""

from numbers import Integral
from typing import Any

import numpy as np

from pidlab.errors import InputError
from pidlab.logs.names import (
    LIKELY_WORDS,
    NOT_SIGNALS,
    SURE_WORDS,
    is_setpoint,
    is_time,
    suggests,
    words,
)
from pidlab.logs.rows import thinned
from pidlab.logs.stamps import stamp_kind
from pidlab.logs.table import LogTable
from pidlab.tables.cells import numbers

_SIGNAL_ROLES = {"mv": "controller output", "pv": "measurement"}
_SAMPLE_ROWS = 5000  # judged in each column; more see shorter moves, and slow a wide table
_MIN_VALUES = 3  # the fewest that can tell a signal from a straight line
_COLUMNS_LISTED = 40  # in a message

# Of two unnamed signals, the measurement changes this many times as often as the output.
# A lower ratio asks the user less often, and swaps the two more often.
_CHANGE_RATIO = 5
_STEPPED_SHARE = 0.1  # An input that moves in steps changes in less than this share of the rows.
# A time advances in over this share of the rows, which allows for repeated stamps,
_ADVANCING_SHARE = 0.3
# and this many times as often as it goes back, which allows for stray rows.
_ADVANCES_PER_RETREAT = 20


def choose_columns(table: LogTable, asked: dict[str, Any], has_dt: bool) -> dict[str, int]:
    """Return the column of each role that is in use. `asked` has names, numbers or None."""
    chosen = {role: _look_up(table, role, key) for role, key in asked.items() if key is not None}
    if len(set(chosen.values())) < len(chosen):
        given = ", ".join(f"{role} is {table.label(i)!r}" for role, i in chosen.items())
        raise InputError(f"One column was given for two purposes: {given}.")
    if "time" not in chosen and not has_dt:
        chosen["time"] = _time_column(table, _unused(table, chosen))
    if _missing(chosen):
        chosen |= _signals_by_name(table, chosen)
    if _missing(chosen):
        chosen |= _signals_by_shape(table, chosen)
    if missing := _missing(chosen):
        wanted = " and ".join(
            f"the {_SIGNAL_ROLES[role]} with {role}= (--{role})" for role in missing
        )
        raise InputError(f"The columns are not clear. Choose {wanted}. {_listing(table)}")
    return _setpoint(table, chosen) | chosen


def _setpoint(table: LogTable, chosen: dict[str, int]) -> dict[str, int]:
    """The one unused column that is named like a set-point, and holds numbers."""
    named = [i for i in _unused(table, chosen) if is_setpoint(table.names[i])]
    named = [i for i in named if _sample(table, i).size]
    return {"sp": named[0]} if len(named) == 1 else {}


def other_inputs(table: LogTable, chosen: dict[str, int]) -> list[str]:
    """Return the unused columns that are named like an input and move in steps of their own."""
    found = []
    for i in _unused(table, chosen):
        name = table.names[i]
        if words(name) & NOT_SIGNALS or not suggests(name, "mv"):
            continue
        changes = _changes(table, i)
        is_stepped = changes.any() and changes.mean() < _STEPPED_SHARE
        if is_stepped and not np.array_equal(changes, _changes(table, chosen["mv"])):
            found.append(table.label(i))
    return found


def _look_up(table: LogTable, role: str, key: Any) -> int:
    """Find a column by its exact name, its name in any case, its number or any of its headings."""
    if isinstance(key, bool) or not isinstance(key, str | Integral):
        raise InputError(
            f"{role}= (--{role}) takes a column's name or its number from 1, not a "
            f"{type(key).__name__}. To give arrays, leave out the log."
        )
    text = str(key).strip()
    found = (
        [i for i, name in enumerate(table.names) if name == text]
        or [i for i, name in enumerate(table.names) if _plain(name) == _plain(text)]
        or [i for i in range(len(table.names)) if str(i + 1) == text]
        or [i for i, above in enumerate(table.captions) if _plain(text) in map(_plain, above)]
    )
    if len(found) != 1:
        problem = "Several columns are called" if found else "There is no column"
        raise InputError(
            f"{problem} {text!r}. Give {role}= (--{role}) a name or a number from 1. "
            + _listing(table)
        )
    return found[0]


def _time_column(table: LogTable, unused: list[int]) -> int:
    """Find the time by its stamps, or else by its name, or else by its place."""
    candidates = (
        _stamped_columns(table, unused)
        or _named_as_time(table, unused)
        or _first_if_like_time(table, unused)
    )
    if len(candidates) != 1:
        raise InputError(
            "It is not clear which column is the time. Choose it with time= (--time), or give the "
            f"seconds between rows with dt= (--dt). {_listing(table)}"
        )
    return candidates[0]


def _stamped_columns(table: LogTable, unused: list[int]) -> list[int]:
    kinds = {i: kind for i in unused if (kind := stamp_kind(table.frame[i]))}
    with_time_of_day = [i for i, kind in kinds.items() if kind != "date"]
    return with_time_of_day or list(kinds)


def _named_as_time(table: LogTable, unused: list[int]) -> list[int]:
    named = [i for i in unused if is_time(table.names[i])]
    if len(named) > 1:  # "Time" beside "Residence time"
        return [i for i in named if _runs_one_way(_sample(table, i))]
    return named


def _first_if_like_time(table: LogTable, unused: list[int]) -> list[int]:
    """Only the first column is tried, because a smooth response may also run one way."""

    def is_like_time(i: int) -> bool:
        may_be_time = i in unused and (table.names[i] == "T" or not any(table.names))
        return may_be_time and _runs_one_way(_sample(table, i))

    if len(table.names) <= len(_SIGNAL_ROLES) or not is_like_time(0):
        return []
    if is_like_time(1) and _is_straight(_sample(table, 0)):
        return []  # It may be a row counter and then the time, or a time and then a ramp.
    return [0]


def _signals_by_name(table: LogTable, chosen: dict[str, int]) -> dict[str, int]:
    """Give each missing role the column that alone has a word for it. Sure words go first."""
    found: dict[str, int] = {}
    for vocabulary in (SURE_WORDS, LIKELY_WORDS):
        for role in _missing(chosen | found):
            said = {i: words(table.names[i]) for i in _possible_signals(table, chosen | found)}
            named = [i for i in said if said[i] & vocabulary[role]]
            if role == "mv" and any("input" in said[i] for i in named):
                # Beside an input, "output" is the measurement, whichever way round that is.
                named = [i for i in named if not said[i] & {"out", "output"}]
            if len(named) == 1:
                found[role] = named[0]
    return found


def _signals_by_shape(table: LogTable, chosen: dict[str, int]) -> dict[str, int]:
    """Fill the missing roles if there are just as many signals left. The output moves in steps."""
    missing = _missing(chosen)
    signals = {i: _sample(table, i) for i in _possible_signals(table, chosen)}
    signals = {i: values for i, values in signals.items() if values.size >= _MIN_VALUES}
    if len(signals) > len(missing):  # Leave out constants and counters.
        signals = {i: values for i, values in signals.items() if not _is_straight(values)}
    if len(signals) != len(missing):
        return {}
    if len(missing) == 1:
        return dict(zip(missing, signals, strict=True))
    changes = {i: np.count_nonzero(np.diff(values)) for i, values in signals.items()}
    stepped, moving = sorted(changes, key=lambda i: changes[i])
    is_clear = changes[moving] > _CHANGE_RATIO * changes[stepped]
    return {"mv": stepped, "pv": moving} if is_clear else {}


def _missing(chosen: dict[str, int]) -> list[str]:
    return [role for role in _SIGNAL_ROLES if role not in chosen]


def _unused(table: LogTable, chosen: dict[str, int]) -> list[int]:
    return [i for i in range(len(table.names)) if i not in chosen.values()]


def _possible_signals(table: LogTable, chosen: dict[str, int]) -> list[int]:
    names = {i: table.names[i] for i in _unused(table, chosen)}
    return [i for i, name in names.items() if not (words(name) & NOT_SIGNALS or is_time(name))]


def _sample(table: LogTable, column: int) -> np.ndarray:
    """Return numbers from all along a column, or none if it holds time stamps."""
    cells = table.frame[column]
    if stamp_kind(cells):
        return np.empty(0)
    values = numbers(thinned(cells, _SAMPLE_ROWS), table.decimal)
    return values[~np.isnan(values)]


def _changes(table: LogTable, column: int) -> np.ndarray:
    return np.diff(_sample(table, column)) != 0


def _is_straight(values: np.ndarray) -> bool:
    return bool(np.ptp(np.diff(values)) == 0)


def _runs_one_way(values: np.ndarray) -> bool:
    steps = np.diff(values)
    retreats, advances = sorted([int((steps > 0).sum()), int((steps < 0).sum())])
    return bool(advances > max(_ADVANCING_SHARE * steps.size, _ADVANCES_PER_RETREAT * retreats))


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _listing(table: LogTable) -> str:
    names = table.names[:_COLUMNS_LISTED]
    shown = [f"{i + 1} {name or '(no name)'}" for i, name in enumerate(names)]
    more = ", ..." if len(table.names) > _COLUMNS_LISTED else ""
    return f"The columns of {table.name} are: {', '.join(shown)}{more}."
