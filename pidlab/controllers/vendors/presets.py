"""Faceplates of common controllers. A make is here only if its own equation was checked."""

from dataclasses import replace

from pidlab.controllers.vendors.faceplate import Faceplate, Switch
from pidlab.controllers.vendors.settings import Entry
from pidlab.errors import InputError, one_of

_PIDE = Faceplate(
    "Rockwell Logix PIDE, dependent gains",
    unit="min",
    percent="both",
    names=("PGain", "IGain", "DGain"),
    filter="fixed",
    filter_ratio=0.0,
    b=Switch("PVEProportional", "set", "cleared"),
    c=Switch("PVEDerivative", "set", "cleared"),
    action=Switch("ControlAction", "cleared", "set"),
    no_integral=0.0,
    fixed=(Entry("DependIndepend", "set"), Entry("DSmoothing", "cleared")),
    source="Rockwell Automation publication 1756-RM006K-EN-P (2018), pages 79 to 81",
)

_LIBRARY = Faceplate(form="parallel", unit="s", percent="none", filter="fixed", filter_ratio=0.0)

PRESETS = {
    "parallel": Faceplate("Parallel form", "parallel"),
    "ideal": Faceplate("Ideal form", "ideal"),
    "series": Faceplate("Series form", "series"),
    "siemens": Faceplate(
        "Siemens PID_Compact",
        unit="s",
        percent="output",
        names=("Gain", "Ti", "Td", "TdFiltRatio"),
        filter="ratio",
        filter_ratio=0.2,
        b="PWeighting",
        c="DWeighting",
        action=Switch("InvertControl", "FALSE", "TRUE"),
        no_integral=0.0,
        source="Siemens S7-1200 system manual A5E02486680-06 (2012), page 350, and PID control "
        "function manual A5E35300227-AC (2017), pages 260 and 261",
    ),
    "rockwell": _PIDE,
    "rockwell-independent": replace(
        _PIDE,
        title="Rockwell Logix PIDE, independent gains",
        form="parallel",
        fixed=(Entry("DependIndepend", "cleared"), Entry("DSmoothing", "cleared")),
    ),
    "arduino": replace(
        _LIBRARY,
        title="Arduino PID library",
        b=Switch("POn", "P_ON_M", "P_ON_E"),
        c=None,
        # The library names the process's direction: the opposite of the usual word.
        action=Switch("ControllerDirection", "DIRECT", "REVERSE"),
        source="PID_v1.cpp of br3ttb/Arduino-PID-Library 1.2.1",
    ),
    "simple-pid": replace(
        _LIBRARY,
        title="simple-pid",
        b=Switch("proportional_on_measurement", "True", "False"),
        c=Switch("differential_on_measurement", "True", "False"),
        action=None,
        source="pid.py of simple-pid 2.0.1",
    ),
}


def preset(
    name: str, *, unit: str | None = None, band: bool = False, repeats: bool = False
) -> Faceplate:
    """Return a make's faceplate, or that of a plain "parallel", "ideal" or "series" form.

    A plain form may take its times in another `unit` than the model's ("s", "min", ...), a
    proportional `band` for the gain, and `repeats` per unit of time for the integral time.

    >>> from pidlab.controllers.pid import PID
    >>> preset("ideal", unit="min", repeats=True).settings(PID(2, 0.01, 0))["Reset"]
    0.3
    """
    plate = PRESETS[one_of("controller", name, PRESETS)]
    if not plate.source:
        return replace(plate, unit=unit, band=band, repeats=repeats)
    if band or repeats or unit not in (None, plate.unit):
        raise InputError(
            f"{plate.title} has units of its own. To choose the time unit, a band or repeats, "
            'use the "parallel", "ideal" or "series" form.'
        )
    return plate
