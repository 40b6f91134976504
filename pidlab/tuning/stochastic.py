"""Tune by stochastic programming: McClement et al., section 2.4, on the compiled rollout."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pidlab.controllers import PID
from pidlab.tuning.problem import ASSUMED_DELAY, Problem
from pidlab.tuning.result import Tuning

if TYPE_CHECKING:
    from pidlab.tuning.trial import Trial


def stochastic(problem: Problem) -> Tuning:
    """Minimise the objective over draws of the uncertain plant."""
    if problem.objective is None:
        from pidlab.tuning.equation10.optimiser import optimise_ise

        notes = ("Equation 10 was solved on the linearisation.",) * problem.model.nonlinear
        return Tuning(PID(*optimise_ise(problem)), "stochastic", problem, notes)
    from pidlab.tuning.robust.optimiser import optimise_robust

    start = None
    if not problem.bespoke:
        result = Tuning(optimise_robust(problem), "stochastic", problem, design_notes(problem))
        if not result.sampled:
            return result
        start = abs(result.pid.gains[:4])
    from pidlab.tuning.single import SingleDesign

    design = SingleDesign(problem, start)
    return _designed(design.optimise()[0], "stochastic", design.trial)


def conformed(result: Tuning) -> Tuning:
    """Hold gains that were found for the continuous loop to its promises on the digital one."""
    from pidlab.tuning.single import SingleDesign

    design = SingleDesign(result.problem, abs(result.pid.gains[:4]))
    if (gains := design.backed_off()) is None:
        return stochastic(result.problem)
    found = _designed(design.finish(gains)[0], result.method, design.trial)
    earlier = [note for note in result.notes if note not in design_notes(result.problem)]
    return replace(found, notes=(*earlier, *found.notes))


def _designed(pid: PID, method: str, trial: "Trial") -> Tuning:
    problem = trial.problem
    notes = design_notes(problem)
    if problem.sample_time:
        notes = (f"Tuned as a digital loop, with a sample every {problem.sample_time:.3g}.",)
    return Tuning(pid, method, problem, notes + trial.notes)


def design_notes(problem: Problem) -> tuple[str, ...]:
    """What a design within the limits on Ms added to the plant it was given."""
    if problem.sample_time:
        return (f"Half the sample time, {problem.extra_delay:.3g}, counts as delay.",)
    if problem.assumed_delay:
        return (
            f"With no delay the gains would be unbounded, so they are designed for a delay of "
            f"{problem.assumed_delay:.3g}, {100 * ASSUMED_DELAY:g} % of the dominant "
            "time constant.",
        )
    return ()
