"""The exact response of a lag with delay to a held input, at any sample times."""

import math

import numpy as np

from pidlab.compiled import kernel


@kernel
def respond(
    t: np.ndarray,
    times: np.ndarray,
    levels: np.ndarray,
    tau: float,
    delay: float,
    integrating: bool,
    out: np.ndarray,
) -> None:
    """Write the unit-gain response, and its derivatives by tau and by delay, to out[0:3].

    The input is 0 until `times[0]` and `levels[k]` from `times[k]`. The cost is one step for
    each sample and each move; evenly spaced ones share their exponentials.
    """
    lag = by_tau = area = level = 0.0
    now = min(t[0] - delay, times[0])
    recent, recent_decay, older, older_decay = 0.0, 1.0, 0.0, 1.0
    rate = 1.0 / tau
    move = row = 0
    while row < t.size:
        moving = move < times.size and times[move] < t[row] - delay
        target = times[move] if moving else t[row] - delay
        span = (target - now) * rate
        if abs(span - recent) > 1e-8 * span:
            recent, older = older, recent
            recent_decay, older_decay = older_decay, recent_decay
            if abs(span - recent) > 1e-8 * span:
                recent, recent_decay = span, math.exp(-span)
        gap = lag - level
        if abs(gap) < 1e-100:  # Subnormal numbers are slow.
            gap = 0.0
        if abs(by_tau) < 1e-100:
            by_tau = 0.0
        by_tau = (by_tau + gap * span * rate) * recent_decay
        lag = level + gap * recent_decay
        area += level * (target - now)
        now = target
        if moving:
            level = levels[move]
            move += 1
            continue
        if integrating:
            out[0, row] = area - tau * lag
            out[1, row] = -lag - tau * by_tau
            out[2, row] = -lag
        else:
            out[0, row] = lag
            out[1, row] = by_tau
            out[2, row] = (lag - level) * rate
        row += 1
