"""Choosing, clipping and temporary storage for code that runs on one number or on a vector.

These are the plain Python versions. `vectors` gives each its meaning on many lanes.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from pidlab.compiled.steps import step

WIDTH = 16
"""Lanes that advance together: enough independent work to hide the processor's latency."""

Array: TypeAlias = NDArray[Any]

Lane: TypeAlias = Any
"""One number for each lane: a float in Python, a vector in the rollout."""

Rows: TypeAlias = Any
"""Several `Lane` values, read as `rows[i]`, written as `rows[i] = v`, shifted as `rows[i:]`."""


def where(condition: Any, yes: Lane, no: Lane) -> Lane:
    """Choose lane by lane. Both alternatives are always computed."""
    return yes if condition else no


def shared(value: Lane) -> int:
    """Read a whole number that every lane has in common, such as a plant's order."""
    return int(value)


def scratch(count: int) -> Rows:
    """Make `count` temporary rows of zeros. `count` is fixed at compile time."""
    return [0.0] * count


@step
def minimum(a: Lane, b: Lane) -> Lane:
    """The smaller of two values, or `a` if either is NaN."""
    return where(b < a, b, a)


@step
def maximum(a: Lane, b: Lane) -> Lane:
    """The larger of two values, or `a` if either is NaN."""
    return where(b > a, b, a)


@step
def clip(value: Lane, low: Lane, high: Lane) -> Lane:
    """Keep `value` between two limits. NaN stays NaN."""
    return minimum(maximum(value, low), high)
