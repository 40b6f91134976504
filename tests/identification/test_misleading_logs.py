"""Logs that mislead a first-order fit. Gains are judged on the plant that made each one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pidlab as pl
from pidlab.identification import PoorTestError
from pidlab.studies.true_plant.responses import closed_loop, open_loop
from pidlab.studies.true_plant.valve import with_slack
from tests import reference

SEEDS = pytest.mark.parametrize("seed", range(3))


def lags(gain, *times, lead=0.0, delay=0.0, integrating=False):
    den = np.poly([-1 / time for time in times]) * np.prod(times)
    return pl.TransferFunction([lead, 1], [*den, *[0] * integrating], delay, gain=gain)


def two_lags(rng):
    """With a slow lag of 30 to 60 s, and a gain of either sign."""
    slow, gain = rng.uniform(30, 60), rng.uniform(0.5, 3) * rng.choice([-1, 1])
    return lags(gain, slow, slow * rng.uniform(0.1, 0.4), delay=rng.uniform(3, 10))


def steps(*levels, wait=50, hold=300):
    return np.repeat([0.0, *levels], [wait, *[hold] * len(levels)])


def logged(plant, moves, rng, noise=0.02, flow=None):
    pv = open_loop(plant, 1.0, moves if flow is None else flow) + rng.normal(0, noise, len(moves))
    return {"time": np.arange(len(moves), dtype=float), "mv": 50 + moves, "pv": 20 + pv}


def assert_holds(result, plant):
    held = replace(plant, delay=plant.delay + result.problem.sample_time / 2)
    assert result.safe
    assert reference.rightmost_pole(held, result.pid) < 0
    assert reference.peak_sensitivity(held, result.pid) <= 2


def valve_deviation(plant, pid, noise):
    return closed_loop(plant, pid, 1.0, noise=noise).output.std()


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.floats(-0.5, 0.8), st.integers(1, 60))
def test_a_zero_of_either_sign_and_a_step_however_early(seed, lead, wait):
    rng = np.random.default_rng(seed)
    plant = lags(rng.choice([-2, 2]), 60, rng.uniform(5, 40), lead=60 * lead, delay=3)
    assert_holds(pl.tune(pl.identify(**logged(plant, steps(5, wait=wait, hold=500), rng))), plant)


@SEEDS
def test_two_lags_get_the_speed_that_they_allow(seed):
    rng = np.random.default_rng(seed)
    plant = two_lags(rng)
    result = pl.tune(pl.identify(**logged(plant, steps(10, 0), rng)))
    knowing = pl.tune(plant, sample_time=1, objective=result.problem.objective)
    assert_holds(result, plant)
    assert pl.Tuning(result.pid, "", knowing.problem).cost < 1.15 * knowing.cost


@SEEDS
def test_an_integrator_that_first_moves_the_wrong_way(seed):
    rng = np.random.default_rng(seed)
    plant = lags(0.02, rng.uniform(8, 20), lead=-rng.uniform(30, 70), delay=2, integrating=True)
    result = pl.tune(pl.identify(**logged(plant, steps(5, -5, 0), rng, 0.05)))
    assert_holds(result, plant)
    assert "first moves the wrong way" in result.verdict


@SEEDS
@pytest.mark.parametrize(
    ("valve", "levels"),
    [
        (lambda u: np.where(u > 0, u, u / 3), (10, 0, -10, 0)),
        (lambda u: 20 * (np.exp(u / 20) - 1), (4, 0, 20, 24, 20, 36, 40, 36)),
    ],
    ids=["heating and cooling", "equal percentage"],
)
def test_every_tested_local_gain_is_held_and_named(valve, levels, seed):
    rng, moves = np.random.default_rng(seed), steps(*levels)
    plant, visited = two_lags(rng), np.unique(moves)
    result = pl.tune(pl.identify(**logged(plant, moves, rng, flow=valve(moves))))
    slopes = np.diff(valve(visited)) / np.diff(visited)
    for slope in (slopes.min(), slopes.max()):
        assert_holds(result, replace(plant, gain=plant.gain * slope))
    assert "The gain varies" in result.verdict
    assert "only one direction" not in result.verdict


@SEEDS
def test_slack_is_measured_and_is_not_taken_for_a_low_gain(seed):
    rng, moves = np.random.default_rng(seed), steps(4, 8, 4, 0)
    plant, stem = two_lags(rng), with_slack(moves, 2.0, 1.0)
    result = pl.tune(pl.identify(**logged(plant, moves, rng, flow=stem - stem[0])))
    assert_holds(result, plant)
    assert "The valve has about 2 of slack" in result.verdict
    assert not result.verdict.startswith("Robust")


@SEEDS
def test_a_move_just_after_a_row_holds_with_a_faster_controller(seed):
    rng = np.random.default_rng(seed)
    plant = lags(1.5, rng.uniform(400, 800), 10, delay=rng.uniform(30, 55))
    log = logged(plant, steps(5, 0, wait=601, hold=3600), rng)
    fit = pl.identify(**{name: values[::60] for name, values in log.items()})
    assert fit.intervals["delay"][1] > plant.delay
    assert_holds(pl.tune(fit, sample_time=1), plant)


def test_a_false_first_reading_and_an_output_that_was_just_switched_on():
    rng, plant = np.random.default_rng(0), lags(0.3, 300, 40, delay=8)
    log = logged(plant, np.repeat([500.0, 750.0], [10, 1500]), rng, 0.1)
    log["mv"] -= 50
    log["pv"][0] = 0.0
    fit = pl.identify(**log)
    assert fit.log.left_out == {"spike": 1}
    assert "--mv-before" in pl.tune(fit).verdict
    assert pl.identify(**log, mv_before=0).best.gain == pytest.approx(0.3, rel=0.01)


def test_a_slow_ramp_is_refused():
    moves = np.clip(np.arange(1000.0) - 100, 0, None) / 100
    log = logged(lags(6, 2, delay=1), moves, np.random.default_rng(0), flow=(moves - 2).clip(0))
    with pytest.raises(PoorTestError, match="only ramps"):
        pl.identify(**log)


@SEEDS
def test_steps_that_a_historian_drew_as_ramps(seed):
    rng, moves = np.random.default_rng(seed), steps(5, 0, wait=100, hold=400)
    plant, stored = two_lags(rng), [0, 100, 450, 500, len(moves) - 1]
    log = logged(plant, moves, rng)
    log["mv"] = np.interp(log["time"], stored, log["mv"][stored])
    result = pl.tune(pl.identify(**log))
    assert_holds(result, plant)
    assert "interpolation" in result.verdict


@SEEDS
@pytest.mark.parametrize("fault", ["wave", "compression"])
def test_noise_that_rows_hardly_show_still_leaves_the_valve_quiet(fault, seed):
    rng, plant = np.random.default_rng(seed), lags(0.002, 3, delay=1, integrating=True)
    log = logged(plant, steps(10, -10, 0, wait=200, hold=600), rng, noise=0.0)
    t = log["time"]
    noise = rng.normal(0, 0.1, t.size)
    if fault == "wave":
        noise = noise / 10 + 0.2 * np.sin(2 * np.pi * t / rng.uniform(15, 30))
    log["pv"] += noise
    if fault == "compression":
        stored = np.unique([0, *rng.choice(t.size, t.size // 20), t.size - 1])
        log["pv"] = np.interp(t, t[stored], log["pv"][stored]).round(4)
    result = pl.tune(pl.identify(**log), mv_span=100)
    assert 0.5 < valve_deviation(plant, result.pid, noise) < 1.2
    assert {"wave": "carries a wave", "compression": "compressed"}[fault] in result.verdict


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rule", ["simc", "amigo"])
def test_set_point_steps_with_a_load(rule, seed):
    rng = np.random.default_rng(seed)
    plant, setpoint = two_lags(rng), steps(5, 0, hold=400)
    load = 3.0 * (np.arange(setpoint.size) > rng.uniform(150, 750))
    pid, noise = pl.tune(plant, rule, sample_time=1).pid, rng.normal(0, 0.03, setpoint.size)
    mv, pv = closed_loop(plant, pid, 1.0, setpoint=setpoint, load=load, noise=noise)
    fit = pl.identify(dt=1, mv=50 + mv, pv=pv, sp=setpoint)
    assert fit.best.factors.static_gain[0] == pytest.approx(plant.gain, rel=0.03)
    assert_holds(pl.tune(fit), plant)


def test_a_delay_that_fills_most_of_the_log():
    plant = lags(2, 8, delay=450)
    fit = pl.identify(**logged(plant, steps(5, hold=500), np.random.default_rng(0)))
    assert (fit.model.gain, fit.model.delay) == pytest.approx((2, 450), rel=0.01)


@pytest.mark.parametrize("order", [4, 5, 6])
def test_a_clean_step_of_high_order_is_not_explained_by_loads(order):
    plant = lags(2, *(20 * 0.85 ** np.arange(order)))
    fit = pl.identify(**logged(plant, steps(5), np.random.default_rng(0), noise=0.0))
    assert fit.best.factors.static_gain[0] == pytest.approx(2, rel=0.02)
    assert_holds(pl.tune(fit), plant)


@SEEDS
def test_a_short_bump_of_a_strong_inverse_response_keeps_its_sign(seed):
    rng = np.random.default_rng(seed)
    plant = lags(4, 30, 8, lead=-rng.uniform(30, 45), delay=2)
    log = logged(plant, steps(7, 0, 7, 0, wait=20, hold=50), rng, noise=0.05)
    assert_holds(pl.tune(pl.identify(**log)), plant)
