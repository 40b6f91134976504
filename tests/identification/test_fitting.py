import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import pidlab as pl
from pidlab.identification import PoorTestError, identify
from pidlab.identification.first_order import regression
from tests import reference
from tests.identification.simulated import noise, run, values

T = np.arange(300.0)
STEP = {30: 5}
STEPS = {30: 5, 130: -8, 220: 3}


def hiss(deviation, pole=0.0, rows=T.size):
    return noise(np.random.default_rng(0), rows, deviation, pole)


def sampled(mv, gain, tau, delay):
    """The exact response at unit sample time, for a delay of whole samples."""
    pole = np.exp(-1 / tau)
    return lfilter([0] * (delay + 1) + [gain * (1 - pole)], [1, -pole], mv - mv[0])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.floats(-4, 4), st.floats(-3, 4), st.floats(1, 80), st.floats(0, 60), st.booleans())
def test_recovers_a_plant_in_any_units(log_gain, log_time, tau, delay, negative):
    gain, unit = (-1) ** negative * 10**log_gain, 10**log_time
    mv, pv = run(T, STEPS, gain, tau, delay)
    model = identify(time=T * unit, mv=mv, pv=pv).model
    assert not model.integrating
    assert model.gain == pytest.approx(gain, rel=1e-3)
    assert (model.tau / unit, model.delay / unit) == pytest.approx((tau, delay), abs=0.02)


@pytest.mark.parametrize("moves", [STEP, STEPS])
@pytest.mark.parametrize("drift", [0.0, -0.04])
def test_finds_an_integrator_even_out_of_balance(moves, drift):
    mv, pv = run(T, moves, gain=0.02, tau=8, integrating=True)
    model = identify(time=T, mv=mv, pv=pv + drift * T + hiss(0.01)).model
    assert model.integrating
    assert values(model) == pytest.approx((0.02, 8, 5), rel=0.05)


def test_a_start_that_is_not_at_rest():
    mv, pv = run(T, STEP, tau=40)
    fit = identify(time=T, mv=mv, pv=pv - 6 * np.exp(-T / 40) + hiss(0.05))
    assert values(fit.model) == pytest.approx((2, 40, 5), rel=0.05)
    assert "not at rest" in str(fit)


def test_a_step_just_as_the_log_began():
    mv, pv = run(T, {0: 5})
    with pytest.raises(PoorTestError, match=r"never moves.*--mv-before"):
        identify(time=T, mv=mv, pv=pv)
    fit = identify(time=T, mv=mv, pv=pv + hiss(0.02), mv_before=40)
    assert values(fit.model) == pytest.approx((2, 20, 5), rel=0.02)
    assert fit.largest_move == 5


def test_a_second_input_gets_its_own_model():
    mv, pv = run(T, STEPS)
    load, upset = run(T, {70: 4, 180: -4}, gain=-1.5, tau=35, delay=12)
    fit = identify(time=T, mv=mv, pv=pv + upset + hiss(0.02), disturbance=load)
    assert values(fit.model) == pytest.approx((2, 20, 5), rel=0.02)
    assert values(fit.disturbance_model) == pytest.approx((-1.5, 35, 12), rel=0.03)


def test_noise_is_the_sensors_and_not_the_misfit():
    mv, pv = run(T, STEPS, second=19)
    fit = identify(time=T, mv=mv, pv=pv + hiss(0.05))
    assert fit.noise == pytest.approx(0.05, rel=0.2)
    assert fit.rms > 4 * fit.noise
    assert fit.rms == pytest.approx(np.std(fit.log.pv - fit.predicted))
    assert fit.uncertain.range == fit.intervals


@pytest.mark.parametrize(
    ("moves", "plant", "deviation", "pole"),
    [
        (STEP, {}, 0.5, 0.9),
        (STEPS, {}, 0.5, 0.98),
        (STEP, {"delay": 0.0}, 0.4, 0.8),
        (STEP, {"second": 10.0}, 0.3, 0.8),
    ],
    ids=["coloured", "drifting", "no delay", "second order"],
)
def test_intervals_hold_the_truth_nine_times_in_ten(moves, plant, deviation, pole):
    mv, pv = run(T, moves, **plant)
    truth = (2, 20, plant.get("delay", 5))
    if "second" in plant:
        truth = values(identify(time=T, mv=mv, pv=pv).model)
    rng = np.random.default_rng(0)
    fits = [identify(time=T, mv=mv, pv=pv + noise(rng, T.size, deviation, pole)) for _ in range(60)]
    low, high = np.array([list(fit.intervals.values()) for fit in fits]).T
    truth = np.array(truth)[:, None]
    assert (((low <= truth) & (truth <= high)).mean(axis=1) >= 0.9).all()
    # Nor are they wide for safety's sake: an exact interval spans 3.9 deviations.
    scatter = np.std([values(fit.model) for fit in fits], axis=0)
    assert (np.median(high - low, axis=1)[:2] < 8 * scatter[:2]).all()


@pytest.mark.parametrize(
    ("plant", "upset", "message"),
    [
        ({"gain": 0.02}, hiss(1.0), "lost in noise"),
        ({"gain": 0.0}, 0.0, "never moves"),
        ({"tau": 1000}, hiss(0.02), "too short"),
        ({"tau": 400, "second": 60}, hiss(0.02), "too short"),
        ({"delay": 265, "tau": 2}, hiss(0.02), "too short"),
    ],
)
def test_refuses_a_poor_test(plant, upset, message):
    mv, pv = run(T, STEP, **plant)
    with pytest.raises(PoorTestError, match=message):
        identify(time=T, mv=mv, pv=pv + upset)


def test_a_wandering_measurement_is_seldom_taken_for_a_response():
    rng, (mv, _) = np.random.default_rng(0), run(T, STEP)
    refusals = []
    for _ in range(60):
        try:
            identify(time=T, mv=mv, pv=rng.normal(size=T.size).cumsum())
        except PoorTestError as error:
            refusals.append(str(error))
    assert len(refusals) >= 58
    assert any("sign of the gain" in refusal for refusal in refusals)


def closed_loop(setpoint, load, sensor):
    mv, pv, state, integral = np.zeros(load.size), np.zeros(load.size), 0.0, 0.0
    for k in range(load.size):
        pv[k] = state + sensor[k]
        integral += (setpoint[k] - pv[k]) / 20
        mv[k] = 0.8 * (setpoint[k] - pv[k] + integral)
        state += (1 - np.exp(-1 / 20)) * (2 * (mv[k - 5] + load[k]) - state)
    return {"dt": 1, "mv": mv, "pv": pv}


def test_closed_loop_data_needs_a_set_point_change():
    sensor, setpoint = hiss(0.05, rows=1000), 5.0 * (np.arange(1000) > 100)
    with pytest.raises(PoorTestError, match="closed-loop"):
        identify(**closed_loop(0 * setpoint, hiss(1.0, 0.98, 1000)[::-1], sensor))
    fit = identify(**closed_loop(setpoint, 0 * sensor, sensor))
    assert values(fit.model) == pytest.approx((2, 20, 5), rel=0.05)


@pytest.mark.parametrize(
    ("hold", "tau", "delay", "jitter"),
    [(40_000, 5000, 900, 0), (40_000, 5000, 900, 0.01), (100_000, 8, 3, 0), (4, 3, 30, 0)],
    ids=["slow", "measured input", "one quick step", "busy"],
)
def test_a_long_log_takes_few_full_passes(monkeypatch, hold, tau, delay, jitter):
    rows, rng = 200_000, np.random.default_rng(0)
    mv = np.repeat(rng.permutation(np.arange(rows // hold) % 2), hold) + hiss(jitter, rows=rows)
    mv[0] = round(mv[0])
    work, evaluate = [], regression.evaluate

    def counted(record, *rest):
        work.append(record.t.size + record.inputs[0].times.size)
        return evaluate(record, *rest)

    monkeypatch.setattr(regression, "evaluate", counted)
    fit = identify(dt=1, mv=mv, pv=sampled(mv, 2, tau, delay) + rng.normal(0, 0.01, rows))
    assert values(fit.model) == pytest.approx((2, tau, delay), rel=0.02, abs=0.15)
    assert fit.model.gain == pytest.approx(2, rel=0.01)
    assert sum(size >= rows for size in work) <= 6


def test_a_ringing_plant_is_fitted_and_tuned_safely():
    mv, _ = run(T, STEP)
    after, decay, frequency = np.maximum(T - 30, 0), 1 / 60, 1 / 10
    ringing = 1 - np.exp(-decay * after) * np.cos(frequency * after)
    fit = identify(time=T, mv=mv, pv=ringing + hiss(0.005))
    assert "It rings" in str(fit)
    square = decay**2 + frequency**2
    plant = pl.TransferFunction([decay / 5, square / 5], [1, 2 * decay, square], delay=0.5)
    pid = pl.tune(fit).pid
    assert reference.rightmost_pole(plant, pid) < 0
    assert reference.peak_sensitivity(plant, pid) <= 2


def test_refuses_a_model_that_would_mislead():
    mv, pv = run(T, STEP)
    with pytest.raises(PoorTestError, match="swapped"):
        identify(time=T, mv=pv + hiss(0.1), pv=mv)
    with pytest.raises(PoorTestError, match="move together"):
        identify(time=T, mv=mv, pv=pv, disturbance=2 * mv)
    with pytest.raises(ValueError, match="settles"):
        identify(time=T, mv=mv, pv=pv, integrating=True)


def test_a_steady_drift_widens_the_intervals():
    mv, pv = run(T, STEP)
    low, high = identify(time=T, mv=mv, pv=pv + T / 150 + hiss(0.1)).intervals["gain"]
    assert low < 2 < high


def test_a_dropout_is_left_out_and_a_real_peak_is_kept():
    mv, pv = run(T, {30: 10, 33: -10})
    pv += hiss(0.01)
    pv[200:215] = 0
    fit = identify(time=T, mv=mv, pv=pv)
    assert fit.log.left_out == {"bad or missing value": 15}
    assert values(fit.model) == pytest.approx((2, 20, 5), rel=0.02)
