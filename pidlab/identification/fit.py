"""`Fit`: a model fitted to a log, with its intervals, its noise and its notes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pidlab.logs import Log
from pidlab.plants import FOPDT, Uncertain

# How far sensor noise may move the output. More allows quicker gains, and wears the valve.
SHARE_OF_SPAN = 0.02
SHARE_OF_MOVE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model fitted to a log, with how far it can be trusted. Times are in seconds."""

    model: FOPDT
    uncertain: Uncertain  # its range is `intervals`
    intervals: dict[str, tuple[float, float]]  # 95 %, for gain, tau and delay
    rms: float  # of the residual, in the measurement's units
    noise: float  # standard deviation of the row-to-row sensor noise
    largest_move: float  # of the input
    predicted: np.ndarray = field(repr=False)  # at `log.t`
    log: Log
    notes: tuple[str, ...]
    disturbance_model: FOPDT | None = None

    @property
    def sample_time(self) -> float:
        """The median time between rows."""
        return self.log.sample_time

    def max_noise_gain(self, mv_span: float | None = None) -> float | None:
        """How much a controller may amplify this sensor's noise. None if there is no noise.

        The output's standard deviation may be 2 % of `mv_span`. Without a span, it is the lesser
        of a tenth of the largest move and 2 % of 100, or of the largest logged input if higher.
        """
        if mv_span is None:
            likely = max(100.0, float(np.abs(self.log.mv).max()))
            allowed = min(SHARE_OF_MOVE * self.largest_move, SHARE_OF_SPAN * likely)
        else:
            allowed = SHARE_OF_SPAN * mv_span
        # Integral action parks a coarse sensor between two readings, where it is at its noisiest.
        changes = np.abs(np.diff(self.log.pv))
        parked = min(changes[changes > 0].min() / 2, np.sqrt(3) * self.noise)
        return float(allowed / max(self.noise, parked)) if self.noise else None

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain data for JSON, without the signals."""
        log = self.log
        return {
            "model": _plain(self.model),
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
            f"{kind} model from {self.log.mv_name!r} to {self.log.pv_name!r} "
            f"({self.log.t.size:,} rows, {self.sample_time:.4g} s apart)"
        ]
        for name, (low, high) in self.intervals.items():
            value = f"{getattr(self.model, name):.4g}{units[name]}"
            lines.append(f"  {name:<6}{value:<16} 95 % interval {low:.3g} to {high:.3g}")
        lines.append(f"  RMS residual {self.rms:.4g}, sensor noise {self.noise:.2g}")
        return "\n".join([*lines, *self.notes])


def _plain(model: FOPDT) -> dict[str, Any]:
    return {name: getattr(model, name) for name in ("gain", "tau", "delay", "integrating")}
