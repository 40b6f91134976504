"""Minimise a sum of squares within bounds, by the method of Levenberg and Marquardt.

For residuals r with the Jacobian J, the *cost* is r'r, the *gradient* J'r and the *curvature* J'J.
Each move is Gauss-Newton's, shortened by a *damping* that rises when a move fails.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Array, step

_TINY = 1e-300
"""Keeps a divisor from being zero, as for a variable that the cost does not depend on."""

_OVERFLOWING_COST = 1e200
"""A cost this large counts as a failed evaluation: its derivatives may have overflowed."""

# After many successes the damping is next to nothing. A failure lifts it at once to where it
# shortens the move, which saves the evaluations that it would take to climb there.
_LEAST_DAMPING = 1e-9
_LEAST_DAMPING_AFTER_FAILURE = 0.02

# A learnt correction must leave this share of the curvature in every direction, or moves would
# grow without bound. It is scaled down until it does: finer steps keep more of it, at more work.
_CURVATURE_KEPT = 0.1
_CORRECTION_FACTOR = 0.8
_LEAST_CORRECTION = 0.01


class DampingSchedule(NamedTuple):
    """How the damping starts, falls after a success and rises after a failure, and when to stop.

    The search ends when the next move is predicted to save less than the share `tolerance` of the
    cost, or after `evaluations`.
    """

    damping: float = 1e-3
    relax: float = 10.0
    stiffen: float = 8.0
    evaluations: int = 100
    tolerance: float = 1e-6


def levenberg_marquardt(
    evaluate: Callable[[Array, Any], tuple[float, Array, Array]],
) -> Callable[..., tuple[Array, float, int]]:
    """Make `minimise(start, low, high, data, schedule) -> (x, cost, evaluations)`.

    `evaluate(x, data)` returns the cost, the gradient and the curvature. The result runs as it
    is, or inside a kernel if `evaluate` is a step. Given a matrix `correction` as well, it learns
    there what J'J misses of the true curvature. A later search on a like cost can start from that.
    """

    @step
    def minimise(
        start: Array,
        low: Array,
        high: Array,
        data: Any,
        schedule: DampingSchedule,
        correction: Array | None = None,
    ) -> tuple[Array, float, int]:
        size, x, trial = len(start), start.copy(), start.copy()
        damping = schedule.damping * schedule.relax  # The start counts as a success.
        cost, gradient, curvature = np.inf, np.zeros(size), np.zeros((size, size))
        for count in range(1, schedule.evaluations + 1):
            trial_cost, trial_gradient, trial_curvature = evaluate(trial, data)
            if trial_cost < cost and trial_cost < _OVERFLOWING_COST:
                if correction is not None and count > 1:
                    change = trial_gradient - gradient
                    _update_correction(correction, trial - x, change, curvature, trial_curvature)
                x, cost, gradient, curvature = trial, trial_cost, trial_gradient, trial_curvature
                damping = max(damping / schedule.relax, _LEAST_DAMPING)
            elif count == 1:
                break
            else:
                damping = max(damping * schedule.stiffen, _LEAST_DAMPING_AFTER_FAILURE)
            model = curvature if correction is None else _corrected(curvature, correction)
            move = _bounded_move(gradient, model, damping, low - x, high - x)
            predicted_saving, trial = 0.0, x.copy()
            for i in range(size):
                trial[i] = min(max(x[i] + move[i], low[i]), high[i])
                predicted_saving -= 2 * gradient[i] * move[i]
                for j in range(size):
                    predicted_saving -= move[i] * model[i, j] * move[j]
            if 0 <= predicted_saving < schedule.tolerance * cost:
                break
        return x, cost, count

    return minimise


@step
def _bounded_move(
    gradient: Array, curvature: Array, damping: float, low: Array, high: Array
) -> Array:
    """Solve the damped normal equations, holding at its bound any variable that would pass it.

    `low` and `high` bound the move. Each pass holds the variable that meets its bound first.
    """
    size = len(gradient)
    matrix, target = curvature.copy(), -gradient
    for i in range(size):
        matrix[i, i] = curvature[i, i] * (1 + damping) + _TINY
    held, move = np.zeros(size, np.bool_), np.zeros(size)
    for _ in range(size + 1):
        for i in range(size):
            pressed_low = low[i] >= 0 and gradient[i] >= 0
            pressed_high = high[i] <= 0 and gradient[i] <= 0
            if held[i] or pressed_low or pressed_high:
                held[i] = True
                for j in range(size):
                    matrix[i, j] = 0.0
                matrix[i, i], target[i] = 1.0, min(max(move[i], low[i]), high[i])
        move = np.linalg.solve(matrix, target)
        first_blocked, share_allowed = -1, 1.0
        for i in range(size):
            allowed = min(max(move[i], low[i]), high[i])
            if not held[i] and allowed != move[i] and allowed / move[i] < share_allowed:
                first_blocked, share_allowed = i, allowed / move[i]
        if first_blocked < 0:
            break
        held[first_blocked] = True
    return move


@step
def _update_correction(
    correction: Array, move: Array, change: Array, before: Array, after: Array
) -> None:
    """Update what J'J misses, from the `change` in gradient and J'J `before` and `after` a `move`.

    This is the secant update of Dennis, Gay and Welsch. Without it, a cost that stays large at its
    minimum is approached ever more slowly.
    """
    size = len(move)
    # Three changes in the gradient: what J'J explains, what it misses, and what was learnt so far.
    explained, missed, learnt = np.zeros(size), change.copy(), np.zeros(size)
    for i in range(size):
        for j in range(size):
            explained[i] += (before[i, j] + after[i, j]) / 2 * move[j]
            learnt[i] += correction[i, j] * move[j]
    explained_along = missed_along = learnt_along = 0.0
    for i in range(size):
        missed[i] -= explained[i]
        explained_along += explained[i] * move[i]
        missed_along += missed[i] * move[i]
        learnt_along += learnt[i] * move[i]
    if not explained_along > 0:
        return
    # The old correction shrinks if it claims more than this move showed.
    kept = min(1.0, abs(missed_along) / (abs(learnt_along) + _TINY))
    for i in range(size):
        for j in range(size):
            left, right = missed[i] - kept * learnt[i], missed[j] - kept * learnt[j]
            update = left * explained[j] + explained[i] * right
            remainder = missed_along - kept * learnt_along
            update -= remainder * explained[i] * explained[j] / explained_along
            correction[i, j] = kept * correction[i, j] + update / explained_along


@step
def _corrected(curvature: Array, correction: Array) -> Array:
    """The curvature with as much of the correction as leaves it clearly convex."""
    share, size = 1.0, len(curvature)
    model, surplus = curvature.copy(), curvature.copy()
    while share > _LEAST_CORRECTION:
        for i in range(size):
            for j in range(size):
                model[i, j] = curvature[i, j] + share * correction[i, j]
                surplus[i, j] = model[i, j] - _CURVATURE_KEPT * curvature[i, j]
        if _is_positive_definite(surplus):
            return model
        share *= _CORRECTION_FACTOR
    return curvature


@step
def _is_positive_definite(matrix: Array) -> bool:
    """Whether Gaussian elimination, which overwrites `matrix`, meets only positive pivots."""
    size = len(matrix)
    for k in range(size):
        if not matrix[k, k] > 0:
            return False
        for i in range(k + 1, size):
            for j in range(k + 1, size):
                matrix[i, j] -= matrix[i, k] * matrix[k, j] / matrix[k, k]
    return True
