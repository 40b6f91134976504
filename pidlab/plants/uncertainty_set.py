"""What tuning needs to know of a plant that is not known exactly."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from pidlab.compiled import Array
from pidlab.plants.base import LinearPlant, Plant, Scenarios
from pidlab.plants.dynamics import Dynamics, Scheme
from pidlab.plants.factors import Factors

RANGE_MS = 3.0
"""The usual limit on Ms for every plant in the range. It still leaves a gain margin of 1.5."""


class UncertaintySet(ABC):
    """A best guess, the *nominal* `plant`, and the *range* of plants that the real one may be.

    `Uncertain` spreads the parameters of one model, and `PlantSet` lists models of any shape.
    Each hands out batches of its plants as `Scenarios`, which always have a column `delay`.
    """

    plant: Plant

    @property
    def model(self) -> LinearPlant:
        """The nominal plant about its steady state."""
        return self.plant.at_rest()

    @property
    @abstractmethod
    def certain(self) -> bool:
        """Whether the range holds the nominal plant alone."""

    @property
    @abstractmethod
    def range(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest value of every parameter that the plants share."""

    @abstractmethod
    def alone(self) -> Scenarios:
        """The nominal plant as a batch of one."""

    @abstractmethod
    def draw(self, count: int, seed: int = 0, sampling: str = "sobol") -> Scenarios:
        """Up to `count` typical plants, over which a cost is averaged."""

    @abstractmethod
    def grid(self) -> Scenarios:
        """The extreme plants of the range."""

    @abstractmethod
    def cover(self) -> Scenarios:
        """The plants on which a constraint on the whole range is checked."""

    @abstractmethod
    def delayed(self, extra: float) -> Self:
        """The same plants, each with `extra` more delay."""

    @abstractmethod
    def factor(self, scenarios: Scenarios) -> Factors:
        """The zeros, poles, gain and delay of each plant of `scenarios`."""

    @abstractmethod
    def dynamics(self, scenarios: Scenarios, dt: float, scheme: Scheme) -> Dynamics:
        """The plants of `scenarios`, ready for the rollout."""

    def usual_ms_limit(self, max_ms: float) -> float:
        """The limit on Ms in the range, where `max_ms` is the nominal plant's."""
        return max(RANGE_MS, max_ms)

    def ms_limits(self, scenarios: Scenarios, max_ms: float) -> Array:
        """The limit on Ms for each plant of `scenarios`: the usual one, unless it has its own."""
        return np.full(len(scenarios["delay"]), self.usual_ms_limit(max_ms))
