"""Trace a function that has `if` statements, by running it once for each way through them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from pidlab.compiled.tracing.symbols import Graph, UndecidedBranch, as_number, choose
from pidlab.errors import InputError

MAX_RUNS = 512
"""Each separate `if` doubles the runs. A higher limit allows more, but is slower to refuse."""

MAX_DEPTH = 60
"""Decisions in one run. A `while` on a signal never stops asking for more, and is caught here."""


def follow_branches(graph: Graph, run: Callable[[], Sequence[Any]]) -> list[Any]:
    """The values that `run` returns, with the outcomes of each `if` merged by `choose`."""
    runs = 0

    def explore(decisions: dict[int, bool]) -> list[Any] | None:
        """The values once these `decisions` are made, or None if the function then raises."""
        nonlocal runs
        runs += 1
        if runs > MAX_RUNS or len(decisions) > MAX_DEPTH:
            raise InputError("it has too many branches, or a loop that ends on a signal's value")
        graph.decisions = decisions
        try:
            return [as_number(value) for value in run()]
        except UndecidedBranch as branch:
            condition = branch.condition
        except (ValueError, AssertionError, ArithmeticError) as error:
            if not decisions or isinstance(error, InputError):
                raise
            return None
        if_true = explore(decisions | {condition.index: True})
        if_false = explore(decisions | {condition.index: False})
        # A branch in which the function raises gives NaN.
        undefined = [math.nan] * len(if_true or if_false or ())
        pairs = zip(if_true or undefined, if_false or undefined, strict=True)
        return [choose(condition, yes, no) for yes, no in pairs]

    return explore({}) or []
