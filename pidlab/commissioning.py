"""From a tuning to the numbers for one real controller, checked as that controller runs them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pidlab.controllers import PID, Faceplate, Settings, preset
from pidlab.errors import InputError
from pidlab.tuning import Tuning
from pidlab.tuning.constraints import Promises
from pidlab.tuning.stochastic import stochastic

_OFFSET = "Offset after a load step"


@dataclass(frozen=True, repr=False)
class Recommendation:
    """What to enter, the loop that results (`running`), and the loop as it is (`present`)."""

    settings: Settings
    running: Tuning
    present: Tuning | None = None

    def comparison(self) -> dict[str, dict[str, float]]:
        """The figures that matter, for the present gains if known and for the new ones."""
        loops = {"Present": self.present, "New": self.running}
        found = {name: figures(loop) for name, loop in loops.items() if loop is not None}
        rows = dict.fromkeys(row for column in found.values() for row in column)
        # Where only one has an integral: it leaves no offset, and the other's error never ends.
        return {
            name: {
                row: column.get(row, 0.0 if row == _OFFSET and column["Ms"] < np.inf else np.inf)
                for row in rows
            }
            for name, column in found.items()
        }

    def to_dict(self) -> dict[str, Any]:
        present = self.present and {
            "pid": asdict(self.present.pid),
            "verdict": self.present.verdict,
        }
        return {
            "controller": self.settings.title,
            "enter": {entry.name: entry.value for entry in self.settings.entries},
            "units": {entry.name: entry.unit for entry in self.settings.entries if entry.unit},
            "output_rises": self.settings.output_rises,
            "runs": asdict(self.running.pid),
            "verdict": self.running.verdict,
            "present": present,
            "comparison": self.comparison(),
            "notes": list(self.settings.notes),
        }

    def __repr__(self) -> str:
        columns = self.comparison()
        lines = [str(self.settings), ""]
        if self.present is not None:
            lines.append(" " * 30 + "".join(f"{name:>10}" for name in columns))
        for row in columns["New"]:
            lines.append(f"  {row:<28}" + "".join(f"{c[row]:>10.3g}" for c in columns.values()))
        before = [f"Present gains: {self.present.verdict}"] if self.present else []
        return "\n".join([*lines, "", *before, self.running.verdict])


def figures(loop: Tuning) -> dict[str, float]:
    """A loop's margins and performance, under the names that people read."""
    found, objective = loop.analysis, loop.problem.objective
    cost = "Cost (equation 10)"
    if objective is not None:
        cost = f"{objective.error.upper()} after a {objective.step} step"
        cost = cost if loop.pid.ki else _OFFSET
    rows = {
        "Ms": loop.peaks[0],
        "Worst Ms in the range": loop.peaks[1],
        "Gain margin (factor)": found.gain_margin,
        "Phase margin (degrees)": found.phase_margin,
        "Delay margin": found.delay_margin,
        "Set-point overshoot (%)": round(found.overshoot, 1),
        "Settling time": found.settling_time,
        cost: loop.cost,
    }
    if loop.problem.plant.certain:
        del rows["Worst Ms in the range"]
    return rows


def recommend(
    result: Tuning,
    controller: str | Faceplate = "ideal",
    *,
    present: PID | Sequence[float] | None = None,
    time_unit: str = "s",
    pv_span: float | None = None,
    mv_span: float | None = None,
) -> Recommendation:
    """Convert a tuning for a `controller`: a form, a make (see `preset`) or a `Faceplate`.

    A controller may lack a derivative filter or a set-point weight, or have no series form for
    these gains. What it would really run is checked again, and eased until the tuning's limits
    hold. `present` is the P, I and D now on its faceplate, or a `PID`, for a before and after.

    >>> import pidlab as pl
    >>> result = pl.tune(pl.FOPDT(gain=2, tau=300, delay=40), structure="pi")
    >>> settings = recommend(result, pl.preset("ideal", unit="min")).settings
    >>> print(f"{settings['Kc']:.2f} {settings['Ti']:.1f}")
    1.58 2.4
    """
    plate = controller if isinstance(controller, Faceplate) else preset(controller)
    units: dict[str, Any] = {"time_unit": time_unit, "pv_span": pv_span, "mv_span": mv_span}
    convert: Callable[[PID], Settings] = partial(plate.settings, **units)
    convert(PID(1.0))  # A missing span is the user's to give, not a reason to ease the gains.
    promised = result.problem.objective is not None and _keeps(Promises(result.problem), result.pid)
    settings = _within_limits(result, convert) if promised else convert(result.pid)
    unchanged = np.allclose(settings.pid.gains, result.pid.gains, rtol=1e-9, atol=0)
    running = result if unchanged else replace(result, pid=settings.pid)
    if present is not None and not isinstance(present, PID):
        if not 1 <= len(present) <= 3:
            raise InputError(f"present must be the faceplate's P, I and D, not {present!r}.")
        present = plate.read(
            *present, output_rises=settings.output_rises and present[0] > 0, **units
        )
    before = None if present is None else Tuning(present, "present", result.problem)
    return Recommendation(settings, running, before)


def _keeps(promises: Promises, pid: PID) -> bool:
    gains = np.abs(pid.gains[:4])
    return promises.robust(gains) and bool(promises.noise(gains[None])[0] <= 1)


def _within_limits(result: Tuning, convert: Callable[[PID], Settings]) -> Settings:
    """The tuned settings if they keep the limits on this controller, else the best that do."""
    problem, promises, tuned = result.problem, Promises(result.problem), result.pid
    options = []
    for share in (1, 0.85, 0.7, 0.5, 0.3):
        for scale in 0.98 ** np.arange(25):
            gains = np.abs(tuned.gains[:4]) * [scale, scale, scale * share, share]
            try:
                settings = convert(tuned if scale == share == 1 else promises.finish(gains))
            except InputError:
                break
            if _keeps(promises, settings.pid):
                if scale == share == 1:
                    return settings
                if promises.kept(np.abs(settings.pid.gains[:4])):
                    options.append(settings)
                    break
    options.append(
        convert(stochastic(replace(problem, structure=problem.structure.rstrip("d"))).pid)
    )
    best = min(options, key=lambda settings: replace(result, pid=settings.pid).cost)
    change = "are eased" if best.pid.kd else "have no derivative"
    note = f"This controller cannot run the tuned gains within the limits, so these {change}."
    return replace(best, notes=(note, *best.notes))
