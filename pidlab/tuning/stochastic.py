"""The default method: minimise the objective's mean over draws of the uncertain plant.

That is McClement et al.'s stochastic program, section 2.4. This module picks its optimiser.
"""

from pidlab.controllers import PID
from pidlab.tuning.equation10.optimiser import optimise_equation10
from pidlab.tuning.method import Method
from pidlab.tuning.multiloop import tune_system
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning
from pidlab.tuning.robust.single_loop import tune_single_loop


def stochastic(problem: Problem) -> Tuning:
    if problem.multiloop:
        return tune_system(problem)
    if not isinstance(problem.objective, Equation10):
        return tune_single_loop(problem)
    notes = ("Equation 10 was solved on the linearisation.",) if problem.model.nonlinear else ()
    return Tuning(PID(*optimise_equation10(problem)), "stochastic", problem, notes)


method = Method("stochastic", stochastic, multiloop=True, optimises=True)
