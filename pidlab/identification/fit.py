"""`Fit`: the plants that a log allows, their first-order summary, and the sensor's noise."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pidlab.identification.findings import Findings
from pidlab.identification.noise import NoiseSpectrum
from pidlab.logs import Log
from pidlab.plants import FOPDT, LinearPlant, PlantSet, Uncertain
from pidlab.tuning.evidence import Evidence

# How far sensor noise may move the output. More allows quicker gains, and wears the valve.
SHARE_OF_SPAN = 0.01
SHARE_OF_MOVE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What a log says of its plant. Times are in seconds.

    Attributes:
        plants: The `best` fit of any shape, and the plants that outline all that the log allows.
            `tune`, `analyze` and `simulate` use these.
        model: The first-order summary, from which the classical and neural methods start.
        uncertain: The summary, with its `intervals` as its range.
        rms: Of the summary's residual, in the measurement's unit.
        noise: The standard deviation of the sensor's noise, from row to row.
        largest_move: Of the controller's output.
        predicted: The summary's response at each of `log.t`, and `best_predicted` the best fit's.
    """

    plants: PlantSet
    model: FOPDT
    uncertain: Uncertain
    findings: Findings
    rms: float
    noise: float
    spectrum: NoiseSpectrum
    largest_move: float
    predicted: np.ndarray = field(repr=False)
    best_predicted: np.ndarray = field(repr=False)
    log: Log
    disturbance_model: FOPDT | None = None

    @property
    def best(self) -> LinearPlant:
        """The best model of any shape. Where the gain varies, it has the highest."""
        return self.plants.model

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95 % intervals for the summary's gain, tau and delay."""
        return self.uncertain.range

    @property
    def notes(self) -> tuple[str, ...]:
        """How the log was read, what was found in it, and what it could not show."""
        reserves = (f"Reserve: {reserve}." for reserve in self.findings.reserves)
        return *self.log.notes, *self.findings.found, *reserves

    @property
    def sample_time(self) -> float:
        """The median time between rows."""
        return self.log.sample_time

    def max_noise_gain(self, mv_span: float | None = None) -> float | None:
        """How much a controller may amplify this sensor's white noise. None if there is no noise.

        The output's standard deviation may be 1 % of `mv_span`. Without a span, it is the lesser
        of a tenth of the largest move and 1 % of 100, or of the largest logged input if higher.
        """
        if mv_span is None:
            likely = max(100.0, float(np.abs(self.log.mv).max()))
            allowed = min(SHARE_OF_MOVE * self.largest_move, SHARE_OF_SPAN * likely)
        else:
            allowed = SHARE_OF_SPAN * mv_span
        return allowed / white if (white := self._white_noise) else None

    @property
    def _white_noise(self) -> float:
        # Integral action parks a coarse sensor where it flips between two readings. Averaged over
        # set-points, that has twice the variance of plain rounding.
        changes = np.abs(np.diff(self.log.pv))
        rounding = min(changes[changes > 0].min() / np.sqrt(12), self.noise)
        parked = np.sqrt(2) * rounding
        return float(max(self.spectrum.white, parked))

    def evidence(self, mv_span: float | None = None) -> Evidence:
        """What `tune` needs beyond the `plants`."""
        colour = self.spectrum.variances / (self._white_noise**2 or 1.0)
        return Evidence(
            summary=self.uncertain,
            max_noise_gain=self.max_noise_gain(mv_span),
            noise_frequencies=self.spectrum.frequencies,
            noise_variances=colour,
            **self.findings._asdict(),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data for JSON, without the signals."""
        log = self.log
        return {
            "model": _plain(self.model),
            "best": self.best.to_dict(),
            "plants": len(self.plants),
            "findings": self.findings._asdict(),
            "rms": self.rms,
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
            "noise": self.noise,
            "sample_time": self.sample_time,
            "time_unit": log.time_unit,
            "largest_move": self.largest_move,
            "columns": {
                "time": log.time_name,
                "mv": log.mv_name,
                "pv": log.pv_name,
                "sp": log.sp_name,
                "disturbance": log.disturbance_name,
            },
            "rows": int(log.t.size),
            "left_out": dict(log.left_out),
            "disturbance_model": self.disturbance_model and _plain(self.disturbance_model),
            "notes": list(self.notes),
        }

    def plot(self) -> Any:
        """Draw the data and the fit, and return the figure."""
        from pidlab.views.signals import plot_fit

        return plot_fit(self)

    def __repr__(self) -> str:
        kind = "Integrating" if self.model.integrating else "Self-regulating"
        units = {"gain": " per s" if self.model.integrating else "", "tau": " s", "delay": " s"}
        lines = [
            f"{kind} first-order summary from {self.log.mv_name!r} to {self.log.pv_name!r} "
            f"({self.log.t.size:,} rows, {self.sample_time:.4g} s apart)"
        ]
        for name, (low, high) in self.intervals.items():
            value = f"{getattr(self.model, name):.4g}{units[name]}"
            lines.append(f"  {name:<6}{value:<16} 95 % interval {low:.3g} to {high:.3g}")
        lines.append(f"  RMS residual {self.rms:.4g}, sensor noise {self.noise:.2g}")
        lines.append(f"Best fit, {self.best}")
        lines.append(f"  with {len(self.plants) - 1} more plants that outline what the log allows")
        return "\n".join([*lines, *self.notes])


def _plain(model: FOPDT) -> dict[str, Any]:
    return {name: getattr(model, name) for name in ("gain", "tau", "delay", "integrating")}
