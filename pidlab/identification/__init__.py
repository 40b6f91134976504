"""Find every plant that a log allows, the best of them, and a first-order summary.

`fitting.fit_log` lists the stages. Reading the log is the job of `pidlab.logs`.
"""

from pidlab.identification.checks import PoorTestError
from pidlab.identification.fit import Fit
from pidlab.identification.fitting import fit_log, identify

__all__ = ["Fit", "PoorTestError", "fit_log", "identify"]
