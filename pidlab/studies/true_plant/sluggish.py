"""The safe, slow PI controller under which a site runs a test in automatic."""

import numpy as np
from numpy.random import Generator

from pidlab.controllers import PID
from pidlab.studies.true_plant.plants import TruePlant

_REACH = (0.15, 0.35)
"""How far left of the origin the Nyquist curve may go. Ms is then at most 1 / (1 - reach)."""

_INTEGRAL_TIME = (0.5, 1.2)  # in time constants
_LOOP_GAIN = (0.5, 2.5)  # Nobody detunes a lag-dominant loop only as far as its margins ask.
_DETUNING = (2.5, 5.0)  # SIMC's closed-loop time plus the delay, in delays. Its default is 2.
_FREQUENCIES = np.geomspace(1e-2, 1e3, 1000)  # in radians a response time
_HOLD = 0.1  # of a time constant: the delay that holding the output adds, even if it is slow


def sluggish_pi(rng: Generator, plant: TruePlant) -> tuple[PID, float]:
    """The controller, and roughly the time constant of its loop."""
    gain = plant.model.gain
    if plant.integrating:
        loop_time = rng.uniform(*_DETUNING) * plant.time_constant
        return PID.from_ideal(1 / (gain * loop_time), 4 * loop_time), loop_time
    integral_time = rng.uniform(*_INTEGRAL_TIME) * plant.time_constant
    s = 1j * _FREQUENCIES / plant.response_time
    model, delay = plant.model, plant.model.delay + _HOLD * plant.time_constant
    shape = np.polyval(model.num, model.tau * s) / np.polyval(model.den, model.tau * s)
    curve = (1 + 1 / (integral_time * s)) * shape * np.exp(-delay * s)
    loop_gain = min(rng.uniform(*_REACH) / -curve.real.min(), rng.uniform(*_LOOP_GAIN))
    steady_gain = model.num[-1] / model.den[-1]
    loop_time = max(integral_time / (loop_gain * steady_gain), plant.time_constant)
    return PID.from_ideal(loop_gain / gain, integral_time), float(loop_time)
