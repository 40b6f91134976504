"""What a design assumed beyond the plant that it was given, in words for the result's notes."""

from pidlab.tuning.problem import ASSUMED_DELAY, Problem


def design_notes(problem: Problem, digital: bool = False) -> tuple[str, ...]:
    """For a single loop that was tuned as `digital`, or else as continuous."""
    if problem.sample_time and digital:
        return (f"Tuned as a digital loop, with a sample every {problem.sample_time:.3g}.",)
    if problem.sample_time:
        return (f"Half the sample time, {problem.hold_delay:.3g}, counts as delay.",)
    if problem.assumed_delay:
        return (
            f"With no delay the gains would be unbounded, so they are designed for a delay of "
            f"{problem.assumed_delay:.3g}, {100 * ASSUMED_DELAY:g} % of the dominant "
            "time constant.",
        )
    return ()


def multiloop_notes(problem: Problem) -> tuple[str, ...]:
    system = problem.system
    notes = [
        f"{system.names[i]}: {design_notes(problem.loops[i])[0]}"
        for i in system.actuators
        if problem.loops[i].assumed_delay
    ]
    if system.searched:
        notes.append(
            "The range has too many corners to check them all. The worst was searched for."
        )
    return tuple(notes)
