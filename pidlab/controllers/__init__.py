"""Controllers: their gains, their control laws and their use in real time."""

from pidlab.controllers.forms import Ideal, Series
from pidlab.controllers.law import Law
from pidlab.controllers.pid import PID
from pidlab.controllers.realtime import RealtimePID
from pidlab.controllers.vendors.faceplate import Faceplate
from pidlab.controllers.vendors.presets import PRESETS, preset
from pidlab.controllers.vendors.settings import Settings

__all__ = [
    "PID",
    "PRESETS",
    "Faceplate",
    "Ideal",
    "Law",
    "RealtimePID",
    "Series",
    "Settings",
    "preset",
]
