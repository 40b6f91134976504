"""The plants at the edge of what a log allows, and the few of them that a tuning must hold."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pidlab.identification import hypothesis as slots
from pidlab.identification.candidate import Candidate, Fitter
from pidlab.identification.models import delay_range, local_gains, plant_of
from pidlab.identification.prediction import GAIN
from pidlab.identification.selection import MARGIN
from pidlab.plants import Factors, LinearPlant

_PROFILED = (
    slots.LAG,
    slots.SECOND,
    slots.THIRD,
    slots.LEAD,
    slots.DELAY,
    slots.DOWNWARD,
    slots.SLACK,
)

_MOST_SURVIVORS = 6
"""Only so many hypotheses are followed to their edges. The others have little room left."""

_ATTEMPTS, _STEPS = 4, 8
_NEAR_EDGE = 0.6, 1.3  # The shares of the room in misfit between which a plant is on the edge.

_FREQUENCIES, _DIRECTIONS = 10, 8
"""A plant is kept if, at one of so many frequencies, it is furthest out in one of these ways."""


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
    free, bounds, sizes = fitter.freedom(best.hypothesis, best.parameters)
    curvature = best.gram[:-1, :-1] * sizes * sizes[:, None]
    covariance = np.linalg.inv(curvature) * sizes * sizes[:, None]
    for i in (
        i for i, slot in enumerate(free) if slot in _PROFILED or slots.SLOPES <= slot < slots.SHIFTS
    ):
        for sign in (1, -1):
            direction = sign * covariance[i] * math.sqrt(room / covariance[i, i])
            # The straight line is trusted for one natural size; the fit does the rest.
            reach, inside, edge = (
                min(1.0, float((sizes / (abs(direction) + 1e-300)).min())),
                0.0,
                None,
            )
            origin = best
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


def plants_of(fitter: Fitter, candidates: Sequence[Candidate]) -> list[LinearPlant]:
    """Each candidate at its lowest and highest local gain, with its shortest and longest delay."""
    plants = []
    for candidate in candidates:
        gains = local_gains(candidate, fitter.points)
        shortest, longest = delay_range(candidate, fitter.points)
        weakest, strongest = float(gains[abs(gains).argmin()]), float(gains[abs(gains).argmax()])
        pairs = {(strongest, longest), (strongest, shortest), (weakest, longest)}
        plants += [plant_of(candidate, gain, delay) for gain, delay in sorted(pairs)]
    return plants


def outermost(
    best: LinearPlant, plants: Sequence[LinearPlant], slowest: float, fastest: float
) -> list[LinearPlant]:
    """The plants that outline all the others' frequency responses, between two frequencies.

    Ms peaks on that outline, so the plants inside it would only slow a tuning down.
    """
    w = np.geomspace(slowest, fastest, 8 * _FREQUENCIES)
    factors = Factors.join(best.factors, *(plant.factors for plant in plants))
    ratios = factors._replace(delay=0 * factors.delay).response(w)
    ratios = ratios[1:] / ratios[0]
    phases = np.unwrap(np.angle(ratios)) - (factors.delay[1:, None] - factors.delay[0]) * w
    logs = (np.log(abs(ratios)) + 1j * phases)[:, ::8]
    turns = np.exp(2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    furthest = (logs[:, :, None] * turns).real.argmax(axis=0)
    return [plants[i] for i in np.unique(furthest)]
