"""The one result that every tuning method returns."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pidlab.analysis import Analysis, analyze, step_metrics
from pidlab.analysis.stability import stable
from pidlab.controllers import PID
from pidlab.errors import InputError
from pidlab.plants import Array, Factors, LinearPlant
from pidlab.simulation.continuous import settling_horizon, step_response
from pidlab.tuning import equation10
from pidlab.tuning.costs import step_costs
from pidlab.tuning.problem import Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pidlab.analysis.loops import LoopsAnalysis
    from pidlab.tuning.trial import Trial


@dataclass(frozen=True, repr=False)
class Tuning:
    """Tuned gains and what is known about them. All but `pid` is computed on first use.

    `method` is the method that answered, and `notes` says what it assumed or changed.
    """

    pid: PID
    method: str
    problem: Problem = field(compare=False)
    notes: tuple[str, ...] = ()
    predicted_cost: float | None = None

    @property
    def plant(self) -> LinearPlant:
        """The nominal plant."""
        return self.problem.model

    @cached_property
    def analysis(self) -> Analysis:
        """Margins on the nominal plant, with half a sample of delay where that is known."""
        return analyze(self.problem.plant.delayed(self._hold), self.pid)

    @property
    def _hold(self) -> float:
        return (self.problem.sample_time or 0.0) / 2

    @cached_property
    def sampled(self) -> bool:
        """Whether the sample time is too long to be taken as a mere delay."""
        return self.problem.sampled(self.pid)

    @cached_property
    def digital(self) -> "LoopsAnalysis":
        """Stability and Ms of the true digital loop, as `PID.realtime` runs it."""
        if self.problem.sample_time is None:
            raise InputError("There is no digital loop to analyse. Give tune a sample_time.")
        return analyze(self.problem.plant, self.pid, sample_time=self.problem.sample_time)

    @property
    def peaks(self) -> tuple[float, float]:
        """Ms on the nominal plant and in the range: the higher of the two kinds of analysis."""
        found: list[Any] = [self.analysis, self.digital] if self.sampled else [self.analysis]
        return max(a.ms for a in found), max(a.worst_ms for a in found)

    @cached_property
    def _trial(self) -> "Trial":
        from pidlab.tuning.trial import Trial, single_rig

        return Trial(single_rig(self.problem), self.problem, self.pid.gains[None])

    @cached_property
    def costs(self) -> Array:
        """The objective's cost on each of many fresh draws, which the tuning never saw.

        Without an integral a load leaves an offset for ever, and that offset is the cost.
        """
        problem, gains = self.problem, self.pid.gains
        if problem.objective is None:
            return equation10.fresh_costs(problem, gains)[:, 0]
        plants = problem.model.factor(problem.fresh_draws()).delayed(self._hold)
        steady = stable(plants, gains)
        found = np.full(plants.size, math.inf)
        if self.sampled and not self.digital.stable:
            return found
        tried = problem.bespoke or self.sampled
        if tried and (self.pid.ki or problem.objective.cost):
            found = self._trial.fresh_costs(gains[None]) if self.analysis.stable else found
        elif not self.pid.ki:
            found[steady] = abs(1 / (self.pid.kp + _inverse_static_gain(plants))[steady])
        elif steady.any():
            flipped = gains * np.where(np.arange(6) < 3, problem.sign, 1)
            found[steady] = step_costs(problem, plants.take(steady).times(problem.sign), flipped)[
                :, 0
            ]
        return np.where(steady, found, math.inf)

    @cached_property
    def cost(self) -> float:
        """The mean of `costs`, or the tail that `risk` asked for."""
        return float(self.problem.risk(self.costs))

    @cached_property
    def unweighted_overshoot(self) -> float:
        """Per cent overshoot on a controller that has no set-point weight, so b = 1."""
        return step_metrics(self.analysis.plant, replace(self.pid, b=1.0)).overshoot

    @cached_property
    def setpoint_filter(self) -> float:
        """The time constant of a set-point filter that does the work of b, or zero."""
        limit = getattr(self.problem.objective, "max_overshoot", None) or 10.0
        if not self.pid.ki or not self.unweighted_overshoot > limit:
            return 0.0
        plant, pid = self.analysis.plant.factors, replace(self.pid, b=1.0)
        t, y = step_response(plant, pid, settling_horizon(plant, pid))
        short, long, middles = 0.0, t[-1], (t[1:] + t[:-1]) / 2
        for _ in range(14):
            trial = (short + long) / 2
            peak = np.convolve(np.diff(y[0]), -np.expm1(-middles / trial))[: len(middles)].max()
            short, long = (trial, long) if 100 * (peak - 1) > 0.98 * limit else (short, trial)
        return float(long)

    @cached_property
    def safe(self) -> bool:
        """Whether Ms is within `max_ms` on the nominal plant and within 3 over the whole range."""
        (ms, worst), problem = self.peaks, self.problem
        return ms <= problem.max_ms * 1.00001 and worst <= problem.range_ms * 1.00001

    @property
    def verdict(self) -> str:
        """The margins in words."""
        (ms, worst), problem = self.peaks, self.problem
        if ms == math.inf:
            return "UNSTABLE on the nominal plant. Do not use these gains."
        if worst == math.inf:
            return "UNSTABLE on some plants in the range. Do not use these gains."
        if self.safe:
            across = "" if problem.plant.certain else f", and at most {worst:.2f} in the range"
            grade = "Robust" if ms <= 2.0001 else "Within your limit, but with thin margins"
            return f"{grade}: Ms is {ms:.2f} on the nominal plant{across}."
        if ms > problem.max_ms:
            return f"Stable, but Ms is {ms:.2f}, which exceeds max_ms = {problem.max_ms:g}."
        return f"Stable, but Ms reaches {worst:.2f} in the range, over {problem.range_ms:g}."

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data."""
        problem = self.problem
        return {
            "model": self.plant.to_dict(),
            "range": problem.plant.range,
            "sample_time": problem.sample_time,
            "method": self.method,
            "structure": problem.structure,
            "pid": asdict(self.pid),
            "analysis": self.analysis.to_dict(),
            "unweighted_overshoot": self.unweighted_overshoot,
            "setpoint_filter": self.setpoint_filter,
            "cost": self.cost,
            "predicted_cost": self.predicted_cost,
            "safe": self.safe,
            "verdict": self.verdict,
            "notes": list(self.notes),
        }

    def plot(self) -> "Figure":
        """Draw the loop's response to a set-point step and a load, over the range."""
        from pidlab.views.plots import plot_response, plot_tuning

        if self.problem.bespoke:
            return plot_response(self._trial.shown(self.pid))
        return plot_tuning(self)

    def __repr__(self) -> str:
        return "\n".join([f"{self.pid} by {self.method}", self.verdict, *self.notes])


def _inverse_static_gain(plants: Factors) -> Array:
    return np.asarray(
        (np.prod(-plants.poles, axis=1) / np.prod(-plants.zeros, axis=1)).real / plants.gain
    )
