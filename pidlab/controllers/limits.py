"""The lowest and highest output that a controller may give."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from pidlab.errors import InputError

OutputLimits: TypeAlias = Sequence[float | None] | None
"""The lowest and highest output. Either, or the pair, may be None for no limit."""


def checked_limits(limits: OutputLimits) -> tuple[float, float]:
    """Return the output's limits as two floats, infinite where there is none."""
    try:
        low, high = (None, None) if limits is None else limits
        low = -math.inf if low is None else float(low)
        high = math.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise InputError(f"limits must be a pair such as (0, 100), not {limits!r}.") from None
    if not low < high:
        raise InputError(f"The lower limit must be below the upper one, not ({low:g}, {high:g}).")
    return low, high
