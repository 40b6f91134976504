import math
from dataclasses import replace

import control as ct
import numpy as np
import pandas as pd
import pytest
from scipy.stats import gamma

import pidlab as pl
from pidlab.studies import heater
from pidlab.studies import true_plant as study
from pidlab.studies.true_plant import scoring
from pidlab.studies.true_plant.__main__ import main
from pidlab.studies.true_plant.plants import HEATER
from pidlab.studies.true_plant.responses import closed_loop, open_loop, step_response
from pidlab.studies.true_plant.sensor import Sensor
from pidlab.studies.true_plant.valve import through_valve, with_slack

DT = 0.5
PLANT = pl.TransferFunction([-1, 2], [12, 8, 1], delay=3 * DT)
PID = pl.PID(0.6, 0.1, 0.7, tf=0.4)


@pytest.fixture(scope="module")
def tests():
    return [study.random_test(seed) for seed in range(400)]


def known(test, *plants, sensor=None, sample_time=DT):
    truth = {"plant": study.TruePlant("known", plants[0]), "plants": plants}
    return replace(test, **truth, sensor=sensor or Sensor(1e-6), sample_time=sample_time)


def digital_loop():
    z = ct.tf([1, 0], [1], DT)
    s = (1 - 1 / z) / DT
    plant = ct.c2d(ct.tf(PLANT.num, PLANT.den), DT) / z**3
    control = ct.minreal(PID.kp + PID.ki / s + PID.kd * s / (PID.tf * s + 1), verbose=False)
    return plant, control


def test_step_responses_match_closed_forms_for_a_delay_between_samples():
    since = np.maximum(np.arange(2000) * 7.0 - 31, 0)
    eighth = pl.TransferFunction([1], np.poly([-1] * 8), 31, gain=-3, tau=500)
    assert step_response(eighth, 7, 2000) == pytest.approx(-3 * gamma.cdf(since, 8, scale=500))
    level = pl.TransferFunction([1], [1, 1, 0], 31, gain=0.2, tau=50)
    assert step_response(level, 7, 2000) == pytest.approx(
        0.2 * (since + 50 * np.expm1(-since / 50))
    )
    assert not step_response(level, 7, 3).any()


def test_a_closed_loop_matches_python_control():
    plant, control = digital_loop()
    setpoint, load, noise = np.random.default_rng(0).normal(size=(3, 200))
    ours = closed_loop(PLANT, PID, DT, setpoint=setpoint, load=load, noise=noise)
    upset = ct.forced_response(plant, U=load).outputs + noise
    output = ct.forced_response(ct.feedback(control, plant), U=setpoint - upset).outputs
    assert ours.output == pytest.approx(output, abs=1e-6)
    measurement = ct.forced_response(plant, U=output).outputs + upset
    assert ours.measurement == pytest.approx(measurement, abs=1e-6)


def test_the_heater_s_model_and_noise_are_the_simulator_s():
    log = heater.step_test()
    error = log["temperature"] - open_loop(HEATER, 1.0, log["power"].to_numpy())
    assert error.std() == pytest.approx(math.hypot(0.043, 0.3223 / 12**0.5), rel=0.15)


def test_slack_is_lost_once_at_each_reversal():
    output = np.array([0.0, 0, 5, 10, 5, 5, 0, 0.5])
    assert with_slack(output, 2, -1).tolist() == [-1, -1, 4, 9, 6, 6, 1, 1]


@pytest.mark.parametrize(
    ("condition", "levels"),
    [("gain by level", [0, -1, -2, -3]), ("gain by direction", [0, 1, 0, -1])],
)
def test_the_local_gains_are_those_of_the_moves(condition, levels):
    flow, gains = through_valve(np.random.default_rng(1), np.array(levels), frozenset([condition]))
    moved = np.unique(np.diff(flow) / np.diff(levels))
    assert gains == pytest.approx(moved[::-1])


def test_a_seed_gives_one_test(tests):
    pd.testing.assert_frame_equal(study.random_test(7).log, tests[7].log)


def test_the_mix_has_every_kind_and_each_trouble_in_a_minority(tests):
    assert {test.kind for test in tests} == set(study.KINDS)
    assert {test.plant.sign for test in tests} == {-1, 1}
    shares = pd.Series([c for test in tests for c in test.conditions]).value_counts() / len(tests)
    assert len(shares) == 17 and shares.max() < 0.45
    assert 0.5 < np.mean([test.good for test in tests]) < 0.7
    assert np.mean([100 <= len(test.log) <= 2100 for test in tests]) > 0.8
    for test in tests:
        assert test.log["OP"].between(0, 100).all() and np.isfinite(test.log).all(axis=None)
        assert ("SP" in test.log) == ("automatic" in test.conditions)
        assert (test.row_time > test.sample_time) == ("coarsely logged" in test.conditions)


def test_a_log_is_its_true_plant_s_response_plus_its_stated_noise(tests):
    hidden = {"drifting", "not at rest", "load", "coarsely logged", "slack", "filtered noise"}
    plain = [t for t in tests if len(t.plants) == 1 and not hidden & set(t.conditions)]
    assert sum("automatic" in test.conditions for test in plain) > 5
    for test in plain:
        output, reading = test.log["OP"].to_numpy(), test.log["PV"].to_numpy()
        # In automatic the first output already answers the noise. The bias is a whole number.
        response = open_loop(test.plants[0], test.row_time, output - round(output[0]))
        if (
            len(output) > 100
            and "quantised" not in test.conditions
            and abs(output[0] % 1 - 0.5) > 0.3
        ):
            assert np.std(reading - response) == pytest.approx(test.noise, rel=0.25), test.seed


def test_a_good_test_in_manual_shows_what_the_definition_asks(tests):
    for test in (test for test in tests if test.good and "SP" not in test.log):
        time, lag = test.log["time"], test.plant.time_constant
        moves = [*time[test.log["OP"].diff().fillna(0) != 0], time.iloc[-1]]
        assert np.diff(moves).max() + 2 * test.row_time >= test.plant.model.delay + 2 * lag
        assert lag >= 10 * time[1] and np.ptp(test.log["PV"]) > 15 * test.noise


def test_the_judge_agrees_with_python_control(tests):
    plant, control = digital_loop()
    outcome = study.judge(known(tests[0], PLANT, sensor=Sensor(0.2, 0.6, 0.5)), PID)
    circle = np.exp(1j * np.linspace(1e-4, np.pi, 5000))
    load = ct.step_response(ct.feedback(plant, control), np.arange(2000) * DT).outputs
    spectrum = 0.2**2 * (1 - 0.6**2) / abs(1 - 0.6 / circle) ** 2 + 0.5**2 / 12
    power = abs(ct.feedback(control, plant)(circle)) ** 2 * spectrum
    assert outcome.stable and outcome.right_sign
    assert outcome.ms == pytest.approx(abs(ct.feedback(1, plant * control)(circle)).max(), rel=2e-3)
    assert outcome.iae == pytest.approx(abs(load).sum() * DT, rel=2e-3)
    assert outcome.output_noise == pytest.approx(power.mean() ** 0.5, rel=2e-3)


def test_the_judge_fails_the_wrong_sign_and_any_unstable_local_gain(tests):
    assert study.judge(known(tests[0], PLANT), pl.PID(-0.1, -0.01))[:2] == (False, False)
    outcome = study.judge(known(tests[0], PLANT, replace(PLANT, gain=20)), PID)
    assert outcome == (False, True, math.inf, math.inf, math.inf)


def test_the_best_pid_is_the_known_optimum_when_noise_is_negligible(tests):
    test = known(tests[0], pl.TransferFunction([1], [8, 1], 1), sample_time=0.005)
    outcome = study.judge(test, study.best_pid(test))
    assert (outcome.ms, outcome.iae) == pytest.approx((1.6, 0.6208), rel=0.015)


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_best_pid_uses_up_the_limit_on_noise_of_any_colour(tests, correlation):
    plant = pl.TransferFunction([1], [8, 1], 1)
    test = known(tests[0], plant, sensor=Sensor(0.15, correlation), sample_time=0.1)
    assert study.judge(test, study.best_pid(test)).output_noise == pytest.approx(1, abs=0.03)


def test_the_summary_counts_unstable_gains_against_a_contender_and_refusals_apart():
    rows = pd.DataFrame(
        [
            (True, False, True, True, 1.5, 1.0),
            (True, False, True, True, 2.5, 1.2),
            (True, False, False, True, math.inf, math.inf),
            (True, True, None, None, math.nan, math.nan),
            (False, False, True, True, 1.5, math.nan),
        ],
        columns=["good", "refused", "stable", "right_sign", "ms", "iae_ratio"],
    )
    figures = study.summary(rows.assign(contender="a"))["a"]
    assert figures.tolist() == [5, 4, 1, 0.5, 1.2, math.inf, 0.25, 0.2]


def test_the_command_prints_the_table_and_keeps_a_refusal_s_message(monkeypatch, tmp_path, capsys):
    def refuse(fit, test):
        raise pl.InputError("Too noisy.")

    monkeypatch.setitem(scoring.CONTENDERS, "pidlab", refuse)
    main(["--first", "7", "--count", "1", "--workers", "1", "--out", str(tmp_path / "rows.csv")])
    assert "unstable or wrong sign" in capsys.readouterr().out
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert rows["refused"].tolist() == [True, False, False] and rows["message"][0] == "Too noisy."
