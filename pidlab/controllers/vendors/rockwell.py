"""The settings of the PIDE instruction in Rockwell Logix controllers, in both its forms."""

from dataclasses import replace

from pidlab.controllers.vendors.faceplate import Faceplate
from pidlab.controllers.vendors.settings import Entry, Switch

PIDE_DEPENDENT = Faceplate(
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

PIDE_INDEPENDENT = replace(
    PIDE_DEPENDENT,
    title="Rockwell Logix PIDE, independent gains",
    form="parallel",
    fixed=(Entry("DependIndepend", "cleared"), Entry("DSmoothing", "cleared")),
)
