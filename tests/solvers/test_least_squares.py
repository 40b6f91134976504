import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from pidlab.solvers.least_squares import DampingSchedule, levenberg_marquardt


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 4), st.booleans())
def test_a_bounded_fit_has_scipys_cost(seed, size, corrected):
    rng = np.random.default_rng(seed)
    matrix, wanted = rng.normal(size=(12, size)), 3 * rng.normal(size=12)

    def residuals(x):
        return matrix @ np.sinh(x) - wanted

    def evaluate(x, _):
        r, jacobian = residuals(x), matrix * np.cosh(x)
        return r @ r, jacobian.T @ r, jacobian.T @ jacobian

    start, high = np.zeros(size), np.full(size, 0.7)
    correction = np.zeros((size, size)) if corrected else None
    minimise = levenberg_marquardt(evaluate)
    x, cost, _ = minimise(start, -high, high, None, DampingSchedule(tolerance=1e-12), correction)
    theirs = optimize.least_squares(residuals, start, bounds=(-high, high), ftol=1e-14)
    assert cost == pytest.approx(2 * theirs.cost, rel=1e-6)
    assert abs(x).max() <= 0.7
