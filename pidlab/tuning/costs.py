"""The objective's cost of given gains, by whichever calculation suits the problem."""

import math

import numpy as np

from pidlab.analysis.stability import stable
from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers, Gains
from pidlab.plants import Factors, Scenarios
from pidlab.plants.system import size
from pidlab.tuning import equation10
from pidlab.tuning.backends.continuous_costs import ContinuousCosts, offsets
from pidlab.tuning.backends.simulated_steps import CHECK_FINENESS, SimulatedSteps
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem


def expected_costs(problem: Problem, gains: Gains, draws: Scenarios, near: PID) -> Array:
    """Each candidate's cost on a single loop, summed up over `draws`. They are close to `near`."""
    if problem.needs_simulation and (problem.integral or problem.objective.cost):
        return problem.risk(SimulatedSteps(problem, (near,)).costs([draws], (near,))(gains))
    return linear_costs(problem, gains, draws, near)


def linear_costs(
    problem: Problem, gains: Gains, draws: Scenarios, near: PID | None = None
) -> Array:
    """The same for a unit step, with the loop taken as linear, continuous and unlimited.

    Without `near` the candidates may differ widely, and each gets a time step of its own.
    """
    if isinstance(problem.objective, Equation10):
        return problem.risk(equation10.fresh_costs(problem, gains.of_controller(0), draws))
    plants = problem.factor(draws)
    runs = [(gains, near)] if near else [(Gains.of(pids), pids[0]) for pids in gains]
    return problem.risk(
        np.hstack([_continuous(problem, plants, *run, problem.integral) for run in runs])
    )


def score_on_fresh_draws(problem: Problem, controllers: Controllers, nominal_stable: bool) -> Array:
    """The cost of any controllers on each of many plants that no tuning has seen."""
    gains, batch = Gains.of(controllers), problem.fresh_draws()
    if isinstance(problem.objective, Equation10):
        return equation10.fresh_costs(problem, gains.of_controller(0), batch[0])[:, 0]
    costs, (pid, *_) = np.full(size(batch), math.inf), gains[0]
    simulated = problem.needs_simulation or problem.is_digital(controllers)
    if simulated and not nominal_stable:
        return costs
    if problem.multiloop:
        # Without an integral an error never ends, whatever a finite horizon makes of it.
        ends = gains.ki[0, : problem.system.setpoints].all() or problem.objective.cost
        return _simulated(problem, controllers) if ends else costs
    plants = problem.uncertainty.factor(batch[0]).delayed(problem.hold_delay)
    steady = stable(plants, pid.gains)
    if simulated and (pid.ki or problem.objective.cost):
        costs[steady] = _simulated(problem, controllers)[steady]
    elif steady.any():
        costs[steady] = _continuous(problem, plants.take(steady), gains, pid, bool(pid.ki))[:, 0]
    return costs


def _continuous(
    problem: Problem, plants: Factors, gains: Gains, near: PID, integral: bool
) -> Array:
    return ContinuousCosts(problem, plants, near)(gains)[0] if integral else offsets(plants, gains)


def _simulated(problem: Problem, controllers: Controllers) -> Array:
    steps = SimulatedSteps(problem, controllers)
    costs = steps.costs(problem.fresh_draws(), controllers, CHECK_FINENESS)
    return costs(Gains.of(controllers))[:, 0]
