"""Controllers: their gains, their control laws and their use in real time."""

from pidlab.controllers.law import Law
from pidlab.controllers.pid import PID, Ideal, Series
from pidlab.controllers.realtime import RealtimePID
from pidlab.controllers.vendors.faceplate import Faceplate
from pidlab.controllers.vendors.presets import PRESETS, preset
from pidlab.controllers.vendors.settings import Entry, Settings, Switch

__all__ = [
    "PID",
    "PRESETS",
    "Entry",
    "Faceplate",
    "Ideal",
    "Law",
    "RealtimePID",
    "Series",
    "Settings",
    "Switch",
    "preset",
]
