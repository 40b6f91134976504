"""Check the options that describe a faceplate, so that a typing slip cannot change a gain.

Each function takes an option's name and value, and returns the value in the form that is stored.
"""

from numbers import Integral, Real
from typing import Any

import numpy as np

from pidlab.controllers.vendors.settings import Entry, Switch
from pidlab.errors import InputError, finite, non_negative

_NAMED_TERMS = ("P", "I", "D", "filter")
_SWITCH_EXAMPLE = 'a Switch("name", "off position", "on position")'


def flag(option: str, value: Any) -> bool:
    """True or False. Text is refused, because Python would take "no" as true."""
    if isinstance(value, Integral | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(f"{option} must be True or False, not {value!r}.")


def text(option: str, value: Any) -> str:
    """Any text, even none."""
    if isinstance(value, str):
        return value
    raise InputError(f"{option} must be text, not {value!r}.")


def ratio(option: str, value: Any) -> float:
    """A number that is zero or more."""
    if isinstance(value, bool | np.bool_):
        raise InputError(f"{option} must be a number such as 0.1, not {value!r}.")
    return non_negative(option, value)


def field_value(option: str, value: Any) -> Any:
    """What can be typed into a field: a word or a finite number."""
    if isinstance(value, Real):
        finite(option, value)
    elif not _is_name(value):
        raise InputError(f"{option} must be a word or a number to enter, not {value!r}.")
    return value


def term_names(option: str, value: Any) -> tuple[str, ...] | None:
    """None, or different names for the P, I, D and filter settings, in that order."""
    if value is None:
        return None
    all_names = isinstance(value, tuple | list) and all(map(_is_name, value))
    if not all_names or len(value) > len(_NAMED_TERMS) or len(set(value)) < len(value):
        raise InputError(
            f"{option} must list different names for {', '.join(_NAMED_TERMS)}, in that order, "
            f'such as ("Gain", "Ti", "Td"), not {value!r}.'
        )
    return tuple(value)


def switch(option: str, value: Any) -> Switch | None:
    """None, or a `Switch` with a name and two different positions."""
    if value is None:
        return None
    if not isinstance(value, Switch) or not _is_name(value.name):
        raise InputError(f"{option} must be {_SWITCH_EXAMPLE} or None, not {value!r}.")
    off, on = (field_value(f"Each position of {option}", word) for word in (value.off, value.on))
    if off == on:
        raise InputError(f"The two positions of {option} must differ, and are both {on!r}.")
    return value


def weight_setting(option: str, value: Any) -> str | Switch | None:
    """How a set-point weight is set: in a field of this name, by a `Switch`, or not at all."""
    if value is None or isinstance(value, Switch):
        return switch(option, value)
    if not _is_name(value):
        raise InputError(
            f"{option} says how the set-point weight is entered, and is not the weight itself. "
            f"Give the name of its field, {_SWITCH_EXAMPLE} or None, not {value!r}."
        )
    return str(value)


def entries(option: str, value: Any) -> tuple[Entry, ...]:
    """Any number of `Entry` values."""
    if not isinstance(value, tuple | list) or not all(
        isinstance(entry, Entry) and _is_name(entry.name) for entry in value
    ):
        raise InputError(f'{option} must be a list such as [Entry("Mode", "PID")], not {value!r}.')
    for entry in value:
        field_value(f"{entry.name} in {option}", entry.value)
        text(f"The unit of {entry.name} in {option}", entry.unit)
    return tuple(value)


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())
