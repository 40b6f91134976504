"""Turn a textbook formula into a tuning method."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from pidlab.controllers import PID
from pidlab.controllers.gains import FILTER_RATIO
from pidlab.errors import InputError
from pidlab.plants import FOPDT
from pidlab.tuning.classical.reduction import ReducedModel, first_order
from pidlab.tuning.method import Method
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

IdealGains: TypeAlias = tuple[float, float, float]
"""(Kc, Ti, Td) of the ideal form, Kc (1 + 1 / (Ti s) + Td s)."""

Formula: TypeAlias = Callable[[ReducedModel, str, float | None], IdealGains]
"""Takes the model, the structure and, if the user chose one, the closed-loop time constant."""


def by_rule(
    name: str,
    formula: Formula,
    *,
    label: str | None = None,
    takes_closed_loop_time: bool = True,
    reduce: Callable[[Problem], ReducedModel] = first_order,
) -> Method:
    """The method that returns a rule's textbook gains, safe or not. The verdict says which.

    For a log, gains that break the limits on Ms or noise are lowered: see `held_to_the_log`.
    Terms that the structure lacks are dropped. The report compares the rule with the others,
    under its `label` or else its `name`. `reduce` gives the model that the formula sees.
    """

    def tune(problem: Problem) -> Tuning[PID]:
        model, notes = reduce(problem), []
        if not isinstance(problem.summary.model, FOPDT):
            notes.append(f"The rule saw the plant as {model}.")
        pid = textbook_pid(name, formula, model, problem, problem.closed_loop_time)
        return Tuning(pid, name, problem, tuple(notes), by_formula=True)

    return Method(
        name, tune, takes_closed_loop_time=takes_closed_loop_time, report_label=label or name
    )


def textbook_pid(
    name: str, formula: Formula, model: ReducedModel, problem: Problem, time: float | None
) -> PID:
    """The formula's answer for the closed-loop `time`, in the problem's structure."""
    try:
        kc, ti, td = _ideal_gains(name, formula(model, problem.structure, time))
        ki, td = kc / ti if problem.integral else 0.0, td if problem.derivative else 0.0
    except ZeroDivisionError:
        kc = ki = td = math.nan
    if not (kc and math.isfinite(kc + ki + td)):
        raise InputError(
            f"The rule {name!r} has no gains for a plant with {model}: its formula gives zero or "
            "divides by it. The default method has no such limit."
        )
    # Equation 10 has no derivative filter.
    tf = 0.0 if isinstance(problem.objective, Equation10) else td / FILTER_RATIO
    return PID(kc, ki, kc * td, tf)


def _ideal_gains(name: str, returned: Any) -> IdealGains:
    try:
        kc, ti, td = map(float, returned)
    except (TypeError, ValueError):
        raise InputError(
            f"The rule {name!r} must return three numbers, (Kc, Ti, Td), not {returned!r}. "
            "For no integral give Ti = math.inf, and for no derivative Td = 0."
        ) from None
    return kc, ti, td


def needs(rule: str, structure: str, offered: tuple[str, ...], **positive: float) -> None:
    """Refuse a structure that a rule does not offer, or a model without a time that it needs."""
    if structure not in offered:
        raise InputError(
            f"{rule} has no {structure.upper()} setting for this plant. "
            f"Choose the structure from: {', '.join(offered)}."
        )
    for name, value in positive.items():
        if value <= 0:
            raise InputError(
                f"{rule} needs a {name.replace('_', ' ')} above zero, and this plant has none. "
                "The default method does not."
            )
