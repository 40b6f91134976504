"""Tune a cascade: the inner loop first, since it also runs alone, and then the outer around it."""

from dataclasses import replace

from pidlab.controllers.gains import PIDs
from pidlab.simulation.time_scales import time_scales
from pidlab.tuning.backends.simulated_steps import SimulatedSteps
from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.continuous import linear_optimum
from pidlab.tuning.robust.simulated import SimulatedSearch
from pidlab.tuning.robust.single_loop import tune_single_loop


def tune_cascade(problem: Problem) -> tuple[PIDs, SimulatedSteps]:
    outer, inner = problem.loops
    # The inner loop is to reject small loads, whatever the outer one is asked to do.
    objective = Objective(max_noise_gain=problem.objective.max_noise_gain)
    inner = replace(
        inner, objective=objective, limits=None, rate_limit=None, load=None, setpoint=None
    )
    inner_pid = replace(tune_single_loop(inner).pid, b=1.0)
    # For a first guess, the closed inner loop is a delay.
    plant = inner.model.factors.delayed(inner.design_delay)
    lag = float(plant.delay[0] + time_scales(plant, inner_pid).fast / 2)
    guess = linear_optimum(replace(outer, plant=outer.uncertainty.delayed(lag)))
    search = SimulatedSearch(problem, (guess, inner_pid))
    return search.optimise(), search.backend.steps
