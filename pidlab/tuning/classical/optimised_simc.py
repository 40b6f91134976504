"""SIMC with its one free parameter chosen for the objective: McClement et al.'s baseline."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pidlab.controllers import PID
from pidlab.controllers.gains import Gains, PIDs
from pidlab.errors import InputError
from pidlab.tuning import equation10
from pidlab.tuning.classical import simc
from pidlab.tuning.classical.method import textbook_pid
from pidlab.tuning.classical.reduction import ReducedModel
from pidlab.tuning.constraints.ms import MsLimits
from pidlab.tuning.costs import linear_costs
from pidlab.tuning.method import Method
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

_NAME = "simc-optimised"

_SPAN = 100
"""The closed-loop times tried reach this factor below and above the plant's own times."""

_TIMES, _ZOOMS = 16, 3  # Each grid lies about the best of the last, which ends within 2 %.


def optimised_simc(problem: Problem) -> Tuning[PID]:
    """The lowest cost within the limits on Ms or, for equation 10, with the range stable.

    That compares it with the optimiser on equal terms.
    """
    if problem.objective.cost:
        raise InputError(
            f"The method {_NAME!r} cannot tune for a cost of your own. Use the default method."
        )
    model, allowed, quickest = _search_space(problem)
    (draws,), shortest = problem.draws(), quickest / _SPAN
    longest = _SPAN * (model.delay + model.tau + model.tau2) + 10 * shortest
    for _ in range(_ZOOMS):
        times = np.geomspace(shortest, longest, _TIMES)
        pids = [textbook_pid("simc", simc.simc, model, problem, time) for time in times]
        passed = [i for i, pid in enumerate(pids) if allowed((pid,))]
        if not passed:
            return simc.method(replace(problem, closed_loop_time=times[-1]))
        candidates = Gains.join(*(Gains.of([pids[i]]) for i in passed))
        best = passed[int(linear_costs(problem, candidates, draws).argmin())]
        shortest, longest = times[max(best - 1, 0)], times[min(best + 1, _TIMES - 1)]
    note = f"The closed-loop time constant is {times[best]:.4g}."
    return Tuning(pids[best], _NAME, problem, (note,), by_formula=True)


def _search_space(problem: Problem) -> tuple[ReducedModel, Callable[[PIDs], bool], float]:
    """The model that SIMC sees, the check that its gains must pass, and the plant's least time."""
    model = simc.reduced(problem)
    if isinstance(problem.objective, Equation10):
        return model, equation10.StableRange(problem).met, model.delay + equation10.DT
    model = model._replace(delay=model.delay or problem.assumed_delay)
    return model, MsLimits(problem).met, model.delay or model.tau2 or model.tau


method = Method(_NAME, optimised_simc, report_label="SIMC")
