"""Let a function run on symbols, by swapping library calls such as `math.sqrt` for stand-ins.

The swap is made in a copy of the function, so the original and the libraries are untouched.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from pidlab.compiled.operations import scratch, where
from pidlab.compiled.operator_table import FUNCTIONS, numpy_name
from pidlab.compiled.tracing.symbols import Symbol, call, choose, is_scalar


def traceable(function: Any) -> Any:
    """A user's plain Python `function`, and all that it calls, made to run on symbols."""
    return _with_stand_ins(function, _BUILT_INS)


def traceable_step(function: Any) -> Any:
    """The same for a step. As on vectors, Python's `max` and `min` cannot take its data."""
    return _with_stand_ins(function, {})


def as_object_rows(values: Sequence[Any]) -> Any:
    """Rows whose slices are views, as in the rollout, and whose numbers behave as C's do."""
    rows = np.empty(len(values), dtype=object)
    for i, value in enumerate(values):
        rows[i] = value if isinstance(value, Symbol) else np.float64(value)
    return rows


def _with_stand_ins(value: Any, built_ins: dict[str, Any]) -> Any:
    swap = partial(_with_stand_ins, built_ins=built_ins)
    if id(value) in _STAND_INS:
        return _STAND_INS[id(value)]
    if isinstance(value, partial):
        return partial(swap(value.func), *value.args, **value.keywords)
    if isinstance(value, MethodType):
        return MethodType(swap(value.__func__), value.__self__)
    if not isinstance(value, FunctionType) or str(value.__module__).startswith(("numpy", "scipy")):
        return value

    # Copying at each call, and not now, lets functions refer to themselves and to each other.
    def run_a_copy(*arguments: Any, **named: Any) -> Any:
        scope = built_ins | {name: swap(found) for name, found in value.__globals__.items()}
        cells = tuple(CellType(swap(cell.cell_contents)) for cell in value.__closure__ or ())
        copy = FunctionType(value.__code__, scope, None, value.__defaults__, cells)
        copy.__kwdefaults__, copy.__qualname__ = value.__kwdefaults__, value.__qualname__
        return copy(*arguments, **named)

    return run_a_copy


def _larger(a: Any, b: Any) -> Any:
    return choose(b > a, b, a)


def _smaller(a: Any, b: Any) -> Any:
    return choose(b < a, b, a)


def _sign(value: Any) -> Any:
    return choose(value > 0, 1.0, choose(value < 0, -1.0, 0.0))


def _copysign(size: Any, sign: Any) -> Any:
    return choose(sign < 0, -abs(size), abs(size))


def _clip(value: Any, low: Any, high: Any) -> Any:
    value = value if low is None else _larger(value, low)
    return value if high is None else _smaller(value, high)


def _interpolate(x: Any, knots: Any, levels: Any) -> Any:
    """The first level, plus each segment's slope times as much of it as lies below `x`."""
    segments = zip(knots, knots[1:], levels, levels[1:], strict=False)
    rises = (
        (_NUMPY["clip"](x, start, end) - start) * ((last - first) / (end - start))
        for start, end, first, last in segments
    )
    return levels[0] + sum(rises)


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*arguments: Any) -> Any:
        if all(map(is_scalar, arguments)):
            return function(*arguments)
        return np.frompyfunc(function, len(arguments), 1)(*arguments)

    return apply


def _extreme(pick: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Like `max` or `min`, which take either several values or one collection of them."""
    return lambda *values: reduce(_elementwise(pick), values if len(values) > 1 else values[0])


class _PatchedModule:
    """A module with some of its functions replaced."""

    def __init__(self, module: ModuleType, replacements: dict[str, Any]) -> None:
        vars(self).update(replacements, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


_TRACED = {name: _elementwise(partial(call, name)) for name in FUNCTIONS}
_MATH: dict[str, Any] = {**_TRACED, "pow": pow, "copysign": _copysign}
_NUMPY: dict[str, Any] = {
    **{numpy_name(name): traced for name, traced in _TRACED.items() if name != "erf"},
    **dict.fromkeys(("array", "asarray"), lambda values, dtype=None: np.array(values, object)),
    **dict.fromkeys(("zeros", "empty"), lambda shape, dtype=None: np.zeros(shape, object)),
    "where": _elementwise(choose),
    "maximum": _elementwise(_larger),
    "minimum": _elementwise(_smaller),
    "clip": _elementwise(_clip),
    "sign": _elementwise(_sign),
    "interp": _interpolate,
}
_BUILT_INS = {"max": _extreme(_larger), "min": _extreme(_smaller), "float": lambda value: value}

# By the identity of what is replaced, so that it is found under whatever name it was imported.
_STAND_INS: dict[int, Any] = {
    id(where): choose,
    id(scratch): lambda count: as_object_rows([0.0] * count),
    id(math): _PatchedModule(math, _MATH),
    id(np): _PatchedModule(np, _NUMPY),
    **{id(getattr(math, name)): stand_in for name, stand_in in _MATH.items()},
    **{id(getattr(np, name)): stand_in for name, stand_in in _NUMPY.items()},
}
