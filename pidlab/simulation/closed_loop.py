"""A network of plants with its controllers' hardware: the sample time and the actuators' limits."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Rows, step
from pidlab.controllers import PID
from pidlab.controllers.law import LAST_OUTPUT, STATES, pid_law
from pidlab.controllers.loops import LeadLag, wired
from pidlab.controllers.realtime import checked_limits
from pidlab.errors import InputError, positive
from pidlab.plants import Array, Dynamics
from pidlab.plants.system import Batch, Network
from pidlab.simulation.observers import recorder
from pidlab.simulation.rollout import Observer, pairings, rollout, signals
from pidlab.simulation.time_scales import Pace, pace

NEGLIGIBLE = 0.005
"""A sample time below this share of the loop's fastest time leaves it as good as continuous."""

_MAX_HOLD = 32
_MAX_STEPS = 200_000
_FREE = (-math.inf, math.inf)


class Clock(NamedTuple):
    """`steps` steps of `dt`. The controllers act every `hold` steps, or continuously if it is 0."""

    dt: float
    hold: int
    steps: int


@dataclass(frozen=True)
class Rig:
    """Runs `network` under gains of shape (rows, controllers, 6). Each controller has limits."""

    network: Network
    sample_time: float | None
    limits: tuple[tuple[float, float], ...]
    rates: tuple[float, ...]

    @classmethod
    def of(
        cls, network: Network, sample_time: float | None, limits: Any = None, rate_limit: Any = None
    ) -> "Rig":
        """Read limits that are given for each controller, or once for every actuator."""
        drives = [i in network.actuators for i in range(len(network.names))]
        if len(drives) == 1 or not (np.iterable(limits) and any(map(np.iterable, limits))):
            limits = [limits if actuator else None for actuator in drives]
        if len(drives) == 1 or not np.iterable(rate_limit):
            rate_limit = [rate_limit if actuator else None for actuator in drives]
        if not len(limits) == len(rate_limit) == len(drives):
            raise InputError(f"Give limits once, or for each of: {', '.join(network.names)}.")
        rates = (
            math.inf if r in (None, math.inf) else positive("rate_limit", r) for r in rate_limit
        )
        return cls(network, sample_time, tuple(map(checked_limits, limits)), tuple(rates))

    @property
    def limited(self) -> bool:
        return min(self.rates) < math.inf or any(pair != _FREE for pair in self.limits)

    @property
    def nonlinear(self) -> bool:
        return self.limited or any(model.nonlinear for model in self.network.models)

    def hold(self, dt: float) -> int:
        """Steps in a sample that follow the plants between samples, if none is longer than `dt`."""
        assert self.sample_time is not None
        return min(math.ceil(self.sample_time / dt - 1e-9), _MAX_HOLD)

    def clock(self, gains: Array, horizon: float, fineness: float = 0.1) -> Clock:
        """A clock whose steps are `fineness` times the fastest time of the loops under `gains`."""
        fast = loop_pace(self.network, gains).fast
        if (self.sample_time or 0.0) < NEGLIGIBLE * fast:
            steps = min(math.ceil(horizon / (fineness * fast)), _MAX_STEPS)
            return Clock(min(horizon / steps, 0.3 * fast), 0, steps + 1)
        assert self.sample_time is not None
        hold = self.hold(fineness * min(fast, 2 * shortest_lag(self.network)))
        dt = self.sample_time / hold
        return Clock(dt, hold, min(math.ceil(horizon / dt), _MAX_STEPS) + 1)

    def dynamics(self, batch: Batch, clock: Clock) -> Dynamics:
        return self.network.dynamics(batch, clock.dt, "hold" if clock.hold else "continuous")

    def run(
        self, plants: Dynamics, gains: Array, drive: Array, clock: Clock, observer: Observer
    ) -> Array:
        """The observer's rows, of shape (episodes, plants, rows of gains, rows)."""
        dt, digital = clock.dt * max(clock.hold, 1), bool(clock.hold)
        laws = [
            pid_law(gains[:, i], dt, continuous=not digital, limits=limits, rate_limit=rate)
            for i, (limits, rate) in enumerate(zip(self.limits, self.rates, strict=True))
        ]
        law = wired(self.network.wiring, laws, max(clock.hold, 1))
        count = len(plants.parameters)
        lanes = pairings(count, len(gains), len(drive))
        kept = rollout(plants, law, observer, drive, lanes, clock.steps)
        return kept.reshape(len(drive), count, len(gains), -1)

    def record(
        self, plants: Dynamics, gains: Array, drive: Array, clock: Clock, stride: int = 1
    ) -> tuple[Array, Array]:
        """Outputs and controls, each of shape (episodes, plants, rows of gains, loops, samples)."""
        outputs, inputs = plants.outputs, plants.inputs
        states = STATES * (self.network.wiring == "cascade")
        watch = recorder(clock.steps, stride, outputs, inputs, states)
        kept = self.run(plants, gains, drive, clock, watch)
        kept = kept.reshape(*kept.shape[:3], -1, outputs + inputs + states).swapaxes(-1, -2)
        if states:
            kept[..., outputs, :] = kept[..., outputs + inputs + LAST_OUTPUT, :]
        return kept[..., :outputs, :], kept[..., outputs : outputs + inputs, :]

    def drive(
        self, plants: Dynamics, setpoints: Array, loads: Array, clock: Clock, lateness: float = 0.0
    ) -> Array:
        """Steps at time zero, with a row of sizes for each episode.

        A feedforward block is shown the second load, `lateness` later.
        """
        setpoints = np.pad(setpoints, ((0, 0), (0, plants.outputs - setpoints.shape[1])))[:, None]
        steps = clock.steps if self.network.wiring == "feedforward" else 1
        if steps > 1:
            begun = np.clip(np.arange(1, steps + 1) - lateness / clock.dt, 0, 1)
            shown = begun if not clock.hold else begun > 1 - 1e-6
            setpoints = setpoints + shown[:, None] * (loads * [0, 1])[:, None]
        return signals(plants, steps, len(loads), setpoint=setpoints, load=loads[:, None])

    def settling(
        self, batch: Batch, gains: Array, setpoints: Array, loads: Array, share: float = 1e-3
    ) -> tuple[float, bool]:
        """When all but `share` of these steps' transients is over, and if no error is left."""
        horizon, loops = 12 * loop_pace(self.network, gains).slow, len(self.network.scales)
        for _ in range(7):
            clock = self.clock(gains, horizon, 0.2)
            plants, stride = self.dynamics(batch, clock), max(clock.steps // 400, 1)
            drive = self.drive(plants, setpoints, loads, clock)
            y = self.record(plants, gains[None], drive, clock, stride)[0][:, :, 0, :loops]
            if not (abs(y) < 1e100).all():
                return horizon / 2, False
            y = y / np.array(self.network.scales)[:, None]
            moved = abs(y - y[..., -1:]).sum(axis=2).cumsum(axis=-1)
            end = (moved < (1 - share) * moved[..., -1:]).sum(axis=-1).max() + 1
            if end < 0.7 * y.shape[-1] or clock.steps > _MAX_STEPS:
                error = abs(y - (setpoints / self.network.scales)[:, None, :, None]).sum(axis=2)
                left = error[..., -max(y.shape[-1] // 5, 1) :].max(axis=-1)
                settled = (left <= 0.02 * error.max(axis=-1)).all()
                return float(max(end, 20) * stride * clock.dt), bool(settled)
            if _cycling(y):
                return horizon, False
            horizon *= 2
        return horizon / 8, False


def _cycling(y: Array) -> bool:
    """Whether any signal still swings to and fro in its last third, as widely as in the second."""
    _, earlier, later = np.array_split(y, 3, axis=-1)
    swing = np.ptp(later, axis=-1)
    lasting = swing > np.maximum(
        0.9 * np.ptp(earlier, axis=-1), 0.02 * abs(y).max(axis=(-1, -2))[..., None]
    )
    return bool((lasting & (abs(np.diff(later)).sum(axis=-1) > 3 * swing)).any())


def controller_gains(network: Network, given: Any) -> tuple[Array, float]:
    """The gains of the user's controllers, (controllers, 6), and any feedforward delay."""
    blocks = list(given) if isinstance(given, tuple | list) else [given]
    kinds = [LeadLag if name == "Feedforward" else PID for name in network.names]
    if len(blocks) != len(kinds) or not all(map(isinstance, blocks, kinds)):
        wanted = ", ".join(kind.__name__ for kind in kinds)
        wanted = f"({wanted}) for {', '.join(network.names)}" if kinds[1:] else "a PID"
        found = ", ".join(type(block).__name__ for block in blocks)
        raise InputError(f"Expected {wanted}, such as result.pid, not {found}.")
    return np.array([block.gains for block in blocks]), getattr(blocks[-1], "delay", 0.0)


def loop_pace(network: Network, gains: Array) -> Pace:
    """The shortest and longest times of note, over every loop taken alone."""
    models = network.models
    paces = [pace(models[k].factors, PID(*row)) for k, row in zip(network.own, gains, strict=False)]
    lags = [4 * row[3] for row in gains[len(paces) :] if row[3]]
    delays = [model.factors.delay[0] for model in models]
    fast, slow, sharp = zip(*paces, strict=True)
    return Pace(min([*lags, *fast]), max([*delays, *slow]), min([*lags, *sharp]))


def shortest_lag(network: Network) -> float:
    poles = np.concatenate([model.factors.poles[0] for model in network.models])
    return float(1 / abs(poles).max(initial=1e-300))


def weighted_sum(plants: Dynamics, powers: Array, errors: Array, moves: Array) -> Observer:
    """Row 0 sums weighted `errors` and `moves`. `powers` weighs |e|, e squared and k |e|."""
    errors = np.pad(errors, (0, plants.outputs - len(errors)))
    table = np.concatenate([powers, errors, moves])[None]
    return Observer(_weigh(plants.outputs, plants.inputs), 1 + plants.inputs, table)


@cache
def _weigh(outputs: int, inputs: int) -> Any:
    @step
    def weigh(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
        for i in range(outputs):
            error = p[3 + i] * abs(r[i] - y[i])
            out[0] += error * (p[0] + p[1] * error + p[2] * k)
        for i in range(inputs):
            out[0] += p[3 + outputs + i] * abs(u[i] - out[1 + i])
            out[1 + i] = u[i]

    return weigh
