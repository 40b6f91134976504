"""Write a step as a C function, by tracing it.

A step has no branch that depends on its data, so one run on symbols shows all of it. Loops
unroll, and whatever depends only on plain numbers is worked out on the way. Every operation stays
as the step wrote it, so that C rounds as Python does.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled.operator_table import SPELLINGS
from pidlab.compiled.tracing import Graph, Symbol, UndecidedBranch, traceable_step
from pidlab.compiled.tracing.stand_ins import as_object_rows

_LONGEST_EXPRESSION = 60
"""Characters. A longer expression gets a variable of its own: shorter lines, but more of them."""


class Argument(NamedTuple):
    """An argument of the C function: a double, or an array of `rows` that it may write to."""

    rows: int | None = None


def c_number(value: Any) -> str:
    """A C constant with exactly this value."""
    if isinstance(value, bool | np.bool_):
        return str(int(value))
    return repr(float(value)).replace("inf", "INFINITY").replace("nan", "NAN")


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
    graph = Graph()
    results = _trace(graph, function, arguments)
    lines, values = _declarations(graph, list(results.values()))
    lines += [f"{start} {value};" for start, value in zip(results, values, strict=True)]

    declared = {
        key: f"double {key}" if argument.rows is None else f"double *{key}"
        for key, argument in arguments.items()
        if isinstance(argument, Argument)
    }
    # A compiler warns of an unused argument unless it is cast to void.
    used = set(re.findall(r"\w+", " ".join(lines)))
    lines = [f"(void){key};" for key in declared if key not in used] + lines
    return_type = "double" if "return" in results else "void"
    head = f"static {return_type} {name}({', '.join(declared.values()) or 'void'})"
    return "\n".join([head, "{", *(f"    {line}" for line in lines), "}"])


def _trace(graph: Graph, function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """What `function` stores and returns, by the start of its statement: "x[0] =" or "return"."""
    given: dict[str, Any] = {}
    arrays_before: dict[str, list[Symbol]] = {}
    for key, argument in arguments.items():
        if not isinstance(argument, Argument):
            given[key] = as_object_rows(argument) if np.ndim(argument) else argument
        elif argument.rows is None:
            given[key] = graph.input(key)
        else:
            arrays_before[key] = [graph.input(f"{key}[{i}]") for i in range(argument.rows)]
            given[key] = as_object_rows(arrays_before[key])
    try:
        with np.errstate(all="ignore"):
            returned = traceable_step(function)(**given)
    except UndecidedBranch:
        raise TypeError(
            "A step cannot branch on its data. Choose with `where`, not `if`."
        ) from None

    results = {
        f"{key}[{i}] =": after
        for key, symbols in arrays_before.items()
        for i, (before, after) in enumerate(zip(symbols, given[key], strict=True))
        if after is not before
    }
    if returned is not None:
        results["return"] = returned
    return results


def _declarations(graph: Graph, results: list[Any]) -> tuple[list[str], list[str]]:
    """The C variables that `results` depend on, and a name or constant for each result."""
    symbols = graph.needed_for(results)
    operands = [operand for symbol in symbols for operand in symbol.operands]
    uses = Counter(operand.index for operand in operands if isinstance(operand, Symbol))
    # Each result gets a variable, and so is computed before any array changes.
    result_indices = {result.index for result in results if isinstance(result, Symbol)}
    lines: list[str] = []
    texts: dict[int, str] = {}

    def text(value: Any) -> str:
        found = texts[value.index] if isinstance(value, Symbol) else c_number(value)
        return f"({found})" if found.startswith("-") else found

    for symbol in symbols:
        if symbol.operands:
            expression = SPELLINGS[symbol.operation].c.format(*map(text, symbol.operands))
        else:
            expression = symbol.operation
        reused = bool(symbol.operands) and uses[symbol.index] > 1
        if reused or symbol.index in result_indices or len(expression) > _LONGEST_EXPRESSION:
            c_type = "int" if symbol.is_condition else "double"
            unbracketed = expression[1:-1] if expression.startswith("(") else expression
            expression = f"v{len(lines)}"
            lines.append(f"const {c_type} {expression} = {unbracketed};")
        texts[symbol.index] = expression
    return lines, [text(result) for result in results]
