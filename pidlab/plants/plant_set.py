"""A finite set of plants of any order and shape, each with its own limit on Ms."""

import copy
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from pidlab.compiled import Array
from pidlab.errors import InputError, finite, whole
from pidlab.plants.base import LinearPlant, Scenarios
from pidlab.plants.dynamics import Dynamics, Scheme, discretise
from pidlab.plants.factors import Factors
from pidlab.plants.uncertain import MAX_SCENARIOS, as_plant
from pidlab.plants.uncertainty_set import UncertaintySet

MAX_PLANTS = 10_000


class PlantSet(UncertaintySet):
    """A `nominal` plant, and `others` that the real plant may be instead.

    The plants are linear, and need not share an order or a shape. `tune` minimises the mean cost
    over all of them. It holds the nominal plant to its own `max_ms`, and the others to the
    `max_ms` given here: one limit for all, or one for each. By default that is 3.

    >>> from pidlab import FOPDT, SOPDT, tune
    >>> plants = PlantSet(FOPDT(2, 30, 4), [SOPDT(2, 25, 8, 1), FOPDT(3, 30, 5)], max_ms=[1.8, 2])
    >>> print(tune(plants).verdict)
    Robust: Ms is 1.40 on the nominal plant, and at most 2.00 in the range.
    """

    def __init__(self, nominal: Any, others: Iterable[Any], *, max_ms: Any = None) -> None:
        if not np.iterable(others):
            raise InputError("Give the other plants as a list, as in PlantSet(plant, [a, b]).")
        given = [nominal, *others]
        whole("The number of plants in a set", len(given), 1, MAX_PLANTS)
        self.members = tuple(map(_linear, given))
        self.plant = self.members[0]
        # NaN stands for the usual limit.
        self._limits = np.array([np.nan, *_limits(max_ms, len(given) - 1)])

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[LinearPlant]:
        return iter(self.members)

    def __getitem__(self, index: int) -> LinearPlant:
        return self.members[index]

    @cached_property
    def factors(self) -> Factors:
        """Every plant's zeros, poles, gain and delay, the nominal plant's first."""
        return Factors.join(*(member.factors for member in self.members))

    @property
    def certain(self) -> bool:
        return len(self) == 1

    @property
    def range(self) -> dict[str, tuple[float, float]]:
        alike = len({type(member) for member in self}) == 1
        tables = [member.parameters for member in self]
        shared = [name for name in tables[0] if alike and all(name in each for each in tables)]
        columns = {name: [table[name] for table in tables] for name in shared}
        columns["delay"] = self.factors.delay.tolist()
        return {name: (min(values), max(values)) for name, values in columns.items()}

    def alone(self) -> Scenarios:
        return self._scenarios(np.arange(1))

    def draw(self, count: int, seed: int = 0, sampling: str = "sobol") -> Scenarios:
        """Every plant or, if there are more than `count`, a random choice of that many."""
        if whole("scenarios", count, 1, MAX_SCENARIOS) >= len(self):
            return self.cover()
        rng = np.random.default_rng(whole("seed", seed, 0, 2**63 - 1))
        return self._scenarios(np.sort(rng.choice(len(self), count, replace=False)))

    def grid(self) -> Scenarios:
        return self.cover()

    def cover(self) -> Scenarios:
        return self._scenarios(np.arange(len(self)))

    def _scenarios(self, members: Array) -> Scenarios:
        return {"member": members, "delay": self.factors.delay[members]}

    def delayed(self, extra: float) -> Self:
        if not extra:
            return self
        later = copy.copy(self)
        later.members = tuple(p.replace(delay=p.parameters["delay"] + extra) for p in self)
        later.plant, later.factors = later.members[0], self.factors.delayed(extra)
        return later

    def factor(self, scenarios: Scenarios) -> Factors:
        return self.factors.take(scenarios["member"])._replace(delay=scenarios["delay"])

    def dynamics(self, scenarios: Scenarios, dt: float, scheme: Scheme) -> Dynamics:
        return discretise(self.factor(scenarios), dt, scheme)

    def ms_limits(self, scenarios: Scenarios, max_ms: float) -> Array:
        own = self._limits[scenarios["member"]]
        return np.where(np.isnan(own), self.usual_ms_limit(max_ms), own)

    def __repr__(self) -> str:
        return f"PlantSet({self.plant!r} and {len(self) - 1:,} more)"


def _linear(given: Any) -> LinearPlant:
    plant = as_plant(given)
    if not isinstance(plant, LinearPlant) or plant.nonlinear:
        raise InputError(
            f"A set holds linear plants, not {type(plant).__name__}. For an ODE, give "
            "ode.linearised() at each operating point."
        )
    return plant


def _limits(max_ms: Any, count: int) -> list[float]:
    given = list(max_ms) if np.ndim(max_ms) else [max_ms] * count
    if len(given) != count:
        raise InputError(
            f"max_ms needs one limit, or one for each of the {count} other plants, not "
            f"{len(given)}. The nominal plant's limit is the max_ms of tune."
        )
    limits = [np.nan if limit is None else finite("max_ms", limit) for limit in given]
    if too_low := [limit for limit in limits if limit <= 1]:
        raise InputError(f"max_ms must be above 1, not {too_low[0]:g}. No real loop has less.")
    return limits
