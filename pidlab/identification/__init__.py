"""Fit a model with dead time to a log, and say how far it can be trusted.

`fitting.fit_log` lists the stages. Reading the log is the job of `pidlab.logs`.
"""

from pidlab.identification.checks import PoorTestError
from pidlab.identification.fit import Fit
from pidlab.identification.fitting import fit_log, identify

__all__ = ["Fit", "PoorTestError", "fit_log", "identify"]
