"""The rule of Cohen and Coon, which allows for a long delay and has thin margins."""

from math import inf

from pidlab.errors import InputError
from pidlab.tuning.classical.method import IdealGains, by_rule, needs
from pidlab.tuning.classical.reduction import ReducedModel


def cohen_coon(model: ReducedModel, structure: str, _: float | None) -> IdealGains:
    """Cohen and Coon's rule for a quarter decay ratio."""
    k, tau, delay, integrating, _second = model
    if integrating:
        raise InputError("Cohen-Coon is for self-regulating plants, and this one integrates.")
    needs("Cohen-Coon", structure, (structure,), delay=delay, time_constant=tau)
    r = delay / tau
    share, ti, td = {
        "p": (1 + r / 3, inf, 0),
        "pi": (0.9 + r / 12, (30 + 3 * r) / (9 + 20 * r), 0),
        "pd": (1.25 + r / 6, inf, max(6 - 2 * r, 0) / (22 + 3 * r)),
        "pid": (4 / 3 + r / 4, (32 + 6 * r) / (13 + 8 * r), 4 / (11 + 2 * r)),
    }[structure]
    return share / (k * r), ti * delay, td * delay


method = by_rule("cohen-coon", cohen_coon, label="Cohen-Coon", takes_closed_loop_time=False)
