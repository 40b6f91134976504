"""Choose the columns: those asked for, or else the only ones that make sense."""

from numbers import Integral
from typing import Any

import numpy as np

from pidlab.errors import InputError
from pidlab.logs.clock import stamp_kind
from pidlab.logs.names import NOT_SIGNALS, ROLES, is_time, words
from pidlab.logs.table import Table
from pidlab.tables.cells import numbers

_MEANING = {"mv": "controller output", "pv": "measurement"}


def choose_columns(table: Table, asked: dict[str, Any], has_dt: bool) -> dict[str, int]:
    """Map "time", "mv", "pv" and "disturbance" to columns, as far as each is in use."""
    chosen = {role: _find(table, role, key) for role, key in asked.items() if key is not None}
    if len(set(chosen.values())) < len(chosen):
        given = ", ".join(f"{role} is {table.label(i)!r}" for role, i in chosen.items())
        raise InputError(f"One column was given for two purposes: {given}.")
    free = [i for i in range(len(table.names)) if i not in chosen.values()]
    if "time" not in chosen and not has_dt:
        chosen["time"] = _time_column(table, free)
    if "mv" in chosen and "pv" in chosen:
        return chosen

    signals = {
        i: _sample(table, i)
        for i in free
        if i != chosen.get("time")
        and not (words(table.names[i]) & NOT_SIGNALS or is_time(table.names[i]))
    }
    for strength in (0, 1):
        for role in _MEANING:
            named = [i for i in signals if words(table.names[i]) & ROLES[role][strength]]
            if role == "mv" and any("input" in words(table.names[i]) for i in named):
                # Beside an input, "output" is the measurement, whichever way round that is.
                named = [i for i in named if not words(table.names[i]) & {"out", "output"}]
            if role not in chosen and len(named) == 1:
                chosen[role] = named[0]
                del signals[named[0]]
    missing = [role for role in _MEANING if role not in chosen]
    signals = {i: values for i, values in signals.items() if values.size >= 3}
    if len(signals) > len(missing):
        signals = {i: v for i, v in signals.items() if np.ptp(v) > 0 and np.ptp(np.diff(v)) > 0}
    if len(missing) == len(signals) == 1:
        chosen[missing[0]] = next(iter(signals))
    elif len(missing) == len(signals) == 2:
        changes = {i: np.count_nonzero(np.diff(values)) for i, values in signals.items()}
        stepped, moving = sorted(changes, key=changes.__getitem__)
        if changes[moving] > 5 * changes[stepped]:
            chosen.update(mv=stepped, pv=moving)
    if missing := [role for role in _MEANING if role not in chosen]:
        wanted = " and ".join(f"the {_MEANING[role]} with {role}= (--{role})" for role in missing)
        raise InputError(f"The columns are not clear. Choose {wanted}. {_listing(table)}")
    return chosen


def other_inputs(table: Table, chosen: dict[str, int]) -> list[str]:
    """The unused columns that are named like an input and move in steps."""
    found = []
    for i, name in enumerate(table.names):
        said = words(name)
        if i in chosen.values() or said & NOT_SIGNALS or not said & set.union(*ROLES["mv"]):
            continue
        changes = np.diff(_sample(table, i)) != 0
        if 0 < changes.sum() < changes.size / 10 and not np.array_equal(
            changes, np.diff(_sample(table, chosen["mv"])) != 0
        ):
            found.append(table.label(i))
    return found


def _listing(table: Table) -> str:
    shown = [f"{i + 1} {name or '(no name)'}" for i, name in enumerate(table.names[:40])]
    more = ", ..." if len(table.names) > 40 else ""
    return f"The columns of {table.name} are: {', '.join(shown)}{more}."


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _find(table: Table, role: str, key: Any) -> int:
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


def _sample(table: Table, column: int) -> np.ndarray:
    """Return up to 5,000 numbers from along a column, or none if it holds time stamps."""
    cells = table.frame[column]
    if stamp_kind(cells):
        return np.empty(0)
    values = numbers(cells.iloc[:: len(cells) // 5000 + 1], table.decimal)
    return values[~np.isnan(values)]


def _time_column(table: Table, free: list[int]) -> int:
    kinds = {i: kind for i in free if (kind := stamp_kind(table.frame[i]))}
    stamped = [i for i in kinds if kinds[i] != "date"] or [*kinds]
    named = [i for i in free if is_time(table.names[i])]
    if len(named) > 1:  # "Time" beside "Residence time"
        named = [i for i in named if _runs_one_way(_sample(table, i))]
    unnamed = [
        i
        for i in free
        if (table.names[i] == "T" or not any(table.names)) and _runs_one_way(_sample(table, i))
    ]
    # In a file with no header, a smooth response in a later column may also run one way.
    first = [0] if unnamed[:1] == [0] and len(table.names) > 2 else []
    if first and unnamed[1:2] == [1] and np.ptp(np.diff(_sample(table, 0))) == 0:
        first = []  # a row counter and then the time, or a time and then a ramp
    for candidates in (stamped, named, first):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            break
    raise InputError(
        "It is not clear which column is the time. Choose it with time= (--time), or give the "
        f"seconds between rows with dt= (--dt). {_listing(table)}"
    )


def _runs_one_way(values: np.ndarray) -> bool:
    steps = np.diff(values)
    rising, falling = int((steps > 0).sum()), int((steps < 0).sum())
    return bool(max(rising, falling) > max(0.3 * steps.size, 20 * min(rising, falling)))
