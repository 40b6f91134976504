"""Look up a controller's faceplate by name.

To add a make, describe it with a `Faceplate` in a file of this folder, and give it a line in
`PRESETS`. A make is here only if its own equation was checked.
"""

from dataclasses import replace
from importlib import import_module
from types import ModuleType

from pidlab.controllers.vendors.faceplate import Faceplate
from pidlab.errors import InputError, lookup


def _file(name: str) -> ModuleType:
    return import_module(f"{__package__}.{name}")


_PLAIN_FORMS = {
    "parallel": Faceplate("Parallel form", "parallel"),
    "ideal": Faceplate("Ideal form", "ideal"),
    "series": Faceplate("Series form", "series"),
}
"""Textbook forms. They belong to no make, so the user chooses their units."""

PRESETS: dict[str, Faceplate] = {
    **_PLAIN_FORMS,
    "siemens": _file("siemens").PID_COMPACT,
    "rockwell": _file("rockwell").PIDE_DEPENDENT,
    "rockwell-independent": _file("rockwell").PIDE_INDEPENDENT,
    "arduino": _file("arduino").PID_LIBRARY,
    "simple-pid": _file("simple_pid").SIMPLE_PID,
}
"""Every faceplate that `preset` knows. A program may add its own."""


def preset(
    name: str, *, unit: str | None = None, band: bool = False, repeats: bool = False
) -> Faceplate:
    """Return a make's faceplate, or that of a plain "parallel", "ideal" or "series" form.

    A plain form may take its times in another `unit` than the model's ("s", "min", ...), a
    proportional `band` for the gain, and `repeats` per unit of time for the integral time.
    In the `name`, case does not matter, and "_" is the same as "-".

    >>> from pidlab.controllers.pid import PID
    >>> preset("ideal", unit="min", repeats=True).settings(PID(2, 0.01, 0))["Reset"]
    0.3
    """
    plate = lookup("controller", name, PRESETS)
    if not isinstance(plate, Faceplate):
        raise InputError(f"PRESETS[{name!r}] must be a Faceplate, not {plate!r}.")
    if any(plate is form for form in _PLAIN_FORMS.values()):
        return replace(plate, unit=unit, band=band, repeats=repeats)
    asked = Faceplate(unit=unit, band=band, repeats=repeats)  # This checks the three options.
    if (
        asked.unit not in (None, plate.unit)
        or (asked.band and not plate.band)
        or (asked.repeats and not plate.repeats)
    ):
        raise InputError(
            f"{plate.title} has units of its own. To choose the time unit, a band or repeats, "
            'use the "parallel", "ideal" or "series" form.'
        )
    return plate
