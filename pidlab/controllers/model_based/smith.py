"""The Smith predictor: a PID that is shown what the output will be once the delay has passed."""

import math
from typing import Any

import numpy as np

from pidlab.compiled import Rows, shared, step
from pidlab.controllers.law import PARAMETERS, STATES, Law, limited_output, pid_law
from pidlab.plants import FOPDT

_POLE, _DRIVE, _DELAY, _INFORMED = range(PARAMETERS, PARAMETERS + 4)
_MODEL, _PAST = STATES, STATES + 1
_LOAD = 2  # The rollout keeps the noise, then the load, in the rows after the set-point.


@step
def _act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    oldest = _PAST + k % shared(p[_DELAY])
    u[0] = limited_output(p, x, r[0], y[0] + x[_MODEL] - x[oldest])
    x[oldest] = x[_MODEL]
    x[_MODEL] = p[_POLE] * x[_MODEL] + p[_DRIVE] * (u[0] + p[_INFORMED] * r[_LOAD])


def smith_law(
    model: FOPDT, gains: Any, dt: float, limits: tuple[float, float], *, informed: bool = False
) -> Law:
    """Smith predictors for a self-regulating `model`, from rows of (kp, ki, kd, tf, b, c).

    An `informed` predictor's model is also fed the load, which no real controller can see.
    """
    inner = pid_law(gains, dt, limits=limits).parameters
    pole, delay = math.exp(-dt / model.tau), max(round(model.delay / dt), 1)
    rest = np.tile([pole, model.gain * (1 - pole), delay, informed], (len(inner), 1))
    return Law(_act, np.hstack([inner, rest]), np.zeros((1, _PAST + delay)))
