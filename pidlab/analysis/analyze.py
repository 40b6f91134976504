"""`analyze`: the stability, margins and step metrics of given controllers on a given plant."""

import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pidlab.analysis.margins import Margins, margins_of_each_loop, swept_margins
from pidlab.analysis.openings import Opening, openings
from pidlab.analysis.peaks import all_peaks
from pidlab.analysis.step import StepMetrics, setpoint_metrics
from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers, Gains
from pidlab.errors import positive
from pidlab.plants import LinearPlant, SingleLoop, System, UncertaintySet, as_system
from pidlab.plants.system import Batch
from pidlab.simulation.closed_loop import controllers_for
from pidlab.simulation.time_scales import system_time_scales


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    """How far a loop is from instability, with exact delays and exact sampling.

    Every figure but `worst_ms` is the nominal plant's, and is computed on first use. Of several
    loops, each is changed in turn while the others stay closed, and the worst figure counts.

    An unstable loop never shows a reassuring number: its peaks are infinite, its gain margin is
    below one and its phase margin is negative.
    """

    system: System
    controllers: Controllers
    sample_time: float | None = None

    @property
    def plant(self) -> LinearPlant | System:
        """The nominal plant of a single loop, or else the whole system."""
        return self.system.models[0] if isinstance(self.system, SingleLoop) else self.system

    @property
    def uncertain(self) -> UncertaintySet | System:
        """The same with its range."""
        return self.system.parts[0] if isinstance(self.system, SingleLoop) else self.system

    @property
    def pid(self) -> PID | Controllers:
        """The controller, or all of them if there are several."""
        first, *others = self.controllers
        return first if isinstance(first, PID) and not others else self.controllers

    @cached_property
    def peaks(self) -> dict[str, float]:
        """Ms by name, of the whole and then of each loop that can run with the others in manual.

        For interacting loops the whole's is the largest singular value of S. In a cascade, the
        outer loop's is taken with the inner loop closed.
        """
        if self._swept:
            return {self.system.names[0]: self._swept[0]}
        return {name: float(ms[0]) for name, ms in self.peaks_over(self.system.alone()).items()}

    def peaks_over(self, batch: Batch) -> dict[str, Array]:
        """`peaks` for each system of a batch."""
        return all_peaks(self.system, batch, self.controllers, self.sample_time)

    @property
    def ms(self) -> float:
        """The peak of the sensitivity S. In a cascade, the higher of the two loops'."""
        if self._swept:
            return self._swept[0]
        return max(ms for name, ms in self.peaks.items() if name not in self.peaks_in_manual)

    @cached_property
    def peaks_in_manual(self) -> dict[str, float]:
        """Those of `peaks` that only apply while other loops are in manual."""
        if self._swept:
            return {}
        return {one.name: self.peaks[one.name] for one in self._openings if one.in_manual}

    @property
    def stable(self) -> bool:
        """Whether the closed loop is stable."""
        return self.ms < math.inf

    @cached_property
    def range_peaks(self) -> tuple[Batch, Array]:
        """The plants of the range that were checked, and the highest of all `peaks` on each."""
        if self.system.certain:
            return self.system.alone(), np.array([max(self.peaks.values())])
        return self.system.worst_corners(
            lambda batch: np.max([*self.peaks_over(batch).values()], axis=0)
        )

    @property
    def worst_ms(self) -> float:
        """The highest Ms in the plant's range: infinite if any plant there is unstable."""
        return max(*self.peaks.values(), float(self.range_peaks[1].max()))

    @property
    def mt(self) -> float:
        """The peak of the complementary sensitivity T."""
        return self._margins.mt

    @property
    def gain_margin(self) -> float:
        """The factor by which the plant's gain may rise before the loop is unstable."""
        return self._margins.gain_margin

    @property
    def lower_gain_margin(self) -> float:
        """The factor to which it may fall. Zero unless the plant needs feedback to be stable."""
        return self._margins.lower_gain_margin

    @property
    def phase_margin(self) -> float:
        """In degrees."""
        return self._margins.phase_margin

    @property
    def delay_margin(self) -> float:
        """How much delay may be added. For a digital loop it is exact only in whole samples."""
        return self._margins.delay_margin

    @property
    def crossovers(self) -> tuple[float, ...]:
        """The angular frequencies at which the loop gain passes one."""
        return self._margins.crossovers

    @cached_property
    def step(self) -> StepMetrics:
        """Metrics of the response to a small step in the set-point."""
        if not self.stable:
            return StepMetrics.unstable()
        return setpoint_metrics(self.system, self.controllers, self.sample_time)

    @property
    def overshoot(self) -> float:
        """Set-point overshoot, in per cent."""
        return self.step.overshoot

    @property
    def settling_time(self) -> float:
        """Time until the output stays within 2 % of its final value."""
        return self.step.settling_time

    @cached_property
    def _openings(self) -> list[Opening]:
        nominal = [model.factors for model in self.system.models]
        return openings(self.system, nominal, self.sample_time)

    @cached_property
    def _swept(self) -> tuple[float, Margins] | None:
        """For one continuous loop, a single compiled sweep gives Ms and every margin."""
        if self.sample_time is not None or len(self.system.loop_parts) > 1:
            return None
        return swept_margins(self.system.models[0].factors, self.controllers[0].gains)

    @property
    def _margins(self) -> Margins:
        return self._swept[1] if self._swept else self._margins_of_each_loop

    @cached_property
    def _margins_of_each_loop(self) -> Margins:
        scales = system_time_scales(self.system, self.controllers)
        return margins_of_each_loop(self._openings, Gains.of(self.controllers), scales, self.stable)

    def to_dict(self) -> dict[str, Any]:
        """The analysis as plain data."""
        names = (
            "stable ms mt gain_margin lower_gain_margin phase_margin delay_margin worst_ms peaks"
        )
        return {name: getattr(self, name) for name in names.split()} | {"step": asdict(self.step)}

    def __repr__(self) -> str:
        if not self.stable:
            return f"UNSTABLE (phase margin {self.phase_margin:.3g}°)"
        each = [
            f"{name.lower()} {f'{peak:.2f}' if peak < math.inf else 'UNSTABLE'}"
            for name, peak in self.peaks.items()
        ]
        details = f" ({', '.join(each)})" if len(each) > 1 else ""
        return (
            f"stable: Ms {self.ms:.2f}{details}, Mt {self.mt:.2f}, "
            f"gain margin {self.gain_margin:.3g}, phase margin {self.phase_margin:.3g}°, "
            f"delay margin {self.delay_margin:.3g}"
        )


def analyze(plant: Any, pid: PID | Controllers, *, sample_time: float | None = None) -> Analysis:
    """Find the stability, margins and step metrics of `pid` on the nominal `plant`.

    For an `ODE` they are those of its linearisation. A `TransferMatrix`, a `Cascade` or
    `Feedforward` takes all its controllers. With a `sample_time`, they are digital.

    >>> from pidlab import FOPDT, PID
    >>> analyze(FOPDT(gain=1, tau=1, delay=1), PID(kp=0.5, ki=0.5))
    stable: Ms 1.59, Mt 1.00, gain margin 3.14, phase margin 61.4°, delay margin 2.14
    """
    system = as_system(plant)
    sample_time = None if sample_time is None else positive("sample_time", sample_time)
    return Analysis(system, controllers_for(system, pid), sample_time)
