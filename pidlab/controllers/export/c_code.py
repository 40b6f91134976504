"""Translate a step function into C by running it on symbols that record what is done to them.

A step has no branch that depends on its data, so one run shows all of it. Loops unroll, and
whatever depends only on plain numbers is worked out on the way.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import scratch, where

_INLINE = 60  # A longer expression gets a variable of its own.
_serials = itertools.count()


class Argument(NamedTuple):
    """An argument of the C function: a double, or an array of `rows` that it may write to."""

    rows: int | None = None


class _Symbol:
    """A C expression: `pattern` filled with `operands`, which are symbols or plain numbers."""

    __array_ufunc__ = None  # NumPy's scalars then leave the operation to this class.

    def __init__(self, pattern: str, *operands: Any, kind: str = "double") -> None:
        self.pattern, self.operands, self.kind = pattern, operands, kind
        self.serial = next(_serials)

    def __bool__(self) -> bool:
        raise TypeError("A step cannot branch on its data. Choose with `where`, not `if`.")


def _define_operators() -> None:
    def define(name: str, pattern: str, kind: str = "double") -> None:
        setattr(_Symbol, f"__{name}__", lambda *operands: _Symbol(pattern, *operands, kind=kind))

    for name, sign in {"add": "+", "sub": "-", "mul": "*", "truediv": "/"}.items():
        define(name, f"({{0}} {sign} {{1}})")
        define(f"r{name}", f"({{1}} {sign} {{0}})")
    for name, sign in {
        "lt": "<",
        "le": "<=",
        "gt": ">",
        "ge": ">=",
        "eq": "==",
        "ne": "!=",
    }.items():
        define(name, f"({{}} {sign} {{}})", "int")
    for name, sign in {"and": "&&", "rand": "&&", "or": "||", "ror": "||"}.items():
        define(name, f"({{}} {sign} {{}})", "int")
    define("invert", "(!{})", "int")
    define("neg", "(-{})")
    define("abs", "fabs({})")
    define("pow", "pow({}, {})")


_define_operators()


def _where(condition: Any, yes: Any, no: Any) -> Any:
    if isinstance(condition, _Symbol):
        return _Symbol("({} ? {} : {})", condition, yes, no)
    return where(condition, yes, no)


def _math(name: str) -> Callable[[Any], Any]:
    fold = getattr(np, name)  # NumPy returns NaN or infinity, as C does, where `math` raises.
    return lambda x: _Symbol(name + "({})", x) if isinstance(x, _Symbol) else fold(x)


def _rows(values: Any) -> Any:
    """Rows whose slices are views, as in the rollout, and whose numbers behave as C's do."""
    rows = np.empty(len(values), dtype=object)
    for i, value in enumerate(values):
        rows[i] = value if isinstance(value, _Symbol) else np.float64(value)
    return rows


_MATH = {
    name: _math(name) for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "fabs")
}
_STAND_INS: dict[int, Any] = {
    id(where): _where,
    id(scratch): lambda count: _rows([0.0] * count),
    id(math): SimpleNamespace(**vars(math) | _MATH),
    **{id(getattr(math, name)): stand_in for name, stand_in in _MATH.items()},
}


def _symbolic(value: Any) -> Any:
    """Copy a function, and those it calls, with stand-ins for what cannot take a symbol."""
    if id(value) in _STAND_INS:
        return _STAND_INS[id(value)]
    if not isinstance(value, FunctionType):
        return value
    codes = [value.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    used = {name for code in codes for name in code.co_names} & value.__globals__.keys()
    scope = {name: _symbolic(value.__globals__[name]) for name in used}
    cells = tuple(CellType(_symbolic(cell.cell_contents)) for cell in value.__closure__ or ())
    return FunctionType(value.__code__, scope, None, value.__defaults__, cells)


def c_number(value: Any) -> str:
    """A C constant with exactly this value."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return repr(float(value)).replace("inf", "INFINITY").replace("nan", "NAN")


def _statements(results: list[Any]) -> tuple[list[str], list[str]]:
    """The declarations that `results` depend on, and a name or constant for each result."""
    symbols: dict[int, _Symbol] = {}
    uses: Counter[int] = Counter()
    # Counted twice, each result gets a variable, and so is computed before any array changes.
    pending = 2 * results
    while pending:
        if isinstance(symbol := pending.pop(), _Symbol):
            uses[symbol.serial] += 1
            if symbol.serial not in symbols:
                symbols[symbol.serial] = symbol
                pending += symbol.operands

    def text(value: Any) -> str:
        found = texts[value.serial] if isinstance(value, _Symbol) else c_number(value)
        return f"({found})" if found.startswith("-") else found

    lines: list[str] = []
    texts: dict[int, str] = {}
    kept = {result.serial for result in results if isinstance(result, _Symbol)}
    for serial, symbol in sorted(symbols.items()):
        expression = symbol.pattern.format(*map(text, symbol.operands))
        shared = uses[serial] > 1 and (symbol.operands or serial in kept)
        if shared or len(expression) > _INLINE:
            bare = expression[1:-1] if symbol.pattern.startswith("(") else expression
            expression = f"v{len(lines)}"
            lines.append(f"const {symbol.kind} {expression} = {bare};")
        texts[serial] = expression
    return lines, [text(result) for result in results]


def c_function(name: str, function: Callable[..., Any], /, **arguments: Any) -> str:
    """Return `function` as a static C99 function, which needs only ``<math.h>``.

    Give its arguments by name. Each `Argument` becomes one of the C function's, in the order
    given. Numbers and sequences of numbers are built in as constants.

    >>> def smooth(p, x, y):
    ...     x[0] += p[0] / 2 * (y - x[0])
    >>> print(c_function("smooth", smooth, p=[0.5], x=Argument(rows=1), y=Argument()))
    static void smooth(double *x, double y)
    {
        const double v0 = x[0] + (0.25 * (y - x[0]));
        x[0] = v0;
    }
    """
    values: dict[str, Any] = {}
    signature, loaded = {}, {}
    for key, argument in arguments.items():
        if not isinstance(argument, Argument):
            values[key] = _rows(argument) if np.ndim(argument) else argument
        elif argument.rows is None:
            signature[key], values[key] = f"double {key}", _Symbol(key)
        else:
            loaded[key] = [_Symbol(f"{key}[{i}]") for i in range(argument.rows)]
            signature[key], values[key] = f"double *{key}", _rows(loaded[key])
    with np.errstate(all="ignore"):
        returned = _symbolic(function)(**values)

    results = {
        f"{key}[{i}] =": after
        for key, symbols in loaded.items()
        for i, (before, after) in enumerate(zip(symbols, values[key], strict=True))
        if after is not before
    }
    if returned is not None:
        results["return"] = returned
    lines, names = _statements(list(results.values()))
    lines += [f"{target} {value};" for target, value in zip(results, names, strict=True)]
    words = set(re.findall(r"\w+", " ".join(lines)))
    lines = [f"(void){key};" for key in signature if key not in words] + lines
    kind = "void" if returned is None else "double"
    head = f"static {kind} {name}({', '.join(signature.values()) or 'void'})"
    return "\n".join([head, "{", *(f"    {line}" for line in lines), "}"])
