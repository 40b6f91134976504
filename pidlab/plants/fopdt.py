"""`FOPDT`, the first-order-plus-dead-time model, and the checks on any plant's gain and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pidlab.errors import InputError, finite, non_negative
from pidlab.plants.base import LinearPlant

SMALLEST, LARGEST = 1e-30, 1e30
"""Wider than any choice of units needs. A product of ten such numbers still fits in a float."""


def sized(name: str, value: float) -> float:
    """Refuse a magnitude that no choice of units explains, and that arithmetic cannot square."""
    if value and not SMALLEST <= abs(value) <= LARGEST:
        raise InputError(
            f"{name} is {value:g}, outside the supported sizes of {SMALLEST:g} to {LARGEST:g}. "
            "Check the value or change its unit."
        )
    return value


def nonzero_gain(value: Any) -> float:
    gain = sized("gain", finite("gain", value))
    if gain == 0:
        raise InputError("gain is zero: the input has no effect, so there is nothing to control.")
    return gain


def duration(name: str, value: Any) -> float:
    return sized(name, non_negative(name, value))


@dataclass(frozen=True)
class FOPDT(LinearPlant):
    r"""A first-order lag with dead time, which describes most process loops.

    .. math:: G(s) = \frac{K e^{-Ls}}{\tau s + 1}
        \qquad\text{or, integrating,}\qquad G(s) = \frac{K e^{-Ls}}{s (\tau s + 1)}

    `gain` is the output's change for a unit change of input (its rate of change, if
    `integrating`). `tau` and `delay` share any one time unit, and tuned gains are in that unit.

    >>> print(FOPDT(gain=2, tau=30, delay=4))
    self-regulating: gain 2, time constant 30, delay 4
    """

    gain: float
    tau: float
    delay: float = 0.0
    integrating: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "gain", nonzero_gain(self.gain))
        object.__setattr__(self, "tau", duration("tau", self.tau))
        object.__setattr__(self, "delay", duration("delay", self.delay))
        if self.integrating not in (True, False):
            raise InputError(f"integrating must be True or False, not {self.integrating!r}.")
        object.__setattr__(self, "integrating", bool(self.integrating))

    def polynomials(self, **values: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        return [values["gain"]], [values["tau"], 1.0] + [0.0] * self.integrating

    def __str__(self) -> str:
        kind = "integrating" if self.integrating else "self-regulating"
        return f"{kind}: gain {self.gain:.4g}, time constant {self.tau:.4g}, delay {self.delay:.4g}"
