"""The rule of Ziegler and Nichols, which is quick and has thin margins."""

from math import inf

from pidlab.tuning.classical.method import IdealGains, by_rule, needs
from pidlab.tuning.classical.reduction import ReducedModel


def ziegler_nichols(model: ReducedModel, structure: str, _: float | None) -> IdealGains:
    """Ziegler and Nichols' reaction-curve rule."""
    k, tau, delay, integrating, _second = model
    lag = 1.0 if integrating else tau
    needs("Ziegler-Nichols", structure, ("pid", "pi", "p"), delay=delay, time_constant=lag)
    share, ti, td = {"p": (1, inf, 0), "pi": (0.9, 1 / 0.3, 0), "pid": (1.2, 2, 0.5)}[structure]
    return share * lag / (k * delay), ti * delay, td * delay


method = by_rule(
    "ziegler-nichols", ziegler_nichols, label="Ziegler-Nichols", takes_closed_loop_time=False
)
