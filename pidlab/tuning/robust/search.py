"""Improve on some gains in rounds, each of which ends on gains that pass the exact checks.

A round solves a quick, smooth model of the problem near the best gains so far. The constraints
then check its answer apart from that model, so the search never ends on gains that break one.
"""

import math

import numpy as np

from pidlab.controllers.gains import PIDs
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.robust.local_model import LocalModel, SafetyMargins

_REACH = math.log(4)
"""How far one round may move a gain. Its time step and frequency grid hold about that far."""

_SHORTEST_REACH, _ROUNDS = 1e-3, 40

_WATCHED = 3
"""The plants of the range whose Ms is in the model at first. Others join if they break a limit."""

_MS_MARGIN, _OVERSHOOT_MARGIN = 2e-4, 0.01
"""The shares of each limit that the model leaves unused at first, for its own errors."""

_NEAR_MS, _NEAR_OVERSHOOT = 1.01, 1.3
"""Up to these shares of a limit, a miss is the model's small error, and a wider margin mends it."""

_RESUMABLE_MS = 1.5
"""Gains that break a newly watched plant's limit by less are still a good place to go on from."""

_WORTHWHILE = 2e-4
"""A round that saves a smaller share of the cost is the last."""


def improve(constraints: Constraints, best: PIDs, feasible: bool = True) -> PIDs:
    """Improve on gains until a round ends inside its reach or saves nothing.

    If they are not `feasible`, they come back unchanged unless a round finds gains that are.
    """
    shares = constraints.ms.shares(best)
    watched = [0, *(1 + (-shares[1:]).argsort()[:_WATCHED]).tolist()]
    ms_margins, overshoot_margin = np.full(len(shares), _MS_MARGIN), _OVERSHOOT_MARGIN
    reach, resume = _REACH, best
    for _ in range(_ROUNDS):
        margins = SafetyMargins(ms_margins[watched], overshoot_margin)
        found, saved, at_edge = LocalModel(constraints, best, watched, margins).solve(reach, resume)
        shares, resume = constraints.ms.shares(found), found
        worst_plant = int(shares.argmax())
        worst = shares[worst_plant]
        if worst > 1 and worst_plant not in watched:
            watched.append(worst_plant)
            resume = found if worst < _RESUMABLE_MS else best
        elif 1 < worst < _NEAR_MS:
            ms_margins += 1.5 * np.maximum(shares - 1, 0)  # The miss, and half as much again.
        elif worst <= 1 and 1 < (overshoot := constraints.overshoot_share(found)) < _NEAR_OVERSHOOT:
            overshoot_margin += 1.2 * (overshoot - 1) + 1e-3
        elif (saved < 0 and feasible) or worst > 1 or not constraints.met(found):
            reach, resume = reach / 3, best
            if reach < _SHORTEST_REACH:
                break
        else:
            finished = feasible and (not at_edge or saved < _WORTHWHILE)
            best, feasible = found, True
            if finished:
                break
    return best
