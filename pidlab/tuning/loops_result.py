"""What tuning returns for interacting loops, a cascade or feedforward."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pidlab.analysis.loops import LoopsAnalysis
from pidlab.controllers import PID
from pidlab.controllers.loops import LeadLag
from pidlab.plants import Array
from pidlab.plants.system import Network
from pidlab.simulation.closed_loop import controller_gains
from pidlab.tuning.problem import Problem
from pidlab.tuning.trial import Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class LoopsTuning:
    """Tuned controllers, in the order of `plant.names`, and what is known about them."""

    pid: tuple[PID | LeadLag, ...]
    trial: Trial = field(compare=False)
    assumptions: tuple[str, ...] = ()
    method: str = "stochastic"

    @property
    def plant(self) -> Network:
        return self.trial.rig.network

    @property
    def problem(self) -> Problem:
        return self.trial.problem

    @property
    def notes(self) -> tuple[str, ...]:
        corners = "The range has too many corners to check them all. The worst was searched for."
        return self.assumptions + self.trial.notes + (corners,) * self.plant.searched

    @cached_property
    def analysis(self) -> LoopsAnalysis:
        return LoopsAnalysis.of(self.plant, self.pid, self.problem.sample_time)

    @cached_property
    def costs(self) -> Array:
        """The objective's cost, summed over the loops' steps, on each of many fresh draws."""
        return self.trial.fresh_costs(*controller_gains(self.plant, self.pid))

    @property
    def cost(self) -> float:
        """The mean of `costs`, or the tail that `risk` asked for."""
        return float(self.problem.risk(self.costs))

    @property
    def safe(self) -> bool:
        """Whether Ms is within `max_ms`, and within 3 over the range and with loops in manual."""
        found, problem = self.analysis, self.problem
        return found.ms <= problem.max_ms * 1.0002 and found.worst_ms <= problem.range_ms * 1.0002

    @property
    def verdict(self) -> str:
        """The margins in words."""
        found = self.analysis
        if found.worst_ms == math.inf:
            return "UNSTABLE in some case. Do not use these gains."
        across = "" if self.plant.certain else f", and at most {found.worst_ms:.2f} in the range"
        if len(self.plant.scales) > 1:
            _, *alone = found.peaks.values()
            across += f". With the others in manual, a loop's is at most {max(alone):.2f}"
        grade = "Robust" if found.ms <= 2.0001 else "Within your limit, but with thin margins"
        grade = grade if self.safe else "Stable, but over the limit"
        return f"{grade}: Ms is {found.ms:.2f} on the nominal plant{across}."

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data."""
        return {
            "controllers": dict(zip(self.plant.names, map(asdict, self.pid), strict=True)),
            "analysis": self.analysis.to_dict(),
            "sample_time": self.problem.sample_time,
            **{name: getattr(self, name) for name in ("method", "cost", "safe", "verdict")},
            "notes": list(self.notes),
        }

    def plot(self) -> "Figure":
        """Draw the response to a step in each set-point, and then in each load."""
        return self.trial.shown(self.pid).plot()

    def __repr__(self) -> str:
        lines = [f"{name}: {pid}" for name, pid in zip(self.plant.names, self.pid, strict=True)]
        return "\n".join([*lines, self.verdict, *self.notes])
