"""Compile the reading and writing of vectors in memory, where each is one row of an array."""

import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, type_callable

from pidlab.compiled.operations import WIDTH, scratch
from pidlab.compiled.vectors.lanes import INDEX, VECTOR, define, lanes, rows, shuffle

_ALIGNMENT = 8
"""Bytes. A NumPy array is sure to be aligned to one float, but not to a whole vector."""


def define_rows() -> None:
    """Tell numba how to compile ``rows[i]``, ``rows[i] = value``, ``rows[i:]`` and `scratch`."""
    define(operator.getitem, lanes, (rows, types.intp), _load)
    define(operator.setitem, types.none, (rows, types.intp, lanes), _store)
    define(operator.getitem, rows, (rows, types.slice2_type), _rows_from)
    type_callable(scratch)(_type_scratch)
    lower_builtin(scratch, types.IntegerLiteral)(_emit_scratch)


@intrinsic
def as_rows(_: Any, array: Any) -> Any:
    """View a contiguous array of shape (rows, WIDTH). The caller keeps the array alive.

    Use no comprehension in the same function. Numba then looks for dead code, does not know that
    the rows are the array, and drops writes to them.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(data, VECTOR.as_pointer())

    return rows(array), emit


@intrinsic(prefer_literal=True)
def gather(_: Any, source: Any, offsets: Any, position: Any, wrap: Any, group: Any) -> Any:
    """Give each lane ``source.flat[(offsets[lane] + position) & wrap]``.

    `wrap` is one less than the size of a ring buffer, or -1 for none. Lanes are read `group` at a
    time: the first of a group from its offset, and the others from the numbers that follow.
    """
    group_size = group.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source_value, offsets_value, position_value, wrap_value = values[:4]
        source_data = context.make_array(source)(context, builder, source_value).data
        offsets_data = context.make_array(offsets)(context, builder, offsets_value).data
        group_pointer = ir.VectorType(ir.DoubleType(), group_size).as_pointer()
        parts = []
        for lane in range(0, WIDTH, group_size):
            offset = builder.load(builder.gep(offsets_data, [INDEX(lane)]))
            index = builder.and_(builder.add(offset, position_value), wrap_value)
            address = builder.bitcast(builder.gep(source_data, [index]), group_pointer)
            parts.append(builder.load(address, align=_ALIGNMENT))
        while len(parts) > 1:  # Join neighbours until one vector is left.
            order = list(range(2 * parts[0].type.count))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [shuffle(builder, left, right, order) for left, right in pairs]
        return parts[0]

    return lanes(source, offsets, types.intp, types.intp, group), emit


def _load(builder: Any, start: Any, row: Any) -> Any:
    return builder.load(builder.gep(start, [row]), align=_ALIGNMENT)


def _store(builder: Any, start: Any, row: Any, value: Any) -> None:
    builder.store(value, builder.gep(start, [row]), align=_ALIGNMENT)


def _rows_from(builder: Any, start: Any, slice_: Any) -> Any:
    first_row = builder.extract_value(slice_, 0)
    return builder.gep(start, [first_row])


def _type_scratch(context: Any) -> Any:
    return lambda count: rows if isinstance(count, types.IntegerLiteral) else None


def _emit_scratch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    count = max(signature.args[0].literal_value, 1)
    start = cgutils.alloca_once(builder, VECTOR, size=count)
    zeros = VECTOR(None)
    for row in range(count):
        _store(builder, start, INDEX(row), zeros)
    return start
