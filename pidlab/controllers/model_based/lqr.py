"""The linear-quadratic regulator, which feeds back every state."""

from typing import Any

import numpy as np

from pidlab.compiled import Rows, clip, shared, step
from pidlab.controllers.law import Law
from pidlab.plants import Array

# Rows of the parameters: the output's limits, the number of states, and a gain for each state.
_LOW, _HIGH, _ORDER, _GAINS = range(4)


@step
def _act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    total = p[_GAINS] * (r[0] - y[0])
    for i in range(1, shared(p[_ORDER])):
        total += p[_GAINS + i] * (r[i] - y[i])
    u[0] = clip(total, p[_LOW], p[_HIGH])


def lqr_gain(a: Array, b: Array, weights: Any) -> Array:
    """The K in u = -K x that minimises the integral of x' diag(weights) x + u^2."""
    from scipy.linalg import solve_continuous_are

    riccati_solution = solve_continuous_are(a, b, np.diag(weights), np.eye(1))
    return np.asarray(b.T @ riccati_solution)[0]


def lqr_law(a: Array, b: Array, weights: Any, limits: tuple[float, float]) -> Law:
    """A regulator for each row of `weights`. The plant's outputs must be its states."""
    rows = [[*limits, len(a), *lqr_gain(a, b, row)] for row in np.atleast_2d(weights)]
    return Law(_act, np.array(rows), np.zeros((1, 1)))
