import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from pidlab.solvers.sqp import NUDGE, minimise, nudged


def solve(rows, start, bound=5.0):
    """Minimise `rows(x)[0]` with the other rows at least zero."""

    def table(points):
        return np.ascontiguousarray(np.transpose([rows(x) for x in points]))

    start = np.array(start, dtype=float)
    return minimise(table, start, np.tile([-bound, bound], (len(start), 1)), table(nudged(start)))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 4))
def test_a_convex_problem_has_scipys_answer_from_any_start(seed, size, count):
    rng = np.random.default_rng(seed)
    target, tilt = 2 * rng.normal(size=size), rng.normal(size=size) / 2
    centres = rng.normal(size=(count, size))
    radii = np.linalg.norm(centres, axis=1) + rng.uniform(0.2, 1, count)  # All hold the origin.

    def rows(x):
        cost = ((x - target) ** 2).sum() / 2 + np.logaddexp(0, tilt @ x)
        return np.append(cost, radii**2 - ((x - centres) ** 2).sum(axis=1))

    theirs = optimize.minimize(
        lambda x: rows(x)[0],
        np.zeros(size),
        bounds=[(-1.5, 1.5)] * size,
        constraints={"type": "ineq", "fun": lambda x: rows(x)[1:]},
        method="SLSQP",
        tol=1e-10,
    )
    x, cost = solve(rows, rng.uniform(-1.5, 1.5, size), bound=1.5)
    assert cost == pytest.approx(theirs.fun, abs=2e-4)
    assert cost == pytest.approx(rows(x)[0], abs=1e-4)
    assert x == pytest.approx(theirs.x, abs=0.01)
    assert rows(x)[1:].min() > -1e-4 and abs(x).max() <= 1.5 + 1e-7


@pytest.mark.parametrize(
    ("rows", "start", "optimum"),
    [
        (lambda x: [x.sum(), 2 - x @ x], [0.5, 0], [-1, -1]),
        (lambda x: [x @ x, x[0] * x[1] - 1], [3, 1], [1, 1]),
        (lambda x: [x[0] - x[1]], [0, 0], [-5, 5]),
        # From here the linearised constraint cannot be met within the bounds.
        (lambda x: [x[0], x[0] ** 3 - 8], [0.3], [2]),
    ],
    ids=["disc", "hyperbola", "bounds", "partial repair"],
)
def test_closed_forms(rows, start, optimum):
    assert solve(rows, start)[0] == pytest.approx(optimum, abs=2e-3)


def test_the_line_search_backs_away_from_where_the_cost_is_undefined():
    x, _ = solve(lambda x: [10 * (x[0] - 1) ** 2 if x[0] < 1.5 else np.nan], [0])
    assert x == pytest.approx([1], abs=1e-3)


def test_constraints_that_cannot_be_met_are_left_broken():
    x, cost = solve(lambda x: [x[0] ** 2, x[0] - 2, 1 - x[0]], [0])
    assert min(x[0] - 2, 1 - x[0]) < 0
    assert cost == pytest.approx(x[0] ** 2)


@pytest.mark.parametrize(("size", "count"), [(1, 4), (3, 4), (4, 8)])
def test_nudges_come_in_blocks_of_four(size, count):
    offsets = nudged(np.zeros(size))
    assert len(offsets) == count
    assert np.array_equal(offsets[1 : size + 1], NUDGE * np.eye(size))
    assert np.count_nonzero(offsets) == size
