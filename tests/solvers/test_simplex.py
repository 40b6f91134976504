import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from pidlab.compiled import kernel, step
from pidlab.solvers.simplex import nelder_mead


@step
def bowl(x, data):
    hessian, centre = data
    total = 0.0
    for i in range(len(x)):
        for j in range(len(x)):
            total += (x[i] - centre[i]) * hessian[i, j] * (x[j] - centre[j])
    return total


minimise_bowl = nelder_mead(bowl)


@kernel
def compiled(x, edges, data, tolerance, iterations):
    return minimise_bowl(x, edges, data, tolerance, iterations)


def random_bowl(rng, size):
    root = rng.normal(size=(size, size))
    return root @ root.T + 0.5 * np.eye(size), rng.normal(size=size)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_the_compiled_search_finds_the_bottom_of_a_bowl(seed, size):
    data, x = random_bowl(np.random.default_rng(seed), size), np.zeros(size)
    cost = compiled(x, np.full(size, 0.5), data, 1e-14, 2000)
    assert x == pytest.approx(data[1], abs=1e-5)
    assert cost == pytest.approx(bowl(x, data), abs=1e-15)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_it_takes_the_same_steps_as_scipy_on_a_convex_cost(seed, size):
    rng = np.random.default_rng(seed)
    data, x, edges = random_bowl(rng, size), rng.normal(size=size), rng.uniform(0.1, 1, size)
    simplex = np.vstack([x, x + np.diag(edges)])
    # scipy counts the first simplex as an iteration.
    options = {"initial_simplex": simplex, "maxiter": 26, "xatol": 0, "fatol": 0}
    theirs = optimize.minimize(bowl, x, (data,), "Nelder-Mead", options=options)
    minimise_bowl(x, edges, data, 0.0, 25)
    assert x == pytest.approx(theirs.x, abs=1e-9)


def test_it_follows_rosenbrocks_valley():
    x = np.array([-1.2, 1.0])
    nelder_mead(lambda x, _: optimize.rosen(x))(x, np.full(2, 0.1), None, 1e-14, 500)
    assert x == pytest.approx([1, 1], abs=1e-5)


def test_it_shrinks_onto_a_well_that_no_move_finds():
    def well(x, _):
        return x @ x - 1 if abs(x).max() < 0.01 else 1.0

    x = np.array([0.005, 0.005])
    assert nelder_mead(well)(x, np.ones(2), None, 1e-14, 500) == pytest.approx(-1, abs=1e-10)
