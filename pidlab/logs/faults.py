"""Find readings that are faults of the sensor or the logger."""

import numpy as np

from pidlab.compiled import kernel, step


def stray_times(t: np.ndarray) -> np.ndarray:
    """Find single times far from both neighbours, such as a clock's reset to 1970."""
    rows = np.flatnonzero(~np.isnan(t))
    steps = np.diff(t[rows])
    turns = np.flatnonzero(steps[:-1] * steps[1:] < 0)
    if not turns.size:
        return turns
    jump = np.minimum(np.abs(steps[turns]), np.abs(steps[turns + 1]))
    across = np.abs(steps[turns] + steps[turns + 1]) + np.median(np.abs(steps[steps != 0]))
    return rows[1 + turns[jump > 20 * across]]


@step
def _ordered(a: float, b: float) -> tuple[float, float]:
    return a if a < b else b, b if a < b else a


@kernel
def running_median(values: np.ndarray) -> np.ndarray:
    """The median of each seven neighbours, by a fixed sorting network, which vectorises."""
    found = np.empty(len(values) - 6)
    for i in range(len(found)):
        a, f = _ordered(values[i], values[i + 5])
        a, d = _ordered(a, values[i + 3])
        b, g = _ordered(values[i + 1], values[i + 6])
        c, e = _ordered(values[i + 2], values[i + 4])
        b = _ordered(a, b)[1]
        d, f = _ordered(d, f)
        c, g = _ordered(c, g)
        d = _ordered(_ordered(c, d)[1], g)[0]
        b, e = _ordered(b, _ordered(e, f)[0])
        found[i] = _ordered(_ordered(b, d)[1], e)[0]
    return found


def spikes(values: np.ndarray, share: float) -> np.ndarray:
    """Find runs of up to three rows that stand out from the noise and by `share` of the range."""
    rows = np.flatnonzero(~np.isnan(values))
    values = values[rows] if rows.size < values.size else values
    smooth = running_median(np.pad(values, 3, "reflect"))
    off, span = np.abs(values - smooth), np.ptp(smooth)
    if span == 0 and share > 1:
        return rows[:0]
    limit = max(4 * np.quantile(off[:: off.size // 20_000 + 1], 0.9), share * span)
    found = off > limit
    for end in (slice(3), slice(-3, None)):  # A steep start or end has neighbours on one side only.
        found[end] &= off[end] > span / 2
    if not found.any():
        return rows[:0]
    # A spike comes and goes at once, whereas the peak of a real response fades.
    edges = np.flatnonzero(np.diff(found, prepend=False, append=False)).reshape(-1, 2)
    first, stop = edges[(edges[:, 0] > 0) & (edges[:, 1] < values.size)].T
    fading = np.abs(values[stop - 1] - values[stop]) < off[stop - 1] * 0.6
    for a, b in zip(first[fading], stop[fading], strict=True):
        found[a:b] = False
    return rows[found]


def dropouts(values: np.ndarray) -> np.ndarray:
    """Find where a live signal jumps to one fixed value, such as 0 or -9999, and later back."""
    found = np.zeros(values.size, dtype=bool)
    same = np.diff(values) == 0
    if not 0 < same.sum() <= same.size / 2:
        return found
    edges = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2)
    first, last = edges[
        (np.diff(edges)[:, 0] >= 3) & (edges[:, 0] > 0) & (edges[:, 1] < same.size)
    ].T
    jump = np.abs(values[first] - values[first - 1])
    returns = np.abs(values[last + 1] - values[first - 1]) < jump / 4
    large = jump > (np.nanmax(values) - np.nanmin(values)) / 2
    for a, b in zip(first[returns & large], last[returns & large], strict=True):
        found[a : b + 1] = True
    return found & (found.mean() < 0.15)  # Any more, and it is how the process behaves.
