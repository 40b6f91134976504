"""`simulate`: check the request, run the rollout, and name the signals that come back."""

import math
from typing import Any, overload

import numpy as np

from pidlab.compiled import WIDTH, Array
from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers, Gains
from pidlab.errors import InputError, non_negative, positive, whole
from pidlab.plants import Cascade, Dynamics, TransferMatrix, as_system
from pidlab.plants.dynamics import discretise
from pidlab.plants.system import Batch, size
from pidlab.simulation.closed_loop import ClosedLoop, Steps, TimeGrid, controllers_for
from pidlab.simulation.continuous import SAMPLES, rolled_off, settling_horizon, stride_for
from pidlab.simulation.response import Response, Responses, responses
from pidlab.simulation.rollout import check_steps, signals
from pidlab.simulation.schedule import Schedule, levels_at, mean_levels
from pidlab.simulation.settling import settling
from pidlab.simulation.time_scales import round_up, shortest_lag, system_time_scales
from pidlab.simulation.wiring import wiring_of

MAX_RECORDED = 20_000_000
"""Samples of all plants together, which take a few hundred MB."""

_FINENESS = 0.03
"""A continuous loop's step, as a share of its fastest time: too short to show in a plot."""

# As shares of the plant's shortest lag: the longest sample time over which a delay can be
# interpolated in one step, and the step to take between samples otherwise.
_ONE_STEP_SAMPLE, _SUBSTEP = 0.15, 0.08

_UNSEEN = 0.01
"""The share of the transient that may fall after a horizon that the user left open."""


@overload
def simulate(plant: Cascade | TransferMatrix, *arguments: Any, **options: Any) -> Responses: ...
@overload
def simulate(plant: Any, *arguments: Any, **options: Any) -> Response: ...
def simulate(
    plant: Any,
    pid: Any,
    *,
    setpoint: Any = 1.0,
    load: Any = 0.0,
    noise: float = 0.0,
    limits: Any = None,
    rate_limit: Any = None,
    horizon: float | None = None,
    dt: float | None = None,
    scenarios: int = 50,
    seed: int = 0,
) -> Response | Responses:
    """Simulate the loop from rest, on one plant or on `scenarios` draws of an uncertain one.

    `setpoint` and `load` (added to the plant's input) are the size of a step, or pairs of
    (time, new level). A step comes at time zero, except that a load follows a set-point step
    halfway through. `noise` is the sensor's standard deviation. `limits` and `rate_limit` bound
    the control, with anti-windup. The `horizon` defaults to the time the loop needs to settle.

    With `dt`, the controller is digital, exactly as `PID.realtime` runs it. Without, it is
    continuous, and the `Response` has 1,001 samples.

    A `TransferMatrix` or a `Cascade` takes a controller for each loop, and gives `Responses`.
    Steps and limits are then one value for all loops or a list with one for each, and the steps
    come in turn. With `Feedforward`, `load` is the measured one.

    >>> from pidlab import FOPDT, PID
    >>> run = simulate(FOPDT(gain=1, tau=1, delay=1), PID(0.5, 0.5), horizon=30)
    >>> print(f"{run.y.max():.3f} {run.iae:.2f}")
    1.041 2.17
    """
    system = as_system(plant)
    controllers = controllers_for(system, pid)
    loop = ClosedLoop.of(system, None if dt is None else positive("dt", dt), limits, rate_limit)
    drawn, schedule = system.draw(scenarios, seed), Schedule.of(system, setpoint, load)
    if horizon is None:
        each_turn = _settling_time(loop, controllers, schedule)
        horizon = round_up(schedule.last_change + each_turn * schedule.turns)
    changes = schedule.spread_over(horizon := positive("horizon", horizon))
    plants, grid, stride = _discretised(loop, drawn, controllers, horizon)
    _check_size(grid.steps // stride, size(drawn), plants.inputs)

    gains, count = Gains.of(controllers), system.setpoints
    rng = np.random.default_rng(whole("seed", seed, 0, 2**63 - 1))
    errors = rng.normal(0, non_negative("noise", noise), (-(-grid.steps // stride), count))
    drive = _drive(loop, plants, grid, changes, errors.repeat(stride, axis=0), gains)
    y, u = (kept[0, :, 0] for kept in loop.record(plants, gains, drive, grid, stride))

    t = np.arange(0, grid.steps, stride) * grid.dt
    levels = np.array([levels_at(part, t, grid.dt) for part in changes])
    setpoints, loads = levels[:count], levels[count:]
    if not grid.digital and min(loop.rate_limits) == math.inf:
        # The trapezoidal rule sees half of a jump at the instant it happens.
        u[:, :, 0] = _first_controls(loop, gains, setpoints[:, 0], loads[-1, 0])
    if system.certain:
        y, u = y[0], u[0]
    return responses(system, t, y, u, setpoints, loads)


def _lone_linear_pid(loop: ClosedLoop, controllers: Controllers) -> PID | None:
    """The controller, if the loop is one linear plant."""
    first, (model, *others) = controllers[0], loop.system.models
    return first if isinstance(first, PID) and not (others or model.nonlinear) else None


def _settling_time(loop: ClosedLoop, controllers: Controllers, schedule: Schedule) -> float:
    system = loop.system
    if pid := _lone_linear_pid(loop, controllers):
        return settling_horizon(system.models[0].factors, pid)
    each_alone = np.diag(schedule.largest_levels)
    steps = Steps(each_alone[:, : system.setpoints], each_alone[:, system.setpoints :])
    return settling(loop, system.alone(), controllers, steps, _UNSEEN).time


def _discretised(
    loop: ClosedLoop, drawn: Batch, controllers: Controllers, horizon: float
) -> tuple[Dynamics, TimeGrid, int]:
    """The plants, their time grid, and the steps between two samples of the response."""
    system, dt = loop.system, loop.sample_time
    if dt is not None:
        # A delay that ends between samples, or a plant fed by another, needs shorter steps.
        delays, lag = np.concatenate([part["delay"] for part in drawn]) / dt, shortest_lag(system)
        one_step = dt < _ONE_STEP_SAMPLE * lag or np.allclose(delays, delays.round())
        stride = 1 if one_step and not system.chained else loop.steps_in_a_sample(_SUBSTEP * lag)
        check_steps(stride * horizon / dt)
        grid = TimeGrid(dt / stride, stride, max(round(horizon / dt), 1) * stride + 1)
        return loop.dynamics(drawn, grid), grid, stride
    if pid := _lone_linear_pid(loop, controllers):
        plants = rolled_off(system.factor(drawn)[0], pid)
        stride = stride_for(plants, pid, horizon / SAMPLES)
    else:
        fast = system_time_scales(system, controllers).fast
        stride = math.ceil(horizon / SAMPLES / fast / _FINENESS)
    check_steps(SAMPLES * stride)
    grid = TimeGrid(horizon / (SAMPLES * stride), 0, SAMPLES * stride + 1)
    dynamics = discretise(plants, grid.dt, "continuous") if pid else loop.dynamics(drawn, grid)
    return dynamics, grid, stride


def _check_size(samples: int, plants: int, inputs: int) -> None:
    lanes = plants + WIDTH - 1  # The last block of lanes is recorded whole.
    if lanes * samples * inputs > MAX_RECORDED:
        raise InputError(
            f"A horizon of {samples:,} samples on {plants:,} plant(s) is past the limit of "
            f"{MAX_RECORDED // lanes // inputs:,}. "
            "Use a shorter horizon, a longer dt or fewer plants."
        )


def _drive(
    loop: ClosedLoop,
    plants: Dynamics,
    grid: TimeGrid,
    changes: list[Array],
    errors: Array,
    gains: Gains,
) -> Array:
    """The rollout's signals: the set-points, the loads and the sensors' `errors` at every step."""
    count, times = loop.system.setpoints, np.arange(grid.steps) * grid.dt
    sampled = levels_at if grid.digital else mean_levels
    levels = np.column_stack([sampled(part, times, grid.dt) for part in changes])
    setpoints, noise = np.zeros((2, grid.steps, plants.outputs))
    setpoints[:, :count], noise[:, :count] = levels[:, :count], errors[: grid.steps]
    if (measured := loop.system.measured_load) is not None:
        # The feedforward block reads the load as its set-point, once its own delay has passed.
        seen = changes[count + measured] + [gains.feedforward_delay, 0.0]
        setpoints[:, measured] = sampled(seen, times, grid.dt)
    return signals(plants, grid.steps, setpoint=setpoints, load=levels[:, count:], noise=noise)


def _first_controls(loop: ClosedLoop, gains: Gains, setpoints: Array, load: float) -> Array:
    """The controls just after time zero, from the set-points and the last input's load then."""
    kp, _, kd, tf, b, c = gains.table[0].T
    jumps = kp * b + kd * c / np.where(tf, tf, math.inf)
    seen = 0.0 if gains.feedforward_delay else load
    return wiring_of(loop.system).first_controls(jumps, setpoints, seen, np.array(loop.limits))
