"""The plants at the edge of what a log allows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pidlab.identification import hypothesis as slots
from pidlab.identification.candidate import Candidate, Fitter
from pidlab.identification.prediction import GAIN
from pidlab.identification.selection import MARGIN

_PROFILED = (
    slots.LAG,
    slots.SECOND,
    slots.THIRD,
    slots.LEAD,
    slots.DELAY,
    slots.DOWNWARD,
    slots.SLACK,
    *range(slots.SLOPES, slots.SHIFTS),
)

_MOST_SURVIVORS = 6
"""Only so many hypotheses are followed to their edges. The others have little room left."""

_ATTEMPTS, _STEPS = 4, 8
_NEAR_EDGE = 0.6, 1.3  # The shares of the room in misfit between which a plant is on the edge.


def edge_candidates(fitter: Fitter, survivors: Sequence[Candidate]) -> list[Candidate]:
    """Each survivor, and its fits with one parameter as high or as low as the margin allows."""
    found, highest = list(survivors), survivors[0].score + MARGIN
    for candidate in survivors[:_MOST_SURVIVORS]:
        room = max(highest - candidate.score, 1.0)
        found += _along_each_parameter(fitter, candidate, room)
        change = math.sqrt(room) * fitter.gain_error(candidate)
        for sign in (1, -1):
            weights = candidate.weights.copy()
            weights[GAIN] += sign * change
            found.append(replace(candidate, weights=weights))
    return found


def _along_each_parameter(fitter: Fitter, best: Candidate, room: float) -> Iterator[Candidate]:
    """The ends of the profile likelihood, which unlike an ellipse follows a curved valley."""
    free, bounds, sizes = fitter.space.freedom(best.hypothesis, best.parameters)
    curvature = best.gram[:-1, :-1] * sizes * sizes[:, None]
    covariance = np.linalg.inv(curvature) * sizes * sizes[:, None]
    for i in (i for i, slot in enumerate(free) if slot in _PROFILED):
        for sign in (1, -1):
            direction = sign * covariance[i] * math.sqrt(room / covariance[i, i])
            # The straight line is trusted for one natural size; the fit does the rest.
            reach = min(1.0, float((sizes / (abs(direction) + 1e-300)).min()))
            origin, inside, edge = best, 0.0, None
            for _ in range(_ATTEMPTS):
                start = origin.parameters.copy()
                start[free] = np.clip(start[free] + (reach - inside) * direction, *bounds)
                found = fitter.fit(best.hypothesis, start, held=free[i], steps=_STEPS)
                used = (found.misfit - best.misfit) / room
                if used <= _NEAR_EDGE[1]:
                    edge, origin, inside = found, found, reach
                    if used >= _NEAR_EDGE[0] or start[free[i]] in bounds[:, i]:
                        break
                    reach *= min(1 / math.sqrt(max(used, 1e-9)), 3.0)
                else:
                    reach = inside + (reach - inside) * (
                        max(1 / math.sqrt(used), 0.2) if used < math.inf else 0.2
                    )
            if edge is not None:
                yield edge
