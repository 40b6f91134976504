"""The one result that every tuning method returns, for one loop or for several."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pidlab.analysis import Analysis, analyze
from pidlab.analysis.step import setpoint_responses
from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers, Gains, PIDs
from pidlab.errors import InputError
from pidlab.plants import LinearPlant, System
from pidlab.simulation.closed_loop import controllers_for
from pidlab.tuning.backends.simulated_steps import SimulatedSteps
from pidlab.tuning.costs import score_on_fresh_draws
from pidlab.tuning.objective import USUAL_OVERSHOOT
from pidlab.tuning.overshoot import filter_time
from pidlab.tuning.problem import Problem
from pidlab.tuning.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tuned = TypeVar("Tuned", PID, Controllers)

_FILTER_SAMPLES = 1000  # Enough for a filter's time to three figures; the work is their square.


@dataclass(frozen=True, repr=False)
class Tuning(Generic[Tuned]):
    """Tuned gains and what is known about them. All but `pid` is computed on first use.

    `pid` is one `PID` or, for a `TransferMatrix`, a `Cascade` or `Feedforward`, a tuple of all
    the controllers. `method` is the method that answered, and `notes` says what it assumed or
    changed. `by_formula` marks a classical rule's own gains, which no limit has shaped.
    """

    pid: Tuned
    method: str
    problem: Problem = field(compare=False)
    notes: tuple[str, ...] = ()
    predicted_cost: float | None = None
    by_formula: bool = False

    @cached_property
    def controllers(self) -> Controllers:
        """Every controller as a tuple, also for a single loop."""
        return controllers_for(self.problem.system, self.pid)

    @property
    def plant(self) -> LinearPlant | System:
        """The nominal plant of a single loop, or else the whole system.

        For a fit it is the first-order summary, and `analysis.plant` is the best fit.
        """
        return self.problem.system if self.problem.multiloop else self.problem.summary.model

    @cached_property
    def analysis(self) -> Analysis:
        """The margins. A single loop's sample time counts here as half a sample of delay."""
        problem = self.problem
        if problem.multiloop:
            return analyze(problem.system, self.pid, sample_time=problem.sample_time)
        return analyze(problem.uncertainty.delayed(problem.hold_delay), self.pid)

    @cached_property
    def sampled(self) -> bool:
        """Whether the sample time is too long to be taken as a mere delay."""
        return self.problem.is_digital(self.controllers)

    @cached_property
    def digital(self) -> Analysis:
        """The margins of the true digital loop, as `PID.realtime` runs it."""
        if self.problem.sample_time is None:
            raise InputError("There is no digital loop to analyse. Give tune a sample_time.")
        if self.analysis.sample_time:
            return self.analysis
        return analyze(self.problem.plant, self.pid, sample_time=self.problem.sample_time)

    @property
    def _analyses(self) -> list[Analysis]:
        return [self.analysis, self.digital] if self.sampled else [self.analysis]

    @cached_property
    def _verdict(self) -> Verdict:
        return Verdict.of(self.problem, self._analyses)

    @property
    def peaks(self) -> tuple[float, float]:
        """Ms on the nominal plant, and its highest in the range, by the worse kind of analysis."""
        return self._verdict.ms, self._verdict.worst_ms

    @property
    def safe(self) -> bool:
        """Whether Ms is within `max_ms` on the nominal plant, and within its limit in the range.

        That limit is 3, or for a fit 2, unless a `PlantSet` gives its own.
        """
        return self._verdict.safe

    @property
    def headline(self) -> str:
        """The first line of the `verdict`, which speaks only of the margins."""
        return str(self._verdict)

    @cached_property
    def verdict(self) -> str:
        """The margins in words. For a fit, further lines speak of the plant and of the test."""
        limited: PIDs | None = None if self.by_formula else Gains.of(self.controllers)[0]
        return "\n".join([self.headline, *self._verdict.on_the_log(limited)])

    @cached_property
    def costs(self) -> Array:
        """The objective's cost on each of many fresh draws, which the tuning never saw.

        Without an integral a load leaves an offset for ever, and that offset is the cost. Of a
        `PlantSet`, the draws are its members.
        """
        stable = all(each.stable for each in self._analyses)
        return score_on_fresh_draws(self.problem, self.controllers, stable)

    @cached_property
    def cost(self) -> float:
        """The mean of `costs`, or the tail that `risk` asked for."""
        return float(self.problem.risk(self.costs))

    @cached_property
    def _unweighted(self) -> Analysis:
        count: int = self.problem.system.setpoints
        weighted: list[PID] = [c for c in self.controllers[:count] if isinstance(c, PID)]
        plain = (*(replace(pid, b=1.0) for pid in weighted), *self.controllers[count:])
        return replace(self.analysis, controllers=plain)

    @property
    def unweighted_overshoot(self) -> float:
        """Per cent overshoot on a controller that has no set-point weight, so b = 1."""
        return self._unweighted.overshoot

    @cached_property
    def setpoint_filter(self) -> float:
        """The time constant of a set-point filter that does the work of b, or zero."""
        limit, loop = self.problem.objective.max_overshoot or USUAL_OVERSHOOT, self._unweighted
        if not (getattr(self.controllers[0], "ki", 0.0) and self.unweighted_overshoot > limit):
            return 0.0
        times = []
        for response in setpoint_responses(loop.system, loop.controllers, loop.sample_time):
            t, y = response.over(response.horizon)
            stride = max(len(t) // _FILTER_SAMPLES, 1)
            times.append(filter_time(t[::stride], y[::stride], limit))
        return max(times)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data."""
        problem, controllers = self.problem, [asdict(each) for each in self.controllers]
        ranges = [
            loop.range
            for loop in (problem.system.parts if problem.multiloop else [problem.summary])
        ]
        structures = [loop.structure for loop in problem.loops]

        def for_each(values: list[Any]) -> Any:
            return values if problem.multiloop else values[0]

        return {
            "model": self.plant.to_dict(),
            "range": for_each(ranges),
            "sample_time": problem.sample_time,
            "method": self.method,
            "structure": for_each(structures),
            "pid": for_each(controllers),
            "controllers": dict(zip(problem.system.names, controllers, strict=True)),
            "analysis": self.analysis.to_dict(),
            "unweighted_overshoot": self.unweighted_overshoot,
            "setpoint_filter": self.setpoint_filter,
            "cost": self.cost,
            "predicted_cost": self.predicted_cost,
            "safe": self.safe,
            "verdict": self.verdict,
            "notes": list(self.notes),
        }

    def plot(self, *, time_unit: str = "") -> "Figure":
        """Draw the response to a step in each set-point and then in each load, over the range."""
        from pidlab.views.plots import plot_response, plot_tuning

        if not (self.problem.needs_simulation or self.sampled):
            return plot_tuning(self, time_unit=time_unit)
        run = SimulatedSteps(self.problem, self.controllers).shown(self.controllers)
        return plot_response(run, time_unit=time_unit)

    def __repr__(self) -> str:
        gains: list[str] = [f"{self.pid} by {self.method}"]
        if self.problem.multiloop:
            named = zip(self.problem.system.names, self.controllers, strict=True)
            gains = [f"{name}: {controller}" for name, controller in named]
        return "\n".join([*gains, self.verdict, *self.notes])
