"""From the candidates at the edge of what a log allows to the few plants that a tuning must hold.

Ms peaks on the outline of their frequency responses, so plants inside it would only cost time.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pidlab.compiled import Array
from pidlab.identification.candidate import Candidate
from pidlab.identification.models import delay_range, lags_of, local_gains, log_response, plant_of
from pidlab.identification.points import Points
from pidlab.plants.logged import LoggedPlants

_FREQUENCIES, _DIRECTIONS = 10, 8
"""A plant is kept if, at one of so many frequencies, it is furthest out in one of these ways."""

# A loop can cross over anywhere from well below the plant's own speed to its delay's limit.
_SLOWEST, _FASTEST = 0.2, 3.0


def outline_of(edges: Sequence[Candidate], points: Points) -> LoggedPlants:
    """The first of `edges` at its highest local gain, and the plants that outline the rest."""
    best = edges[0]
    plants = [(edge, *corner) for edge in edges for corner in _corners(edge, points)]
    longest = max(delay for _, _, delay in plants)
    w = np.geomspace(_SLOWEST / (lags_of(best)[0] + longest), _FASTEST / longest, _FREQUENCIES)
    logs = np.array([log_response(*plant, w) for plant in plants])
    turns: Array = np.exp(2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)
    furthest = np.unique((logs[:, :, None] * turns).real.argmax(axis=0))
    return LoggedPlants(plant_of(*plants[0]), [plant_of(*plants[i]) for i in furthest])


def _corners(candidate: Candidate, points: Points) -> Iterator[tuple[float, float]]:
    """The pairs of a local gain and a delay that can be the worst."""
    gains = local_gains(candidate, points).tolist()
    weakest, strongest = min(gains, key=abs), max(gains, key=abs)
    shortest, longest = delay_range(candidate, points)
    yield from dict.fromkeys([(strongest, shortest), (strongest, longest), (weakest, longest)])
