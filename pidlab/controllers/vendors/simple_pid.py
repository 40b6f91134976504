"""The settings of the Python package simple-pid."""

from pidlab.controllers.vendors.faceplate import Faceplate
from pidlab.controllers.vendors.settings import Switch

SIMPLE_PID = Faceplate(
    "simple-pid",
    form="parallel",
    unit="s",
    percent="none",
    filter="fixed",
    filter_ratio=0.0,
    b=Switch("proportional_on_measurement", "True", "False"),
    c=Switch("differential_on_measurement", "True", "False"),
    action=None,
    source="pid.py of simple-pid 2.0.1",
)
