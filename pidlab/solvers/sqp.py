"""Sequential quadratic programming for a handful of variables.

The method is that of scipy's SLSQP: a BFGS model of the Lagrangian, and a line search on an exact
penalty. It is compiled here because scipy's wrappers cost more than the simulations between them.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from pidlab.compiled import Array, kernel, step

NUDGE = 1e-6
_TOLERANCE = 2e-5
_EVALUATIONS = 60

# Rows of the vectors that `_advance` keeps, and entries of its numbers.
_TRIAL, _POINT, _MOVE, _SLOPE, _LOW, _HIGH = range(6)
_MERIT, _DESCENT, _SHARE, _COST = range(4)


def nudged(point: Array) -> Array:
    """The point, then a nudge of each variable, as rows.

    They are padded to a multiple of four, so that they share a block of lanes and all stop at the
    same step.
    """
    return np.asarray(point + _nudges(len(point)))


@cache
def _nudges(size: int) -> Array:
    return NUDGE * np.eye(4 * (size // 4 + 1), size, -1)


def minimise(
    table: Callable[[Array], Array], start: Array, bounds: Array, found: Array
) -> tuple[Array, float]:
    """Minimise row 0 of `table(points)` with its other rows at least zero, within `bounds`.

    `table` has a column for each row of `points`, and `found` is `table(nudged(start))`. `bounds`
    has a row (low, high) for each variable. Returns the last point and its cost. Where the
    constraints cannot be met, that point breaks them.
    """
    vectors, model, numbers = np.zeros((6, len(start))), np.eye(len(start)), np.zeros(4)
    vectors[_TRIAL], vectors[_LOW:] = start, bounds.T
    trial, prices = vectors[_TRIAL], np.zeros((2, len(found)))
    for _ in range(_EVALUATIONS):
        try:
            if _advance(found, vectors, model, prices, numbers):
                break
        except np.linalg.LinAlgError:
            break  # At a kink the model's curvature grows without end, and this point is as good.
        found = table(nudged(trial))
    return vectors[_POINT], float(numbers[_COST])


@kernel
def _advance(table: Array, vectors: Array, model: Array, prices: Array, numbers: Array) -> bool:
    """Take in the `table` at the trial point and set the next one. True if there is none."""
    size, count = vectors.shape[1], len(table)
    trial, point, move = vectors[_TRIAL], vectors[_POINT], vectors[_MOVE]
    share, descent = numbers[_SHARE], numbers[_DESCENT]
    rise = _merit(table, prices[1]) - numbers[_MERIT]
    if share > 0 and not rise <= 0.1 * share * descent:
        shorter = descent * share / (2 * (descent * share - rise))
        numbers[_SHARE] = share = share * (min(shorter, 0.5) if shorter > 0.1 else 0.1)
        for i in range(size):
            trial[i] = point[i] + share * move[i]
        return share < 1e-4

    # The bounds are constraints too: two more rows for each variable.
    values, slopes = np.zeros(count + 2 * size), np.zeros((count + 2 * size, size))
    for row in range(count):
        values[row] = table[row, 0]
        for i in range(size):
            slopes[row, i] = (table[row, i + 1] - table[row, 0]) / NUDGE
    for i in range(size):
        point[i], move[i] = trial[i], share * move[i]
        values[count + 2 * i], slopes[count + 2 * i, i] = point[i] - vectors[_LOW, i], 1.0
        values[count + 2 * i + 1], slopes[count + 2 * i + 1, i] = vectors[_HIGH, i] - point[i], -1.0
    numbers[_COST] = values[0]
    if not abs(_dot(slopes[0], slopes[0]) + values.sum()) < math.inf:
        return True
    if share > 0:
        change = _lagrangian_slope(slopes, prices[0])
        for i in range(size):
            change[i] -= vectors[_SLOPE, i]
        _update(model, move, change)

    # Where the linearised constraints contradict each other, ask for only part of the repair.
    repair, multipliers = 1.0, np.zeros(len(values))
    while not _plan(model, values, slopes, repair, move, multipliers):
        if repair == 0:
            return True
        repair = repair / 3 if repair > 0.01 else 0.0
    descent, broken, length = _dot(slopes[0], move), 0.0, math.sqrt(_dot(move, move))
    stake = abs(descent)
    for row in range(1, count):
        prices[0, row] = multipliers[row]
        prices[1, row] = max(1.1 * multipliers[row], (prices[1, row] + multipliers[row]) / 2)
        broken = max(broken, -values[row])
        stake += abs(multipliers[row] * values[row])
        descent += repair * prices[1, row] * min(values[row], 0.0)
    slope = _lagrangian_slope(slopes, prices[0])
    for i in range(size):
        trial[i], vectors[_SLOPE, i] = point[i] + move[i], slope[i]
    numbers[_MERIT], numbers[_DESCENT], numbers[_SHARE] = _merit(table, prices[1]), descent, 1.0
    if stake < 100 * _TOLERANCE and length < 0.005 and repair == 1:
        # A move this short is as good as its linear model, and needs no evaluation.
        numbers[_COST] += _dot(slopes[0], move)
        for i in range(size):
            point[i] = trial[i]
        return True
    return (stake < _TOLERANCE and broken < _TOLERANCE) or descent >= 0


@step
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@step
def _merit(table: Array, penalties: Array) -> float:
    total = table[0, 0]
    for row in range(1, len(table)):
        total -= penalties[row] * min(table[row, 0], 0.0)
    return float(total)


@step
def _lagrangian_slope(slopes: Array, multipliers: Array) -> Array:
    slope = slopes[0].copy()
    for row in range(1, len(multipliers)):
        for i in range(len(slope)):
            slope[i] -= multipliers[row] * slopes[row, i]
    return slope


@step
def _update(model: Array, move: Array, change: Array) -> None:
    """BFGS with Powell's damping, which keeps the model convex."""
    expected = np.empty(len(move))
    for i in range(len(move)):
        expected[i] = _dot(model[i], move)
    before, after = _dot(move, expected), _dot(move, change)
    blend = 1.0 if after > 0.2 * before else 0.8 * before / (before - after)
    for i in range(len(move)):
        change[i] = blend * change[i] + (1 - blend) * expected[i]
    after = _dot(move, change)
    for i in range(len(move) if after > 1e-30 else 0):
        for j in range(len(move)):
            model[i, j] += change[i] * change[j] / after - expected[i] * expected[j] / before


@step
def _plan(
    model: Array, values: Array, slopes: Array, repair: float, move: Array, multipliers: Array
) -> bool:
    """Solve the quadratic program by Goldfarb and Idnani's dual method. False if it has no answer.

    Row 0 is the cost. Starting from its free minimum, each broken constraint is pulled in until it
    holds, and any other whose multiplier falls to zero on the way is let go.
    """
    size = len(move)
    active, count, entering = np.zeros(size + 1, np.intp), 0, 0
    move[:], multipliers[:] = 0.0, 0.0
    for _ in range(20 * size):
        system, target = np.zeros((size + count, size + count)), np.zeros(size + count)
        for i in range(size):
            target[i] = slopes[entering, i]
            for j in range(size):
                system[i, j] = model[i, j] + 1e-9 * (i == j)
            for k in range(count):
                system[i, size + k] = system[size + k, i] = slopes[active[k], i]
        for k in range(count):
            system[size + k, size + k] = -1e-14
        way = np.linalg.solve(system, target)
        length, leaving = -1.0, -1
        if entering:
            rate = _dot(slopes[entering], way)
            free = count < size and rate > 1e-10 * _dot(target, target)
            length = -_slack(values, slopes, entering, repair, move) / rate if free else math.inf
            for k in range(count):
                if way[size + k] > 1e-12 and multipliers[active[k]] / way[size + k] < length:
                    length, leaving = multipliers[active[k]] / way[size + k], k
            if length == math.inf:
                return False
            multipliers[entering] += length
        for i in range(size):
            move[i] += length * way[i]
        for k in range(count):
            multipliers[active[k]] -= length * way[size + k]
        if leaving >= 0:
            count -= 1
            multipliers[active[leaving]], active[leaving] = 0.0, active[count]
            continue
        active[count], count = entering, count + (entering > 0)
        entering, worst = 0, -1e-8
        for row in range(1, len(values)):
            slack = _slack(values, slopes, row, repair, move)
            if slack < worst and multipliers[row] == 0:
                entering, worst = row, slack
        if not entering:
            return True
    return False


@step
def _slack(values: Array, slopes: Array, row: int, repair: float, move: Array) -> float:
    return float(values[row] * (repair if values[row] < 0 else 1.0) + _dot(slopes[row], move))
