"""Tune one loop: as linear and continuous, and then, if it is not, as it will really run."""

from dataclasses import replace

from pidlab.controllers import PID
from pidlab.tuning.back_off import DETUNING, back_off
from pidlab.tuning.notes import design_notes
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning
from pidlab.tuning.robust.continuous import linear_optimum, optimise_continuous
from pidlab.tuning.robust.simulated import SimulatedSearch


def tune_single_loop(problem: Problem) -> Tuning[PID]:
    """The best controller that meets the problem's constraints. Raises if there is none."""
    if problem.needs_simulation:
        start = linear_optimum(problem)
    else:
        start = optimise_continuous(problem)
        if not problem.is_digital((start,)):
            return Tuning(start, "stochastic", problem, design_notes(problem))
    search = SimulatedSearch(problem, (start,))
    return _result(search, search.optimise()[0], "stochastic")


def held_to_simulation(result: Tuning[PID]) -> Tuning[PID]:
    """Back off gains for the continuous loop, until they meet the constraints on the real one."""
    search = SimulatedSearch(result.problem, (result.pid,))
    if (pids := back_off(search.start, search.constraints.met, DETUNING)) is None:
        return tune_single_loop(result.problem)
    held = _result(search, search.constraints.with_best_weights(pids)[0], result.method)
    earlier = [note for note in result.notes if note not in design_notes(result.problem)]
    return replace(held, notes=(*earlier, *held.notes))


def _result(search: SimulatedSearch, pid: PID, method: str) -> Tuning[PID]:
    notes = design_notes(search.problem, digital=True) + search.backend.steps.notes
    return Tuning(pid, method, search.problem, notes)
