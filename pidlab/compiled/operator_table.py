"""The operators and `math` functions that a step may use, listed once.

`vectors` compiles each of them, `tracing` records them, and the two writers spell them. An
operator goes by the name of its Python method: "add" is ``__add__``.
"""

from typing import NamedTuple


class Operator(NamedTuple):
    """How Python and C spell an operator. ``{0}`` and ``{1}`` stand for its operands."""

    python: str
    c: str


def _infix(sign: str, c_sign: str | None = None) -> Operator:
    return Operator(f"{{0}} {sign} {{1}}", f"({{0}} {c_sign or sign} {{1}})")


COMPARISON_SIGNS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}

ARITHMETIC = {
    "add": _infix("+"),
    "sub": _infix("-"),
    "mul": _infix("*"),
    "truediv": _infix("/"),
    "pow": Operator("{0} ** {1}", "pow({0}, {1})"),
}
"""Two numbers give a number."""

COMPARISONS = {name: _infix(sign) for name, sign in COMPARISON_SIGNS.items()}
"""Two numbers give a condition, which is true or false."""

LOGIC = {"and": _infix("&", "&&"), "or": _infix("|", "||"), "invert": Operator("~{0}", "(!{0})")}
"""Conditions give a condition."""

VECTOR_FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "floor", "fabs")
"""Functions that LLVM, numba's code generator, takes on a whole vector."""

LANE_BY_LANE_FUNCTIONS = {
    **dict.fromkeys(("tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"), 1),
    **dict.fromkeys(("asinh", "acosh", "atanh", "expm1", "log1p", "log2", "log10"), 1),
    **dict.fromkeys(("cbrt", "erf", "ceil"), 1),
    **dict.fromkeys(("atan2", "hypot"), 2),
}
"""Functions that call the C library once for each lane, and how many arguments each takes."""

FUNCTIONS = dict.fromkeys(VECTOR_FUNCTIONS, 1) | LANE_BY_LANE_FUNCTIONS
"""Every function, by the name that `math` and C share, and how many arguments it takes."""


def _call(name: str, arguments: int) -> Operator:
    text = f"{name}({', '.join(['{}'] * arguments)})"
    return Operator(text, text)


SPELLINGS = {
    **ARITHMETIC,
    **COMPARISONS,
    **LOGIC,
    **{name: _call(name, arguments) for name, arguments in FUNCTIONS.items()},
    "neg": Operator("-{0}", "(-{0})"),
    "where": Operator("where({0}, {1}, {2})", "({0} ? {1} : {2})"),
    # Neither vectors nor C have Python's %, whose result takes the sign of the divisor.
    "mod": Operator("{0} - {1} * floor({0} / {1})", "({0} - {1} * floor({0} / {1}))"),
}
"""Every operation that a traced calculation can hold."""


def numpy_name(function: str) -> str:
    """NumPy's name for one of the `FUNCTIONS`: "arctan" for "atan"."""
    return "arc" + function[1:] if function.startswith("a") else function
