from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from pidlab.compiled import kernel
from pidlab.solvers.quadratic_program import solve_quadratic_program

problems = given(st.integers(0, 2**32), st.integers(1, 4), st.integers(0, 7))
seeded = settings(derandomize=True, deadline=None, max_examples=80)


@kernel
def compiled(hessian, values, slopes, repair, x, multipliers):
    return solve_quadratic_program(hessian, values, slopes, repair, x, multipliers)


def solve(hessian, gradient, normals, offsets, repair=1.0):
    """The x and multipliers for `offsets + normals @ x >= 0`, or None."""
    values, slopes = np.append(0.0, offsets), np.vstack([gradient, normals]).astype(float)
    x, multipliers = np.empty(len(gradient)), np.empty(len(values))
    solved = compiled(hessian, values, slopes, repair, x, multipliers)
    return (x, multipliers[1:]) if solved else None


def feasible_problem(seed, size, count):
    rng = np.random.default_rng(seed)
    root, normals = rng.normal(size=(size, size)), rng.normal(size=(count, size))
    offsets = rng.uniform(0.05, 1, count) - normals @ rng.normal(size=size)
    return root @ root.T + 0.2 * np.eye(size), 3 * rng.normal(size=size), normals, offsets


@seeded
@problems
def test_the_answer_is_scipys(seed, size, count):
    hessian, gradient, normals, offsets = problem = feasible_problem(seed, size, count)
    theirs = optimize.minimize(
        lambda x: gradient @ x + x @ hessian @ x / 2,
        np.zeros(size),
        jac=lambda x: gradient + hessian @ x,
        constraints=[optimize.LinearConstraint(normals, -offsets)] if count else [],
        method="SLSQP",
        tol=1e-12,
    )
    assert solve(*problem)[0] == pytest.approx(theirs.x, abs=1e-4)


@seeded
@problems
def test_the_answer_meets_the_karush_kuhn_tucker_conditions(seed, size, count):
    hessian, gradient, normals, offsets = problem = feasible_problem(seed, size, count)
    x, multipliers = solve(*problem)
    slack = offsets + normals @ x
    assert gradient + hessian @ x == pytest.approx(normals.T @ multipliers, abs=1e-6)
    assert (slack > -1e-7).all() and (multipliers >= 0).all()
    assert multipliers * slack == pytest.approx(np.zeros(count), abs=1e-6)


@seeded
@problems
def test_it_gives_up_just_when_a_linear_program_finds_no_point(seed, size, count):
    rng = np.random.default_rng(seed)
    normals, offsets = rng.normal(size=(count + 1, size)), rng.normal(size=count + 1)
    theirs = optimize.linprog(np.zeros(size), -normals, offsets, bounds=(None, None))
    ours = solve(np.eye(size), rng.normal(size=size), normals, offsets)
    assert (ours is not None) == theirs.success


def test_repeated_constraints_give_the_projection_on_their_half_plane():
    for scales in combinations([1.0, 1.0, 2.0], 2):
        normals = np.outer(scales, [3, 4])
        x, _ = solve(np.eye(2), np.zeros(2), normals, -10 * np.array(scales))
        assert x == pytest.approx([1.2, 1.6])


def test_a_partial_repair_reconciles_constraints_that_contradict():
    at_least_3_and_at_most_2 = np.eye(1), np.zeros(1), [[1], [-1]], [-3, 2]
    assert solve(*at_least_3_and_at_most_2) is None
    assert solve(*at_least_3_and_at_most_2, repair=1 / 3)[0] == pytest.approx([1])
