"""Classical tuning rules. Each gives (Kc, Ti, Td) of the ideal form, Kc (1 + 1/(Ti s) + Td s)."""

from collections.abc import Callable
from math import inf
from typing import Any, TypeAlias

import numpy as np

from pidlab.errors import InputError
from pidlab.plants import Array
from pidlab.tuning.classical.reduction import Reduced

Ideal: TypeAlias = tuple[float, float, float]
Rule: TypeAlias = Callable[[Reduced, str, float | None], Ideal]
"""Takes the model, the structure and, if the user chose one, the closed-loop time constant."""


def parallel(kc: Any, ti: Any, td: Any, filter_ratio: float) -> Array:
    """(kp, ki, kd, tf) from the ideal form."""
    return np.array([kc, kc / ti, kc * td, td / filter_ratio])


def _needs(rule: str, structure: str, offered: tuple[str, ...], **positive: float) -> None:
    if structure not in offered:
        raise InputError(
            f"{rule} has no {structure.upper()} setting for this plant. "
            f"Choose the structure from: {', '.join(offered)}."
        )
    for name, value in positive.items():
        if value <= 0:
            raise InputError(
                f"{rule} needs a {name.replace('_', ' ')} above zero, and this plant has none. "
                "The default method does not."
            )


def simc(model: Reduced, structure: str, closed_loop_time: float | None) -> Ideal:
    """Skogestad's SIMC. The derivative cancels a second lag, so a first-order plant gets PI."""
    k, tau, delay, integrating, second = model
    total = delay + (delay if closed_loop_time is None else closed_loop_time)
    _needs("SIMC", structure, (structure,), delay=total)
    # With no lag at all the rule becomes pure integral action, which this limit approaches.
    tau = max(tau, 1e-9 * total)
    kc = (1 if integrating else tau) / (k * total)
    ti = inf if "i" not in structure else 4 * total if integrating else min(tau, 4 * total)
    return kc * (1 + second / ti), ti + second, second / (1 + second / ti)


def amigo(model: Reduced, structure: str, _: float | None) -> Ideal:
    """Åström and Hägglund's AMIGO, made for an Ms of about 1.4."""
    k, tau, delay, integrating, _second = model
    _needs("AMIGO", structure, ("pid", "pi"), delay=delay)
    if integrating and structure == "pid":
        return 0.45 / (k * delay), 8 * delay, delay / 2
    if integrating:
        return 0.35 / (k * delay), 13.35 * delay, 0.0
    if structure == "pid":
        ti = delay * (0.4 * delay + 0.8 * tau) / (delay + 0.1 * tau)
        return (0.2 + 0.45 * tau / delay) / k, ti, 0.5 * delay * tau / (0.3 * delay + tau)
    kc = (0.15 + (0.35 - delay * tau / (delay + tau) ** 2) * tau / delay) / k
    return kc, 0.35 * delay + 13 * delay * tau**2 / (tau**2 + 12 * delay * tau + 7 * delay**2), 0.0


def internal_model(model: Reduced, structure: str, closed_loop_time: float | None) -> Ideal:
    """Lambda (IMC) tuning. Lambda defaults to the lag or to three delays, whichever is longer."""
    k, tau, delay, integrating, _ = model
    time = max(tau, 3 * delay) if closed_loop_time is None else closed_loop_time
    _needs("Lambda tuning", structure, ("pid", "pi"), lag_or_delay=time)
    if integrating and structure == "pid":
        ti = 2 * time + delay
        return ti / (k * (time + delay / 2) ** 2), ti, (time * delay + delay**2 / 4) / ti
    if integrating:
        return (2 * time + delay) / (k * (time + delay) ** 2), 2 * time + delay, 0.0
    tau = max(tau, 1e-9 * time)
    if structure == "pid":
        ti = tau + delay / 2
        return ti / (k * (time + delay / 2)), ti, tau * delay / (2 * ti)
    return tau / (k * (time + delay)), tau, 0.0


def ziegler_nichols(model: Reduced, structure: str, _: float | None) -> Ideal:
    """Ziegler and Nichols' reaction-curve rule."""
    k, tau, delay, integrating, _second = model
    lag = 1.0 if integrating else tau
    _needs("Ziegler-Nichols", structure, ("pid", "pi", "p"), delay=delay, time_constant=lag)
    share, ti, td = {"p": (1, inf, 0), "pi": (0.9, 1 / 0.3, 0), "pid": (1.2, 2, 0.5)}[structure]
    return share * lag / (k * delay), ti * delay, td * delay


def cohen_coon(model: Reduced, structure: str, _: float | None) -> Ideal:
    """Cohen and Coon's rule for a quarter decay ratio."""
    k, tau, delay, integrating, _second = model
    if integrating:
        raise InputError("Cohen-Coon is for self-regulating plants, and this one integrates.")
    _needs("Cohen-Coon", structure, (structure,), delay=delay, time_constant=tau)
    r = delay / tau
    share, ti, td = {
        "p": (1 + r / 3, inf, 0),
        "pi": (0.9 + r / 12, (30 + 3 * r) / (9 + 20 * r), 0),
        "pd": (1.25 + r / 6, inf, max(6 - 2 * r, 0) / (22 + 3 * r)),
        "pid": (4 / 3 + r / 4, (32 + 6 * r) / (13 + 8 * r), 4 / (11 + 2 * r)),
    }[structure]
    return share / (k * r), ti * delay, td * delay
