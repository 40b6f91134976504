"""Find readings that are faults of the sensor or the logger: stray times, spikes and dropouts.

Each threshold trades a fault that stays in the fit against real behaviour that is thrown away.
"""

import numpy as np

from pidlab.compiled import kernel, step
from pidlab.logs.rows import STATISTIC_ROWS, inner_runs, thinned

# A stray time is this many times further from both neighbours than they are from each other.
_STRAY_RATIO = 20

_SPIKE_ROWS = 3  # the longest run that a median of seven rows ignores
# A spike is over 4 times the deviation that 90 % of rows stay within: 6 to 7 sigma, if normal.
_NOISE_QUANTILE = 0.9
_NOISE_MULTIPLE = 4
_SPIKE_RETURN = 0.6  # A spike loses at least this share of its height in the next row.
_END_SPIKE = 20  # times all that the next rows move. Only a lag of a third of a row is so steep.
_END_SIZE = 0.2  # of the size that other spikes need: a fit leans harder on the first row.

_DROPOUT_REPEATS = 3  # The value repeats this often or more; a shorter run counts as a spike.
_DROPOUT_JUMP = 0.5  # It jumps by more than this share of the signal's range,
_DROPOUT_RETURN = 0.25  # and comes back to within this share of that jump.
_MOST_DROPOUTS = 0.15  # of the rows; any more, and it is how the process behaves


def stray_times(t: np.ndarray) -> np.ndarray:
    """Return the rows whose time is far from both neighbours', as after a reset to 1970."""
    rows = np.flatnonzero(~np.isnan(t))
    steps = np.diff(t[rows])
    turns = np.flatnonzero(steps[:-1] * steps[1:] < 0)
    if not turns.size:
        return turns
    step_in, step_out = steps[turns], steps[turns + 1]
    usual_step = np.median(np.abs(steps[steps != 0]))
    to_nearer_neighbour = np.minimum(np.abs(step_in), np.abs(step_out))
    between_neighbours = np.abs(step_in + step_out) + usual_step
    return rows[1 + turns[to_nearer_neighbour > _STRAY_RATIO * between_neighbours]]


def spikes(values: np.ndarray, size: float) -> np.ndarray:
    """Return the rows of short runs that stand out from the noise and by `size` times the range."""
    rows = np.flatnonzero(~np.isnan(values))
    no_rows = rows[:0]
    if rows.size < values.size:
        values = values[rows]
    smooth = running_median(np.pad(values, _SPIKE_ROWS, "reflect"))
    deviation, span = np.abs(values - smooth), np.ptp(smooth)
    if span == 0 and size > 1:
        return no_rows  # An input's only moves are short pulses, so they are the test.
    noise = np.quantile(thinned(deviation, STATISTIC_ROWS), _NOISE_QUANTILE)
    is_spike = deviation > max(_NOISE_MULTIPLE * noise, size * span)
    for way in (slice(None), slice(None, None, -1)):
        # A steep start or end has neighbours on one side only, so it must stand out further.
        is_spike[way][:_SPIKE_ROWS] &= deviation[way][:_SPIKE_ROWS] > span / 2
        # Unless it is a single reading beside a quiet signal, as a logger gives when it wakes.
        quiet = np.ptp(values[way][1 : 1 + 2 * _SPIKE_ROWS])
        is_spike[way][0] |= deviation[way][0] > max(_END_SPIKE * quiet, _END_SIZE * size * span)
    if not is_spike.any():
        return no_rows

    # A spike comes and goes at once, whereas the peak of a real response fades.
    starts, stops = inner_runs(is_spike)
    drop = np.abs(values[stops - 1] - values[stops])
    fades = drop < _SPIKE_RETURN * deviation[stops - 1]
    for start, stop in zip(starts[fades], stops[fades], strict=True):
        is_spike[start:stop] = False
    return rows[is_spike]


def dropouts(values: np.ndarray) -> np.ndarray:
    """Mark where a live signal jumps to one fixed value, such as 0 or -9999, and later back."""
    is_dropout = np.zeros(values.size, dtype=bool)
    repeats = np.diff(values) == 0
    # A signal that repeats in most rows is coarse or at rest, so a fixed value says nothing.
    if not 0 < repeats.sum() <= repeats.size / 2:
        return is_dropout
    firsts, lasts = inner_runs(repeats)  # rows of `values`, which has one more than `repeats`
    before, during, after = values[firsts - 1], values[firsts], values[lasts + 1]
    jump = np.abs(during - before)
    found = (
        (lasts - firsts >= _DROPOUT_REPEATS)
        & (jump > _DROPOUT_JUMP * (np.nanmax(values) - np.nanmin(values)))
        & (np.abs(after - before) < _DROPOUT_RETURN * jump)
    )
    for first, last in zip(firsts[found], lasts[found], strict=True):
        is_dropout[first : last + 1] = True
    return is_dropout if is_dropout.mean() < _MOST_DROPOUTS else np.zeros_like(is_dropout)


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
