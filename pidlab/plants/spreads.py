"""How one uncertain parameter is distributed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidlab.errors import InputError, finite, non_negative, positive
from pidlab.plants.factors import Array

RANGE_DEVIATIONS = 2.0
"""Standard deviations from the estimate to either end of its range, which then holds 95 %."""

LOWEST_FRACTION = 0.1
"""A parameter never falls below this fraction of its estimate, so it keeps its sign."""

_LEAST_SHARE = 1e-300
"""Stands for zero, at which scipy puts a discrete distribution one below its lowest value."""


def _below(z: float) -> float:
    """The share of a standard normal distribution that lies below `z`."""
    return math.erfc(-z / math.sqrt(2)) / 2


@dataclass(frozen=True)
class Normal:
    """A normal distribution in the parameter's own units, cut at `low` and `high`."""

    mean: float
    deviation: float
    low: float
    high: float

    def __post_init__(self) -> None:
        positive("deviation", self.deviation)
        if not finite("low", self.low) <= finite("mean", self.mean) <= finite("high", self.high):
            raise InputError(f"{self} needs low <= mean <= high.")

    def quantile(self, share: Array) -> Array:
        from scipy.special import ndtri

        first = _below((self.low - self.mean) / self.deviation)
        last = _below((self.high - self.mean) / self.deviation)
        value = self.mean + self.deviation * ndtri(first + share * (last - first))
        return np.minimum(np.maximum(value, self.low), self.high)

    def shifted(self, by: float) -> "Normal":
        return Normal(self.mean + by, self.deviation, self.low + by, self.high + by)


class Distribution:
    """A frozen scipy distribution. An unbounded one is cut where a normal would be."""

    def __init__(self, frozen: Any, shift: float = 0.0) -> None:
        self._frozen, self._shift = frozen, shift
        self._tail = 0.0 if np.isfinite(frozen.support()).all() else _below(-RANGE_DEVIATIONS)
        self.low, self.high = (float(end) for end in self.quantile(np.array([0.0, 1.0])))
        self.deviation = float(frozen.std())

    def quantile(self, share: Array) -> Array:
        shares = self._tail + np.maximum(share, _LEAST_SHARE) * (1 - 2 * self._tail)
        return np.asarray(self._frozen.ppf(shares), dtype=float) + self._shift

    def shifted(self, by: float) -> "Distribution":
        return Distribution(self._frozen, self._shift + by)


Spread = Normal | Distribution


def as_spread(name: str, given: Any, estimate: float) -> Spread | None:
    """Read one keyword of `Uncertain`. None means that the parameter is known exactly."""
    if isinstance(given, Spread):
        return given
    if hasattr(given, "ppf"):
        if not hasattr(given, "dist"):
            raise InputError(
                f"The distribution of {name} needs its parameters, as in norm(2, 0.1)."
            )
        return Distribution(given)
    share = non_negative(f"The spread of {name}", given)
    if share > 1:
        raise InputError(
            f"Uncertain({name}={share:g}) means a spread of {100 * share:g}% of the nominal "
            f"{name}. Spreads are fractions: for {share:g}%, pass {name}={share / 100:g}."
        )
    if share * estimate == 0:
        return None
    ends = (
        estimate * max(1 - RANGE_DEVIATIONS * share, LOWEST_FRACTION),
        estimate * (1 + RANGE_DEVIATIONS * share),
    )
    return Normal(estimate, share * abs(estimate), min(ends), max(ends))
