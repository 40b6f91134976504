"""The method "pyomo": equation 10 solved by Ipopt. Pyomo is loaded only when it is used."""

from pidlab.tuning.method import Method
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning


def _tune(problem: Problem) -> Tuning:
    from pidlab.tuning.equation10.extensive import pyomo

    return pyomo(problem)


method = Method("pyomo", _tune)
