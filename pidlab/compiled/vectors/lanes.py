"""Numba's types for vectors of numbers and of conditions, and how to define a function on them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.typeconv import Conversion
from numba.core.types.misc import unliteral
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from pidlab.compiled.operations import WIDTH

VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
INDEX = ir.IntType(32)
_SCALARS = (types.Float, types.Integer, types.Boolean)


class LanesType(types.Type):
    """A float for each lane. A plain number converts to it, by going to every lane."""

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _SCALARS) else None


class MaskType(types.Type):
    """True or false for each lane: the outcome of a comparison."""


class RowsType(types.Type):
    """The address of several vectors, one after another. It knows no length."""


lanes, mask, rows = LanesType("lanes"), MaskType("mask"), RowsType("rows")


def define(
    function: Any, result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]
) -> None:
    """Give `function` a meaning on vectors, from the types of its `result` and `arguments`.

    `emit(builder, *values)` writes the instructions with LLVM's builder. A call with no vector
    among its arguments keeps the meaning that numba already gives it.
    """

    def signature_for(*given: Any) -> Any:
        given = tuple(map(unliteral, given))
        has_vector = bool({lanes, mask, rows} & set(given))
        return result(*arguments) if has_vector and all(map(_fits, given, arguments)) else None

    # Numba reads a typer's parameters, so each number of arguments needs its own.
    typers = {
        1: lambda a: signature_for(a),
        2: lambda a, b: signature_for(a, b),
        3: lambda a, b, c: signature_for(a, b, c),
    }

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *values)

    type_callable(function)(lambda context: typers[len(arguments)])
    lower_builtin(function, *arguments)(lower)


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    """Lay two vectors end to end, and pick their lanes in this `order`."""
    indices = ir.Constant(ir.VectorType(INDEX, len(order)), order)
    return builder.shuffle_vector(first, second, indices)


def _fits(given: Any, wanted: Any) -> bool:
    return (
        given == wanted
        or (wanted == lanes and isinstance(given, _SCALARS))
        or (wanted == types.intp and isinstance(given, types.Integer))
    )


def _store_as(numba_type: type, layout: Any) -> None:
    register_model(numba_type)(lambda manager, found: models.PrimitiveModel(manager, found, layout))


def _broadcast(context: Any, builder: Any, from_type: Any, to_type: Any, value: Any) -> Any:
    number = context.cast(builder, value, from_type, types.float64)
    in_first_lane = builder.insert_element(VECTOR(None), number, INDEX(0))
    return shuffle(builder, in_first_lane, in_first_lane, [0] * WIDTH)


_store_as(LanesType, VECTOR)
_store_as(MaskType, ir.VectorType(ir.IntType(1), WIDTH))
_store_as(RowsType, VECTOR.as_pointer())
for _scalar in _SCALARS:
    lower_cast(_scalar, LanesType)(_broadcast)
