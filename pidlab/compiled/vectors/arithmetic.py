"""Compile the operators, the `math` functions, `where` and `shared` for vectors."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.misc import unliteral
from numba.extending import lower_builtin, type_callable

from pidlab.compiled.operations import WIDTH, shared, where
from pidlab.compiled.operator_table import (
    ARITHMETIC,
    COMPARISON_SIGNS,
    LANE_BY_LANE_FUNCTIONS,
    VECTOR_FUNCTIONS,
)
from pidlab.compiled.vectors.lanes import INDEX, VECTOR, define, lanes, mask

_INTEGER = ir.IntType(64)


def define_arithmetic() -> None:
    """Tell numba how to compile everything in `operator_table`."""
    for name in ARITHMETIC:
        for method in (name, f"i{name}"):  # a + b, and a += b
            define(getattr(operator, method), lanes, (lanes, lanes), _arithmetic(name))
    define(operator.neg, lanes, (lanes,), lambda builder, a: builder.fneg(a))
    define(abs, lanes, (lanes,), _vector_function("fabs"))

    for name, sign in COMPARISON_SIGNS.items():
        define(getattr(operator, name), mask, (lanes, lanes), _comparison(sign))
    define(operator.and_, mask, (mask, mask), lambda builder, a, b: builder.and_(a, b))
    define(operator.or_, mask, (mask, mask), lambda builder, a, b: builder.or_(a, b))
    define(operator.invert, mask, (mask,), lambda builder, a: builder.not_(a))

    for name in VECTOR_FUNCTIONS:
        for library in (math, np):
            define(getattr(library, name), lanes, (lanes,), _vector_function(name))
    for name, arguments in LANE_BY_LANE_FUNCTIONS.items():
        define(getattr(math, name), lanes, (lanes,) * arguments, _lane_by_lane(name))

    define(where, lanes, (mask, lanes, lanes), lambda builder, *values: builder.select(*values))
    define(shared, types.intp, (lanes,), _first_lane_as_integer)
    _define_for_plain_numbers()


def _arithmetic(name: str) -> Callable[..., Any]:
    if name == "pow":
        return _vector_function("pow")
    instruction = "fdiv" if name == "truediv" else f"f{name}"
    # "contract" lets a multiplication and an addition become one instruction.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _comparison(sign: str) -> Callable[..., Any]:
    # As in Python, != is the only comparison that holds for NaN.
    instruction = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
    return lambda builder, a, b: getattr(builder, instruction)(sign, a, b)


def _vector_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        signature = ir.FunctionType(VECTOR, [VECTOR] * len(vectors))
        llvm_name = f"llvm.{name}.v{WIDTH}f64"
        function = cgutils.get_or_insert_function(builder.module, signature, llvm_name)
        return builder.call(function, vectors)

    return emit


def _lane_by_lane(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        function = _c_library_function(builder, name, len(vectors))
        result = vectors[0]
        for lane in map(INDEX, range(WIDTH)):
            arguments = [builder.extract_element(vector, lane) for vector in vectors]
            result = builder.insert_element(result, builder.call(function, arguments), lane)
        return result

    return emit


def _c_library_function(builder: Any, name: str, arguments: int) -> Any:
    signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * arguments)
    return cgutils.get_or_insert_function(builder.module, signature, name)


def _first_lane_as_integer(builder: Any, vector: Any) -> Any:
    return builder.fptosi(builder.extract_element(vector, INDEX(0)), _INTEGER)


def _define_for_plain_numbers() -> None:
    """What numba lacks to run a step on one lane: `where`, `shared` and `math.cbrt`."""

    @type_callable(where)
    def type_where(context: Any) -> Any:
        def typer(condition: Any, yes: Any, no: Any) -> Any:
            if not isinstance(condition, types.Boolean):
                return None
            result = context.unify_types(unliteral(yes), unliteral(no))
            return result(types.boolean, result, result)

        return typer

    @lower_builtin(where, types.boolean, types.Any, types.Any)
    def emit_where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*values)

    @type_callable(shared)
    def type_shared(context: Any) -> Any:
        return lambda value: types.intp if value == types.float64 else None

    @lower_builtin(shared, types.float64)
    def emit_shared(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fptosi(values[0], _INTEGER)

    @type_callable(math.cbrt)
    def type_cbrt(context: Any) -> Any:
        return lambda value: types.float64 if value == types.float64 else None

    @lower_builtin(math.cbrt, types.float64)
    def emit_cbrt(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(_c_library_function(builder, "cbrt", 1), values)
