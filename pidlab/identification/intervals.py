"""Turn a fit's standard errors into 95 % intervals for its gain, time constant and delay."""

import numpy as np

from pidlab.identification.choice import Estimate
from pidlab.plants import Normal

_NARROWEST = 1e-6  # relative error, so that a log with no noise still gives a range


def parameter_spreads(found: Estimate, sample_time: float) -> dict[str, Normal]:
    """Return each parameter's spread: two standard errors each way, within its bounds."""
    gain, tau, delay = found.values
    half = 2 * np.maximum(found.errors, _NARROWEST * np.array([abs(gain), tau, tau + delay]))
    half[1:] *= 1 + half[0] / abs(gain)  # The times' errors scale with the unknown true gain.
    integrating = found.regression.form.integrating
    unresolved = tau < sample_time / 2  # The lag is too short for the samples to show.
    # A short lag and a delay stand in for each other, but neither can exceed their sum.
    slack = 2 * found.lag_error
    if unresolved and not integrating:
        half[1:] = slack = sample_time  # All that the samples show is which row responds.
    elif unresolved:
        half[1:] = np.maximum(half[1:], sample_time)
    total = tau + delay + max(slack, sample_time)
    shortest = 0.0 if integrating or unresolved else tau / 10
    # A slower lag is harder to rule out than a faster one.
    longest = tau + half[1] * (1 + min(half[1] / tau, 1.0) / 2)
    ends = {
        "gain": (gain, gain - half[0], gain + half[0]),
        "tau": (tau, max(tau - half[1], shortest), min(longest, total)),
        "delay": (delay, max(delay - half[2], 0.0), min(delay + half[2], total)),
    }
    return {
        name: Normal(float(mean), float(max(high - mean, mean - low) / 2), float(low), float(high))
        for name, (mean, low, high) in ends.items()
    }
