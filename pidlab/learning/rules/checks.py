"""Never return a network's gains unchecked: back off a near miss, or ask the optimiser."""

from dataclasses import replace

import numpy as np

from pidlab.controllers import PID
from pidlab.controllers.gains import PIDs
from pidlab.learning.rules.family import Family
from pidlab.plants import Array, LinearPlant, Normal, Uncertain
from pidlab.plants.spreads import RANGE_DEVIATIONS
from pidlab.tuning.back_off import NEAR_MISS, back_off
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.equation10 import StableRange
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem


class Untrained(Exception):
    """A rule was not trained for this request. The message says in what way."""


def checked(family: Family, problem: Problem, sizes: Array) -> tuple[PID, float]:
    """The controller that a network's unsigned (kp, ki, kd, tf) lead to. Raises `Untrained`.

    Also returns the largest share by which a gain had to be lowered.
    """
    usable = np.isfinite(sizes).all() and sizes[0] > 0
    found = _backed_off(family, problem, problem.signed(sizes)[0]) if usable else None
    if found is None:
        raise Untrained("gave gains that failed their check, even when backed off")
    (pid,) = found
    pairs = zip(sizes.tolist(), (pid.kp, pid.ki, pid.kd), strict=False)
    return pid, max(1 - abs(after) / before for before, after in pairs if before)


def _backed_off(family: Family, problem: Problem, raw: PIDs) -> PIDs | None:
    if isinstance(problem.objective, Equation10):
        return back_off(raw, StableRange(problem).met, NEAR_MISS)
    constraints = Constraints.of(problem)
    if family.aim.objective.max_noise_gain is None and constraints.noise_share(raw) > 1:
        raise Untrained("was not trained for the limit on noise, which binds here")
    if problem.integral and not raw[0].ki:
        return None
    found = back_off(raw, constraints.met, NEAR_MISS)
    return found and constraints.with_best_weights(found)


def state_of(family: Family, problem: Problem) -> Array:
    """The class that `problem` belongs to in `family`. Raises `Untrained` if there is none."""
    aim, objective = family.aim, problem.objective
    if objective.max_noise_gain and aim.objective.max_noise_gain is None:
        objective = replace(objective, max_noise_gain=None)
    for name, asked in (
        ("objective", objective),
        ("structure", problem.structure),
        ("risk", problem.risk),
    ):
        if asked != getattr(aim, name):
            raise Untrained(f"was not trained for this {name}")
    if problem.needs_simulation and not aim.needs_simulation:
        raise Untrained("was not trained for an actuator's limits, or for steps of a given size")
    model, loose = problem.summary.model, problem.summary
    if not isinstance(loose, Uncertain):
        raise Untrained("was not trained for a set of plants")
    forms = [form for form, plant in enumerate(family.plants) if _alike(plant, model)]
    if not forms:
        raise Untrained("was not trained for this kind of plant")
    if loose.samples or not all(isinstance(s, Normal) for s in loose.spreads.values()):
        raise Untrained("was trained only on independent, normal spreads")
    # A family without any delay has the assumed one in its labels already.
    assumes = family.limits_ms and family.high[family.names.index("delay")] > 0
    loose = loose.delayed(problem.design_delay if assumes else problem.hold_delay)
    estimates, ends = (
        np.array([*loose.plant.parameters.values()]),
        np.array([*loose.range.values()]),
    )
    reach = abs(ends - estimates[:, None]).max(axis=1)
    with np.errstate(all="ignore"):
        spreads = np.where(reach > 0, reach / abs(RANGE_DEVIATIONS * estimates), 0.0)
    if problem.evidence:
        # A summary's intervals also hold its misfit, and the check is on the log's own plants.
        spreads = np.minimum(spreads, family.high[len(estimates) : 2 * len(estimates)])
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
