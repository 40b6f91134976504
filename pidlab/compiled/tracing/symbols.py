"""Symbols, which act as numbers but record each operation in a graph instead of doing it."""

import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import numpy as np

from pidlab.compiled.operator_table import ARITHMETIC, COMPARISONS, FUNCTIONS, LOGIC, numpy_name
from pidlab.errors import InputError


class UndecidedBranch(BaseException):
    """The traced function reached an `if` on a symbol, and nobody has said which way to go.

    It is not an `Exception`, so that an ``except Exception`` in that function lets it through.
    """

    def __init__(self, condition: "Symbol") -> None:
        self.condition = condition


class Graph:
    """Every distinct operation of a calculation. Each comes after its operands.

    Attributes:
        decisions: Which way an `if` goes in the present run, by the index of its condition.
    """

    def __init__(self, max_operations: float = math.inf) -> None:
        self.decisions: dict[int, bool] = {}
        self._max_operations = max_operations
        self._symbols: dict[tuple[Any, ...], Symbol] = {}

    @property
    def symbols(self) -> list["Symbol"]:
        return list(self._symbols.values())

    def input(self, text: str, *, fixed: bool = False) -> "Symbol":
        """A value that the written code reads as `text`, such as "x[0]"."""
        symbol = Symbol(self, len(self._symbols), text, (), fixed)
        return self._symbols.setdefault((text,), symbol)

    def record(self, operation: str, *operands: Any) -> "Symbol":
        """The result of `operation` on symbols and plain numbers. A repeat adds nothing."""
        if len(self._symbols) > self._max_operations:
            raise InputError(f"it takes more than {self._max_operations:,} operations")
        # A condition never counts as fixed, because rows of parameters hold only numbers.
        fixed = not _gives_condition(operation) and all(s.fixed for s in _symbols_in(operands))
        symbol = Symbol(self, len(self._symbols), operation, operands, fixed)
        return self._symbols.setdefault((operation, *map(_identity, operands)), symbol)

    def needed_for(self, results: Iterable[Any], *, stop_at_fixed: bool = False) -> list["Symbol"]:
        """The symbols that `results` depend on, in order, themselves included."""
        needed = {symbol.index for symbol in _symbols_in(results)}
        for symbol in reversed(self.symbols):
            if symbol.index in needed and not (stop_at_fixed and symbol.fixed):
                needed.update(operand.index for operand in _symbols_in(symbol.operands))
        return [symbol for symbol in self.symbols if symbol.index in needed]


class Symbol:
    """One value in a graph: a number, or a condition such as the outcome of a comparison.

    Attributes:
        index: Its place in the graph.
        operation: A key of `operator_table.SPELLINGS` or, for an input, the text that reads it.
        operands: Symbols and plain numbers. An input has none.
        fixed: Whether it stays the same throughout a simulation, as a parameter does.
    """

    # Between NumPy's scalars and its arrays: a scalar leaves an operation to the symbol, and an
    # array applies it to each of its elements.
    __array_priority__ = -1.0

    def __init__(
        self, graph: Graph, index: int, operation: str, operands: tuple[Any, ...], fixed: bool
    ) -> None:
        self.graph, self.index, self.fixed = graph, index, fixed
        self.operation, self.operands = operation, operands

    @property
    def is_condition(self) -> bool:
        return _gives_condition(self.operation)

    def __bool__(self) -> bool:
        condition = _as_condition(self)
        if condition.index not in self.graph.decisions:
            raise UndecidedBranch(condition)
        return self.graph.decisions[condition.index]

    def __float__(self) -> float:
        raise TypeError("a signal or parameter went to a call that needs a plain number")

    def __pos__(self) -> Any:
        return as_number(self)

    def __abs__(self) -> Any:
        return call("fabs", self)

    def __invert__(self) -> "Symbol":
        return self.graph.record("invert", _as_condition(self))

    def __and__(self, other: Any) -> Any:
        if isinstance(other, Symbol):
            return self.graph.record("and", _as_condition(self), _as_condition(other))
        if not is_scalar(other):
            return NotImplemented
        return _as_condition(self) if other else np.False_

    def __or__(self, other: Any) -> Any:
        if isinstance(other, Symbol):
            return self.graph.record("or", _as_condition(self), _as_condition(other))
        if not is_scalar(other):
            return NotImplemented
        return np.True_ if other else _as_condition(self)

    __rand__, __ror__ = __and__, __or__


def is_scalar(value: Any) -> bool:
    """Whether `value` is one symbol or one plain number, and not an array of them."""
    return isinstance(value, Symbol | Real | np.bool_)


def as_number(value: Any) -> Any:
    """`value` itself or, for a condition, 1 where it holds and 0 elsewhere."""
    return choose(value, 1.0, 0.0) if isinstance(value, Symbol) and value.is_condition else value


def choose(condition: Any, yes: Any, no: Any) -> Any:
    """``yes if condition else no``, with no branch."""
    if not isinstance(condition, Symbol):
        return yes if condition else no
    if _identity(yes) == _identity(no):
        return yes
    return condition.graph.record("where", _as_condition(condition), as_number(yes), as_number(no))


def call(name: str, *arguments: Any) -> Any:
    """Apply one of the `FUNCTIONS`: record it for symbols, and work it out for plain numbers."""
    if not _symbols_in(arguments):
        return _work_out(name, arguments)
    if name == "log" and len(arguments) == 2:
        value, base = arguments
        return call("log", value) / call("log", base)
    if len(arguments) != FUNCTIONS[name]:
        raise TypeError(f"{name} takes {FUNCTIONS[name]} argument(s) here, not {len(arguments)}")
    return _on_numbers(name, *arguments)


def _work_out(name: str, numbers: tuple[Any, ...]) -> Any:
    """Python's numbers raise outside a function's domain. NumPy's give NaN or infinity, like C."""
    function = getattr(math, name)
    if not any(isinstance(number, np.floating) for number in numbers):
        return function(*numbers)
    try:
        return np.float64(function(*numbers))
    except (ValueError, OverflowError):
        with np.errstate(all="ignore"):
            return getattr(np, numpy_name(name))(*numbers)


def _on_numbers(operation: str, *operands: Any) -> Any:
    if not all(map(is_scalar, operands)):
        return NotImplemented
    graph = _symbols_in(operands)[0].graph
    return graph.record(operation, *map(as_number, operands))


def _as_condition(symbol: Symbol) -> Symbol:
    return symbol if symbol.is_condition else symbol.graph.record("ne", symbol, 0.0)


def _gives_condition(operation: str) -> bool:
    return operation in COMPARISONS or operation in LOGIC


def _symbols_in(values: Iterable[Any]) -> list[Symbol]:
    return [value for value in values if isinstance(value, Symbol)]


def _identity(value: Any) -> int | str:
    """What equal operands share. As text, NaN equals itself and 0.0 differs from -0.0."""
    return value.index if isinstance(value, Symbol) else repr(float(value))


def _add_methods_from_the_table() -> None:
    def forward(operation: str) -> Callable[..., Any]:
        return lambda *operands: _on_numbers(operation, *operands)

    def reflected(operation: str) -> Callable[..., Any]:
        return lambda right, left: _on_numbers(operation, left, right)

    def function(name: str) -> Callable[..., Any]:
        return lambda *arguments: call(name, *arguments)

    for operation in (*ARITHMETIC, *COMPARISONS, "mod", "neg"):
        setattr(Symbol, f"__{operation}__", forward(operation))
    for operation in (*ARITHMETIC, "mod"):
        setattr(Symbol, f"__r{operation}__", reflected(operation))
    # NumPy applies its functions to objects by calling the method of the same name.
    for name in FUNCTIONS:
        setattr(Symbol, numpy_name(name), function(name))


_add_methods_from_the_table()
