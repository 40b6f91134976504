"""Never return a network's gains unchecked: back off a near miss, or ask the optimiser."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pidlab.controllers import PID
from pidlab.learning.rules.family import Family
from pidlab.plants import Array, LinearPlant, Normal
from pidlab.plants.spreads import CUT
from pidlab.tuning.constraints import Promises
from pidlab.tuning.equation10.program import Program
from pidlab.tuning.problem import Problem

_SHAPES = np.array([[0.25, 1, 0, -0.25], [0.5, 1, 0.3, -0.2], [1, 1, 1.5, 0.5]])
_DEPTHS = (0.008, 0.016, 0.03, 0.05, 0.09, 0.16, 0.3)
RETREATS = np.vstack([np.zeros(4), *(depth * _SHAPES for depth in _DEPTHS)])
"""How far the logs of (kp, ki, kd, tf) are lowered, on each attempt.

An optimum sits where several limits meet, so no one way out always works. The three shapes suit
too much overshoot, an integrating loop that rings slowly, and a loop that rings fast.
"""


class Untrained(Exception):
    """A rule was not trained for this request. The message says in what way."""


def back_off(gains: Array, passes: Callable[[Array, Array], Array]) -> tuple[Array, Array]:
    """Slow each row of (kp, ki, kd, tf) until `passes(row numbers, their gains)`.

    Returns the gains and each row's deepest retreat, both NaN for a row that never passed.
    """
    found, retreats = np.full_like(gains, np.nan), np.full(len(gains), np.nan)
    left = np.flatnonzero(np.isfinite(gains).all(axis=1) & (gains[:, 0] > 0))
    for retreat in RETREATS:
        if not len(left):
            break
        trial = gains[left] * np.exp(-retreat)
        passed = passes(left, trial)
        found[left[passed]], retreats[left[passed]] = trial[passed], retreat[:3].max()
        left = left[~passed]
    return found, retreats


def checked(family: Family, problem: Problem, gains: Array) -> tuple[PID, float]:
    """The controller that unsigned raw `gains` lead to, and its retreat. Raises `Untrained`."""
    keeps: Callable[[Array], bool]
    if problem.objective is None:
        program = Program.of(replace(problem, sampling="sobol", scenarios=1))
        keeps = lambda trial: program.holds(trial[:3])  # noqa: E731
    else:
        promises = Promises(problem)
        quiet = getattr(family.aim.objective, "max_noise_gain", None) is not None
        if not quiet and promises.noise(gains[None])[0] > 1:
            raise Untrained("was not trained for the limit on noise, which binds here")
        keeps = lambda trial: bool(trial[1] or not problem.integral) and promises.kept(trial)  # noqa: E731
    (found,), (retreat,) = back_off(gains[None], lambda _, trial: np.array([keeps(trial[0])]))
    if np.isnan(retreat):
        raise Untrained("gave gains that failed their check, even when backed off")
    pid = promises.finish(found) if problem.objective else PID(*problem.sign * found[:3])
    return pid, float(retreat)


def state_of(family: Family, problem: Problem) -> Array:
    """The class that `problem` belongs to in `family`. Raises `Untrained` if there is none."""
    aim, objective = family.aim, problem.objective
    if objective and aim.objective and aim.objective.max_noise_gain is None:
        objective = replace(objective, max_noise_gain=None)
    for name, asked in (
        ("objective", objective),
        ("structure", problem.structure),
        ("risk", problem.risk),
    ):
        if asked != getattr(aim, name):
            raise Untrained(f"was not trained for this {name}")
    if problem.bespoke and not aim.bespoke:
        raise Untrained("was not trained for an actuator's limits, or for steps of a given size")
    model, loose = problem.model, problem.plant
    forms = [form for form, plant in enumerate(family.plants) if _alike(plant, model)]
    if not forms:
        raise Untrained("was not trained for this kind of plant")
    if loose.samples or not all(isinstance(s, Normal) for s in loose.spreads.values()):
        raise Untrained("was trained only on independent, normal spreads")
    # A family without any delay has the assumed one in its labels already.
    assumes = objective is not None and family.high[family.names.index("delay")] > 0
    loose = loose.delayed(problem.extra_delay if problem.sample_time or assumes else 0.0)
    estimates, ends = (
        np.array([*loose.plant.parameters.values()]),
        np.array([*loose.range.values()]),
    )
    reach = abs(ends - estimates[:, None]).max(axis=1)
    with np.errstate(all="ignore"):
        spreads = np.where(reach > 0, reach / abs(CUT * estimates), 0.0)
    state = np.array([*estimates, *spreads, forms[0], problem.max_ms])
    for column in np.flatnonzero(~family.inside(state))[:1]:
        name, allowed = family.describe(column)
        value = family.reduced(state)[column]
        raise Untrained(f"was trained for {name} {allowed}, and here it is {value:.3g}")
    return state


def _alike(plant: LinearPlant, model: LinearPlant) -> bool:
    """Whether two plants differ only in the values of their parameters."""
    if type(plant) is not type(model) or plant.parameters.keys() != model.parameters.keys():
        return False
    if hasattr(plant, "function"):
        same = ("function", "setpoint")
        return all(getattr(plant, name, None) == getattr(model, name, None) for name in same)
    return plant.replace(**model.parameters) == model
