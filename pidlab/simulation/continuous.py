"""Follow a continuous controller on a linear plant, with steps too short to show."""

import math

import numpy as np

from pidlab.controllers import PID
from pidlab.controllers.law import pid_law
from pidlab.plants import Array, Factors
from pidlab.plants.dynamics import discretise
from pidlab.simulation.observers import recorder
from pidlab.simulation.rollout import MAX_STEPS, pairings, rollout, signals
from pidlab.simulation.time_scales import pace

SAMPLES = 1000
_FINE_STRIDE = 200


def stride_for(plants: Factors, pid: PID, interval: float, fineness: float = 0.05) -> int:
    """Steps between two samples `interval` apart: fine if that is cheap, and always stable."""
    fast, _, sharp = pace(plants, pid)
    fine = min(math.ceil(interval / sharp / fineness), _FINE_STRIDE)
    return max(fine, math.ceil(interval / fast / 0.3))


def rolled_off(plants: Factors, pid: PID) -> Factors:
    """Break an algebraic loop, which no fixed step can follow, with a lag too fast to see."""
    missing = 1 - plants.relative_degree + bool(pid.kd and not pid.tf)
    if missing <= 0 or plants.delay.all() or not (pid.kp or pid.kd):
        return plants
    corners = [abs(a / b) for a, b in ((pid.ki, pid.kp), (pid.kp, pid.kd)) if a and b]
    rate = 300 * max([*plants.rates(), *corners], default=1.0)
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
    horizon = 8 * pace(plant, pid).slow
    for _ in range(12):
        t, y = step_response(plant, pid, horizon)
        with np.errstate(all="ignore"):
            early, late = np.ptp(y[:, : SAMPLES // 2], axis=1), np.ptp(y[:, SAMPLES // 2 :], axis=1)
            moving = np.abs(y - y[:, -1:]) > 0.01 * np.ptp(y, axis=1, keepdims=True)
        if (late <= 0.05 * early).all():
            return 1.25 * float(t[np.flatnonzero(moving.any(axis=0)).max(initial=SAMPLES // 10)])
        if not (late <= 0.99 * early).all() or t[-1] < horizon:
            break
        horizon *= 2
    return float(t[-1])
