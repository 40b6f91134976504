"""Lambda tuning, or internal model control: the user chooses the closed loop's speed."""

from pidlab.tuning.classical.method import IdealGains, by_rule, needs
from pidlab.tuning.classical.reduction import NO_LAG, ReducedModel


def internal_model(
    model: ReducedModel, structure: str, closed_loop_time: float | None
) -> IdealGains:
    """Lambda (IMC) tuning. Lambda defaults to the lag or to three delays, whichever is longer."""
    k, tau, delay, integrating, _ = model
    time = max(tau, 3 * delay) if closed_loop_time is None else closed_loop_time
    needs("Lambda tuning", structure, ("pid", "pi"), lag_or_delay=time)
    if integrating and structure == "pid":
        ti = 2 * time + delay
        return ti / (k * (time + delay / 2) ** 2), ti, (time * delay + delay**2 / 4) / ti
    if integrating:
        return (2 * time + delay) / (k * (time + delay) ** 2), 2 * time + delay, 0.0
    tau = max(tau, NO_LAG * time)
    if structure == "pid":
        ti = tau + delay / 2
        return ti / (k * (time + delay / 2)), ti, tau * delay / (2 * ti)
    return tau / (k * (time + delay)), tau, 0.0


method = by_rule("lambda", internal_model, label="Lambda")
