"""The errors that pidlab raises, and the checks that most input goes through."""

import importlib
import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from types import ModuleType
from typing import Any, TypeVar

Entry = TypeVar("Entry")


class InputError(ValueError):
    """The request cannot be carried out as given. The message names the cause."""


class InfeasibleError(InputError):
    """No controller of the requested structure meets the requested limits."""


class MissingExtraError(InputError, ImportError):
    """The request needs an optional dependency that is not installed."""


def finite(name: str, value: Any) -> float:
    """Return `value` as a float, or say why it is not a finite number."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a number, not {value!r}.") from None
    if not math.isfinite(number):
        raise InputError(f"{name} must be a finite number, not {number}.")
    return number


def non_negative(name: str, value: Any) -> float:
    """Return `value` as a finite float that is zero or more."""
    number = finite(name, value)
    if number < 0:
        raise InputError(f"{name} cannot be negative, and is {number:g}.")
    return number


def positive(name: str, value: Any) -> float:
    """Return `value` as a finite float above zero."""
    number = finite(name, value)
    if number <= 0:
        raise InputError(f"{name} must be positive, and is {number:g}.")
    return number


def whole(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an integer from `low` to `high`."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    """Return `value` in lower case if it is among `choices`; otherwise list them."""
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")


def lookup(name: str, value: Any, table: Mapping[str, Entry]) -> Entry:
    """Return the entry that `value` names. Letter case, and _ for -, make no difference."""
    if isinstance(value, str) and value in table:
        return table[value]
    for key, entry in table.items():
        if isinstance(value, str) and _plain(key) == _plain(value):
            return entry
    raise InputError(f"Unknown {name} {value!r}. Choose from: {', '.join(table)}.")


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. "
            f'In the pidlab folder, run: pip install ".[{extra}]"'
        ) from error
