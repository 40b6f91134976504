"""How to sum up the costs of many possible plants in one number: their mean, or their tail."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidlab.compiled import Array
from pidlab.errors import InputError


@dataclass(frozen=True)
class Risk:
    """The mean of the costs above the quantile `level`: 0 is the mean and 1 the worst case."""

    level: float = 0.0

    @classmethod
    def parse(cls, given: Any) -> "Risk":
        """Read "mean", "worst", "cvar" (at 0.9), "cvar95", ("cvar", 0.95) or a bare level."""
        if isinstance(given, Risk):
            return given
        text = " ".join(map(str, given)) if isinstance(given, tuple) else str(given)
        named = {"mean": 0.0, "cvar": 0.9, "worst": 1.0}
        if text.lower() in named:
            return cls(named[text.lower()])
        found = re.fullmatch(
            r"(?:cvar[ :_=@-]?)?(0?\.\d+)|cvar[ :_=@-]?(\d\d(?:\.\d+)?)", text.lower()
        )
        if not found:
            raise InputError(
                f"Unknown risk {given!r}. Choose 'mean', 'worst', 'cvar' (the mean of the worst "
                "tenth), or a CVaR level between 0 and 1 such as 0.95."
            )
        return cls(float(found[1]) if found[1] else float(found[2]) / 100)

    def __call__(self, costs: Array) -> Array:
        """Sum up `costs` over their first axis."""
        if self.level == 0:
            return np.asarray(costs.mean(axis=0))
        tail = max((1 - self.level) * len(costs), 1.0)
        weights = np.minimum(tail - np.arange(np.ceil(tail)), 1) / tail
        return np.asarray(weights @ np.sort(costs, axis=0)[::-1][: len(weights)])

    def terms(self, costs: Array) -> Array:
        """Rows of which the highest is the risk, and which are smooth where that has a crease."""
        return costs if self.level == 1 else self(costs)[None]

    def __str__(self) -> str:
        return {0.0: "expected", 1.0: "worst"}.get(self.level, f"CVaR({self.level:g})")
