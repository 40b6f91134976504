"""The objective's steps on the loop as it will run: digital, limited, nonlinear or one of many."""

from dataclasses import replace
from typing import Any

import numpy as np

from pidlab.errors import InputError
from pidlab.plants import Array
from pidlab.plants.sobol import FRESH_SEED
from pidlab.plants.system import Batch, Network, Single, join
from pidlab.simulation.closed_loop import Rig, weighted_sum
from pidlab.simulation.observers import ERRORS
from pidlab.simulation.response import responses
from pidlab.simulation.simulate import simulate
from pidlab.simulation.time_scales import round_up
from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import FRESH_DRAWS, Problem

USUAL_STEP = 0.01
"""The share of its operating point by which a nonlinear plant is stepped, if no size is given."""

_SAMPLES = 2000


class Trial:
    """One step for each loop, in its set-point or its load, of the sizes that `problem` gives.

    Sizes and a horizon that the problem leaves open are chosen for the controllers `gains`.
    """

    def __init__(self, rig: Rig, problem: Problem, gains: Array) -> None:
        self.rig, self.objective = rig, problem.objective or Objective()
        self.setpoints, self.loads = _sizes(rig, problem, gains)
        if self.objective.cost and not self.objective.horizon:
            horizon = rig.settling(rig.network.alone(), gains, *self.steps())[0]
            self.objective = replace(self.objective, horizon=round_up(2 * horizon))
        if rig.nonlinear:
            setpoint, load = tuple(self.setpoints.tolist()), tuple(self.loads.tolist())
            problem = replace(problem, setpoint=setpoint, load=load)
        self.problem = replace(problem, objective=self.objective)
        """The problem with nothing left open that the gains depend on."""

    def steps(self, kind: str | None = None) -> tuple[Array, Array]:
        """The set-points and the loads of each episode."""
        loading = (kind or self.objective.step) == "load"
        return _episodes(self.rig.network, self.setpoints * (not loading), self.loads * loading)

    def draws(self, fresh: bool = False) -> Batch:
        """The plants to tune on or, `fresh`, to score on."""
        problem, network = self.problem, self.rig.network
        if fresh:
            drawn = network.draw(FRESH_DRAWS, problem.seed + FRESH_SEED)
        else:
            drawn = network.draw(problem.draw_count, problem.seed, problem.sampling)
        return join(drawn, network.cover()) if problem.risk.level == 1 else drawn

    def costs(self, batch: Batch, near: Array, fineness: float = 0.1, spare: float = 1.5) -> Any:
        """A function from rows of gains close to `near` to costs, (plants, rows of gains)."""
        rig, objective, steps = self.rig, self.objective, self.steps()
        horizon = objective.horizon or spare * rig.settling(batch, near, *steps)[0]
        clock = rig.clock(near, horizon, fineness / (2 if objective.cost else 1))
        plants, dt, weights = rig.dynamics(batch, clock), clock.dt, 1 / np.array(rig.network.scales)
        powers = np.array([dt, dt, dt * dt]) * [objective.error == name for name in ERRORS]
        powers[0] += 0.0 if clock.hold else powers[2] / 2  # Continuous steps are midpoints.
        moves = objective.move_penalty * np.isin(range(plants.inputs), rig.network.actuators)
        observer = weighted_sum(plants, powers, weights, moves)
        # A digital loop's first error lasts only half a step by the trapezoidal rule.
        first = abs(steps[0] * weights)
        excess = bool(clock.hold) * (first * (powers[0] + powers[1] * first)).sum() / 2
        stride = -(-clock.steps // _SAMPLES)

        def summed(gains: Array, lateness: float = 0.0) -> Array:
            drive = rig.drive(plants, *steps, clock, lateness)
            found = rig.run(plants, gains, drive, clock, observer)[..., 0].sum(axis=0)
            return np.asarray(np.fmin(found - excess, 1e300))

        def own(gains: Array, lateness: float = 0.0) -> Array:
            drive = rig.drive(plants, *steps, clock, lateness)
            y, u = rig.record(plants, gains, drive, clock, stride)
            t = np.minimum(np.arange(y.shape[-1]) * stride, clock.steps - 1) * dt
            t[1:] += 0.0 if clock.hold else dt / 2
            setpoints, loads = (part[..., None] * np.ones(len(t)) for part in steps)
            found = np.zeros(y.shape[1:3])
            for lane in np.ndindex(y.shape[:3]):
                run = responses(
                    rig.network, t, y[lane], u[lane], setpoints[lane[0]], loads[lane[0]]
                )
                found[lane[1:]] += _charged(objective.cost, run)
            return np.asarray(np.fmin(found, 1e300))

        return own if objective.cost else summed

    def fresh_costs(self, gains: Array, lateness: float = 0.0) -> Array:
        """One set of controllers' cost on each of many fresh draws."""
        return np.asarray(self.costs(self.draws(True), gains, 0.03)(gains[None], lateness)[:, 0])

    @property
    def notes(self) -> tuple[str, ...]:
        """The sizes and the horizon, where the gains depend on them."""
        load, setpoint = (", ".join(f"{v:.3g}" for v in s) for s in (self.loads, self.setpoints))
        sizes = f"Checked for a load of {load} and a set-point step of {setpoint}."
        horizon = f"The cost covers a horizon of {self.objective.horizon or 0:g}."
        return (sizes,) * self.rig.nonlinear + (horizon,) * bool(self.objective.horizon)

    def shown(self, controllers: Any) -> Any:
        """A simulation of every step in turn. The loads undo what the set-points asked for."""
        rig, network = self.rig, self.rig.network
        loads = _episodes(network, self.setpoints, self.loads)[1].sum(axis=0)
        return simulate(
            network,
            controllers,
            setpoint=self.setpoints if len(self.setpoints) > 1 else self.setpoints[0],
            load=(-loads if rig.nonlinear else loads) if len(loads) > 1 else -loads[0],
            limits=self.problem.limits,
            rate_limit=self.problem.rate_limit,
            dt=rig.sample_time,
            scenarios=16,
        )

    def overshoots(self, near: Array, fineness: float = 0.1) -> Any:
        """A function from rows of gains to nominal overshoots in per cent, (loops, rows of gains).

        A set-point that is never reached under `near` counts as an overshoot beyond any limit.
        """
        rig, steps, alone = self.rig, self.steps("setpoint"), self.rig.network.alone()
        horizon, settled = rig.settling(alone, near, *steps)
        clock = rig.clock(near, 1.2 * horizon, fineness)
        plants, loops = rig.dynamics(alone, clock), np.arange(len(self.setpoints))
        drive, stride = rig.drive(plants, *steps, clock), -(-clock.steps // (10 * _SAMPLES))

        def found(gains: Array) -> Array:
            y = rig.record(plants, gains, drive, clock, stride)[0][loops, 0, :, loops]
            peak = (y / self.setpoints[:, None, None]).max(axis=-1)
            return np.asarray(np.fmin(100 * (peak - 1), 1e300))

        return found if settled else lambda gains: np.fmax(found(gains), 1e3)

    def settles(self, batch: Batch, gains: Array) -> bool:
        """Whether both kinds of step die out on every plant of `batch`."""
        both = zip(self.steps("setpoint"), self.steps("load"), strict=True)
        setpoints, loads = map(np.vstack, both)
        return self.rig.settling(batch, gains, setpoints, loads, share=0.01)[1]


def single_rig(problem: Problem) -> Rig:
    return Rig.of(Single(problem.plant), problem.sample_time, problem.limits, problem.rate_limit)


def _charged(cost: Any, run: Any) -> float:
    try:
        with np.errstate(all="ignore"):
            return float(cost(run))
    except Exception as error:
        raise InputError(
            f"The cost failed with {type(error).__name__}: {error}. It must take one Response "
            "and return one number, as in lambda run: run.iae."
        ) from error


def _episodes(network: Network, setpoints: Array, loads: Array) -> tuple[Array, Array]:
    channels = {"cascade": [[1.0, 0.0]], "feedforward": [[0.0, 1.0]]}
    return np.diag(setpoints), loads[:, None] * channels.get(network.wiring, np.eye(len(loads)))


def _sizes(rig: Rig, problem: Problem, gains: Array) -> tuple[Array, Array]:
    """Each loop's set-point step and load. One that is missing is made to match the other."""
    network = rig.network
    scales, given = np.array(network.scales), [problem.setpoint, problem.load]
    if any(sizes and len(sizes) not in (1, len(scales)) for sizes in given):
        raise InputError(
            f"setpoint and load need one size, or one for each of {len(scales)} loops."
        )
    setpoints: Any
    loads: Any
    setpoints, loads = (None if s is None else np.array(s) * np.ones(len(scales)) for s in given)
    if not rig.nonlinear:
        return scales if setpoints is None else setpoints, scales**0 if loads is None else loads
    if setpoints is None and loads is None:
        if rig.limited or len(network.parts) > 1:
            raise InputError(
                "With limits or a nonlinear plant, the best gains depend on the size of the step. "
                "Give load=, in the input's unit, or setpoint=, in the output's."
            )
        loads = USUAL_STEP * np.array([abs(getattr(network.models[0], "input", 0.0)) or 1.0])
    if setpoints is None or loads is None:
        # A set-point step as large as the upset from the load, which moves the valve the same way.
        tiny = 1e-4 * (loads if setpoints is None else setpoints * gains[: len(scales), 0])
        free = Rig.of(network, rig.sample_time)
        steps = _episodes(network, 0 * scales, tiny)
        clock = free.clock(gains, free.settling(network.alone(), gains, *steps)[0])
        plants, loops = free.dynamics(network.alone(), clock), np.arange(len(scales))
        y = free.record(plants, gains[None], free.drive(plants, *steps, clock), clock)[0]
        upset = -np.sign(gains[loops, 0]) * abs(y[loops, 0, 0, loops]).max(axis=-1) / abs(tiny)
        upset = np.where(np.isfinite(upset), upset, -1 / gains[loops, 0])
        setpoints = loads * upset if setpoints is None else setpoints
        if loads is None:
            low, high = np.array(rig.limits[: len(scales)]).T
            loads = np.clip(setpoints / upset, -high / 2, -low / 2)
    for load, (low, high) in zip(loads, rig.limits, strict=False):
        if network.wiring == "parallel" and not low < -load < high:
            raise InputError(
                f"A load of {load:.4g} needs the control to settle at {-load:.4g}, which is not "
                f"inside the limits ({low:g}, {high:g}). Limits are changes from the operating "
                "point. Give a load= that the actuator can undo."
            )
    return setpoints, loads
