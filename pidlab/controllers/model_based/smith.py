"""The Smith predictor: a PID that is shown what the output will be once the delay has passed."""

import math
from typing import Any

import numpy as np

from pidlab.compiled import Rows, shared, step
from pidlab.controllers.law import PARAMETERS, STATES, Law, limited_output, pid_law
from pidlab.plants import FOPDT

# Parameters after the PID's. The model is next = pole * now + drive * input, with its delay in
# samples. The last is the share of the load that the model is fed: 0 or 1.
_POLE, _DRIVE, _DELAY, _LOAD_SHARE = range(PARAMETERS, PARAMETERS + 4)
# State after the PID's: the model's output without its delay, and a ring of its past values.
_MODEL, _PAST = STATES, STATES + 1
_LOAD = 2  # The rollout keeps the noise, then the load, in the rows after the set-point.


@step
def _act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    oldest = _PAST + k % shared(p[_DELAY])
    predicted = y[0] + x[_MODEL] - x[oldest]
    u[0] = limited_output(p, x, r[0], predicted)
    x[oldest] = x[_MODEL]
    x[_MODEL] = p[_POLE] * x[_MODEL] + p[_DRIVE] * (u[0] + p[_LOAD_SHARE] * r[_LOAD])


def smith_law(
    model: FOPDT, gains: Any, dt: float, limits: tuple[float, float], *, informed: bool = False
) -> Law:
    """Smith predictors for a self-regulating `model`, from rows of (kp, ki, kd, tf, b, c).

    An `informed` predictor's model is also fed the load, which no real controller can see.
    """
    inner = pid_law(gains, dt, limits=limits).parameters
    pole, delay = math.exp(-dt / model.tau), max(round(model.delay / dt), 1)
    drive, load_share = model.gain * (1 - pole), 1.0 if informed else 0.0
    predictor = np.tile([pole, drive, delay, load_share], (len(inner), 1))
    return Law(_act, np.hstack([inner, predictor]), np.zeros((1, _PAST + delay)))
