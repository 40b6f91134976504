"""Keep the derivative only where it pays, when the user has named no structure for a log."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pidlab.errors import InfeasibleError
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

WORTHWHILE_SAVING = 0.15
"""A derivative is one more setting, and passes noise on. It must save this share of the cost."""

_LEAST_SHOWN = 0.005  # A smaller saving would be printed as 0 %.


def with_derivative_if_it_pays(tune: Callable[[Problem], Tuning], problem: Problem) -> Tuning:
    """Tune with and without a derivative, and say which was kept."""
    problem, without = replace(problem, structure_is_open=False), None
    with suppress(InfeasibleError):
        without = tune(problem.without_derivative())
    try:
        full = tune(problem)
    except InfeasibleError:
        if without is None:
            raise
        return without
    if without is None or (saving := 1 - full.cost / without.cost) >= WORTHWHILE_SAVING:
        return full
    saved = f"only {saving:.0%}" if saving >= _LEAST_SHOWN else "none"
    note = f"There is no derivative: it would save {saved} of the cost."
    return replace(without, notes=(*without.notes, note))
