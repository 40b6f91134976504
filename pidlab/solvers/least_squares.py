"""Damped Gauss-Newton (Levenberg-Marquardt), which serves both papers' sums of squares."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Array, step


class Schedule(NamedTuple):
    """How the damping starts, falls after a success and rises after a failure, and when to stop.

    The search ends when the next move promises less than the share `tolerance` of the cost.
    """

    damping: float = 1e-3
    relax: float = 10.0
    stiffen: float = 8.0
    evaluations: int = 100
    tolerance: float = 1e-6


@step
def _move(gradient: Array, curvature: Array, damping: float, low: Array, high: Array) -> Array:
    """Solve the damped normal equations, holding at its bound any variable that would pass it."""
    size = len(gradient)
    matrix, target = curvature.copy(), -gradient
    for i in range(size):
        matrix[i, i] = curvature[i, i] * (1 + damping) + 1e-300
    held = np.zeros(size, np.bool_)
    move = np.zeros(size)
    for _ in range(size + 1):
        worst, reach = -1, 1.0
        for i in range(size):
            outward = (low[i] >= 0 and gradient[i] >= 0) or (high[i] <= 0 and gradient[i] <= 0)
            if held[i] or outward:
                held[i] = True
                for j in range(size):
                    matrix[i, j] = 0.0
                matrix[i, i], target[i] = 1.0, min(max(move[i], low[i]), high[i])
        move = np.linalg.solve(matrix, target)
        for i in range(size):
            allowed = min(max(move[i], low[i]), high[i])
            if not held[i] and allowed != move[i] and allowed / move[i] < reach:
                worst, reach = i, allowed / move[i]
        if worst < 0:
            break
        held[worst] = True
    return move


@step
def _learn(correction: Array, move: Array, change: Array, before: Array, after: Array) -> None:
    """Update what J'J misses of the curvature, from the `change` in slope over a `move`.

    This is the secant update of Dennis, Gay and Welsch. Without it, a cost that stays large at its
    minimum is approached ever more slowly.
    """
    size = len(move)
    missed, known, weight = change.copy(), np.zeros(size), np.zeros(size)
    for i in range(size):
        for j in range(size):
            weight[i] += (before[i, j] + after[i, j]) / 2 * move[j]
            known[i] += correction[i, j] * move[j]
    along = seen = held = 0.0
    for i in range(size):
        missed[i] -= weight[i]
        along, seen = along + weight[i] * move[i], seen + missed[i] * move[i]
        held += known[i] * move[i]
    kept = min(1.0, abs(seen) / (abs(held) + 1e-300))
    for i in range(size if along > 0 else 0):
        for j in range(size):
            left, right = missed[i] - kept * known[i], missed[j] - kept * known[j]
            both = left * weight[j] + weight[i] * right
            both -= (seen - kept * held) * weight[i] * weight[j] / along
            correction[i, j] = kept * correction[i, j] + both / along


@step
def _corrected(curvature: Array, correction: Array) -> Array:
    """The curvature with as much of the correction as leaves it clearly convex."""
    share, size = 1.0, len(curvature)
    model, pivots = curvature.copy(), curvature.copy()
    while share > 0.01:
        for i in range(size):
            for j in range(size):
                model[i, j] = curvature[i, j] + share * correction[i, j]
                pivots[i, j] = model[i, j] - 0.1 * curvature[i, j]
        convex = True
        for k in range(size):
            convex = convex and pivots[k, k] > 0
            for i in range(k + 1, size):
                for j in range(k + 1, size):
                    pivots[i, j] -= pivots[i, k] * pivots[k, j] / pivots[k, k]
        if convex:
            return model
        share *= 0.8
    return curvature


def levenberg_marquardt(
    evaluate: Callable[[Array, Any], tuple[float, Array, Array]],
) -> Callable[..., tuple[Array, float, int]]:
    """Make `minimise(start, low, high, data, schedule) -> (x, cost, evaluations)`.

    `evaluate(x, data)` returns r'r, J'r and J'J for the residuals r and their Jacobian J. The
    result runs as it is, or inside a kernel if `evaluate` is a step. Given a matrix `correction`
    as well, it learns there what J'J misses, and a later search on a like cost can start from that.
    """

    @step
    def minimise(
        start: Array,
        low: Array,
        high: Array,
        data: Any,
        schedule: Schedule,
        correction: Array | None = None,
    ) -> tuple[Array, float, int]:
        x, trial, damping = start.copy(), start.copy(), schedule.damping * schedule.relax
        cost, gradient, curvature = np.inf, np.zeros(len(x)), np.zeros((len(x), len(x)))
        for count in range(1, schedule.evaluations + 1):
            found = evaluate(trial, data)
            if found[0] < cost and found[0] < 1e200:
                if correction is not None and count > 1:
                    _learn(correction, trial - x, found[1] - gradient, curvature, found[2])
                x, damping = trial, max(damping / schedule.relax, 1e-9)
                cost, gradient, curvature = found
            elif count == 1:
                break
            else:
                damping = max(damping * schedule.stiffen, 0.02)
            model = curvature if correction is None else _corrected(curvature, correction)
            move = _move(gradient, model, damping, low - x, high - x)
            promise, trial = 0.0, x.copy()
            for i in range(len(x)):
                trial[i] = min(max(x[i] + move[i], low[i]), high[i])
                promise -= 2 * gradient[i] * move[i]
                for j in range(len(x)):
                    promise -= move[i] * model[i, j] * move[j]
            if 0 <= promise < schedule.tolerance * cost:
                break
        return x, cost, count

    return minimise
