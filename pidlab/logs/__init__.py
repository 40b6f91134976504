"""Read a plant's log into clean signals: a time in seconds, the output and the measurement.

`reading.read_log` lists the stages, and each stage has a module.
"""

from pidlab.logs.log import Log
from pidlab.logs.reading import read_log

__all__ = ["Log", "read_log"]
