"""Summarise how much more a trained rule's gains cost than the optimiser's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pidlab.plants import Array

# An unstable loop's cost is infinite. A finite stand-in keeps the statistics defined, and any
# that it has swamped is printed as "unbounded".
_UNSTABLE_COST = 1e200
_UNBOUNDED_PERCENT = 1e6


class Excess(NamedTuple):
    """Cost above the optimiser's, class by class, in per cent."""

    mean: float
    median: float
    percentile_99: float

    @classmethod
    def of(cls, costs: Array, best: Array) -> "Excess":
        """Compare each class's cost with the optimiser's `best` for that class."""
        excess = 100 * (np.fmin(costs, _UNSTABLE_COST) / best - 1)
        median, percentile_99 = np.quantile(excess, [0.5, 0.99], method="higher").tolist()
        return cls(float(excess.mean()), median, percentile_99)

    def __str__(self) -> str:
        mean, median, top = (f"{x:+.1f} %" if x < _UNBOUNDED_PERCENT else "unbounded" for x in self)
        return f"mean {mean}, median {median}, 99th percentile {top}"


@dataclass(frozen=True, repr=False)
class Gap:
    """A rule beside the optimiser, on `classes` that it never saw, scored on fresh draws.

    `raw` gains may break a constraint, and so look cheaper than the optimum. `checked`
    counts the answers that the rule gave itself. The shares say how often it had to back off,
    and how often it passed the class to the optimiser.
    """

    classes: int
    raw: Excess
    checked: Excess
    backed_off: float
    passed_on: float

    def __repr__(self) -> str:
        return (
            f"Cost above the optimiser's on {self.classes:,} held-out classes:\n"
            f"  raw      {self.raw}\n  checked  {self.checked}\n"
            f"{self.backed_off:.1%} were backed off and {self.passed_on:.1%} went to the optimiser."
        )
