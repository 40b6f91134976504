"""Mark a plain Python function as a step: one that compiled code may call."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar
from weakref import WeakSet

Function = TypeVar("Function", bound=Callable[..., Any])

_steps: WeakSet[Any] = WeakSet()


def step(function: Function) -> Function:
    """Let kernels and other steps call `function`. It stays a plain Python function."""
    _steps.add(function)
    return function


def is_step(value: Any) -> bool:
    """Whether `value` was marked with `step`."""
    return isinstance(value, FunctionType) and value in _steps
