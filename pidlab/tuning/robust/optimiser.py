"""Minimise a step's cost on a linear, continuous loop, within the limits of "robust"."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from pidlab.analysis.bands import Bands
from pidlab.controllers import PID
from pidlab.errors import InfeasibleError
from pidlab.plants import Array, Factors
from pidlab.simulation.time_scales import pace
from pidlab.tuning.constraints import Promises
from pidlab.tuning.costs import StepTest, step_costs
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.feasible import classical_start, feasible_starts
from pidlab.tuning.robust.search import Local, Measured, Search, descend, free_gains


def optimise_robust(problem: Problem) -> PID:
    """The best controller that keeps the problem's promises. Raises if there is none."""
    promises = Promises(problem, digital=False)
    drawn = problem.model.factors.delayed(problem.extra_delay).times(problem.sign)
    if not problem.plant.certain:
        drawn = problem.factor(problem.draws()).times(problem.sign)
    if problem.derivative and promises.plants.relative_degree == 0:
        # With no lag to cancel, a derivative only multiplies the gain at high frequency.
        with suppress(InfeasibleError):
            return optimise_robust(replace(problem, structure=problem.structure[:-1]))
    search = Search(promises, partial(linear_measures, promises, drawn), free_gains(problem))
    # Nearly always, a start that only has its Ms checked leads to gains that pass every check.
    start = classical_start(promises, promises.robust)
    if start is not None and (end := descend(search, start)) is not start:
        return promises.finish(end)
    ends = [descend(search, start) for start in feasible_starts(promises)]
    if len(ends) > 1 and problem.integral:
        ends.sort(key=lambda gains: float(problem.risk(step_costs(problem, drawn, gains))[0]))
    elif len(ends) > 1:
        ends.sort(key=lambda gains: -gains[0])
    return promises.finish(ends[0])


def linear_measures(
    promises: Promises, drawn: Factors | None, centre: Array, watched: list[int]
) -> Local:
    """Measure gains near `centre`. Without `drawn` plants, the cost is the nominal one's."""
    problem, nominals = promises.problem, promises.nominals
    plants = promises.plants.take(watched)
    loop = pace(plants, PID(*centre))
    bands = Bands(plants, promises.limits[watched], 1 / math.sqrt(loop.fast * loop.slow))
    test, scored = None, slice(1)
    if problem.integral:
        tested = promises.plants.take(slice(nominals))
        if drawn is not None and not problem.plant.certain:
            tested, scored = Factors.join(tested, drawn), slice(nominals, None)
        test = StepTest(promises.objective, tested, centre)

    def measure(gains: Array) -> Measured:
        distances = bands(gains)
        if test is None:
            return Measured(-np.log(gains[None, :, 0]), distances, np.zeros((0, len(gains))))
        costs, overshoots = test(gains)
        cost = costs[:1] if scored.stop else problem.risk.terms(costs[scored])
        return Measured(np.log(cost), distances, overshoots[:nominals])

    return measure
