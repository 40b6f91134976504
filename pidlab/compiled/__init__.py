"""Write a calculation once, and run it in Python, compiled for many cases at once, or as C.

A *step* is an ordinary Python function that compiled code may call. A *kernel* is compiled by
numba on its first call, together with the steps it calls, and kept on disk. A *lane* is one case,
such as one plant under one controller. Inside the rollout, the simulation loop, every number that
a step sees is a vector of `WIDTH` lanes, so a step chooses with `where` instead of `if`.

`tracing` records what a function computes. From that record, `translation` writes a user's
function as a step, and `c_code` writes a step as C.
"""

from pidlab.compiled.kernels import kernel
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
from pidlab.compiled.steps import step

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
