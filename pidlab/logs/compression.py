"""Find the rows that a historian really stored, where it drew straight lines between them."""

import numpy as np

from pidlab.compiled import Array, kernel

_MOST_DECIMALS = 9

_STORED_SHARE = 0.3
"""With more corners than this share of the rows, the signal is simply not straight."""

_FEWEST_CORNERS = 8  # Fewer are the corners of a response that has no noise.

_SHARP = 15.0
"""How many times its rounding a stored value stands off the line between its neighbours. On a
smooth curve that is cut into lines, a corner stands off by four."""


def rounding_of(values: Array) -> float:
    """The size of the last digit that was written, in fixed or in significant figures."""
    sample = values[np.abs(values) >= np.abs(values).max() / 3][:1000]
    for decimals in range(_MOST_DECIMALS):
        scaled = sample * 10.0**decimals
        if np.abs(scaled - scaled.round()).max() < 1e-3:
            return 10.0**-decimals
    return 1e-7 * float(np.abs(values).max())  # Historians store single precision.


def corners_of(t: Array, values: Array) -> Array:
    """The rows between which `values` is straight, but for its rounding."""
    return _corners(t, values, 1.01 * rounding_of(values))


def stored_rows(t: Array, values: Array) -> Array | None:
    """The rows that were stored, or None if the signal was not compressed."""
    corners = corners_of(t, values)
    if not _FEWEST_CORNERS <= len(corners) <= _STORED_SHARE * len(t):
        return None
    # A coarse sensor, or one that is stored on change, is flat between jumps of a single row.
    if (np.diff(values) == 0).mean() > 0.5:
        return None
    times, stored = t[corners], values[corners]
    share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    off_the_line = np.abs(stored[1:-1] - stored[:-2] - share * (stored[2:] - stored[:-2]))
    steps = np.abs(np.diff(values))
    resolution = max(
        rounding_of(values), steps[steps > 0].min() if (steps == 0).mean() > 0.2 else 0
    )
    return corners if np.median(off_the_line) > _SHARP * resolution else None


@kernel
def _corners(t: Array, values: Array, tolerance: float) -> Array:
    """Follow each line for as long as one slope keeps every row within `tolerance` of it."""
    corners, count = np.zeros(len(t), np.intp), 1
    low, high = -np.inf, np.inf
    for k in range(1, len(t)):
        first = corners[count - 1]
        if not low <= (values[k] - values[first]) / (t[k] - t[first]) <= high:
            corners[count], first, count = k - 1, k - 1, count + 1
            low, high = -np.inf, np.inf
        span, rise = t[k] - t[first], values[k] - values[first]
        low, high = max(low, (rise - tolerance) / span), min(high, (rise + tolerance) / span)
    corners[count] = len(t) - 1
    return corners[: count + 1]
