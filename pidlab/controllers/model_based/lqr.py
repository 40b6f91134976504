"""The linear-quadratic regulator, which feeds back every state."""

from typing import Any

import numpy as np

from pidlab.compiled import Rows, clip, shared, step
from pidlab.controllers.law import Law
from pidlab.plants import Array


@step
def _act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    total = p[3] * (r[0] - y[0])
    for i in range(1, shared(p[2])):
        total += p[3 + i] * (r[i] - y[i])
    u[0] = clip(total, p[0], p[1])


def lqr_gain(a: Array, b: Array, weights: Any) -> Array:
    """The K in u = -K x that minimises the integral of x' diag(weights) x + u^2."""
    from scipy.linalg import solve_continuous_are

    return np.asarray(b.T @ solve_continuous_are(a, b, np.diag(weights), np.eye(1)))[0]


def lqr_law(a: Array, b: Array, weights: Any, limits: tuple[float, float]) -> Law:
    """A regulator for each row of `weights`. The plant's outputs must be its states."""
    rows = [[*limits, len(a), *lqr_gain(a, b, row)] for row in np.atleast_2d(weights)]
    return Law(_act, np.array(rows), np.zeros((1, 1)))
