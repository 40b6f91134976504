"""Skogestad's SIMC rule, which aims at a first-order closed loop."""

from dataclasses import replace
from math import inf

from pidlab.tuning.classical.method import IdealGains, by_rule, needs
from pidlab.tuning.classical.reduction import NO_LAG, ReducedModel, reduce_plant
from pidlab.tuning.problem import Problem


def simc(model: ReducedModel, structure: str, closed_loop_time: float | None) -> IdealGains:
    """Skogestad's SIMC. The derivative cancels a second lag, so a first-order plant gets PI."""
    k, tau, delay, integrating, second = model
    total = delay + (delay if closed_loop_time is None else closed_loop_time)
    needs("SIMC", structure, (structure,), delay=total)
    # With no lag at all the rule becomes pure integral action, which this limit approaches.
    tau = max(tau, NO_LAG * total)
    kc = (1 if integrating else tau) / (k * total)
    ti = inf if "i" not in structure else 4 * total if integrating else min(tau, 4 * total)
    return kc * (1 + second / ti), ti + second, second / (1 + second / ti)


def reduced(problem: Problem) -> ReducedModel:
    """The half rule's model, with a second lag where there is a derivative to cancel it."""
    plant = problem.summary.model.factors.delayed(problem.hold_delay)
    return reduce_plant(plant, order=2 if problem.derivative else 1)


# The report shows SIMC at its best, as "simc-optimised".
method = replace(by_rule("simc", simc, reduce=reduced), report_label=None)
