"""The settings of the PID_Compact block in Siemens S7 controllers."""

from pidlab.controllers.vendors.faceplate import Faceplate
from pidlab.controllers.vendors.settings import Switch

PID_COMPACT = Faceplate(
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
)
