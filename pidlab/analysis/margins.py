"""Stability and margins of a PID loop."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from pidlab.analysis.step import StepMetrics, linear_loop, step_metrics
from pidlab.analysis.sweep import sensitivity_peaks, sweep
from pidlab.controllers import PID
from pidlab.plants import LinearPlant, Uncertain, as_uncertain
from pidlab.plants.system import Network


@dataclass(frozen=True, repr=False)
class Analysis:
    """How far a loop is from instability, computed with the exact delay.

    `ms` and `mt` are the peaks of S and T in size. The loop stays stable while the plant's gain is
    multiplied by anything between `lower_gain_margin` and `gain_margin`, and while less than
    `delay_margin` is added to its delay. `phase_margin` is in degrees.

    An unstable loop never shows a reassuring number: its peaks are infinite, its gain margin is
    below one and its phase margin is negative.
    """

    stable: bool
    ms: float
    mt: float
    gain_margin: float
    lower_gain_margin: float
    phase_margin: float
    delay_margin: float
    crossovers: tuple[float, ...]
    plant: LinearPlant = field(compare=False)
    pid: PID = field(compare=False)
    uncertain: Uncertain = field(compare=False)

    @cached_property
    def step(self) -> StepMetrics:
        """Metrics of the response to a unit step in the set-point."""
        return step_metrics(self.plant, self.pid)

    @property
    def overshoot(self) -> float:
        """Set-point overshoot, in per cent."""
        return self.step.overshoot

    @property
    def settling_time(self) -> float:
        """Time until the output stays within 2 % of its final value."""
        return self.step.settling_time

    @cached_property
    def worst_ms(self) -> float:
        """The highest Ms in the plant's range: infinite if any plant there is unstable."""
        plants = self.plant.factor(self.uncertain.cover())
        return max(self.ms, float(sensitivity_peaks(plants, self.pid.gains).max()))

    def to_dict(self) -> dict[str, Any]:
        names = "stable ms mt gain_margin lower_gain_margin phase_margin delay_margin worst_ms"
        return {name: getattr(self, name) for name in names.split()} | {"step": asdict(self.step)}

    def __repr__(self) -> str:
        if not self.stable:
            return f"UNSTABLE (phase margin {self.phase_margin:.3g}°)"
        return (
            f"stable: Ms {self.ms:.2f}, Mt {self.mt:.2f}, gain margin {self.gain_margin:.3g}, "
            f"phase margin {self.phase_margin:.3g}°, delay margin {self.delay_margin:.3g}"
        )


def analyze(plant: Any, pid: Any, *, sample_time: float | None = None) -> Any:
    """Find the stability, margins and step metrics of `pid` on the nominal `plant`.

    That is an `Analysis`; for an `ODE`, of its linearisation. With several controllers, or the
    `sample_time` of a digital one, it is a `LoopsAnalysis`: stability and peaks of sensitivity.

    >>> from pidlab import FOPDT, PID
    >>> analyze(FOPDT(gain=1, tau=1, delay=1), PID(kp=0.5, ki=0.5))
    stable: Ms 1.59, Mt 1.00, gain margin 3.14, phase margin 61.4°, delay margin 2.14
    """
    if sample_time is not None or isinstance(plant, Network):
        from pidlab.analysis.loops import LoopsAnalysis

        return LoopsAnalysis.of(plant, pid, sample_time)
    uncertain = as_uncertain(plant)
    nominal = linear_loop(uncertain, pid)
    stable, (ms, mt, inside, outside), limit, found, phases = sweep(*nominal.factors, pid.gains)
    crossings = tuple(found.tolist())
    spare = [angle + math.pi for angle in phases.tolist()]
    given = nominal, pid, uncertain
    if not stable:
        angle = -abs(math.degrees(min(spare, default=math.inf)))
        return Analysis(
            False, math.inf, math.inf, 1 / outside, 1 / outside, angle, 0.0, crossings, *given
        )
    angle = min((abs(math.remainder(a, math.tau)) for a in spare), default=math.inf)
    delay = min((a % math.tau / w for a, w in zip(spare, crossings, strict=True)), default=math.inf)
    # A gain that is still above one at high frequency cannot take any delay at all.
    delay = 0.0 if abs(limit) >= 1 else delay
    upper = 1 / inside if inside else math.inf
    return Analysis(True, ms, mt, upper, 1 / outside, math.degrees(angle), delay, crossings, *given)
