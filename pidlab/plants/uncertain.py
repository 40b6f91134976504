"""A plant whose parameters are only known roughly."""

import itertools
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pidlab.errors import InputError, one_of, whole
from pidlab.plants.base import LinearPlant, Plant, Scenarios
from pidlab.plants.dynamics import Dynamics, Scheme
from pidlab.plants.factors import Array, Factors
from pidlab.plants.fopdt import FOPDT
from pidlab.plants.sobol import sobol
from pidlab.plants.spreads import Spread, as_spread
from pidlab.plants.transfer import TransferFunction
from pidlab.plants.uncertainty_set import UncertaintySet

MAX_SCENARIOS = 100_000
MAX_UNCERTAIN = 10
SAMPLINGS = ("sobol", "random")

# About how many plants cover a range. A first-order plant is at its worst on the range's edge, so
# three levels of each parameter do; a resonance need not be, and gets as many as is quick.
_FIRST_ORDER_COVER, _COVER, _MOST_LEVELS = 27, 350, 15


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Uncertain(UncertaintySet):
    """A plant and the spread of its parameters.

    A number is a relative standard deviation. The parameter is then normal about its estimate,
    cut at two deviations and at a tenth of the estimate, and that box is the plant's *range*.
    A scipy distribution or a `Normal` gives the parameter's values in its own units instead.
    `samples` is a table with a column for each of some parameters, which may be correlated;
    its rows are their range.

    >>> from pidlab import FOPDT
    >>> Uncertain(FOPDT(gain=1, tau=5, delay=5), gain=0.2, delay=0.1).range
    {'gain': (0.6, 1.4), 'tau': (5.0, 5.0), 'delay': (4.0, 6.0)}
    """

    plant: Plant
    spreads: dict[str, Spread]
    samples: Scenarios

    def __init__(self, plant: Any, *, samples: Any = None, **spreads: Any) -> None:
        plant = as_plant(plant)
        vars(self).update(plant=plant, spreads={}, samples={})
        if spreads or samples is not None:
            self._spread(spreads, _table(samples))

    def _spread(self, spreads: dict[str, Any], table: Scenarios) -> None:
        plant = self.plant
        estimates = plant.parameters
        for name in [*spreads, *table]:
            if name not in estimates:
                raise InputError(
                    f"{type(plant).__name__} has no parameter {name!r}. "
                    f"Choose from: {', '.join(estimates)}."
                )
            if name in spreads and name in table:
                raise InputError(f"{name} has both a spread and a column of samples. Give one.")
        read = {n: as_spread(n, spreads[n], v) for n, v in estimates.items() if n in spreads}
        vars(self).update(spreads={name: s for name, s in read.items() if s}, samples=table)
        whole("The number of parameters with a spread", len(self.spreads), 0, MAX_UNCERTAIN)
        for end in (0, 1) if not self.certain else ():
            try:
                plant.replace(**{name: ends[end] for name, ends in self.range.items()})
            except InputError as error:
                raise InputError(f"The range holds an impossible plant: {error}") from None

    @property
    def certain(self) -> bool:
        return not self.spreads and not self.samples

    @property
    def range(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest value of every parameter."""
        ends = {name: (value, value) for name, value in self.plant.parameters.items()}
        ends |= {name: (spread.low, spread.high) for name, spread in self.spreads.items()}
        return ends | {name: (float(v.min()), float(v.max())) for name, v in self.samples.items()}

    @property
    def deviations(self) -> dict[str, float]:
        """The standard deviation of every parameter, in its own units, before the cut."""
        found = dict.fromkeys(self.plant.parameters, 0.0)
        found |= {name: spread.deviation for name, spread in self.spreads.items()}
        return found | {name: float(values.std()) for name, values in self.samples.items()}

    def alone(self) -> Scenarios:
        return self.plant.alone()

    def draw(self, count: int, seed: int = 0, sampling: str = "sobol") -> Scenarios:
        """Draw plants, evenly by a scrambled Sobol sequence or independently ("random")."""
        count = whole("scenarios", count, 1, MAX_SCENARIOS)
        seed = whole("seed", seed, 0, 2**63 - 1)
        sampling = one_of("sampling", sampling, SAMPLINGS)
        if self.certain:
            return self.plant.alone()
        shares = _shares(count, len(self.spreads) + bool(self.samples), seed, sampling)
        # Mirrored for a negative estimate, so that a plant's sign does not change its draws.
        drawn = {
            name: spread.quantile(1 - share if spread.high < 0 else share)
            for (name, spread), share in zip(self.spreads.items(), shares, strict=False)
        }
        for name, values in self.samples.items():
            drawn[name] = values[(shares[-1] * len(values)).astype(int)]
        return self._completed(drawn, count)

    def grid(self, levels: int = 2) -> Scenarios:
        """Plants that span the range: its corners, or with more `levels` its inside too."""
        shares = _lattice(len(self.spreads), levels)
        rows = len(next(iter(self.samples.values()), [0]))
        found = {name: np.tile(values, shares.shape[1]) for name, values in self.samples.items()}
        for (name, spread), share in zip(self.spreads.items(), shares, strict=True):
            found[name] = (spread.low * (1 - share) + spread.high * share).repeat(rows)
        return self._completed(found, rows * shares.shape[1])

    def cover(self) -> Scenarios:
        """The grid on which a constraint on the whole range is checked."""
        rows = len(next(iter(self.samples.values()), [0]))
        budget = (_FIRST_ORDER_COVER if isinstance(self.plant, FOPDT) else _COVER) / rows
        levels = int(budget ** (1 / max(len(self.spreads), 1)) + 1e-9)
        return self.grid(max(2, min(levels, _MOST_LEVELS)))

    def corners(self) -> list[Plant]:
        """The plants at the corners of the range."""
        return self.plants(self.grid())

    def plants(self, scenarios: Scenarios) -> list[Plant]:
        """The batch `scenarios` as separate plants."""
        rows = zip(*scenarios.values(), strict=True)
        return [self.plant.replace(**dict(zip(scenarios, row, strict=True))) for row in rows]

    def delayed(self, extra: float) -> "Uncertain":
        """The same plants, each with `extra` more delay."""
        if not extra:
            return self
        spreads, samples = dict(self.spreads), dict(self.samples)
        if "delay" in spreads:
            spreads["delay"] = spreads["delay"].shifted(extra)
        if "delay" in samples:
            samples["delay"] = samples["delay"] + extra
        plant = self.plant.replace(delay=self.plant.parameters["delay"] + extra)
        return Uncertain(plant, samples=samples or None, **spreads)

    def factor(self, scenarios: Scenarios) -> Factors:
        return self.model.factor(scenarios)

    def dynamics(self, scenarios: Scenarios, dt: float, scheme: Scheme) -> Dynamics:
        return self.plant.dynamics(scenarios, dt, scheme)

    def _completed(self, varied: Scenarios, count: int) -> Scenarios:
        estimates = self.plant.parameters.items()
        return {n: varied[n] if n in varied else np.full(count, v) for n, v in estimates}

    def __repr__(self) -> str:
        ranges = [f"{n} {a:.4g} to {b:.4g}" for n, (a, b) in self.range.items() if a != b]
        return f"Uncertain({', '.join([repr(self.plant), *ranges])})"


def as_uncertain(plant: Any) -> Uncertain:
    """Accept a plant, an `Uncertain`, a python-control system or a fit."""
    plant = getattr(plant, "uncertain", plant)
    return plant if isinstance(plant, Uncertain) else Uncertain(plant)


def at_rest(plant: Any) -> UncertaintySet:
    """Accept those or a `PlantSet`, and give the plants about their steady state.

    Of a fit, these are all the plants that its log allows.
    """
    if isinstance(plant, LinearPlant):
        return Uncertain(plant)
    if isinstance(plants := getattr(plant, "plants", None), UncertaintySet):
        return plants
    if isinstance(plant, UncertaintySet) and not isinstance(plant, Uncertain):
        return plant
    uncertain = as_uncertain(plant)
    if (model := uncertain.model) is uncertain.plant:
        return uncertain
    return Uncertain(model, samples=uncertain.samples or None, **uncertain.spreads)


def as_plant(plant: Any) -> Plant:
    """Accept a plant or a python-control system."""
    if isinstance(plant, Plant):
        return plant
    if any(kind.__module__.startswith("control.") for kind in type(plant).__mro__):
        return TransferFunction.from_control(plant)
    if hasattr(plant, "parts"):
        raise InputError(
            f"This needs a single plant, not a {type(plant).__name__}. "
            "To give one a spread, build it from Uncertain parts."
        )
    raise InputError(
        f"Expected a plant such as FOPDT or TransferFunction, not {type(plant).__name__}."
    )


def _table(samples: Any) -> Scenarios:
    if samples is None:
        return {}
    try:
        table = {name: np.array(samples[name], dtype=float, ndmin=1) for name in samples}
    except (TypeError, ValueError, IndexError):
        raise InputError("samples must be a DataFrame or a dict of columns of numbers.") from None
    if len({values.shape for values in table.values()}) != 1:
        raise InputError("samples needs at least one column, and columns of the same length.")
    for name, values in table.items():
        whole("The number of rows of samples", len(values), 1, MAX_SCENARIOS)
        if values.ndim > 1 or not np.isfinite(values).all():
            raise InputError(f"The column {name!r} of samples must hold only finite numbers.")
    return table


@lru_cache(maxsize=32)
def _shares(count: int, dimensions: int, seed: int, sampling: str) -> Array:
    """Points in the unit cube, one row for each dimension."""
    if sampling == "random":
        return np.random.default_rng(seed).random((dimensions, count))
    return sobol(count, dimensions, seed)


@lru_cache(maxsize=32)
def _lattice(dimensions: int, levels: int) -> Array:
    return np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=dimensions))).T
