"""Choose gains: the objectives, the constraints, the optimisers and the classical rules."""

from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

__all__ = ["Objective", "Problem", "Tuning"]
