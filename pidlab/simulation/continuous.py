"""Step responses of one linear plant under a continuous PID, with steps too short to show."""

import math

import numpy as np

from pidlab.controllers import PID
from pidlab.controllers.law import pid_law
from pidlab.plants import Array, Factors
from pidlab.plants.dynamics import discretise
from pidlab.simulation.observers import recorder
from pidlab.simulation.rollout import MAX_STEPS, pairings, rollout, signals
from pidlab.simulation.time_scales import LONGEST_STABLE_STEP, time_scales

SAMPLES = 1000

_FINE_STRIDE = 200
"""The most steps between two samples that accuracy alone may ask for."""

_ROLL_OFF = 300
"""An added lag is this many times faster than every corner, so it costs under 0.2° of phase."""

_FIRST_HORIZON, _DOUBLINGS = 8, 12
"""The search for a horizon starts at so many of the loop's slowest times, and doubles."""

_MOVING, _DIED_DOWN, _DECAYING = 0.01, 0.05, 0.99
"""Shares of a response: what still shows in a plot, and how far its second half may swing beside
its first for it to have settled, or to be worth following further."""


def stride_for(plants: Factors, pid: PID, interval: float, fineness: float = 0.05) -> int:
    """Steps between two samples `interval` apart: fine if that is cheap, and always stable."""
    fast, _, sharp = time_scales(plants, pid)
    fine = min(math.ceil(interval / sharp / fineness), _FINE_STRIDE)
    return max(fine, math.ceil(interval / fast / LONGEST_STABLE_STEP))


def rolled_off(plants: Factors, pid: PID) -> Factors:
    """Break an algebraic loop, which no fixed step can follow, with a lag too fast to see."""
    missing = 1 - plants.relative_degree + bool(pid.kd and not pid.tf)
    if missing <= 0 or plants.delay.all() or not (pid.kp or pid.kd):
        return plants
    corners = [abs(a / b) for a, b in ((pid.ki, pid.kp), (pid.kp, pid.kd)) if a and b]
    rate = _ROLL_OFF * max([*plants.corner_frequencies(), *corners], default=1.0)
    poles = np.column_stack([plants.poles, np.full((plants.size, missing), -rate)])
    return plants._replace(poles=poles).times(rate**missing)


def step_response(
    plant: Factors, pid: PID, horizon: float, samples: int = SAMPLES, fineness: float = 0.02
) -> tuple[Array, Array]:
    """Times, and the output after a unit step in the set-point (row 0) and in the load (row 1).

    A loop too stiff for the limit on steps gets a shorter horizon.
    """
    plant = rolled_off(plant, pid)
    stride = stride_for(plant, pid, horizon / samples, fineness)
    dt = horizon / (samples * stride)
    stride = min(stride, (MAX_STEPS - 1) // samples)
    steps = samples * stride + 1
    dynamics, law = discretise(plant, dt, "continuous"), pid_law(pid.gains, dt, continuous=True)
    unit = np.eye(2)[:, :, None, None]
    drive = signals(dynamics, episodes=2, setpoint=unit[0], load=unit[1])
    watch = recorder(steps, stride, inputs=0)
    y = np.ascontiguousarray(rollout(dynamics, law, watch, drive, pairings(1, 1, 2), steps))
    # A step that is whole at the first sample began, to the trapezoidal rule, half a step before.
    t = (np.arange(samples + 1) * stride + 0.5) * dt
    t[0] = 0.0
    return t, y


def settling_horizon(plant: Factors, pid: PID) -> float:
    """Long enough for the responses to a set-point step and a load to settle, or to run away."""
    horizon = _FIRST_HORIZON * time_scales(plant, pid).slow
    for _ in range(_DOUBLINGS):
        t, y = step_response(plant, pid, horizon)
        with np.errstate(all="ignore"):
            early, late = np.ptp(y[:, : SAMPLES // 2], axis=1), np.ptp(y[:, SAMPLES // 2 :], axis=1)
            moving = np.abs(y - y[:, -1:]) > _MOVING * np.ptp(y, axis=1, keepdims=True)
        if (late <= _DIED_DOWN * early).all():
            last_move = np.flatnonzero(moving.any(axis=0)).max(initial=SAMPLES // 10)
            return 1.25 * float(t[last_move])  # A little more shows that it stays there.
        if not (late <= _DECAYING * early).all() or t[-1] < horizon:
            break
        horizon *= 2
    return float(t[-1])
