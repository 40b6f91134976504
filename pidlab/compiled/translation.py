"""Write a traced calculation as Python with no branches, to run as a step or on NumPy arrays.

What depends on the parameters alone goes into a function of its own. That runs once, before a
simulation, and its results are the rows `p` that the other functions read.
"""

import math
import operator
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled.operations import where
from pidlab.compiled.operator_table import FUNCTIONS, SPELLINGS, numpy_name
from pidlab.compiled.steps import step
from pidlab.compiled.tracing import Graph, Symbol

_MULTIPLIED_POWERS = range(1, 9)
"""Whole powers that are written as products. Each one higher costs another multiplication."""


class PythonSource(NamedTuple):
    """The source text of a translated calculation. Run each part by `on_arrays` or `as_step`.

    Attributes:
        constants: A function from the parameters `q` to the rows `p`.
        functions: The rest, in the order in which `write_python` was given them.
    """

    constants: str
    functions: tuple[str, ...]


def write_python(graph: Graph, functions: dict[tuple[str, ...], list[Any]]) -> PythonSource:
    """Write a function for each entry of `functions`.

    A key names the function's arguments, and the value lists what it stores in the last of them.
    """
    faster, counterparts = _without_slow_operations(graph)
    rows: dict[int, Symbol] = {}
    sources = []
    for arguments, traced in functions.items():
        results = [_counterpart(value, counterparts) for value in traced]
        lines = []
        for symbol in faster.needed_for(results, stop_at_fixed=True):
            if symbol.fixed:
                rows.setdefault(symbol.index, symbol)
                lines.append(f"{_text(symbol)} = p[{list(rows).index(symbol.index)}]")
            else:
                lines.append(_assignment(symbol))
        lines += [f"{arguments[-1]}[{i}] = {_text(value)}" for i, value in enumerate(results)]
        sources.append(_function(arguments, lines))
    lines = [_assignment(symbol) for symbol in faster.needed_for(rows.values())]
    lines.append(f"return [{', '.join(map(_text, rows.values()))}]")
    return PythonSource(_function(["q"], lines), tuple(sources))


@cache
def on_arrays(source: str) -> Any:
    """A function of a `PythonSource`, for rows that are NumPy arrays."""
    functions = {
        name: getattr(np, numpy_name(name), None) or np.vectorize(getattr(math, name))
        for name in FUNCTIONS
    }
    return np.errstate(all="ignore")(_define(source, functions | {"where": np.where}))


@cache
def as_step(source: str) -> Any:
    """A function of a `PythonSource`, for the rollout."""
    functions = {name: getattr(math, name) for name in FUNCTIONS}
    return step(_define(source, functions | {"where": where}))


def _without_slow_operations(graph: Graph) -> tuple[Graph, list[Any]]:
    """A copy of `graph` with fewer divisions and powers, and what each symbol is in the copy."""
    faster = Graph()
    counterparts: list[Any] = []
    for symbol in graph.symbols:
        operands = [_counterpart(operand, counterparts) for operand in symbol.operands]
        if not operands:
            counterparts.append(faster.input(symbol.operation, fixed=symbol.fixed))
        elif symbol.operation == "truediv":
            counterparts.append(_quotient(*operands))
        elif symbol.operation == "pow":
            counterparts.append(_power(*operands))
        else:
            counterparts.append(faster.record(symbol.operation, *operands))
    return faster, counterparts


def _counterpart(value: Any, counterparts: list[Any]) -> Any:
    return counterparts[value.index] if isinstance(value, Symbol) else value


def _quotient(dividend: Any, divisor: Any) -> Any:
    """Multiply by the inverse, where that can be worked out once for a whole simulation."""
    if isinstance(divisor, Symbol):
        invert = divisor.fixed and isinstance(dividend, Symbol) and not dividend.fixed
    else:
        invert = divisor != 0
    return dividend * (1.0 / divisor) if invert else dividend / divisor


def _power(base: Any, exponent: Any) -> Any:
    if not isinstance(exponent, Symbol):
        if exponent in _MULTIPLIED_POWERS:
            return reduce(operator.mul, [base] * int(exponent))
        if exponent == 0.5:
            return base.sqrt()
    return base**exponent


def _text(value: Any) -> str:
    """How the written code refers to a symbol or a plain number."""
    return f"t{value.index}" if isinstance(value, Symbol) else f"({float(value)!r})"


def _assignment(symbol: Symbol) -> str:
    if not symbol.operands:
        return f"{_text(symbol)} = {symbol.operation}"
    expression = SPELLINGS[symbol.operation].python.format(*map(_text, symbol.operands))
    return f"{_text(symbol)} = {expression}"


def _function(arguments: Sequence[str], lines: list[str]) -> str:
    return "\n    ".join([f"def translated({', '.join(arguments)}):", *lines])


def _define(source: str, functions: dict[str, Any]) -> Any:
    # The source holds only operators, numbers and names made here: no text of the user's.
    scope = functions | {"__name__": __name__, "nan": math.nan, "inf": math.inf}
    exec(source, scope)
    return scope["translated"]
