"""Minimise a cost without its slopes, by the simplex method of Nelder and Mead, in compiled code.

A simplex has one corner more than there are variables. Each iteration moves its worst corner along
the line through the centre of the others or, failing that, shrinks it towards its best corner.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pidlab.compiled import Array, step

# The method's standard moves, as positions on the line from the centre (0) to the worst corner (1).
_REFLECT, _EXPAND, _CONTRACT_OUTSIDE, _CONTRACT_INSIDE = -1.0, -2.0, -0.5, 0.5
_SHRINK = 0.5


def nelder_mead(cost: Callable[[Array, Any], float]) -> Callable[..., float]:
    """Make `minimise(x, edges, data, tolerance, iterations)` for `cost(x, data)`.

    The first simplex is `x` and, for each variable, `x` with that variable moved by its entry of
    `edges`. The search ends when the corners' costs agree within `tolerance`. It leaves the best
    corner in `x`, and returns its cost. It runs as it is, or inside a kernel if `cost` is a step.

    >>> minimise = nelder_mead(lambda x, target: abs(x - target).sum())
    >>> x = np.zeros(2)
    >>> _ = minimise(x, np.ones(2), np.array([3, -1]), 1e-9, 500)
    >>> x.round(6).tolist()
    [3.0, -1.0]
    """

    @step
    def minimise(x: Array, edges: Array, data: Any, tolerance: float, iterations: int) -> float:
        size = len(x)
        corners, costs = np.empty((size + 1, size)), np.empty(size + 1)
        centre, reflected, other = np.empty(size), np.empty(size), np.empty(size)
        for corner in range(size + 1):
            _copy(x, corners[corner])
            if corner > 0:
                corners[corner, corner - 1] += edges[corner - 1]
            costs[corner] = cost(corners[corner], data)

        for _ in range(iterations):
            best, worst = costs.argmin(), costs.argmax()
            if not costs[worst] - costs[best] > tolerance:
                break
            for i in range(size):
                centre[i] = (corners[:, i].sum() - corners[worst, i]) / size
            reflected_cost = cost(_on_line(centre, corners[worst], _REFLECT, reflected), data)
            beaten = 0
            for corner in range(size + 1):
                beaten += costs[corner] > reflected_cost

            # A reflection that beats every corner may go further; one that beats at most the
            # worst corner has gone too far.
            if beaten > size or beaten < 2:
                contraction = _CONTRACT_OUTSIDE if beaten else _CONTRACT_INSIDE
                position = _EXPAND if beaten > size else contraction
                other_cost = cost(_on_line(centre, corners[worst], position, other), data)
                if other_cost < min(reflected_cost, costs[worst]):
                    _copy(other, corners[worst])
                    costs[worst] = other_cost
                    continue
            if beaten:
                _copy(reflected, corners[worst])
                costs[worst] = reflected_cost
                continue
            for corner in range(size + 1):
                _on_line(corners[best], corners[corner], _SHRINK, corners[corner])
                costs[corner] = cost(corners[corner], data)

        _copy(corners[costs.argmin()], x)
        return float(costs.min())

    return minimise


@step
def _on_line(start: Array, end: Array, position: float, point: Array) -> Array:
    """Write into `point` the place at `position` on the line from `start` (0) to `end` (1)."""
    for i in range(len(point)):
        point[i] = start[i] + position * (end[i] - start[i])
    return point


@step
def _copy(source: Array, target: Array) -> None:
    """As `target[:] = source`, whose checks on shape are slow to compile."""
    for i in range(len(target)):
        target[i] = source[i]
