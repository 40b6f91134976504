"""Simulate a PID loop: checked input and named output around the rollout."""

import math
from typing import Any

import numpy as np

from pidlab.controllers import PID
from pidlab.errors import InputError, finite, non_negative, positive, whole
from pidlab.plants import Array, Dynamics
from pidlab.plants.dynamics import discretise
from pidlab.plants.system import Batch, Network, Single, size
from pidlab.simulation.closed_loop import Clock, Rig, controller_gains, loop_pace, shortest_lag
from pidlab.simulation.continuous import SAMPLES, rolled_off, settling_horizon, stride_for
from pidlab.simulation.response import responses
from pidlab.simulation.rollout import check_steps, signals
from pidlab.simulation.time_scales import round_up

MAX_RECORDED = 20_000_000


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
) -> Any:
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
    network = plant if isinstance(plant, Network) else Single(plant)
    gains, lateness = controller_gains(network, pid)
    rig = Rig.of(network, None if dt is None else positive("dt", dt), limits, rate_limit)
    drawn, held = network.draw(scenarios, seed), len(network.scales)
    changes, turns = _schedule(network, setpoint, load)
    if horizon is None:
        last = max(part[:, 0].max() for part in changes)
        horizon = round_up(last + _settling(rig, gains, changes) * len(turns))
    horizon = positive("horizon", horizon)
    for turn, channels in enumerate(turns[1:], 1):
        changes[channels[0]][0, 0] = horizon * turn / len(turns)

    dynamics, clock, stride = _prepare(rig, drawn, gains, horizon)
    (step, hold, steps), count = clock, size(drawn)
    if (count + 15) * (steps // stride) * dynamics.inputs > MAX_RECORDED:
        raise InputError(
            f"A horizon of {steps // stride:,} samples on {count:,} plant(s) is past the limit of "
            f"{MAX_RECORDED // (count + 15) // dynamics.inputs:,}. "
            "Use a shorter horizon, a longer dt or fewer plants."
        )

    times = np.arange(steps) * step
    rng = np.random.default_rng(whole("seed", seed, 0, 2**63 - 1))
    wanted, jitter = np.zeros((2, steps, dynamics.outputs))
    errors = rng.normal(0, non_negative("noise", noise), (-(-steps // stride), held))
    jitter[:, :held] = errors.repeat(stride, axis=0)[:steps]
    levels = np.column_stack([_sample(part, times, step, not hold) for part in changes])
    wanted[:, :held] = levels[:, :held]
    if network.wiring == "feedforward":
        wanted[:, 1] = _sample(changes[-1] + [lateness, 0.0], times, step, not hold)
    drive = signals(dynamics, steps, setpoint=wanted, load=levels[:, held:], noise=jitter)
    y, u = (kept[0, :, 0] for kept in rig.record(dynamics, gains[None], drive, clock, stride))
    t = times[::stride]
    shown = np.array([_sample(part, t, step, False) for part in changes])
    if not hold and min(rig.rates) == math.inf:
        # The trapezoidal rule sees half of a jump at the instant it happens.
        u[:, :, 0] = _first_outputs(rig, gains, shown[:, 0], lateness)
    if network.certain:
        y, u = y[0], u[0]
    return responses(network, t, y, u, shown[:held], shown[held:])


def _plain(rig: Rig) -> bool:
    """Whether this is one linear plant."""
    return len(rig.network.parts) == 1 and not rig.network.models[0].nonlinear


def _schedule(network: Network, setpoint: Any, load: Any) -> tuple[list[Array], list[list[int]]]:
    """The changes in each set-point and then each load, and the channels that move in each turn."""
    given = _each("setpoint", setpoint, len(network.scales)) + _each("load", load, len(network.own))
    if network.wiring == "feedforward":
        given.insert(1, ("load", 0.0))
    changes = [_changes(*pair) for pair in given]
    moving = [i for i, part in enumerate(changes) if part[:, 1].any()]
    waiting = [i for i in moving[1:] if not np.iterable(given[i][1])]
    return changes, [[i for i in moving if i not in waiting], *([i] for i in waiting)]


def _each(name: str, given: Any, count: int) -> list[tuple[str, Any]]:
    if count == 1 or isinstance(given, str) or not np.iterable(given):
        return [(name, given)] * count
    if len(list(given)) != count or any(np.ndim(steps) == 1 and len(steps) for steps in given):
        raise InputError(
            f"{name} must be a number, or a list with an entry for each of the {count} loops: "
            "a number or pairs of (time, level)."
        )
    return [(name, steps) for steps in given]


def _settling(rig: Rig, gains: Array, changes: list[Array]) -> float:
    network, held = rig.network, len(rig.network.scales)
    if _plain(rig):
        return settling_horizon(network.models[0].factors, PID(*gains[0]))
    sizes = np.diag([part[abs(part[:, 1]).argmax(), 1] for part in changes])
    return rig.settling(network.alone(), gains, sizes[:, :held], sizes[:, held:], 0.01)[0]


def _prepare(rig: Rig, drawn: Batch, gains: Array, horizon: float) -> tuple[Dynamics, Clock, int]:
    """The plants, a clock, and the steps between two samples of the response."""
    network, dt = rig.network, rig.sample_time
    if dt is not None:
        # A delay that ends between samples, or a plant fed by another, needs shorter steps.
        lags = np.concatenate([part["delay"] for part in drawn]) / dt
        lag = shortest_lag(network)
        whole_steps = dt < 0.15 * lag or np.allclose(lags, lags.round())
        stride = 1 if whole_steps and network.wiring != "cascade" else rig.hold(0.08 * lag)
        check_steps(stride * horizon / dt)
        clock = Clock(dt / stride, stride, max(round(horizon / dt), 1) * stride + 1)
        return rig.dynamics(drawn, clock), clock, stride
    if _plain(rig):
        plants = rolled_off(network.factor(drawn)[0], pid := PID(*gains[0]))
        stride = stride_for(plants, pid, horizon / SAMPLES)
    else:
        stride = math.ceil(horizon / SAMPLES / loop_pace(network, gains).fast / 0.03)
    check_steps(SAMPLES * stride)
    clock = Clock(horizon / (SAMPLES * stride), 0, SAMPLES * stride + 1)
    if _plain(rig):
        return discretise(plants, clock.dt, "continuous"), clock, stride
    return rig.dynamics(drawn, clock), clock, stride


def _first_outputs(rig: Rig, gains: Array, levels: Array, lateness: float) -> Array:
    """The controls just after time zero, from the set-points and loads then."""
    kp, _, kd, tf, b, c = gains.T
    jumps, (low, high) = kp * b + kd * c / np.where(tf, tf, math.inf), np.array(rig.limits).T
    if rig.network.wiring == "feedforward":
        return np.clip([jumps @ [levels[0], levels[-1] * (not lateness)], 0.0], low, high)
    if rig.network.wiring == "cascade":
        jumps[1] *= np.clip(jumps[0] * levels[0], low[0], high[0])
        return np.clip(jumps * [levels[0], 1.0], low, high)
    return np.clip(jumps * levels[: len(jumps)], low, high)


def _changes(name: str, given: Any) -> Array:
    """Rows of (time, new level), in order of time."""
    if not np.iterable(given) or isinstance(given, str):
        return np.array([[0.0, finite(name, given)]])
    try:
        pairs = [(time, level) for time, level in given] or [(0.0, 0.0)]
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or pairs of (time, level).") from None
    rows = [(non_negative(f"A time in {name}", t), finite(name, level)) for t, level in pairs]
    return np.array(sorted(rows, key=lambda row: row[0]))


def _sample(changes: Array, times: Array, dt: float, averaged: bool) -> Array:
    """The signal at `times`, or its mean over the step about each."""
    starts, levels = changes[:, 0], np.concatenate([[0.0], changes[:, 1]])
    if not averaged:
        return np.asarray(levels[np.searchsorted(starts, times + 1e-6 * dt, side="right")])
    knots = np.append(starts, max(starts[-1], times[-1]) + dt)
    area = np.concatenate([[0.0], np.cumsum(levels[1:] * np.diff(knots))])
    return np.diff(np.interp(np.append(times, times[-1] + dt) - dt / 2, knots, area)) / dt
