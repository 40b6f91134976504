"""How large a step to tune for. On a limited or nonlinear loop, the best gains depend on it."""

from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Controllers, Gains
from pidlab.errors import InputError
from pidlab.plants import System
from pidlab.simulation.closed_loop import ClosedLoop, Steps
from pidlab.simulation.settling import settling
from pidlab.tuning.problem import Problem

USUAL_STEP = 0.01
"""The share of its operating point by which a nonlinear plant is stepped, if no size is given."""

_SMALL = 1e-4
"""A share of a step that is small enough for any smooth plant to answer linearly."""

_FINENESS = 0.1


class StepSizes(NamedTuple):
    """For each loop that is given a set-point, the size of its step there and in its load."""

    setpoints: Array
    loads: Array

    def episodes(self, system: System, step: str) -> Steps:
        """One episode for each loop, with a step in its "setpoint" or in its "load"."""
        count = system.setpoints
        steps = Steps(np.zeros((count, count)), np.zeros((count, system.inputs)))
        if step == "load":
            steps.loads[range(count), system.load_inputs[:count]] = self.loads
        else:
            np.fill_diagonal(steps.setpoints, self.setpoints)
        return steps


def step_sizes(problem: Problem, controllers: Controllers) -> StepSizes:
    """The sizes that the problem gives. One that is missing is made to match the other."""
    loop, system = problem.closed_loop, problem.system
    setpoints, loads = (_for_each(system, given) for given in (problem.setpoint, problem.load))
    if not loop.nonlinear:
        return StepSizes(
            np.array(system.scales) if setpoints is None else setpoints,
            np.ones(system.setpoints) if loads is None else loads,
        )
    if setpoints is None:
        loads = _usual_load(loop) if loads is None else loads
        setpoints = loads * _upset(loop, controllers, loads)
    if loads is None:
        kp = Gains.of(controllers).kp[0, : system.setpoints]
        low, high = np.array(loop.limits[: system.setpoints]).T
        # The load leaves the actuator half of its room for control.
        loads = np.clip(setpoints / _upset(loop, controllers, setpoints * kp), -high / 2, -low / 2)
    _check_within_limits(loop, loads)
    return StepSizes(setpoints, loads)


def _for_each(system: System, given: tuple[float, ...] | None) -> Array | None:
    if given and len(given) not in (1, system.setpoints):
        raise InputError(
            f"setpoint and load need one size, or one for each of {system.setpoints} loops."
        )
    return None if given is None else np.array(given) * np.ones(system.setpoints)


def _usual_load(loop: ClosedLoop) -> Array:
    if loop.limited or len(loop.system.parts) > 1:
        raise InputError(
            "With limits or a nonlinear plant, the best gains depend on the size of the step. "
            "Give load=, in the input's unit, or setpoint=, in the output's."
        )
    return USUAL_STEP * np.array([abs(getattr(loop.system.models[0], "input", 0.0)) or 1.0])


def _upset(loop: ClosedLoop, controllers: Controllers, loads: Array) -> Array:
    """The peak error for each unit of a load like `loads`, without the actuator's limits.

    Its sign is that of the set-point step that would move the actuator the same way.
    """
    system, small = loop.system, _SMALL * loads
    free, own = ClosedLoop.of(system, loop.sample_time), np.arange(system.setpoints)
    steps = StepSizes(0 * small, small).episodes(system, "load")
    horizon = settling(free, system.alone(), controllers, steps).time
    grid = free.time_grid(controllers, horizon, _FINENESS)
    peaks = abs(free.outputs(system.alone(), controllers, steps, grid)[own, 0, own]).max(axis=-1)
    kp = Gains.of(controllers).kp[0, own]
    upset = -np.sign(kp) * peaks / abs(small)
    return np.where(np.isfinite(upset), upset, -1 / kp)


def _check_within_limits(loop: ClosedLoop, loads: Array) -> None:
    """A load that enters beside an actuator needs just its own size to undo it."""
    system = loop.system
    for load, source in zip(loads, system.load_inputs, strict=False):
        low, high = loop.limits[source]
        if source in system.actuators and not low < -load < high:
            raise InputError(
                f"A load of {load:.4g} needs the control to settle at {-load:.4g}, which is not "
                f"inside the limits ({low:g}, {high:g}). Limits are changes from the operating "
                "point. Give a load= that the actuator can undo."
            )
