import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pidlab.controllers import PID
from pidlab.errors import InputError
from pidlab.plants import FOPDT
from pidlab.simulation import simulate

FULL = PID(2, 0.5, 1, tf=0.2, b=0.6)


@pytest.mark.parametrize(("c", "start"), [(0, 0), (1, 1)])
@pytest.mark.parametrize("actuator", [{}, {"limits": (-0.2, 0.7), "rate_limit": 2}])
def test_it_is_the_law_that_the_rollout_simulates(c, start, actuator):
    pid = PID(1.5, 0.6, 0.3, tf=0.1, b=0.6, c=c)
    steps = [(start, 1), (15, -0.1)]
    run = simulate(FOPDT(2, 3, 0.5), pid, setpoint=steps, horizon=30, dt=0.1, **actuator)
    loop, y, u = pid.realtime(0.1, **actuator), [0.0], [0.0] * 5
    decay = math.exp(-0.1 / 3)
    for setpoint in run.setpoint:
        u.append(loop.update(setpoint, y[-1]))
        y.append(decay * y[-1] + 2 * (1 - decay) * u[-6])
    np.testing.assert_allclose(u[5:], run.u, atol=1e-10)
    np.testing.assert_allclose(y[:-1], run.y, atol=1e-10)
    assert (max(u) == 0.7) == bool(actuator)


def test_no_wind_up():
    loop = PID(1, 1, 0).realtime(0.1, (0, 1))
    assert {loop.update(5, 0) for _ in range(1000)} == {1}
    after = [loop.update(5, 5.5) for _ in range(3)]
    assert 0 <= min(after) < 1


def test_no_derivative_kick():
    loop = PID(2, 0, 5, tf=0.1).realtime(0.1)
    assert [loop.update(50, 50), loop.update(51, 50)] == [0, 2]


def test_no_kick_on_the_first_sample_with_derivative_on_error():
    assert PID(2, 0, 5, c=1).realtime(0.1).update(51, 50) == 2


@pytest.mark.parametrize("b", [0, 0.3, 1])
def test_the_start_is_in_deviations_from_the_first_measurement(b):
    loop = PID(2, 0, 1, b=b).realtime(0.1, (0, 100), output=40)
    assert loop.update(351.7, 351.7) == 40
    assert loop.update(352.7, 351.7) == pytest.approx(40 + 2 * b)


@pytest.mark.parametrize("pid", [PID(1, 0.5, 0), PID(1), FULL])
@pytest.mark.parametrize("bad", [(2, math.nan), (2, math.inf), (math.nan, 1), (-math.inf, 1)])
@pytest.mark.parametrize("limits", [None, (0, 100)])
def test_a_bad_sample_is_skipped(pid, bad, limits):
    loop, clean = pid.realtime(0.1, limits, 7), pid.realtime(0.1, limits, 7)
    for y in (1, 1, 1, 1.2):
        before = loop.output
        assert (loop.update(*bad), loop.update(*bad), loop.held) == (before, before, 2)
        assert (loop.update(2, y), loop.held) == (clean.update(2, y), 0)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=20))
def test_the_output_is_always_a_number_within_limits(samples):
    loop = FULL.realtime(0.1, (4, 20))
    assert all(4 <= loop.update(r, y) <= 20 for r, y in samples)


def test_a_new_integral_gain_leaves_the_output():
    loop = PID(2, 0.5, 0).realtime(0.1, (0, 100), output=40)
    loop.update(5, 5)
    loop.retune(PID(2, 1, 0))
    assert loop.update(5, 5) == 40


def test_retuning_away_from_the_set_point():
    loop = FULL.realtime(0.1, (0, 100), output=40)
    for y in [50] + [52] * 100:
        before = loop.update(55, y)
    loop.retune(PID(7, 1, 3, tf=0.1, b=1, c=1))
    assert loop.update(55, 52) == pytest.approx(before + 1 * 3 * 0.1)


def test_retuning_in_saturation_does_not_wind_up():
    loop = PID(50, 0.1).realtime(0.1, (0, 100))
    loop.update(10, 0)
    loop.retune(PID(25, 0.1))
    assert (loop.update(10, 0), loop.update(10, 10)) == (100, 0)


@pytest.mark.parametrize("pid", [PID(2, 0.5, 0), FULL])
def test_leaving_manual(pid):
    loop = pid.realtime(0.1, (0, 100))
    loop.update(0, 9)
    loop.manual(40)
    assert [loop.update(5, y) for y in (9, math.nan, 4)] == [40] * 3
    assert not loop.automatic
    loop.auto()
    outputs = [loop.update(5, y) for y in (math.nan, 2, 2)]
    assert outputs == pytest.approx([40, 40, 40.15])


def test_manual_keeps_the_limits_and_by_default_the_output():
    loop = PID(2).realtime(0.1, (0, 100))
    loop.update(3, 0)
    loop.manual()
    assert loop.update(9, 0) == 6
    loop.manual(250)
    assert loop.update(9, 0) == 100


def test_uneven_samples_follow_the_closed_form():
    """A constant error integrates to ki e t, and a ramp differentiates to its slope."""
    steps = np.random.default_rng(0).uniform(0.01, 0.5, 200)
    integral, derivative = PID(0, 0.5).realtime(0.1), PID(0, 0, 3, tf=0.2).realtime(0.1)
    for dt, t in zip(steps, steps.cumsum(), strict=True):
        assert integral.update(2, 0, dt) == pytest.approx(t)
        derivative.update(0, 2 * t, dt)
    assert derivative.output == pytest.approx(-6)


def test_the_rate_limit():
    loop = PID(10, 1).realtime(0.1, rate_limit=5)
    assert [loop.update(1, 0) for _ in range(3)] == pytest.approx([0.5, 1, 1.5])


def test_single_precision_readings_do_not_spread():
    assert type(FULL.realtime(0.1).update(np.float32(1), np.float32(0))) is float


@pytest.mark.parametrize(
    "call",
    [
        lambda: FULL.realtime(0),
        lambda: FULL.realtime(-0.1),
        lambda: FULL.realtime(math.nan),
        lambda: FULL.realtime(0.1, (1, 0)),
        lambda: FULL.realtime(0.1, (0, math.nan)),
        lambda: FULL.realtime(0.1, 100),
        lambda: FULL.realtime(0.1, output=math.inf),
        lambda: FULL.realtime(0.1, rate_limit=0),
        lambda: FULL.realtime(0.1).update(1, 0, dt=0),
        lambda: FULL.realtime(0.1).update(1, None),
        lambda: FULL.realtime(0.1).manual(math.nan),
        lambda: FULL.realtime(0.1).retune((1, 2, 3)),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize("gains", [None, (1, 1, 0), PID(1, 1).ideal()])
def test_new_gains_in_another_form_are_refused(gains):
    loop = PID(2, 1).realtime(0.1)
    with pytest.raises(InputError, match="new gains"):
        loop.retune(gains)
    assert loop.pid == PID(2, 1)
