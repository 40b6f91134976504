"""A system of plants under controllers with a sample time and limits, ready to be simulated."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers, Gains
from pidlab.controllers.law import pid_law
from pidlab.controllers.limits import checked_limits
from pidlab.controllers.loops import LeadLag, joined
from pidlab.errors import InputError, positive
from pidlab.plants import Dynamics, System
from pidlab.plants.system import Batch
from pidlab.simulation.observers import recorder
from pidlab.simulation.rollout import Observer, pairings, rollout, signals
from pidlab.simulation.time_scales import LONGEST_STABLE_STEP, shortest_lag, system_time_scales
from pidlab.simulation.wiring import wiring_of

NEGLIGIBLE_SAMPLE_TIME = 0.005
"""A sample time below this share of the loop's fastest time leaves it as good as continuous."""

MAX_GRID_STEPS = 200_000
"""A loop that needs more is followed over a shorter horizon, so that a search stays quick."""

_MAX_STEPS_IN_A_SAMPLE = 32
"""A plant that is quicker still has settled by the next sample, so more steps would add nothing."""

_NO_LIMITS = (-math.inf, math.inf)


class TimeGrid(NamedTuple):
    """`steps` steps of `dt`. The controllers act every `hold` steps, or continuously if it is 0."""

    dt: float
    hold: int
    steps: int

    @property
    def digital(self) -> bool:
        return self.hold > 0


class Steps(NamedTuple):
    """Steps at time zero. Each row is one *episode*, a simulation of its own."""

    setpoints: Array
    """Of shape (episodes, set-points)."""
    loads: Array
    """Of shape (episodes, the system's inputs)."""


@dataclass(frozen=True)
class ClosedLoop:
    """`system` with its controllers' hardware. Each controller has `limits` and a rate limit."""

    system: System
    sample_time: float | None
    limits: tuple[tuple[float, float], ...]
    rate_limits: tuple[float, ...]

    @classmethod
    def of(
        cls, system: System, sample_time: float | None, limits: Any = None, rate_limit: Any = None
    ) -> "ClosedLoop":
        """Read limits that are given for each controller, or once for every actuator."""
        count = len(system.names)

        def for_actuators(given: Any) -> list[Any]:
            return [given if i in system.actuators else None for i in range(count)]

        if count == 1 or not (np.iterable(limits) and any(map(np.iterable, limits))):
            limits = for_actuators(limits)
        if count == 1 or not np.iterable(rate_limit):
            rate_limit = for_actuators(rate_limit)
        if not len(limits) == len(rate_limit) == count:
            raise InputError(f"Give limits once, or for each of: {', '.join(system.names)}.")
        rates = [
            math.inf if rate in (None, math.inf) else positive("rate_limit", rate)
            for rate in rate_limit
        ]
        return cls(system, sample_time, tuple(map(checked_limits, limits)), tuple(rates))

    @property
    def limited(self) -> bool:
        return min(self.rate_limits) < math.inf or any(pair != _NO_LIMITS for pair in self.limits)

    @property
    def nonlinear(self) -> bool:
        return self.limited or any(model.nonlinear for model in self.system.models)

    def steps_in_a_sample(self, longest: float) -> int:
        """How many steps follow the plants between two samples, if none may exceed `longest`."""
        assert self.sample_time is not None
        return min(math.ceil(self.sample_time / longest - 1e-9), _MAX_STEPS_IN_A_SAMPLE)

    def time_grid(self, controllers: Controllers, horizon: float, fineness: float) -> TimeGrid:
        """A grid whose steps are `fineness` times the fastest time of the loops."""
        fast = system_time_scales(self.system, controllers).fast
        if self.sample_time is None or self.sample_time < NEGLIGIBLE_SAMPLE_TIME * fast:
            steps = min(math.ceil(horizon / (fineness * fast)), MAX_GRID_STEPS)
            return TimeGrid(min(horizon / steps, LONGEST_STABLE_STEP * fast), 0, steps + 1)
        hold = self.steps_in_a_sample(fineness * min(fast, 2 * shortest_lag(self.system)))
        dt = self.sample_time / hold
        return TimeGrid(dt, hold, min(math.ceil(horizon / dt), MAX_GRID_STEPS) + 1)

    def dynamics(self, batch: Batch, grid: TimeGrid) -> Dynamics:
        return self.system.dynamics(batch, grid.dt, "hold" if grid.digital else "continuous")

    def drive(self, plants: Dynamics, steps: Steps, grid: TimeGrid, gains: Gains) -> Array:
        """The rollout's signals for `steps`."""
        episodes, idle = len(steps.loads), plants.outputs - steps.setpoints.shape[1]
        setpoints = np.pad(steps.setpoints, ((0, 0), (0, idle)))[:, None]
        if (measured := self.system.measured_load) is None:
            return signals(plants, 1, episodes, setpoint=setpoints, load=steps.loads[:, None])
        # The feedforward block reads the load as its set-point, once its own delay has passed.
        passed = np.clip(np.arange(1, grid.steps + 1) - gains.feedforward_delay / grid.dt, 0, 1)
        seen = passed > 1 - 1e-6 if grid.digital else passed
        setpoints = setpoints.repeat(grid.steps, axis=1)
        setpoints[..., measured] = seen * steps.loads[:, measured, None]
        return signals(plants, grid.steps, episodes, setpoint=setpoints, load=steps.loads[:, None])

    def run(
        self, plants: Dynamics, gains: Gains, drive: Array, grid: TimeGrid, observer: Observer
    ) -> Array:
        """What `observer` keeps, of shape (episodes, plants, candidates, its rows)."""
        hold = max(grid.hold, 1)
        laws = [
            pid_law(
                gains.of_controller(i),
                grid.dt * hold,
                continuous=not grid.digital,
                limits=self.limits[i],
                rate_limit=self.rate_limits[i],
            )
            for i in range(len(self.limits))
        ]
        law = joined(wiring_of(self.system).act(len(laws)), laws, hold)
        count = len(plants.parameters)
        lanes = pairings(count, len(gains), len(drive))
        kept = rollout(plants, law, observer, drive, lanes, grid.steps)
        return kept.reshape(len(drive), count, len(gains), -1)

    def record(
        self, plants: Dynamics, gains: Gains, drive: Array, grid: TimeGrid, stride: int = 1
    ) -> tuple[Array, Array]:
        """Outputs and controls, each of shape (episodes, plants, candidates, loops, samples)."""
        wiring, outputs, inputs = wiring_of(self.system), plants.outputs, plants.inputs
        observer = recorder(grid.steps, stride, outputs, inputs, wiring.recorded_states)
        kept = self.run(plants, gains, drive, grid, observer)
        channels = outputs + inputs + wiring.recorded_states
        kept = kept.reshape(*kept.shape[:3], -1, channels).swapaxes(-1, -2)
        y, u, states = np.split(kept, [outputs, outputs + inputs], axis=-2)
        return y, wiring.controls(u, states)

    def outputs(
        self, batch: Batch, controllers: Controllers, steps: Steps, grid: TimeGrid, stride: int = 1
    ) -> Array:
        """The outputs under one set of controllers: (episodes, plants, outputs, samples)."""
        plants, gains = self.dynamics(batch, grid), Gains.of(controllers)
        drive = self.drive(plants, steps, grid, gains)
        return self.record(plants, gains, drive, grid, stride)[0][:, :, 0]


def controllers_for(system: System, given: Any) -> Controllers:
    """The user's controller, or sequence of them, once it is known to fit `system`."""
    blocks = tuple(given) if isinstance(given, tuple | list) else (given,)
    kinds = [LeadLag if i == system.measured_load else PID for i in range(len(system.names))]
    if len(blocks) != len(kinds) or not all(map(isinstance, blocks, kinds)):
        wanted = ", ".join(kind.__name__ for kind in kinds)
        wanted = f"({wanted}) for {', '.join(system.names)}" if kinds[1:] else "a PID"
        found = ", ".join(type(block).__name__ for block in blocks)
        found = f"({found})" if isinstance(given, tuple | list) else found
        raise InputError(f"Expected {wanted}, such as result.pid, not {found}.")
    return blocks
