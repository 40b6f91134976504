import math

import control
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from pidlab.errors import InputError
from pidlab.plants.benchmarks import Convection, Pendulum, TwoTanks, sine_and_cosine
from pidlab.studies.guenther import open_loop


def tanks(_, h, u):
    upper, lower = 0.508 * np.sqrt(np.maximum(h[::-1], 0))
    return [upper - lower, 0.258 * u - upper]


def pendulum(_, x, u):
    sine, cosine = math.sin(x[1]), math.cos(x[1])
    inertia = [[1.1, 0.03 * cosine], [cosine, 0.3]]
    return [*x[2:], *np.linalg.solve(inertia, [u + 0.03 * sine * x[3] ** 2, 9.8 * sine])]


def convection(_, x, u):
    heat = x[0] * x[1] + 6 * (x[0] + x[1]) - x[2] - u
    return [10 * (x[1] - x[0]), x[0] - x[1] - x[2] * (x[0] + 6), heat]


@pytest.mark.parametrize(
    ("name", "rates", "u", "duration"),
    [("two_tank", tanks, 3, 20), ("pendulum", pendulum, 0.3, 1), ("convection", convection, 5, 2)],
)
def test_the_rollout_follows_dormand_prince_on_the_equations(name, rates, u, duration):
    run = open_loop(name, u, duration)
    start, precise = run.task.plant.start, {"rtol": 1e-10, "atol": 1e-12}
    exact = solve_ivp(rates, (0, duration), start, t_eval=run.t, args=(u,), **precise).y.T
    assert run.y == pytest.approx(exact[:, : run.task.loops], abs=1e-3)


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1000, 1000))
def test_the_polynomial_sine_and_cosine_hold_at_any_angle(angle):
    assert sine_and_cosine(angle) == pytest.approx((math.sin(angle), math.cos(angle)), abs=1e-7)


def test_the_cart_stays_between_its_stops_and_the_tanks_above_empty():
    assert open_loop("pendulum", 5.0, 3).y[:, 0].max() == 0.5
    assert not open_loop("two_tank", -5.0, 3).y.any()


@pytest.mark.parametrize(
    ("plant", "rates", "rest", "u"),
    [
        (TwoTanks(), tanks, [4, 4], 0.508 * 2 / 0.258),
        (Pendulum(), pendulum, [0, 0, 0, 0], 0),
        (Convection(), convection, [0, 0, 0], 0),
    ],
)
def test_the_linearisations_match_python_control(plant, rates, rest, u):
    system = control.nlsys(lambda t, x, v, _: rates(t, x, v[0]), inputs=1, states=len(rest))
    expected = system.linearize(rest, [u])(2j)[: plant.sensors, 0]
    nums, den = plant.polynomials_about(rest[0])
    ours = [np.polyval(num, 2j) / np.polyval(den, 2j) for num in nums]
    assert ours == pytest.approx(expected, rel=1e-4)


def test_a_constant_that_is_not_positive_is_refused():
    with pytest.raises(InputError, match="length must be positive"):
        Pendulum(length=0)
