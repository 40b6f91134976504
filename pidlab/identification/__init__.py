"""Read a plant's log and fit a model to it."""

from pidlab.identification.checks import PoorTestError
from pidlab.identification.fit import Fit
from pidlab.identification.fitting import identify
from pidlab.logs.log import Log

__all__ = ["Fit", "Log", "PoorTestError", "identify"]
