import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pidlab as pl
from pidlab.learning.rules import shipped_path

PIPE = pl.Uncertain(pl.FOPDT(1, 5, 5), gain=0.1, tau=0.1, delay=0.1)
EVERY = list(itertools.product(["neural", "q"], ["robust", "ise"], ["pid", "pi"]))


@pytest.mark.parametrize(("method", "objective", "structure"), EVERY)
def test_each_rule_is_small_and_close_to_the_optimiser(method, objective, structure):
    ours, best = (
        pl.tune(PIPE, name, objective=objective, structure=structure)
        for name in (method, "stochastic")
    )
    assert ours.method == method
    assert ours.cost < 1.05 * best.cost
    assert ours.safe or objective == "ise"
    assert (ours.pid.kd == 0) == (structure == "pi")
    assert shipped_path(method, objective, structure).stat().st_size < 100_000


@pytest.mark.parametrize(("method", "objective", "structure"), EVERY)
def test_each_rule_answers_nearly_all_of_its_family_itself(method, objective, structure):
    rule = pl.shipped_rule(method, objective, structure)
    states = rule.family.sample(200, seed=11)
    answered_by = [rule(rule.family.problem(state)).method for state in states]
    assert np.mean(np.array(answered_by) != method) < 0.02


@pytest.mark.parametrize("method", ["neural", "q"])
def test_the_known_optima_come_back(method):
    assert pl.tune(PIPE, method, objective="ise").cost == pytest.approx(6.861, rel=0.01)
    assert pl.tune(pl.FOPDT(1, 8, 1), method).cost == pytest.approx(0.6208, rel=0.05)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(-6, 6), st.floats(-4, 6), st.booleans(), st.sampled_from([-1, 1]))
def test_one_robust_rule_serves_any_units(log_gain, log_time, integrating, sign):
    gain, time = sign * 10**log_gain, 10**log_time
    for rule in (pl.shipped_rule("neural"), pl.shipped_rule("q")):
        shared = {"integrating": integrating, "spread": 0.2}
        unit = rule.raw(gain=1, tau=3, delay=1, **shared)
        other = rule.raw(gain=gain / time**integrating, tau=3 * time, delay=time, **shared)
        assert other * [gain, gain * time, gain / time, 1 / time] == pytest.approx(unit, rel=5e-3)


def test_the_q_rule_predicts_its_cost_in_the_plants_units():
    for objective, plant in (("ise", PIPE), ("robust", pl.FOPDT(-3, 200, 40, integrating=True))):
        result = pl.tune(plant, "q", objective=objective)
        assert result.predicted_cost == pytest.approx(result.cost, rel=0.06)


@pytest.mark.parametrize(
    ("plant", "options", "reason"),
    [
        (pl.FOPDT(1, 1, 500), {}, "delay / tau 0.001 to 100, and here it is 500"),
        (pl.FOPDT(1, 0, 1, integrating=True), {}, "trained for"),
        (pl.FOPDT(50, 5, 1), {"objective": "ise"}, "gain 0.1 to 10"),
        (pl.Uncertain(pl.FOPDT(1, 5, 1), gain=0.7), {}, "spread of gain"),
        (pl.Uncertain(pl.FOPDT(1, 5, 1), samples={"gain": [1, 2]}), {}, "normal spreads"),
        (pl.TransferFunction([1], [1, 3, 3, 1]), {}, "kind of plant"),
        (pl.FOPDT(1, 5, 1), {"max_ms": 2.5}, "max_ms"),
        (pl.FOPDT(1, 5, 1), {"structure": "p"}, "structure"),
        (pl.FOPDT(1, 5, 1), {"objective": "itae"}, "objective"),
        (pl.FOPDT(1, 5, 1), {"risk": "worst"}, "risk"),
        (pl.FOPDT(1, 5, 1), {"objective": pl.Objective(max_noise_gain=10)}, "noise"),
    ],
)
def test_the_optimiser_answers_what_a_rule_was_not_trained_for(plant, options, reason):
    result = pl.tune(plant, "neural", **options)
    assert result.method == "stochastic"
    assert reason in result.notes[0]
    assert result.pid == pl.tune(plant, **options).pid


def test_no_delay_a_sample_time_and_a_slack_noise_limit_stay_with_the_rule():
    for plant, options in (
        (pl.FOPDT(2, 10, 0), {}),
        (pl.FOPDT(2, 10, 2), {"sample_time": 0.01}),
        (pl.FOPDT(2, 10, 2), {"objective": pl.Objective(max_noise_gain=1000)}),
    ):
        result = pl.tune(plant, "neural", **options)
        assert result.method == "neural"
        assert result.safe


def test_raw_gains_are_missing_outside_the_range():
    gains = pl.shipped_rule("neural", "ise").raw(gain=[1, 100, np.nan], tau=5, delay=1)
    assert np.isnan(gains).all(axis=1).tolist() == [False, True, True]


def test_using_a_rule_does_not_load_torch():
    code = (
        "import sys, pidlab as p; p.tune(p.FOPDT(1, 5, 1), 'q'); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
