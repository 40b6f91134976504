"""Test a controller on the `tclab` package's simulated heater, which is none of our models.

It has two coupled heaters, a lagging sensor, noise and a coarse converter. It is read once a
second, its power runs from 0 to 100 %, and its temperature is in °C.
"""

import contextlib
import io
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pidlab.controllers import PID
from pidlab.errors import require

Policy = Callable[[int, float], float]
"""The power to apply, from the time and the measured temperature."""

SETPOINT = 60.0
"""In °C: far enough above the room that the warm-up saturates the heater."""

LOAD = -20.0
"""The power that is lost, in per cent."""

# In seconds. They leave the loop time to settle before the load, and to recover after it.
LOAD_TIME, DURATION = 1000, 1700
_REST = 300  # The time just before the load, in which the loop counts as settled.
_STEP_TIME = 30  # A step test first shows the level and the noise at rest.


def run(policy: Policy, duration: int, seed: int = 0) -> pd.DataFrame:
    """Run the heater from cold, and log `time`, `power` and `temperature`."""
    tclab = require("tclab", "book")
    with contextlib.redirect_stdout(io.StringIO()):
        lab = tclab.TCLabModel(synced=False)
    lab.tlast, rows = 0.0, []
    # The simulator draws its noise from Python's shared generator.
    before = random.getstate()
    random.seed(seed)
    try:
        for time in range(duration):
            lab.update(time)
            temperature = lab.T1
            rows.append((time, lab.Q1(policy(time, temperature)), temperature))
    finally:
        random.setstate(before)
    return pd.DataFrame(rows, columns=["time", "power", "temperature"])


def step_test(size: float = 50.0, duration: int = 700, seed: int = 0) -> pd.DataFrame:
    """The log of a step in the power, 30 s after the start."""
    return run(lambda time, _: size * (time >= _STEP_TIME), duration, seed)


@dataclass(frozen=True, eq=False)
class HeaterRun:
    """A warm-up that saturates the heater, a rest at the set-point, then a loss of power.

    `log` has the controller's `output` too. `overshoot` is in per cent of the warm-up, `chatter`
    is the output's standard deviation at rest, and `load_iae` is in °C s.
    """

    log: pd.DataFrame
    overshoot: float
    chatter: float
    load_iae: float


def trial(pid: PID, seed: int = 1) -> HeaterRun:
    """Run `pid` on the heater as a real-time controller."""
    loop, outputs = pid.realtime(dt=1.0, limits=(0, 100)), []

    def policy(time: int, temperature: float) -> float:
        outputs.append(loop.update(SETPOINT, temperature))
        return outputs[-1] + LOAD * (time >= LOAD_TIME)

    log = run(policy, DURATION, seed).assign(output=outputs)
    error = log["temperature"].to_numpy() - SETPOINT
    warm_up = -error[0]
    return HeaterRun(
        log,
        overshoot=float(100 * max(error[:LOAD_TIME].max(), 0) / warm_up),
        chatter=float(np.std(outputs[LOAD_TIME - _REST : LOAD_TIME])),
        load_iae=float(np.abs(error[LOAD_TIME:]).sum()),
    )
