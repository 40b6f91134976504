"""Minimise a smooth cost of a few variables under constraints: sequential quadratic programming.

Each iteration solves a quadratic program, made from the slopes at the present point and a BFGS
estimate of the Lagrangian's Hessian. A line search then shortens that move until it lowers the
*merit*: the cost plus a penalty on each violated constraint.

The method is that of scipy's SLSQP. It is compiled here because scipy's wrappers cost more than the
evaluations between them. Thresholds are absolute, so scale the cost and the variables to about 1.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from pidlab.compiled import Array, kernel, step
from pidlab.solvers.quadratic_program import COST, dot, solve_quadratic_program

NUDGE = 1e-6
"""The step of the forward differences. Longer ones feel curvature, and shorter ones rounding."""

_ROWS_PER_BLOCK = 4

# When to stop. Tighter values buy digits with more evaluations.
_TOLERANCE = 2e-5  # On what another move could gain, and on any constraint's violation.
_MAX_EVALUATIONS = 60
# A move that is this short, and gains this little, is taken on trust as the last one.
_TRUSTED_LENGTH = 0.005
_TRUSTED_GAIN = 100 * _TOLERANCE

# The line search accepts a move that gains this share of what its slope predicts (Armijo's rule).
_SUFFICIENT_DECREASE = 0.1
# Otherwise it shortens the move by a factor in this range: surely shorter, yet not next to nothing.
_LEAST_FACTOR, _MOST_FACTOR = 0.1, 0.5
_SHORTEST_SHARE = 1e-4  # If this share of the move still gains nothing, the slopes are wrong.

# If the linearised constraints contradict each other, ask for ever less of the repair, then none.
_REPAIR_DIVISOR = 3
_LEAST_REPAIR = 0.01

_PENALTY_MARGIN = 1.1
"""The merit has its minimum at the solution only if each penalty exceeds its multiplier."""

# Powell's damping, at his values: an update keeps at least 0.2 of the curvature along the move.
_CURVATURE_KEPT, _CURVATURE_LOST = 0.2, 0.8
_LEAST_CURVATURE = 1e-30  # The update divides by it.

# The search keeps its state in plain arrays, which pass into compiled code quickest.
# Rows of `vectors`: the point to evaluate next, the last one accepted, the whole move from there,
# the Lagrangian's slope there, and the bounds.
_TRIAL, _POINT, _MOVE, _SLOPE, _LOW, _HIGH, _VECTORS = range(7)
# Rows of `weights`, which has a column for each row of the table.
_MULTIPLIERS, _PENALTIES, _WEIGHTS = range(3)
# Entries of `numbers`: the merit at the point, its slope along the move, the share of the move
# that is on trial (zero at the start), and the cost at the point.
_MERIT, _MERIT_SLOPE, _SHARE, _POINT_COST, _NUMBERS = range(5)


def nudged(point: Array) -> Array:
    """The point, then a nudge of each variable, as rows.

    Copies of the point pad them to a multiple of four. A caller that evaluates rows four at a time
    then treats a point and its nudges alike, which keeps their differences smooth.
    """
    return np.asarray(point + _nudges(len(point)))


@cache
def _nudges(size: int) -> Array:
    rows = _ROWS_PER_BLOCK * (size // _ROWS_PER_BLOCK + 1)
    return NUDGE * np.eye(rows, size, -1)


def minimise(
    table: Callable[[Array], Array], start: Array, bounds: Array, found: Array
) -> tuple[Array, float]:
    """Minimise row 0 of `table(points)` with its other rows at least zero, within `bounds`.

    `table` has a column for each row of `points`, and `found` is `table(nudged(start))`. `bounds`
    has a row (low, high) for each variable. Returns the last point and its cost. Where the
    constraints cannot be met, that point breaks them.
    """
    vectors, hessian = np.zeros((_VECTORS, len(start))), np.eye(len(start))
    weights, numbers = np.zeros((_WEIGHTS, len(found))), np.zeros(_NUMBERS)
    vectors[_TRIAL], vectors[_LOW:] = start, bounds.T
    trial = vectors[_TRIAL]
    for _ in range(_MAX_EVALUATIONS):
        try:
            if _advance(found, vectors, hessian, weights, numbers):
                break
        except np.linalg.LinAlgError:
            break  # At a kink the Hessian's estimate grows without end, and this point is as good.
        found = table(nudged(trial))
    return vectors[_POINT], float(numbers[_POINT_COST])


@kernel
def _advance(table: Array, vectors: Array, hessian: Array, weights: Array, numbers: Array) -> bool:
    """Take in the `table` at the trial point and set the next one. True if there is none."""
    share, started = numbers[_SHARE], numbers[_SHARE] > 0
    rise = _merit(table, weights[_PENALTIES]) - numbers[_MERIT]
    if started and not rise <= _SUFFICIENT_DECREASE * share * numbers[_MERIT_SLOPE]:
        return _shorten_move(rise, vectors, numbers)

    trial, point, move = vectors[_TRIAL], vectors[_POINT], vectors[_MOVE]
    for i in range(len(point)):
        point[i], move[i] = trial[i], share * move[i]
    values, slopes = _linearise(table, vectors)
    numbers[_POINT_COST] = values[COST]
    if not abs(dot(slopes[COST], slopes[COST]) + values.sum()) < math.inf:
        return True
    if started:
        slope_change = _lagrangian_slope(slopes, weights[_MULTIPLIERS])
        for i in range(len(point)):
            slope_change[i] -= vectors[_SLOPE, i]
        _update_hessian(hessian, move, slope_change)

    repair, multipliers = 1.0, np.zeros(len(values))
    while not solve_quadratic_program(hessian, values, slopes, repair, move, multipliers):
        if repair == 0:
            return True
        repair = repair / _REPAIR_DIVISOR if repair > _LEAST_REPAIR else 0.0

    cost_change = dot(slopes[COST], move)
    merit_slope, possible_gain, violation = cost_change, abs(cost_change), 0.0
    for row in range(1, len(table)):
        multiplier, penalty = multipliers[row], weights[_PENALTIES, row]
        penalty = max(_PENALTY_MARGIN * multiplier, (penalty + multiplier) / 2)
        weights[_MULTIPLIERS, row], weights[_PENALTIES, row] = multiplier, penalty
        violation = max(violation, -values[row])
        possible_gain += abs(multiplier * values[row])
        merit_slope += repair * penalty * min(values[row], 0.0)
    slope = _lagrangian_slope(slopes, weights[_MULTIPLIERS])
    for i in range(len(point)):
        trial[i], vectors[_SLOPE, i] = point[i] + move[i], slope[i]
    numbers[_MERIT] = _merit(table, weights[_PENALTIES])
    numbers[_MERIT_SLOPE], numbers[_SHARE] = merit_slope, 1.0

    length = math.sqrt(dot(move, move))
    if possible_gain < _TRUSTED_GAIN and length < _TRUSTED_LENGTH and repair == 1:
        numbers[_POINT_COST] += cost_change
        for i in range(len(point)):
            point[i] = trial[i]
        return True
    return (possible_gain < _TOLERANCE and violation < _TOLERANCE) or merit_slope >= 0


@step
def _shorten_move(rise: float, vectors: Array, numbers: Array) -> bool:
    """Try the lowest point of a parabola through the merit's `rise`. True if that is too near."""
    share, merit_slope = numbers[_SHARE], numbers[_MERIT_SLOPE]
    factor = merit_slope * share / (2 * (merit_slope * share - rise))
    # In this form a factor of NaN, from a cost that could not be evaluated, gives the least.
    share *= min(factor, _MOST_FACTOR) if factor > _LEAST_FACTOR else _LEAST_FACTOR
    numbers[_SHARE] = share
    for i in range(vectors.shape[1]):
        vectors[_TRIAL, i] = vectors[_POINT, i] + share * vectors[_MOVE, i]
    return bool(share < _SHORTEST_SHARE)


@step
def _linearise(table: Array, vectors: Array) -> tuple[Array, Array]:
    """The value and the slopes of each row of the table, then of each variable's two bounds."""
    size, count, point = vectors.shape[1], len(table), vectors[_POINT]
    values, slopes = np.zeros(count + 2 * size), np.zeros((count + 2 * size, size))
    for row in range(count):
        values[row] = table[row, 0]
        for i in range(size):
            slopes[row, i] = (table[row, i + 1] - table[row, 0]) / NUDGE
    for i in range(size):
        lower, upper = count + 2 * i, count + 2 * i + 1
        values[lower], slopes[lower, i] = point[i] - vectors[_LOW, i], 1.0
        values[upper], slopes[upper, i] = vectors[_HIGH, i] - point[i], -1.0
    return values, slopes


@step
def _merit(table: Array, penalties: Array) -> float:
    total = table[COST, 0]
    for row in range(1, len(table)):
        total -= penalties[row] * min(table[row, 0], 0.0)
    return float(total)


@step
def _lagrangian_slope(slopes: Array, multipliers: Array) -> Array:
    slope = slopes[COST].copy()
    for row in range(1, len(multipliers)):
        for i in range(len(slope)):
            slope[i] -= multipliers[row] * slopes[row, i]
    return slope


@step
def _update_hessian(hessian: Array, move: Array, change: Array) -> None:
    """BFGS from the `change` in slope over a `move`, damped so that the Hessian stays convex."""
    size = len(move)
    expected_change = np.empty(size)
    for i in range(size):
        expected_change[i] = dot(hessian[i], move)
    expected, seen = dot(move, expected_change), dot(move, change)  # Curvatures along the move.
    blend = 1.0
    if not seen > _CURVATURE_KEPT * expected:
        blend = _CURVATURE_LOST * expected / (expected - seen)
    for i in range(size):
        change[i] = blend * change[i] + (1 - blend) * expected_change[i]
    damped = dot(move, change)
    if damped > _LEAST_CURVATURE:
        for i in range(size):
            for j in range(size):
                added = change[i] * change[j] / damped
                removed = expected_change[i] * expected_change[j] / expected
                hessian[i, j] += added - removed
