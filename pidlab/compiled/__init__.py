"""Write a calculation once, for one lane, and run it in Python or compiled over many lanes.

A function marked `step` is ordinary Python. A `kernel` is compiled by numba on its first call,
together with the steps it calls, and kept on disk. Inside the rollout every number that a step
sees is a vector of `WIDTH` lanes, so a step chooses with `where` instead of `if`.
"""

from pidlab.compiled.kernels import kernel, step
from pidlab.compiled.operations import (
    WIDTH,
    Array,
    Lane,
    Rows,
    clip,
    maximum,
    minimum,
    scratch,
    shared,
    where,
)

__all__ = [
    "WIDTH",
    "Array",
    "Lane",
    "Rows",
    "clip",
    "kernel",
    "maximum",
    "minimum",
    "scratch",
    "shared",
    "step",
    "where",
]
