"""The objective's steps on the loop as it will run: digital, limited, nonlinear or one of many."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Controllers, Gains
from pidlab.errors import InputError
from pidlab.plants import Dynamics
from pidlab.plants.system import Batch
from pidlab.simulation import Response, Responses, simulate
from pidlab.simulation.closed_loop import Steps, TimeGrid
from pidlab.simulation.observers import ERRORS, weighted_sum
from pidlab.simulation.response import responses
from pidlab.simulation.settling import settling
from pidlab.simulation.time_scales import round_up
from pidlab.tuning.backends.continuous_costs import HUGE
from pidlab.tuning.backends.step_sizes import step_sizes
from pidlab.tuning.problem import Problem

SEARCH_FINENESS, CHECK_FINENESS = 0.1, 0.03
"""Steps, as shares of the loop's fastest time: quick ones for a search, and finer for an answer."""

_SPARE_TIME = 1.5
"""A horizon is this much longer than the loop needs, since gains close by may be slower."""

_SAMPLES, _PEAK_SAMPLES = 2000, 20_000  # The most that a user's cost, and a peak, is found from.
_SHOWN_PLANTS = 16

_UNREACHED = 1e3
"""The overshoot, in per cent, that stands for a set-point which is never reached."""

_LEFT_OVER = 0.01  # The share of a transient that may remain when a step counts as over.


class SimulatedSteps:
    """One step for each loop, in its set-point or its load, of the sizes that `problem` gives.

    Sizes and a horizon that the problem leaves open are chosen for the controllers `near`, and
    `self.problem` has them filled in.
    """

    def __init__(self, problem: Problem, near: Controllers) -> None:
        self.loop, self.system, objective = problem.closed_loop, problem.system, problem.objective
        self.sizes = step_sizes(problem, near)
        self._costed = self.sizes.episodes(self.system, objective.step)
        if objective.cost and not objective.horizon:
            time = settling(self.loop, self.system.alone(), near, self._costed).time
            problem = replace(problem, objective=replace(objective, horizon=round_up(2 * time)))
        if self.loop.nonlinear:
            setpoints, loads = (tuple(sizes.tolist()) for sizes in self.sizes)
            problem = replace(problem, setpoint=setpoints, load=loads)
        self.problem = problem

    @property
    def notes(self) -> tuple[str, ...]:
        """The sizes and the horizon, where the gains depend on them."""
        notes = []
        if self.loop.nonlinear:
            setpoints, loads = (", ".join(f"{v:.3g}" for v in sizes) for sizes in self.sizes)
            notes.append(f"Checked for a load of {loads} and a set-point step of {setpoints}.")
        if horizon := self.problem.objective.horizon:
            notes.append(f"The cost covers a horizon of {horizon:g}.")
        return tuple(notes)

    def costs(
        self,
        batch: Batch,
        near: Controllers,
        fineness: float = SEARCH_FINENESS,
        spare_time: float = _SPARE_TIME,
    ) -> Callable[[Gains], Array]:
        """From gains close to `near` to their costs on `batch`, of shape (plants, candidates)."""
        objective, loop = self.problem.objective, self.loop
        horizon = objective.horizon or spare_time * settling(loop, batch, near, self._costed).time
        # A user's cost may hang on a peak or a crossing, which needs finer steps than a sum.
        grid = loop.time_grid(near, horizon, fineness / 2 if objective.cost else fineness)
        scored = self._own_costs if objective.cost else self._summed_costs
        return partial(scored, loop.dynamics(batch, grid), grid)

    def _summed_costs(self, plants: Dynamics, grid: TimeGrid, gains: Gains) -> Array:
        objective, dt, weights = self.problem.objective, grid.dt, 1 / np.array(self.system.scales)
        absolute, squared, timed = (objective.error == name for name in ERRORS)
        powers = np.array([dt * absolute, dt * squared, dt * dt * timed])
        if grid.digital:
            # By the trapezoidal rule, the first error lasts only half a step.
            first = abs(self._costed.setpoints * weights)
            excess = (first * (powers[0] + powers[1] * first)).sum() / 2
        else:
            # A continuous loop is sampled in the middle of each step, at the time (k + 1/2) dt.
            powers[0], excess = powers[0] + powers[2] / 2, 0.0
        moves = np.zeros(plants.inputs)
        moves[self.system.actuators] = objective.move_penalty
        drive = self.loop.drive(plants, self._costed, grid, gains)
        kept = self.loop.run(
            plants, gains, drive, grid, weighted_sum(plants, powers, weights, moves)
        )
        return np.asarray(np.fmin(kept[..., 0].sum(axis=0) - excess, HUGE))

    def _own_costs(self, plants: Dynamics, grid: TimeGrid, gains: Gains) -> Array:
        stride = -(-grid.steps // _SAMPLES)
        drive = self.loop.drive(plants, self._costed, grid, gains)
        y, u = self.loop.record(plants, gains, drive, grid, stride)
        t = np.minimum(np.arange(y.shape[-1]) * stride, grid.steps - 1) * grid.dt
        t[1:] += 0.0 if grid.digital else grid.dt / 2
        setpoints, loads = (sizes[..., None] * np.ones(len(t)) for sizes in self._costed)
        costs = np.zeros(y.shape[1:3])
        for episode, plant, candidate in np.ndindex(y.shape[:3]):
            lane = episode, plant, candidate
            run = responses(self.system, t, y[lane], u[lane], setpoints[episode], loads[episode])
            costs[plant, candidate] += _own_cost(self.problem.objective.cost, run)
        return np.asarray(np.fmin(costs, HUGE))

    def overshoots(
        self, near: Controllers, fineness: float = SEARCH_FINENESS
    ) -> Callable[[Gains], Array]:
        """From gains close to `near` to nominal overshoots in %: (set-points, candidates)."""
        loop, nominal = self.loop, self.system.alone()
        steps, own = self.sizes.episodes(self.system, "setpoint"), np.arange(self.system.setpoints)
        time, settled = settling(loop, nominal, near, steps)
        grid = loop.time_grid(near, 1.2 * time, fineness)  # The peak comes well before the end.
        plants, stride = loop.dynamics(nominal, grid), -(-grid.steps // _PEAK_SAMPLES)
        drive = loop.drive(plants, steps, grid, Gains.of(near))

        def measure(gains: Gains) -> Array:
            y = loop.record(plants, gains, drive, grid, stride)[0][own, 0, :, own]
            peak = (y / self.sizes.setpoints[:, None, None]).max(axis=-1)
            return np.asarray(np.clip(np.fmin(100 * (peak - 1), HUGE), lowest, None))

        lowest = -np.inf if settled else _UNREACHED
        return measure

    def die_out(self, batch: Batch, controllers: Controllers) -> bool:
        """Whether both kinds of step die out on every plant of `batch`."""
        each = (self.sizes.episodes(self.system, step) for step in ("setpoint", "load"))
        both = Steps(*map(np.vstack, zip(*each, strict=True)))
        return settling(self.loop, batch, controllers, both, _LEFT_OVER).settled

    def shown(
        self, controllers: Controllers, *, setpoints: bool = True, horizon: float | None = None
    ) -> Response | Responses:
        """A simulation of every step in turn. The loads undo what the set-points asked for."""
        system = self.system
        loads = self.sizes.episodes(system, "load").loads.sum(axis=0)[system.load_inputs]
        if setpoints and (self.loop.nonlinear or len(loads) == 1):
            loads = -loads
        levels = self.sizes.setpoints * setpoints
        return simulate(
            system,
            controllers,
            setpoint=levels if len(levels) > 1 else levels[0],
            load=loads if len(loads) > 1 else loads[0],
            limits=self.problem.limits,
            rate_limit=self.problem.rate_limit,
            horizon=horizon,
            dt=self.loop.sample_time,
            scenarios=_SHOWN_PLANTS,
        )


def _own_cost(cost: Any, run: Response | Responses) -> float:
    try:
        with np.errstate(all="ignore"):
            return float(cost(run))
    except Exception as error:
        raise InputError(
            f"The cost failed with {type(error).__name__}: {error}. It must take one Response "
            "and return one number, as in lambda run: run.iae."
        ) from error
