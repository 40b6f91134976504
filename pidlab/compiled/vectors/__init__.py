"""Teach numba a number that is `WIDTH` floats wide, so that a step runs many lanes at once.

A compiler vectorises a loop over lanes only if it can prove that no two arrays overlap, and it
gives up silently. With the lanes in the type, every step function is vector code by construction.
This package imports numba, so `kernels` loads it only when a kernel is first called.
"""

from pathlib import Path

from pidlab.compiled import operator_table
from pidlab.compiled.vectors.across_lanes import everywhere, rotate
from pidlab.compiled.vectors.arithmetic import define_arithmetic
from pidlab.compiled.vectors.memory import as_rows, define_rows, gather

__all__ = ["as_rows", "everywhere", "gather", "rotate", "source_code"]

define_arithmetic()
define_rows()


def source_code() -> bytes:
    """The files that decide what a vector operation compiles to. An edit outdates every kernel."""
    paths = [Path(operator_table.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
    return b"".join(path.read_bytes() for path in paths)
