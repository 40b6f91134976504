"""Minimise a small convex quadratic subject to linear inequalities, in compiled code.

This is the dual active-set method of Goldfarb and Idnani (1983). It starts from the minimum with no
constraints. The most violated constraint then *enters*: it is pulled in until it holds, and is
*active* from then on. An active constraint whose multiplier falls to zero on the way *leaves*.
"""

import math

import numpy as np

from pidlab.compiled import Array, step

COST = 0
"""The row of `values` and `slopes` that holds the cost. Constraints follow it."""

# These keep the linear system solvable when the Hessian is nearly singular, or active constraints
# are nearly parallel. Larger values would bias the answer.
_HESSIAN_RIDGE = 1e-9
_CONSTRAINT_RIDGE = 1e-14

# Below these, a rate of change is taken for rounding error, and so for zero.
_LEAST_SLACK_RATE = 1e-10
_LEAST_MULTIPLIER_RATE = 1e-12

_ALLOWED_VIOLATION = 1e-8
"""With no allowance, rounding would bring a constraint that just holds in and out for ever."""

_ITERATIONS_PER_VARIABLE = 20
"""Ends a search that cycles. At most one constraint for each variable is active at a time."""


@step
def dot(a: Array, b: Array) -> float:
    """The inner product. For so few numbers a loop is cheaper than a call to BLAS."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@step
def solve_quadratic_program(
    hessian: Array, values: Array, slopes: Array, repair: float, x: Array, multipliers: Array
) -> bool:
    """Minimise `slopes[0] @ x + x @ hessian @ x / 2` with `values[1:] + slopes[1:] @ x >= 0`.

    A constraint that is violated at x = 0 need only make up the share `repair` of its violation;
    1 is the problem as stated. The answer is written to `x`, and each row's Lagrange multiplier to
    `multipliers`. Returns False if the constraints contradict each other.
    """
    size = len(x)
    active, active_count = np.zeros(size + 1, np.intp), 0
    x[:], multipliers[:] = 0.0, 0.0
    entering = COST
    for _ in range(_ITERATIONS_PER_VARIABLE * size):
        direction = _direction(hessian, slopes, entering, active[:active_count])
        multiplier_rates = direction[size:]

        # For the cost, one whole step against its slope reaches the unconstrained minimum.
        length, leaving = -1.0, -1
        if entering != COST:
            normal = slopes[entering]
            slack_rate = dot(normal, direction)
            length = math.inf
            if active_count < size and slack_rate > _LEAST_SLACK_RATE * dot(normal, normal):
                length = -_slack(values, slopes, entering, repair, x) / slack_rate
            for k in range(active_count):
                if multiplier_rates[k] > _LEAST_MULTIPLIER_RATE:
                    until_zero = multipliers[active[k]] / multiplier_rates[k]
                    if until_zero < length:
                        length, leaving = until_zero, k
            if length == math.inf:
                return False
            multipliers[entering] += length

        for i in range(size):
            x[i] += length * direction[i]
        for k in range(active_count):
            multipliers[active[k]] -= length * multiplier_rates[k]

        if leaving >= 0:
            active_count -= 1
            multipliers[active[leaving]] = 0.0
            active[leaving] = active[active_count]
            continue
        if entering != COST:
            active[active_count] = entering
            active_count += 1
        entering = _most_violated(values, slopes, repair, x, multipliers)
        if entering < 0:
            return True
    return False


@step
def _direction(hessian: Array, slopes: Array, entering: int, active: Array) -> Array:
    """The cheapest way to raise the row `entering` while the `active` rows stay as they are.

    Returns the rate at which x changes, followed by the rate at which each active multiplier falls.
    """
    size, count = len(hessian), len(active)
    system, target = np.zeros((size + count, size + count)), np.zeros(size + count)
    for i in range(size):
        target[i] = slopes[entering, i]
        for j in range(size):
            system[i, j] = hessian[i, j] + _HESSIAN_RIDGE * (i == j)
        for k in range(count):
            system[i, size + k] = system[size + k, i] = slopes[active[k], i]
    for k in range(count):
        system[size + k, size + k] = -_CONSTRAINT_RIDGE
    return np.linalg.solve(system, target)


@step
def _most_violated(
    values: Array, slopes: Array, repair: float, x: Array, multipliers: Array
) -> int:
    """The row of the inactive constraint that `x` violates most, or -1 if all hold."""
    worst_row, worst_slack = -1, -_ALLOWED_VIOLATION
    for row in range(1, len(values)):
        slack = _slack(values, slopes, row, repair, x)
        if slack < worst_slack and multipliers[row] == 0:
            worst_row, worst_slack = row, slack
    return worst_row


@step
def _slack(values: Array, slopes: Array, row: int, repair: float, x: Array) -> float:
    """By how much a constraint holds at `x`. Negative if it is violated."""
    return float(values[row] * (repair if values[row] < 0 else 1.0) + dot(slopes[row], x))
