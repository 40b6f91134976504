"""Put one tuning in context: other limits on Ms, and the classical rules on equal terms."""

from contextlib import suppress
from dataclasses import replace

from pidlab.errors import InputError
from pidlab.tuning import Objective, Problem, Tuning
from pidlab.tuning.classical import method as classical
from pidlab.tuning.stochastic import stochastic

LIMITS = (1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2.0)


def _limited(problem: Problem) -> Problem:
    """McClement's objective knows no limit on Ms, so its loops are compared under "robust"."""
    return replace(problem, objective=problem.objective or Objective(), closed_loop_time=None)


def trade_off(result: Tuning) -> dict[str, list[Tuning]]:
    """The optimum at each limit that can be met, with and without a derivative term."""
    problem, found = result.problem, dict[str, list[Tuning]]()
    for structure in dict.fromkeys([problem.structure, problem.structure.rstrip("d")]):
        for limit in LIMITS:
            with suppress(InputError):
                best = stochastic(replace(_limited(problem), structure=structure, max_ms=limit))
                found.setdefault(structure, []).append(replace(best, problem=problem))
    return found


def rules_at_equal_ms(result: Tuning) -> dict[str, Tuning]:
    """The optimiser, then each rule that applies to the plant and can meet the same limits."""
    problem, found = _limited(result.problem), {}
    with suppress(InputError):
        found["stochastic"] = stochastic(problem)
    for name, method in {
        "simc": classical.optimised_simc,
        "amigo": classical.amigo,
        "lambda": classical.internal_model,
        "ziegler-nichols": classical.ziegler_nichols,
        "cohen-coon": classical.cohen_coon,
    }.items():
        with suppress(InputError):
            if (rule := classical.at_the_limits(method(problem))).safe:
                found[name] = rule
    return found
