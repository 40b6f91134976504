"""`Family`: the range of plants, and the aim, for which a network is trained to tune."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidlab.errors import InputError, finite, non_negative, whole
from pidlab.plants import (
    FOPDT,
    Array,
    LinearPlant,
    System,
    TransferFunction,
    Uncertain,
    as_uncertain,
)
from pidlab.plants.sopdt import SOPDT
from pidlab.tuning.objective import Equation10, as_objective
from pidlab.tuning.problem import Problem
from pidlab.tuning.risk import Risk

MAX_CLASSES = 1_000_000
"""A hundred times what the paper trains on. More is likely to be a slip."""

FORM, MAX_MS = -2, -1
"""The last two columns of a state. The estimates and then their spreads come before them."""

_ROUNDING = 1e-9
"""A value on the edge of the range may leave it by this share when its units are taken out."""

STANDARD = (FOPDT, SOPDT, TransferFunction)
"""Plants that are wholly described by numbers, and whose `gain` multiplies their response."""


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Family:
    """Many *classes* of plant, each a set of estimates and their spreads, tuned to one aim.

    Args:
        plant: The form of the plants, or a list of forms such as a self-regulating and an
            integrating one. A parameter without a range keeps the value that it has here.
        ranges: The lowest and highest estimate of a parameter, as in ``delay=(0.1, 10)``.
        spreads: The largest relative deviation of each uncertain parameter.
        max_ms: One limit, or the lowest and highest that the rule will be asked for.
        uniform: Parameters to sample evenly. Others that exclude zero are sampled by their log.
        certain: The share of classes that are sampled with no uncertainty at all.
        shares: How common each form of `plant` is.

    The other arguments are those of `tune`. Unless the objective depends on units, a rule for
    `FOPDT` or `TransferFunction` plants serves any gain and any unit of time: of those three
    parameters only ``delay / tau`` has to be in range.

    A class is held as a *state*, a row of numbers named by `columns`.

    >>> Family(FOPDT(1, 10, 1), delay=(1, 20), spreads={"gain": 0.3}, structure="pi")
    Family of FOPDT: PI, delay / tau 0.1 to 2, spread of gain 0 to 0.3, max_ms 1.6
    """

    plants: tuple[LinearPlant, ...]
    low: Array
    high: Array
    aim: Problem
    uniform: tuple[str, ...]
    certain: float
    shares: tuple[float, ...]

    def __init__(
        self,
        plant: Any,
        *,
        spreads: Mapping[str, float] | None = None,
        objective: Any = "robust",
        structure: str = "pid",
        max_ms: float | tuple[float, float] = 1.6,
        risk: Any = "mean",
        scenarios: int | None = None,
        sampling: str = "sobol",
        uniform: Sequence[str] = (),
        certain: float = 0.1,
        shares: Sequence[float] | None = None,
        **ranges: tuple[float, float],
    ) -> None:
        plants = _forms(plant)
        names, limits = list(plants[0].parameters), _ends("max_ms", max_ms)
        if not isinstance(spreads, Mapping | None):
            raise InputError(f"spreads names its parameters, as in {{'gain': 0.2}}: {spreads!r}.")
        spreads = dict(spreads or {})
        # This raises if a name or a value does not suit the plant.
        Uncertain(plants[0], **dict.fromkeys([*ranges, *uniform], 0.0) | spreads)
        ends = [_ends(name, ranges.get(name, plants[0].parameters[name])) for name in names]
        ends += [(0.0, non_negative("A spread", spreads.get(name, 0.0))) for name in names]
        low, high = np.array([*ends, (0.0, len(plants) - 1.0), limits]).T
        if type(plants[0]) in STANDARD and np.prod(ends[names.index("gain")]) <= 0:
            raise InputError("The range of gain must not hold zero. A rule serves both signs.")
        chosen = as_objective(objective)
        aim = Problem(
            Uncertain(plants[0]),
            chosen,
            structure,
            limits[0],
            scenarios,
            sampling,
            Risk.parse(risk),
        )
        shares = tuple(non_negative("A share", share) for share in shares or [1] * len(plants))
        if len(shares) != len(plants) or not all(shares):
            raise InputError(f"shares needs a positive number for each plant, not {shares}.")
        fields = plants, low, high, aim, tuple(uniform), non_negative("certain", certain), shares
        for field, value in zip(dataclasses.fields(self), fields, strict=True):
            object.__setattr__(self, field.name, value)
        for extreme in (low, high):
            self.problem(extreme)  # Raises now, and not in the middle of training.
        if (low == high).all():
            raise InputError("Nothing varies in this family. Give a range, as in delay=(1, 5).")

    @cached_property
    def names(self) -> list[str]:
        """The plants' parameters."""
        return list(self.plants[0].parameters)

    @cached_property
    def columns(self) -> list[str]:
        """What a state holds. `form` is an index into `plants`."""
        return [*self.names, *(f"{name}_spread" for name in self.names), "form", "max_ms"]

    @cached_property
    def limits_ms(self) -> bool:
        """Whether the objective has limits on Ms and a filter. Equation 10 has neither."""
        return not isinstance(self.aim.objective, Equation10)

    @cached_property
    def free(self) -> Array:
        """Which of (kp, ki, kd, tf) a rule chooses. The filter is free only to limit noise."""
        aim = self.aim
        filtering = aim.derivative and aim.objective.max_noise_gain is not None
        return np.flatnonzero([True, aim.integral, aim.derivative, filtering])

    @cached_property
    def gain_column(self) -> int:
        """The column of the gain, whose sign only flips the controller's, or -1."""
        return self.names.index("gain") if type(self.plants[0]) in STANDARD else -1

    @cached_property
    def unitless(self) -> bool:
        """Whether gain and time can be scaled away."""
        objective = self.aim.objective
        if not self.limits_ms or objective.move_penalty or objective.max_noise_gain:
            return False
        if self.aim.needs_simulation or type(self.plants[0]) not in (FOPDT, TransferFunction):
            return False
        tau, delay = self.names.index("tau"), self.names.index("delay")
        return bool(self.low[tau] > 0 and (self.low[delay] > 0 or self.high[delay] == 0))

    def sample(self, count: int, seed: int = 0) -> Array:
        """The states of `count` random classes."""
        count = whole("The number of classes", count, 1, MAX_CLASSES)
        rng, size = np.random.default_rng(whole("seed", seed, 0, 2**62)), len(self.names)
        share = rng.random((count, len(self.low)))
        states = self.low + share * (self.high - self.low)
        for i, name in enumerate(self.names):
            if self.low[i] * self.high[i] > 0 and name not in self.uniform:
                states[:, i] = self.low[i] * (self.high[i] / self.low[i]) ** share[:, i]
        states[rng.random(count) < self.certain, size : 2 * size] = 0.0
        edges = np.cumsum(self.shares) / sum(self.shares)
        states[:, FORM] = np.searchsorted(edges, (rng.permutation(count) + 0.5) / count)
        return np.asarray(states)

    def states(self, **columns: Any) -> Array:
        """States from numbers or arrays named as in `columns`, with `spread` for all spreads.

        What is left out is known exactly and as in the first plant; `max_ms` is 1.6 or the
        nearest in range. For `FOPDT` forms, `integrating` may stand in for `form`.
        """
        spread = columns.pop("spread", 0.0)
        values = dict.fromkeys(self.columns, spread) | self.plants[0].parameters
        values |= {
            "form": 0,
            "max_ms": np.clip(Problem.max_ms, self.low[MAX_MS], self.high[MAX_MS]),
        }
        if "integrating" in columns:
            kinds = [getattr(plant, "integrating", None) for plant in self.plants]
            forms = [kinds.index(kind) if kind in kinds else -1 for kind in (False, True)]
            columns["form"] = np.where(columns.pop("integrating"), forms[1], forms[0])
        if unknown := sorted(set(columns) - set(values)):
            raise InputError(f"Unknown {unknown[0]!r}. Choose from: {', '.join(self.columns)}.")
        try:
            return np.stack(np.broadcast_arrays(*(values | columns).values()), -1).astype(float)
        except (TypeError, ValueError):
            raise InputError("Give numbers, or arrays of numbers of one length.") from None

    def problem(self, state: Array, seed: int = 0) -> Problem:
        """The tuning problem of one class."""
        row, size = state.tolist(), len(self.names)
        plant = self.plants[int(row[FORM])].replace(**dict(zip(self.names, row, strict=False)))
        loose = Uncertain(plant, **dict(zip(self.names, row[size:], strict=False)))
        return replace(self.aim, plant=loose, max_ms=row[MAX_MS], seed=seed)

    def reduced(self, states: Array) -> Array:
        """`states` without what a rule does not see: the gain's sign, and any units."""
        found = np.array(states, dtype=float)
        if self.gain_column >= 0:
            gain = found[..., self.gain_column]
            gain[...] = np.where(self.unitless & (gain != 0), np.sign(gain) ** 2, abs(gain))
        if self.unitless:
            times = [self.names.index("tau"), self.names.index("delay")]
            with np.errstate(all="ignore"):
                found[..., times] /= abs(found[..., times[:1]])
        if not self.limits_ms:
            found[..., MAX_MS] = self.low[MAX_MS]
        return found

    @cached_property
    def bounds(self) -> Array:
        """The lowest and highest `reduced` state."""
        corners = np.array([self.low, self.high] * 2)
        if self.unitless:
            corners[2:, self.names.index("tau")] = corners[1::-1, self.names.index("tau")]
        return np.sort(self.reduced(corners), axis=0)[[0, -1]]

    def inside(self, states: Array) -> Array:
        """For each number of `states`, whether it is within the family's range."""
        found, slack = self.reduced(states), _ROUNDING * abs(self.bounds)
        return np.asarray(
            (found >= self.bounds[0] - slack[0]) & (found <= self.bounds[1] + slack[1])
        )

    def describe(self, column: int) -> tuple[str, str]:
        """A column of the `reduced` state and its range, in words."""
        name, (low, high) = self.columns[column], self.bounds[:, column]
        if name.endswith("_spread"):
            name = f"spread of {name.removesuffix('_spread')}"
        name = "delay / tau" if self.unitless and name == "delay" else name
        return name, f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"

    def __repr__(self) -> str:
        shown = [i for i in range(len(self.low) - 2) if self.bounds[0, i] != self.bounds[1, i]]
        if self.limits_ms:
            shown.append(self.columns.index("max_ms"))
        parts = [" ".join(self.describe(i)) for i in shown]
        name = type(self.plants[0]).__name__
        return f"Family of {name}: {', '.join([self.aim.structure.upper(), *parts])}"


def _forms(given: Any) -> tuple[LinearPlant, ...]:
    listed = given if isinstance(given, list | tuple) and given else [given]
    if any(isinstance(plant, System) for plant in listed):
        raise InputError("A rule tunes one loop. Give each loop's own plant.")
    if not all(as_uncertain(plant).certain for plant in listed):
        raise InputError("A family takes plain plants. Give their uncertainty as spreads=.")
    plants = tuple(as_uncertain(plant).model for plant in listed)
    if len({(type(plant), *plant.parameters) for plant in plants}) > 1:
        raise InputError("The plants of one family must be of one type, with the same parameters.")
    return plants


def _ends(name: str, given: Any) -> tuple[float, float]:
    ends = [finite(name, end) for end in (given if np.iterable(given) else [given] * 2)]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise InputError(f"The range of {name} must be (lowest, highest), not {given!r}.")
    return ends[0], ends[1]
