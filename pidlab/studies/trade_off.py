"""Put one loop's tuning in context: other limits on Ms, and the classical rules on equal terms."""

from contextlib import suppress
from dataclasses import replace

from pidlab.api import METHODS, find_method
from pidlab.errors import InputError
from pidlab.tuning import Objective, Problem, Tuning
from pidlab.tuning.classical.equal_terms import at_the_limits
from pidlab.tuning.objective import Equation10
from pidlab.tuning.stochastic import stochastic

LIMITS = (1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2.0)


def _limited(problem: Problem) -> Problem:
    """Equation 10 knows no limit on Ms, so its loops are compared under "robust"."""
    objective = Objective() if isinstance(problem.objective, Equation10) else problem.objective
    return replace(problem, objective=objective, closed_loop_time=None)


def trade_off(result: Tuning) -> dict[str, list[Tuning]]:
    """The optimum at each limit that can be met, with and without a derivative term."""
    problem, found = result.problem, dict[str, list[Tuning]]()
    for structure in dict.fromkeys([problem.structure, problem.without_derivative().structure]):
        for limit in LIMITS:
            with suppress(InputError):
                best = stochastic(replace(_limited(problem), structure=structure, max_ms=limit))
                found.setdefault(structure, []).append(replace(best, problem=problem))
    return found


def rules_at_equal_ms(result: Tuning) -> dict[str, Tuning]:
    """By label: the optimiser, then each rule that suits the plant and can meet the same limits."""
    problem, found = _limited(result.problem), {}
    with suppress(InputError):
        found["Optimiser"] = stochastic(problem)
    for name in METHODS:
        with suppress(InputError):
            method = find_method(name)
            label = method.report_label
            if label and label not in found and (rule := at_the_limits(method.tune(problem))).safe:
                found[label] = rule
    return found
