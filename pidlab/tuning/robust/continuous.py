"""Find the best PID for one loop that is taken as linear, continuous and unlimited."""

from contextlib import suppress
from dataclasses import replace

from pidlab.controllers import PID
from pidlab.errors import InfeasibleError
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.constraints.ms import MsLimits
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.feasible import classical_start, feasible_starts
from pidlab.tuning.robust.search import improve

_FEW_DRAWS = 8  # Enough for gains that are only a start.


def optimise_continuous(problem: Problem) -> PID:
    """The best controller that meets the problem's constraints. Raises if there is none."""
    if problem.derivative and problem.model.factors.relative_degree == 0:
        # With no lag to cancel, a derivative only multiplies the gain at high frequency.
        with suppress(InfeasibleError):
            return optimise_continuous(problem.without_derivative())
    constraints = Constraints.of(problem, ms=MsLimits(problem, digital=False))
    # Nearly always, a start that only has its Ms checked leads to gains that pass every check.
    start = classical_start(constraints, constraints.ms.met)
    if start is None or (best := improve(constraints, start)) is start:
        ends = [improve(constraints, start) for start in feasible_starts(constraints)]
        best = min(ends, key=constraints.backends[0].cost) if len(ends) > 1 else ends[0]
    return constraints.with_best_weights(best)[0]


def linear_optimum(problem: Problem) -> PID:
    """Roughly the same for any single loop, as the start of a search that simulates it."""
    objective = replace(problem.objective, cost=None, horizon=None)
    return optimise_continuous(replace(problem, objective=objective, scenarios=_FEW_DRAWS))
