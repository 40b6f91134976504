"""The two operations in which the lanes of a vector see each other. Only kernels can call them."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from pidlab.compiled.operations import WIDTH
from pidlab.compiled.vectors.lanes import lanes, mask, shuffle

_GROUP = 4


@intrinsic(prefer_literal=True)
def rotate(_: Any, value: Any, places: Any) -> Any:
    """Give each lane the value of the lane `places` further on in its group of four."""
    order = [
        first + (member + places.literal_value) % _GROUP
        for first in range(0, WIDTH, _GROUP)
        for member in range(_GROUP)
    ]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return shuffle(builder, values[0], values[0], order)

    return lanes(lanes, places), emit


@intrinsic
def everywhere(_: Any, condition: Any) -> Any:
    """Whether `condition` holds in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(WIDTH))
        all_ones = bits.type(-1)
        return builder.icmp_unsigned("==", bits, all_ones)

    return types.boolean(mask), emit
