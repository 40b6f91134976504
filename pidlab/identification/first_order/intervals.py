"""Turn a fit's standard errors into 95 % intervals for its gain, time constant and delay."""

import numpy as np

from pidlab.plants import FOPDT, Normal

_WEAKEST = 0.1  # share of the gain; the set of plants has already settled its sign
_NARROWEST = 1e-6  # relative error, so that a log with no noise still gives a range


def parameter_spreads(
    model: FOPDT, errors: np.ndarray, sum_error: float, sample_time: float, gap: float
) -> dict[str, Normal]:
    """Return each parameter's spread: two standard errors each way, within its bounds.

    `sum_error` is that of the lag plus the delay. A move may have come `gap` before its row.
    """
    gain, tau, delay, integrating = model.gain, model.tau, model.delay, model.integrating
    half = 2 * np.maximum(errors, _NARROWEST * np.array([abs(gain), tau, tau + delay]))
    half[1:] *= 1 + half[0] / abs(gain)  # The times' errors scale with the unknown true gain.
    unresolved = tau < sample_time / 2  # The lag is too short for the samples to show.
    # A short lag and a delay stand in for each other, but neither can exceed their sum.
    slack = 2 * sum_error
    if unresolved and not integrating:
        half[1:] = slack = sample_time  # All that the samples show is which row responds.
    elif unresolved:
        half[1:] = np.maximum(half[1:], sample_time)
    total = tau + delay + max(slack, sample_time)
    shortest = 0.0 if integrating or unresolved else tau / 10
    # A slower lag is harder to rule out than a faster one.
    longest = tau + half[1] * (1 + min(half[1] / tau, 1.0) / 2)
    ends = {
        "gain": (
            gain,
            *sorted(
                [gain * max(1 - half[0] / abs(gain), _WEAKEST), gain * (1 + half[0] / abs(gain))]
            ),
        ),
        "tau": (tau, max(tau - half[1], shortest), min(longest, total)),
        "delay": (delay, max(delay - half[2], 0.0), min(delay + half[2], total) + gap),
    }
    return {
        name: Normal(float(mean), float(max(high - mean, mean - low) / 2), float(low), float(high))
        for name, (mean, low, high) in ends.items()
    }
