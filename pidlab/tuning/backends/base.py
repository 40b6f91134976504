"""What the constraints and the optimiser ask about a loop's response to a step."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from pidlab.compiled import Array
from pidlab.controllers.gains import Gains, PIDs
from pidlab.tuning.problem import Problem


class StepMeasures(NamedTuple):
    """Smooth measures, each with one column for each candidate."""

    cost: Array
    """On a logarithmic scale. If there are several rows, the highest counts."""
    overshoots: Array
    """On the nominal plant, in per cent. Every row must keep the limit."""


class Backend(ABC):
    """Measures the steps of `problem`, in which it may have settled what the user left open."""

    problem: Problem

    @abstractmethod
    def near(self, centre: PIDs, costed: bool = True) -> Callable[[Gains], StepMeasures]:
        """Quick, smooth measures of gains close to `centre`. Unless `costed`, only overshoots."""

    @abstractmethod
    def cost(self, pids: PIDs) -> float:
        """The objective on the plants that are tuned for, to rank a few answers by."""

    @abstractmethod
    def overshoot(self, pids: PIDs) -> float:
        """The highest set-point overshoot on the nominal plant, in per cent, measured finely."""

    @abstractmethod
    def largest_weights(self, pids: PIDs, ceiling: float, highest: Array) -> Array:
        """For each set-point, the largest weight b up to `highest` that keeps the `ceiling`."""

    def settles(self, pids: PIDs) -> bool:
        """Whether the steps die out on every plant. On a linear loop, stability says so."""
        return True
