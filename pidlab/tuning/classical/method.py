"""Classical rules as tuning methods."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pidlab.controllers import PID
from pidlab.controllers.gains import FILTER_RATIO
from pidlab.plants import FOPDT, Array
from pidlab.tuning import equation10
from pidlab.tuning.classical import rules
from pidlab.tuning.classical.reduction import Reduced, reduce
from pidlab.tuning.constraints import Promises
from pidlab.tuning.costs import step_costs
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning


def _model(problem: Problem, rule: rules.Rule) -> Reduced:
    plant = problem.model.factors.delayed((problem.sample_time or 0.0) / 2)
    if rule is rules.simc:
        return reduce(plant, 1 + problem.derivative)
    model = reduce(plant)
    if model.integrating:
        # These rules read the delay off the ramp, where it includes every lag in full.
        lags = (-1 / plant.poles[plant.poles != 0]).real.sum() + (1 / plant.zeros).real.sum()
        return model._replace(delay=plant.delay[0] + lags)
    return model


def _gains(problem: Problem, rule: rules.Rule, model: Reduced, time: float | None) -> Array:
    ratio = math.inf if problem.objective is None else FILTER_RATIO
    return rules.parallel(*rule(model, problem.structure, time), ratio)


def by_rule(name: str, rule: rules.Rule) -> Callable[[Problem], Tuning]:
    """The method that returns a rule's textbook gains, safe or not. The verdict says which."""

    def method(problem: Problem) -> Tuning:
        model = _model(problem, rule)
        notes = []
        if not isinstance(problem.model, FOPDT):
            lag = "an integrator" if model.integrating else f"time constant {model.tau:.4g}"
            notes.append(
                f"The rule saw the plant as gain {model.gain:.4g}, {lag}, delay {model.delay:.4g}."
            )
        pid = PID(*_gains(problem, rule, model, problem.closed_loop_time))
        return Tuning(pid, name, problem, tuple(notes))

    return method


simc = by_rule("simc", rules.simc)
amigo = by_rule("amigo", rules.amigo)
internal_model = by_rule("lambda", rules.internal_model)
ziegler_nichols = by_rule("ziegler-nichols", rules.ziegler_nichols)
cohen_coon = by_rule("cohen-coon", rules.cohen_coon)


def optimised_simc(problem: Problem) -> Tuning:
    """SIMC with its one free parameter chosen for the objective: McClement's baseline.

    Under "ise" it gets the lowest cost that keeps the range stable. Otherwise it gets the
    lowest cost within the limits on Ms, which compares it with the optimiser on equal terms.
    """
    model = _model(problem, rules.simc)
    model = model._replace(delay=model.delay or (problem.assumed_delay if problem.objective else 0))
    if problem.objective is None:
        program = equation10.Program.of(problem)
        plants, allowed = program.plants.take(slice(program.draws)), lambda g: program.holds(g[:3])
        shortest = 0.01 * (model.delay + equation10.DT)

        def score(gains: Array) -> Array:
            return problem.risk(equation10.costs(plants, gains, program.steps))
    else:
        promises = Promises(problem)
        plants, allowed = problem.factor(problem.draws()).times(problem.sign), promises.robust
        shortest = 0.01 * (model.delay or model.tau2 or model.tau)

        def score(gains: Array) -> Array:
            if not problem.integral:
                return np.asarray(-gains[:, 0])
            return np.array([problem.risk(step_costs(problem, plants, row))[0] for row in gains])

    longest = 100 * (model.delay + model.tau + model.tau2) + 10 * shortest
    for _ in range(3):
        times = np.geomspace(shortest, longest, 16)
        gains = np.array([_gains(problem, rules.simc, model, time) for time in times])
        gains[:, :3] *= problem.sign
        scores, passed = np.full(len(times), np.inf), np.array([allowed(row) for row in gains])
        if not passed.any():
            return simc(replace(problem, closed_loop_time=times[-1]))
        scores[passed] = score(gains[passed])
        best = int(np.argmin(scores))
        shortest, longest = times[max(best - 1, 0)], times[min(best + 1, len(times) - 1)]
    pid = PID(*_gains(problem, rules.simc, model, times[best]))
    note = f"The closed-loop time constant is {times[best]:.4g}."
    return Tuning(pid, "simc-optimised", problem, (note,))


def at_the_limits(result: Tuning) -> Tuning:
    """A rule's controller with its overall gain as high as the limits on Ms and noise allow.

    Rules aim at different values of Ms, and a bolder one would otherwise look better. They are
    spared the limit on overshoot. Where no gain meets the limits, the controller is unchanged.
    """
    problem, shape = result.problem, np.abs(result.pid.gains[:4])
    if problem.objective:
        problem = replace(problem, objective=replace(problem.objective, max_overshoot=None))
    promises = Promises(problem)
    scales = np.geomspace(8, 0.01, 60)
    for _ in range(2):
        passed = (promises.kept(shape * [scale, scale, scale, 1]) for scale in scales)
        first = next((i for i, kept in enumerate(passed) if kept), None)
        if first is None:
            return result
        highest, scales = scales[first], np.geomspace(scales[max(first - 1, 0)], scales[first], 24)
    pid = promises.finish(shape * [highest, highest, highest, 1])
    return replace(result, pid=pid, notes=(f"The rule's gain is scaled by {highest:.3g}.",))
