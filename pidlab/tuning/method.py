"""A way of tuning, with all that the rest of pidlab needs to know about it."""

from collections.abc import Callable
from dataclasses import dataclass

from pidlab.errors import InputError
from pidlab.tuning.derivative import with_derivative_if_it_pays
from pidlab.tuning.detuning import held_to_the_log
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning


@dataclass(frozen=True)
class Method:
    """A function from a `Problem` to a `Tuning`, and what it can be asked.

    Attributes:
        name: As in ``tune(plant, name)``.
        multiloop: Whether it tunes several controllers at once.
        takes_closed_loop_time: Whether the user may choose its closed-loop time constant.
        optimises: Whether it seeks the lowest cost within the constraints, unlike a formula.
        report_label: Its name in the report's comparison of classical rules, or None to stay out.
    """

    name: str
    tune: Callable[[Problem], Tuning]
    multiloop: bool = False
    takes_closed_loop_time: bool = False
    optimises: bool = False
    report_label: str | None = None

    def __call__(self, problem: Problem) -> Tuning:
        if problem.closed_loop_time is not None and not self.takes_closed_loop_time:
            raise InputError(
                f'closed_loop_time is for rules such as "simc" and "lambda", not {self.name!r}.'
            )
        if problem.multiloop and not self.multiloop:
            raise InputError(
                f"The method {self.name!r} cannot tune for a {type(problem.plant).__name__}. "
                "Use the default method."
            )
        if self.optimises and problem.structure_is_open:
            return with_derivative_if_it_pays(self.tune, problem)
        if not isinstance(result := self.tune(problem), Tuning):
            raise InputError(
                f"The method {self.name!r} must return a Tuning, as in Tuning(pid, name, problem), "
                f"not {type(result).__name__}."
            )
        if result.by_formula and problem.evidence and not isinstance(problem.objective, Equation10):
            return held_to_the_log(result)
        return result
