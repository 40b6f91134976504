"""From a tuning to the numbers for a real controller, checked as that controller runs them."""

import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pidlab.controllers import PID, Entry, Faceplate, Settings, preset
from pidlab.controllers.gains import Controllers, Gains, PIDs
from pidlab.controllers.loops import LeadLag
from pidlab.errors import InputError, finite
from pidlab.plants import System
from pidlab.tuning import Tuning
from pidlab.tuning.easing import eased
from pidlab.tuning.multiloop.feedforward import feedback_problem
from pidlab.tuning.objective import Equation10

_OFFSET = "Offset after a load step"


@dataclass(frozen=True, repr=False)
class Recommendation:
    """What to enter, the loop that results (`running`), and the loop as it is (`present`).

    `faceplates` has the settings of each PID by name. `feedforward` has those of a lead-lag block,
    in the model's units.
    """

    faceplates: dict[str, Settings]
    running: Tuning
    present: Tuning | None = None
    feedforward: tuple[Entry, ...] = ()

    @property
    def settings(self) -> Settings:
        """What to enter, where there is one PID."""
        if len(self.faceplates) > 1:
            names = " and ".join(f"faceplates[{name!r}]" for name in self.faceplates)
            raise InputError(f"There are several controllers to set. See {names}.")
        return next(iter(self.faceplates.values()))

    def comparison(self) -> dict[str, dict[str, float]]:
        """The figures that matter, for the present gains if known and for the new ones."""
        loops = {"Present": self.present, "New": self.running}
        found = {name: figures(loop) for name, loop in loops.items() if loop is not None}
        rows = dict.fromkeys(row for column in found.values() for row in column)

        def missing(row: str, column: dict[str, float]) -> float:
            """Only one has an integral: it leaves no offset, and the other's error never ends."""
            return 0.0 if row == _OFFSET and column["Ms"] < math.inf else math.inf

        return {
            name: {row: column.get(row, missing(row, column)) for row in rows}
            for name, column in found.items()
        }

    def to_dict(self) -> dict[str, Any]:
        """As plain data. Several controllers each have their own entry under "faceplates"."""
        each = {name: _plain(settings) for name, settings in self.faceplates.items()}
        if self.feedforward:
            each["Feedforward"] = {"enter": {e.name: e.value for e in self.feedforward}}
        present = None
        if self.present is not None:
            pids = [asdict(controller) for controller in self.present.controllers]
            present = {"pid": pids if len(pids) > 1 else pids[0], "verdict": self.present.headline}
        return {
            **({"faceplates": each} if len(each) > 1 else _plain(self.settings)),
            "verdict": self.running.verdict,
            "present": present,
            "comparison": self.comparison(),
        }

    def unsaid(self, fit: object) -> str:
        """The text of a `fit`, without the findings that the verdict goes on to give."""
        said = self.running.verdict.splitlines()
        return "\n".join(line for line in str(fit).splitlines() if line not in said)

    def __repr__(self) -> str:
        several, columns, lines = self.running.problem.multiloop, self.comparison(), []
        for name, settings in self.faceplates.items():
            lines += [f"{name}: {settings}" if several else str(settings), ""]
        if self.feedforward:
            entries = [f"  {entry.name:5}  {entry.text}" for entry in self.feedforward]
            lines += ["Feedforward: add its output to the PID's", *entries, ""]
        width = max(28, *map(len, columns["New"]))
        if self.present is not None:
            lines.append(" " * (2 + width) + "".join(f"{name:>10}" for name in columns))
        for row in columns["New"]:
            values = "".join(f"{column[row]:>10.3g}" for column in columns.values())
            lines.append(f"  {row:<{width}}{values}")
        before = [f"Present gains: {self.present.headline}"] if self.present else []
        return "\n".join([*lines, "", *before, self.running.verdict])


def _plain(settings: Settings) -> dict[str, Any]:
    return {
        "controller": settings.title,
        "enter": {entry.name: entry.value for entry in settings.entries},
        "units": {entry.name: entry.unit for entry in settings.entries if entry.unit},
        "output_rises": settings.output_rises,
        "runs": asdict(settings.pid),
        "notes": list(settings.notes),
    }


def figures(loop: Tuning) -> dict[str, float]:
    """A loop's margins and performance, under the names that people read."""
    problem = loop.problem
    # Half a sample of delay can leave margins to a loop that is unstable as it really runs.
    analysis = loop.digital if loop.sampled else loop.analysis
    integrates = problem.objective.cost or isinstance(problem.objective, Equation10)
    leaves_offset = not (integrates or problem.multiloop or loop.pid.ki)
    rows = {
        "Ms": loop.peaks[0],
        "Worst Ms in the range": loop.peaks[1],
        "Gain margin (factor)": analysis.gain_margin,
        "Phase margin (degrees)": analysis.phase_margin,
        "Delay margin": analysis.delay_margin,
        "Set-point overshoot (%)": round(analysis.overshoot, 1),
        "Settling time": analysis.settling_time,
        _OFFSET if leaves_offset else problem.objective.label: loop.cost,
    }
    if problem.plant.certain:
        del rows["Worst Ms in the range"]
    return rows


class _Device(NamedTuple):
    """One real controller: its faceplate, and the units in which it sees its loop."""

    faceplate: Faceplate
    units: dict[str, Any]

    def settings(self, pid: PID) -> Settings:
        return self.faceplate.settings(pid, **self.units)

    def read(self, shown: Any, output_rises: bool) -> PID:
        """The PID behind the P, I and D that the faceplate shows."""
        if isinstance(shown, PID):
            return shown
        if not _is_list(shown) or not 1 <= len(shown) <= 3:
            raise InputError(f"present must be the faceplate's P, I and D, not {shown!r}.")
        rises = output_rises and finite("P", shown[0]) > 0
        return self.faceplate.read(*shown, output_rises=rises, **self.units)


def recommend(
    result: Tuning,
    controller: str | Faceplate | Sequence[str | Faceplate] = "ideal",
    *,
    present: PID | Sequence[Any] | None = None,
    time_unit: str = "s",
    pv_span: float | Sequence[float] | None = None,
    mv_span: float | Sequence[float] | None = None,
) -> Recommendation:
    """Convert a tuning for a `controller`: a form, a make (see `preset`) or a `Faceplate`.

    A controller may lack a derivative filter or a set-point weight, or have no series form for
    these gains. What it would really run is checked again, and eased until the tuning's limits
    hold. `present` is the P, I and D now on its faceplate, or a `PID`, for a before and after.

    With several PIDs, `present` has an entry for each, and so may `controller` and the spans. The
    output of a cascade's outer controller has the span of the inner one's measurement. If there is
    a feedforward block already, `present` is a pair: the PID's entry and a `LeadLag`.

    >>> import pidlab as pl
    >>> result = pl.tune(pl.FOPDT(gain=2, tau=300, delay=40), structure="pi")
    >>> settings = recommend(result, pl.preset("ideal", unit="min")).settings
    >>> print(f"{settings['Kc']:.2f} {settings['Ti']:.1f}")
    1.58 2.4
    """
    if not isinstance(result, Tuning):
        raise InputError(
            f"Expected the result of tune, not {type(result).__name__}. To convert a PID with no "
            "check, use preset(name).settings(pid)."
        )
    system = result.problem.system
    devices = _devices(system, controller, time_unit, pv_span, mv_span)
    tuned, blocks = (
        Gains.of(result.controllers)[0][: len(devices)],
        result.controllers[len(devices) :],
    )
    each = _safe_settings(result, tuned, devices)
    running = tuple(settings.pid for settings in each)
    return Recommendation(
        dict(zip(system.names, each, strict=False)),
        result if _same(running, tuned) else _with(result, (*running, *blocks)),
        None if present is None else _present(result, present, devices, each),
        tuple(e for b in blocks if isinstance(b, LeadLag) for e in _block_entries(b, time_unit)),
    )


def _is_list(given: Any) -> bool:
    return isinstance(given, Sized) and not isinstance(given, str | Mapping) and np.iterable(given)


def _devices(
    system: System, controller: Any, time_unit: str, pv_span: Any, mv_span: Any
) -> list[_Device]:
    count = len(system.loop_parts)

    def for_each(name: str, given: Any) -> list[Any]:
        if not _is_list(given):
            return [given] * count
        if len(given) != count:
            raise InputError(f"Give {name} once, or for each of the {count} PID controller(s).")
        return list(given)

    pv_spans, mv_spans = for_each("pv_span", pv_span), for_each("mv_span", mv_span)
    hints = ["A list gives one for each controller."] * count
    if system.chained and not _is_list(mv_span):
        mv_spans[0] = pv_spans[1]
        hints[0] = "This output is the inner set-point, so its span is the inner pv_span."
    devices = [
        _Device(
            plate if isinstance(plate, Faceplate) else preset(plate),
            {"time_unit": time_unit, "pv_span": pv, "mv_span": mv},
        )
        for plate, pv, mv in zip(
            for_each("controller", controller), pv_spans, mv_spans, strict=True
        )
    ]
    # A missing span is the user's to give, and no reason to ease the gains.
    for name, device, hint in zip(system.names, devices, hints, strict=False):
        try:
            device.settings(PID(1.0))
        except InputError as error:
            if count == 1:
                raise
            raise InputError(f"{name}: {error} {hint}") from None
    return devices


def _safe_settings(result: Tuning, tuned: PIDs, devices: list[_Device]) -> list[Settings]:
    """The tuned settings if they meet the constraints on these devices, else the best that do."""

    def converted(pids: PIDs) -> list[Settings]:
        return [device.settings(pid) for device, pid in zip(devices, pids, strict=True)]

    def as_run(pids: PIDs) -> PIDs:
        return tuple(settings.pid for settings in converted(pids))

    def runs_unchanged() -> bool:
        try:
            return _same(as_run(tuned), tuned)
        except InputError:
            return False

    problem = result.problem
    if runs_unchanged() or isinstance(problem.objective, Equation10) or not result.safe:
        return converted(tuned)
    if problem.system.measured_load is not None:
        problem = feedback_problem(problem)
    each = converted(chosen := eased(problem, tuned, as_run))
    for i, settings in enumerate(each):
        if chosen[i] != tuned[i]:
            change = "have no derivative" if tuned[i].kd and not settings.pid.kd else "are eased"
            note = (
                f"This controller cannot run the tuned gains within the limits, so these {change}."
            )
            each[i] = replace(settings, notes=(note, *settings.notes))
    return each


def _same(first: PIDs, second: PIDs) -> bool:
    """Whether they differ by no more than the rounding of a conversion."""
    return np.allclose(Gains.of(first).table, Gains.of(second).table, rtol=1e-9, atol=0)


def _with(result: Tuning, controllers: Controllers) -> Tuning:
    return replace(result, pid=controllers if result.problem.multiloop else controllers[0])


def _present(result: Tuning, given: Any, devices: list[_Device], new: list[Settings]) -> Tuning:
    """The loop as it is. Feedforward is taken to have no block yet, unless one is given."""
    system, blocks = result.problem.system, list[LeadLag]()
    if system.measured_load is not None:
        with_block = _is_list(given) and len(given) == 2 and isinstance(given[1], LeadLag)
        given, blocks = (given[0], [given[1]]) if with_block else (given, [LeadLag(0.0)])
    each = [given] if len(devices) == 1 else given
    if not _is_list(each) or len(each) != len(devices):
        raise InputError(f"present needs the settings of each of: {', '.join(system.names)}.")
    rows = zip(devices, each, new, strict=True)
    pids = [device.read(shown, settings.output_rises) for device, shown, settings in rows]
    return replace(_with(result, (*pids, *blocks)), method="present", notes=(), predicted_cost=None)


def _block_entries(block: LeadLag, unit: str) -> list[Entry]:
    times = {"Lead": block.lead, "Lag": block.lag, "Delay": block.delay}
    return [Entry("Gain", block.gain), *(Entry(name, time, unit) for name, time in times.items())]
