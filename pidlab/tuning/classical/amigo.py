"""The AMIGO rule, fitted to the optimal gains of a large batch of plants."""

from pidlab.tuning.classical.method import IdealGains, by_rule, needs
from pidlab.tuning.classical.reduction import ReducedModel


def amigo(model: ReducedModel, structure: str, _: float | None) -> IdealGains:
    """Åström and Hägglund's AMIGO, made for an Ms of about 1.4."""
    k, tau, delay, integrating, _second = model
    needs("AMIGO", structure, ("pid", "pi"), delay=delay)
    if integrating and structure == "pid":
        return 0.45 / (k * delay), 8 * delay, delay / 2
    if integrating:
        return 0.35 / (k * delay), 13.35 * delay, 0.0
    if structure == "pid":
        ti = delay * (0.4 * delay + 0.8 * tau) / (delay + 0.1 * tau)
        return (0.2 + 0.45 * tau / delay) / k, ti, 0.5 * delay * tau / (0.3 * delay + tau)
    kc = (0.15 + (0.35 - delay * tau / (delay + tau) ** 2) * tau / delay) / k
    return kc, 0.35 * delay + 13 * delay * tau**2 / (tau**2 + 12 * delay * tau + 7 * delay**2), 0.0


method = by_rule("amigo", amigo, label="AMIGO", takes_closed_loop_time=False)
