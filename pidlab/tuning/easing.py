"""Ease tuned gains for a controller that cannot run them exactly, until the constraints hold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pidlab.controllers.gains import Gains, PIDs
from pidlab.errors import InfeasibleError, InputError
from pidlab.tuning.back_off import NEAR_MISS, back_off, overall_gain
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning
from pidlab.tuning.stochastic import stochastic

_DERIVATIVE_SHARES = (1, 0.85, 0.7, 0.5, 0.3)
"""Less derivative makes up for a missing filter, and gives complex zeros a series form."""

_LOWER_GAINS = overall_gain(0.98 ** np.arange(25))
"""Down to 60 %. Gains that are lower still would hardly beat those with no derivative."""


def eased(problem: Problem, tuned: PIDs, as_run: Callable[[PIDs], PIDs]) -> PIDs:
    """`tuned` itself if it meets the constraints on this controller, or else the best that do.

    `as_run` gives what the controller makes of some gains, and raises if it cannot take them.
    """
    constraints = Constraints.of(problem, tuned)
    # A classical rule answers for its margins alone, so it is held to no more than it keeps.
    if constraints.noise_share(tuned) > 1:
        return tuned
    if constraints.overshoot_share(tuned) > 1:
        unlimited = replace(problem.objective, max_overshoot=None)
        constraints = Constraints.of(replace(problem, objective=unlimited), tuned)

    def passes(pids: PIDs) -> bool:
        try:
            running = as_run(pids)
        except InputError:
            return False
        return constraints.met(running)

    if passes(tuned):
        return tuned
    found = [back_off(tuned, passes, NEAR_MISS)]
    for share in _DERIVATIVE_SHARES:
        found.append(back_off(Gains.of(tuned).scaled(kd=share, tf=share)[0], passes, _LOWER_GAINS))
    options = []
    for pids in filter(None, found):
        weighted = zip(pids, constraints.with_best_weights(as_run(pids)), strict=True)
        options.append(tuple(replace(pid, b=running.b) for pid, running in weighted))
    try:
        options.append(Gains.of(stochastic(problem.without_derivative()).controllers)[0])
    except InfeasibleError:
        if not options:
            raise
    return min(options, key=lambda pids: Tuning(as_run(pids), "eased", problem).cost)
