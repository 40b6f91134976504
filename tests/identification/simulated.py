"""Plant tests with known answers, built from closed-form step responses."""

import numpy as np
from scipy.signal import lfilter, lsim


def step_response(t, tau, delay, second=0.0, integrating=False):
    s = np.maximum(t - delay, 0.0)
    if integrating:
        return s - tau * (1 - np.exp(-s / tau))
    if second:
        return 1 - (tau * np.exp(-s / tau) - second * np.exp(-s / second)) / (tau - second)
    return 1 - np.exp(-s / tau)


def run(t, moves, gain=2.0, tau=20.0, delay=5.0, **shape):
    """Return the input and the noise-free measurement for moves given as {time: size}."""
    mv = 40.0 + sum(size * (t >= at) for at, size in moves.items())
    response = sum(size * step_response(t - at, tau, delay, **shape) for at, size in moves.items())
    return mv, 50.0 + gain * response


def noise(rng, rows, deviation, pole=0.0):
    white = rng.normal(size=rows + 500)
    return deviation * np.sqrt(1 - pole**2) * lfilter([1.0], [1.0, -pole], white)[500:]


def values(model):
    return model.gain, model.tau, model.delay


def bump_test(num, den, delay, rows=800, deviation=0.02, size=5.0):
    """A log of a step up and a step back on any linear plant, with a delay of whole rows."""
    t = np.arange(float(rows))
    moved = size * ((t >= rows // 10) & (t < rows * 11 // 20))
    _, response, _ = lsim((num, den), np.roll(moved, delay), t, interp=False)
    pv = 50.0 + response + noise(np.random.default_rng(0), rows, deviation)
    return {"time": t, "OP": 40.0 + moved, "PV": pv}
