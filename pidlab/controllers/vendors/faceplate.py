"""Convert a `PID` to the numbers that a make of controller asks for, and back.

A faceplate is the screen on which those numbers are typed.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from pidlab.controllers.pid import PID, Ideal, Series
from pidlab.controllers.vendors import options
from pidlab.controllers.vendors.settings import WEIGHT_ROUNDING, Entry, Settings, Switch, shortfalls
from pidlab.errors import InputError, finite, non_negative, one_of, positive

SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
"""The units of time that a model or a faceplate may use, in seconds."""

_FORMS: dict[str, type[Ideal] | type[Series]] = {"ideal": Ideal, "series": Series}
_PERCENT_CHOICES = ("none", "output", "both", "optional")
_FILTER_CHOICES = ("time", "ratio", "fixed")

_AnyForm: TypeAlias = PID | Ideal | Series


class _Scales(NamedTuple):
    """What turns the model's gain and times into the faceplate's, and the gain's unit in words."""

    gain: float
    time: float
    note: str


@dataclass(frozen=True)
class Faceplate:
    """How one make of controller takes its gains, and what it cannot do.

    A choice such as `percent` may be in any case. One that is not listed raises `InputError`.

    Attributes:
        title: The controller's name.
        form: "parallel", "ideal" or "series".
        unit: Its unit of time; None if that is the model's.
        band: It takes a proportional band, 100 % over the gain.
        repeats: It takes repeats per unit of time, one over the integral time.
        percent: Which signals it sees in per cent of span: "none", "output", "both", or
            "optional", which is both where the spans are given.
        names: Its names for the P, I, D and filter settings; None for the textbook's.
        filter: Its derivative filter is set as a "time", as a "ratio" to Td, or is "fixed".
        filter_ratio: The filter time over Td where fixed (0: no filter), or else its default.
        b: The name of its proportional set-point weight, a `Switch` between 0 and 1, or None
            if the term always acts on the error.
        c: The same for the derivative; None if the term always acts on the measurement.
        action: Its switch, on when the output rises with the measurement; None if it takes
            signed gains instead.
        no_integral: What to enter as the integral time to turn that term off.
        fixed: Further settings that the conversion relies on.
        source: Where its equation was checked. It changes no number.
    """

    title: str = "Controller"
    form: str = "ideal"
    unit: str | None = None
    band: bool = False
    repeats: bool = False
    percent: Literal["none", "output", "both", "optional"] = "optional"
    names: tuple[str, ...] | None = None
    filter: Literal["time", "ratio", "fixed"] = "time"
    filter_ratio: float = 0.1
    b: str | Switch | None = "b"
    c: str | Switch | None = "c"
    action: Switch | None = Switch("Action", "reverse", "direct")  # noqa: RUF009 (immutable)
    no_integral: float | str = "off"
    fixed: tuple[Entry, ...] = ()
    source: str = ""

    def __post_init__(self) -> None:
        checked = {
            "title": options.text("title", self.title),
            "form": one_of("form", self.form, ["parallel", *_FORMS]),
            "unit": None if self.unit is None else one_of("time unit", self.unit, SECONDS),
            "band": options.flag("band", self.band),
            "repeats": options.flag("repeats", self.repeats),
            "percent": one_of("percent option", self.percent, _PERCENT_CHOICES),
            "names": options.term_names("names", self.names),
            "filter": one_of("filter option", self.filter, _FILTER_CHOICES),
            "filter_ratio": options.ratio("filter_ratio", self.filter_ratio),
            "b": options.weight_setting("b", self.b),
            "c": options.weight_setting("c", self.c),
            "action": options.switch("action", self.action),
            "no_integral": options.field_value("no_integral", self.no_integral),
            "fixed": options.entries("fixed", self.fixed),
            "source": options.text("source", self.source),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.form == "parallel" and (self.band or self.repeats):
            raise InputError("A proportional band or repeats need the ideal or series form.")

    def settings(
        self,
        pid: PID,
        *,
        time_unit: str = "s",
        pv_span: float | None = None,
        mv_span: float | None = None,
    ) -> Settings:
        """Say what to enter so that this controller comes as near to `pid` as it can.

        `time_unit` is the model's: "ms", "s", "min" or "h". A span is the top of the signal's
        range less the bottom, in the model's units: 100 for a signal in per cent.
        """
        if not isinstance(pid, PID):
            raise InputError(f"Give the gains as PID(kp, ki, kd), not {pid!r}.")
        gain, time, gain_note = self._scales(time_unit, pv_span, mv_span)
        leading_gain = pid.kp or pid.ki or pid.kd
        rises = leading_gain < 0
        if self.action is not None:  # The switch carries the sign, and the gains are positive.
            gain = -gain if rises else gain
            if min(pid.kp * gain, pid.ki * gain, pid.kd * gain) < 0:
                raise InputError(
                    f"{self.title} needs gains of one sign, not kp={pid.kp:g}, ki={pid.ki:g}, "
                    f"kd={pid.kd:g}."
                )
        wanted = _rescaled(pid, gain, time)
        terms = wanted if self.form == "parallel" else _FORMS[self.form].of(wanted)
        tf = self.filter_ratio * _derivative_time(terms) if self.filter == "fixed" else terms.tf
        b = _nearest_weight(self.b, terms.b, otherwise=1.0)
        if isinstance(self.b, Switch) and not pid.ki:
            b = 1.0  # Without integral action, b = 0 would cut the set-point off altogether.
        terms = replace(terms, tf=tf, b=b, c=_nearest_weight(self.c, terms.c, otherwise=0.0))
        runs = _rescaled(_parallel(terms), 1 / gain, 1 / time)

        entries = self._entries(terms, self.unit or time_unit)
        if self.action is not None:
            entries.append(self.action.entry(rises))
        notes = [f"The model's times are taken to be in {time_unit}.", gain_note]
        notes += shortfalls(pid, runs, time_unit)
        return Settings(self.title, (*entries, *self.fixed), rises, tuple(notes), runs)

    def read(
        self,
        p: float,
        i: float = 0.0,
        d: float = 0.0,
        *,
        filter: float | None = None,
        b: float = 1.0,
        c: float = 0.0,
        output_rises: bool = False,
        time_unit: str = "s",
        pv_span: float | None = None,
        mv_span: float | None = None,
    ) -> PID:
        """Return the `PID`, in the model's units, that these faceplate values amount to.

        `p`, `i`, `d` and `filter` are as the faceplate shows them; `i = 0` is no integral
        action. Set `output_rises` if the output rises when the measurement does.
        """
        gain, time, _ = self._scales(time_unit, pv_span, mv_span)
        output_rises = options.flag("output_rises", output_rises)
        if finite("P", p) < 0 and output_rises:
            raise InputError(f"P={p} already makes the output rise. Give it without its sign.")
        terms: _AnyForm
        if self.form == "parallel":
            terms = PID(p, i, d, 0.0, b, c)
        else:
            ti = self._integral_time(i)
            kc = 100 / positive("The proportional band", p) if self.band else p
            terms = _FORMS[self.form](kc, ti, d, 0.0, b, c)

        if filter is None:
            tf = self.filter_ratio * _derivative_time(terms)
        elif self.filter == "fixed":
            raise InputError(f"{self.title} has no filter setting. Leave out filter={filter}.")
        elif self.filter == "ratio":
            tf = non_negative("filter", filter) * _derivative_time(terms)
        else:
            tf = non_negative("filter", filter)
        terms = replace(terms, tf=tf)
        sign = -1 if output_rises else 1
        return _rescaled(_parallel(terms), sign / gain, 1 / time)

    def _integral_time(self, i: float) -> float:
        """The integral time that the I setting stands for: infinite for no integral action."""
        if i == math.inf and not self.repeats:
            return math.inf
        i = non_negative("I", i)
        if i == 0:
            return math.inf
        return 1 / i if self.repeats else i

    def _scales(self, time_unit: str, pv_span: float | None, mv_span: float | None) -> _Scales:
        model = one_of("time unit", time_unit, SECONDS)
        time = SECONDS[model] / SECONDS[self.unit or model]
        unscaled = pv_span is None and mv_span is None and not self.band
        if self.percent == "none" or (self.percent == "optional" and unscaled):
            return _Scales(1.0, time, "The gain is in the model's units of output and measurement.")
        mv = self._span("mv_span", "output", mv_span)
        words = f"The gain is in % of an output span of {mv:g} per "
        if self.percent == "output":
            return _Scales(100 / mv, time, words + "unit of the measurement.")
        pv = self._span("pv_span", "measurement", pv_span)
        return _Scales(pv / mv, time, words + f"% of a measurement span of {pv:g}.")

    def _span(self, name: str, signal: str, span: float | None) -> float:
        if span is None:
            raise InputError(
                f"{self.title} needs the span of the {signal}, in the model's units. "
                f"Give {name} (--{name.replace('_', '-')}): 100 if the {signal} is in per cent "
                "already."
            )
        return positive(name, span)

    def _entries(self, terms: _AnyForm, unit: str) -> list[Entry]:
        """The gains, filter and weights, in this faceplate's names and units."""
        if isinstance(terms, PID):
            p, i = Entry("Kp", terms.kp), Entry("Ki", terms.ki, f"1/{unit}")
            d = Entry("Kd", terms.kd, unit)
        else:
            p = Entry("Band", 100 / terms.gain, "%") if self.band else Entry("Kc", terms.gain)
            i, d = Entry("Ti", terms.ti, unit), Entry("Td", terms.td, unit)
            if self.repeats:
                i = Entry("Reset", 1 / terms.ti, f"repeats/{unit}")
            elif terms.ti == math.inf:
                i = Entry("Ti", self.no_integral)
        entries, has_derivative = [p, i, d], d.value != 0
        if has_derivative and self.filter == "time":
            entries.append(Entry("Tf", terms.tf, unit))
        elif _derivative_time(terms) and self.filter == "ratio":
            entries.append(Entry("Tf/Td", terms.tf / _derivative_time(terms)))
        for k, name in enumerate((self.names or ())[: len(entries)]):
            entries[k] = entries[k]._replace(name=name)
        weights = [(self.b, terms.b)]
        if has_derivative:
            weights.append((self.c, terms.c))
        for setting, weight in weights:
            if isinstance(setting, Switch):
                entries.append(setting.entry(on=weight == 1))
            elif setting is not None:
                entries.append(Entry(setting, weight))
        return entries


def _rescaled(pid: PID, gain: float, time: float) -> PID:
    """The same controller once its gain is multiplied by `gain` and its times by `time`."""
    kp, ki, kd = pid.kp * gain, pid.ki * gain / time, pid.kd * gain * time
    return replace(pid, kp=kp, ki=ki, kd=kd, tf=pid.tf * time)


def _parallel(terms: _AnyForm) -> PID:
    return terms if isinstance(terms, PID) else terms.pid


def _derivative_time(terms: _AnyForm) -> float:
    if isinstance(terms, PID):
        return abs(terms.kd / terms.kp) if terms.kp else 0.0
    return terms.td


def _nearest_weight(setting: str | Switch | None, wanted: float, otherwise: float) -> float:
    """The nearest weight on offer. A switch rounds down, to the gentler set-point response."""
    if isinstance(setting, Switch):
        return 1.0 if wanted > 1 - WEIGHT_ROUNDING else 0.0
    return otherwise if setting is None else min(max(wanted, 0.0), 1.0)
