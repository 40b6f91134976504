"""Tune feedforward: the PID as if it were alone, then the block, which cannot affect stability."""

import math
from dataclasses import replace

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Controllers, Gains
from pidlab.controllers.loops import LeadLag
from pidlab.simulation.time_scales import time_scales
from pidlab.tuning.backends.simulated_steps import SimulatedSteps
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.single_loop import tune_single_loop

MAX_LEAD = 10.0
"""The most that a feedforward block's lead may be, in lags: its gain for noise and for steps."""

_SHORTEST_LAG, _FINENESS = 0.05, 0.04
"""In the loop's fastest time: the block's shortest lag, and a step that can still follow it."""

_NOTHING = 0.01  # A variable that ends below this was on its way to zero.


def feedback_problem(problem: Problem) -> Problem:
    """The request for the PID alone. With limits, its load is what the measured one amounts to."""
    (loop,), hardware = problem.loops, problem.closed_loop
    if not hardware.limited:
        return loop
    load = loop.load and (loop.load[0] * _gain_ratio(problem),)
    return replace(loop, limits=hardware.limits[0], rate_limit=hardware.rate_limits[0], load=load)


def tune_feedforward(problem: Problem) -> tuple[Controllers, SimulatedSteps]:
    from scipy.optimize import minimize

    pid = tune_single_loop(feedback_problem(problem)).pid
    process, path = (model.factors for model in problem.system.models)
    unit, gain = time_scales(process, pid).fast, -_gain_ratio(problem)

    def block(roots: Array) -> LeadLag:
        """The variables are the square roots of its times, which so cannot be negative."""
        lag, lead, delay = unit * roots**2
        lag += unit * _SHORTEST_LAG
        return LeadLag(gain, min(lead, MAX_LEAD * lag), lag, delay)

    # The ideal block, with what it cannot anticipate taken out of its lag.
    warning, lead = path.delay[0] - process.delay[0], process.net_lag[0]
    lag = max(path.net_lag[0] + min(warning, 0.0), lead / MAX_LEAD)
    start = np.sqrt(np.maximum([lag, lead, warning], 0) / unit)
    on_load = replace(problem, objective=replace(problem.objective, step="load"))
    steps = SimulatedSteps(on_load, (pid, block(start)))
    # Without the block the upset lasts longest, which sets the horizon.
    costs = steps.costs(problem.draws(), (pid, LeadLag(0.0)), _FINENESS)

    def cost(roots: Array) -> float:
        return float(problem.risk(costs(Gains.of((pid, block(roots)))))[0])

    simplex = start + np.eye(4, 3, -1) * (0.2 + 0.2 * start)
    options = {"initial_simplex": simplex, "xatol": 3e-3, "fatol": math.inf, "maxfev": 400}
    best = minimize(cost, start, method="Nelder-Mead", options=options).x
    return (pid, block(np.where(abs(best) < _NOTHING, 0.0, best))), steps


def _gain_ratio(problem: Problem) -> float:
    """The change in the plant's input that has the same lasting effect as a unit load."""
    process, path = (model.factors.static_gain[0] for model in problem.system.models)
    return float(path / process)
