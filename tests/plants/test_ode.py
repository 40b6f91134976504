import math
from math import atan

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import gamma

import pidlab as pl
from pidlab.compiled.translation import on_arrays


def tank(x, u, area, valve):
    return [(u - valve * math.sqrt(x[0])) / area]


def friction(speed):
    if speed > 0.3:
        return 0.3 + 2 * (speed - 0.3)
    return speed if speed > -1 else -1


def awkward(x, u, gain=2.0):
    position, speed = x
    slopes = np.zeros(2)
    slopes[0] = speed + 0.1 * atan(u)
    slopes[1] = gain * np.tanh(max(u, -0.5)) - friction(speed) - np.sinh(position)
    return slopes


TANK = pl.ODE(tank, state=[1], input=1, area=10, valve=0.5, delay=1)


def test_the_operating_point_and_the_linearisation_match_the_closed_form():
    assert (TANK.state[0], TANK.setpoint) == pytest.approx((4, 4))
    w = np.geomspace(1e-3, 10, 9)
    assert TANK.frequency_response(w) == pytest.approx(pl.FOPDT(8, 80, 1).frequency_response(w))
    assert TANK.linearised().frequency_response(w) == pytest.approx(TANK.frequency_response(w))
    higher = pl.ODE(tank, state=0, setpoint=9, area=10, valve=0.5)
    assert higher.input == pytest.approx(1.5)


def test_every_draw_rests_at_the_same_output():
    loose = pl.Uncertain(TANK, valve=0.2)
    run = pl.simulate(loose, pl.PID(1, 0.1), setpoint=0, horizon=100, scenarios=8)
    assert abs(run.y).max() < 1e-9
    assert [plant.input for plant in loose.corners()] == pytest.approx([0.6, 1.4])


def test_an_integrating_plant_keeps_its_pole_at_the_origin():
    def vessels(x, u):
        flow = math.sqrt(x[0] - x[1] + 1)
        return [u - flow, (flow - 1) / 3]

    plant = pl.ODE(vessels, state=[2, 2], input=1, output=1)
    assert sorted(plant.factors.poles[0].real) == [pytest.approx(-2 / 3), 0]


def test_branches_and_library_calls_follow_scipy_in_closed_loop():
    plant = pl.ODE(awkward, state=[0, 0], input=0, output=lambda x, gain: gain * x[0])
    pid, dt = pl.PID(0.3, 0.25, 0.2, tf=0.1), 0.1
    run = pl.simulate(plant, pid, setpoint=[(0, 2), (8, -1.5)], dt=dt, horizon=16)
    loop, x, expected = pid.realtime(dt), [0, 0], []
    for setpoint in run.setpoint:
        expected.append(2 * x[0])
        u = loop.update(setpoint, expected[-1])
        x = solve_ivp(lambda _, x, u=u: awkward(x, u), (0, dt), x, rtol=1e-8, atol=1e-10).y[:, -1]
    assert run.u.min() < -0.5 and np.diff(run.y).max() / dt / 2 > 0.4
    assert run.y == pytest.approx(expected, abs=2e-4)


class Heater:
    loss = 0.5

    def rates(self, x, u):
        return u - self.loss * x * np.exp(0.1 * x)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, u: np.array([[-1, 0.5], [0, -2]]) @ x + np.array([0, 1]) * u,
        lambda x, u: np.array([x[1] - x[0], np.clip(u, -1, 1) - x[1] ** 3 - x[1]], dtype=float),
        lambda x, u: (x[1] - x[0], np.interp(u, [-2, -1, 1, 3], [-3, -1, 1, 2]) - x[1]),
        lambda x, u: [np.where(x[1] > 1, 1, x[1]) - x[0], min(u, 1, 2 + x[0]) - x[1]],
        lambda x, u: [x[1] - x[0] - np.sign(x[0]) * x[0] ** 2, u * (u < 1) - abs(x[1] + 3) + 3],
        lambda x, u: [math.erf(x[1]) - 2 ** x[0] + 1, u - x[1] * math.log(9 + x[0], 10) / 3],
        lambda x, u: [x[1] - x[0] if -1 < u < 1 or x[0] > 0 else 0, u - x[1] * math.hypot(1, u)],
        lambda x, u: [-x[0] + x[1], u - np.maximum(x, -1).sum() * ((u > -1) & (x[0] < 1))],
        Heater().rates,
    ],
)
def test_the_translation_gives_what_the_function_gives(function):
    plant = pl.ODE(function, state=[0, 0], input=0)
    constants = plant._constants(plant.alone())
    for *x, u in np.random.default_rng(0).uniform(-2.5, 2.5, (40, 3)):
        found = np.empty(2)
        on_arrays(plant._equations.source.functions[0])(constants, np.array(x), [u], found)
        assert found == pytest.approx(np.ravel(function(np.array(x), u)))


def endless(x, u):
    level = x[0]
    while level > 1e-3:
        level = level / 2
    return [u - level]


@pytest.mark.parametrize(
    ("function", "given", "message"),
    [
        (lambda x, u: [u - gamma(x[0])], {}, "cannot be compiled"),
        (endless, {}, "cannot be compiled.*loop"),
        (lambda x, u: [u - int(x[0])], {}, "cannot be compiled"),
        (lambda t, x, u: [u - x[0]], {}, r"function of \(x, u\)"),
        (lambda x, u: [u - x[0], 0], {}, "1 derivative"),
        (lambda x, u: None, {}, "1 derivative"),
        (lambda x, u: [u - x[0] + np.random.default_rng().normal()], {}, "same answer twice"),
        (lambda x, u: [u + x[0] ** 2], {"input": 1}, "no smooth steady state"),
        (lambda x, u: [u], {"input": 1}, "no smooth steady state"),
        (lambda x, u: [math.tanh(u) - x[0]], {"setpoint": 2}, "steady state.*output 2"),
        (lambda x, u: [u - x[0]], {"output": 3}, "output"),
        (lambda x, u, delay: [u - x[0]], {}, "dead time"),
        (lambda x, u: [-x[0]], {}, "no effect"),
    ],
)
def test_what_cannot_be_used_gets_a_clear_message(function, given, message):
    with pytest.raises(pl.InputError, match=message):
        pl.tune(pl.ODE(function, state=[1], **given))


def test_a_stiff_plant_is_refused_and_not_simulated_wrongly():
    plant = pl.ODE(lambda x, u: [x[1] - x[0], 1e6 * (u - x[1])], state=[0, 0], delay=1)
    with pytest.raises(pl.InputError, match="too stiff"):
        pl.simulate(plant, pl.PID(0.5, 0.5))


def test_small_steps_are_tuned_as_the_linearisation_is():
    ours, linear = pl.tune(TANK), pl.tune(pl.FOPDT(8, 80, 1))
    assert ours.pid.gains[:4] == pytest.approx(linear.pid.gains[:4], rel=0.03)
    assert ours.cost == pytest.approx(0.01 * linear.cost, rel=0.01)
    assert "load of 0.01" in repr(ours)


def test_large_steps_are_tuned_on_the_equations():
    valve = pl.ODE(lambda x, u, tau: [(np.exp(u) - x[0]) / tau], [1], input=0, tau=5, delay=2)
    objective = pl.Objective(step="setpoint")
    ours = pl.tune(pl.Uncertain(valve, tau=0.1), objective=objective, setpoint=1.5)
    linear = pl.tune(valve.linearised(), objective=objective)
    runs = [pl.simulate(valve, result.pid, setpoint=1.5, horizon=80) for result in (ours, linear)]
    assert runs[0].y.max() <= 1.1 * 1.5 < runs[1].y.max()
    assert ours.safe and ours.cost == pytest.approx(runs[0].iae, rel=0.05)


def test_a_neural_pid_trains_on_it():
    pytest.importorskip("cma")
    task = {"dt": 0.5, "duration": 100, "limits": (-1, 1), "setpoint": (-1, 1), "generations": 3}
    loop = pl.train_neural_pid(pl.Uncertain(TANK, valve=0.1), **task).realtime()
    assert loop.update(0.5, 0.0) > 0
