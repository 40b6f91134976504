"""The settings of the Arduino PID library."""

from pidlab.controllers.vendors.faceplate import Faceplate
from pidlab.controllers.vendors.settings import Switch

PID_LIBRARY = Faceplate(
    "Arduino PID library",
    form="parallel",
    unit="s",
    percent="none",
    filter="fixed",
    filter_ratio=0.0,
    b=Switch("POn", "P_ON_M", "P_ON_E"),
    c=None,
    # The library names the process's direction: the opposite of the usual word.
    action=Switch("ControllerDirection", "DIRECT", "REVERSE"),
    source="PID_v1.cpp of br3ttb/Arduino-PID-Library 1.2.1",
)
