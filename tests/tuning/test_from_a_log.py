"""Every method on a fit: the derivative, the verdict, and gains that hold on the true plant."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import pidlab as pl
from pidlab.learning.rules import shipped_rule
from pidlab.tuning.classical import by_rule
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.verdict import Verdict
from tests import reference
from tests.identification.simulated import bump_test, noise, run

PLANTS = {
    "two lags": ([1.5], [3200, 120, 1], 4),
    "lead": ([60, 2], [360, 66, 1], 3),
    "ringing": ([1], [100, 3, 1], 2),
    "inverse": ([-0.6, 0.01], [15, 1, 0], 3),
}
RULES = ["simc", "simc-optimised", "amigo", "lambda", "ziegler-nichols"]


@cache
def fit_of(name):
    return pl.identify(bump_test(*PLANTS[name]))


@cache
def noisy_fit(back=True):
    t = np.arange(600.0)
    mv, pv = run(t, {50: 5, 300: -5} if back else {50: 5}, tau=40)
    return pl.identify(time=t, mv=mv, pv=pv + noise(np.random.default_rng(0), t.size, 0.3))


@pytest.mark.parametrize("method", [*RULES, "stochastic", "neural"])
@pytest.mark.parametrize("name", PLANTS)
def test_every_method_holds_on_the_true_plant(name, method):
    result, (num, den, delay) = pl.tune(fit_of(name), method), PLANTS[name]
    plant = pl.TransferFunction(num, den, delay=delay + 0.5)
    assert result.safe
    assert reference.rightmost_pole(plant, result.pid) < 0
    assert reference.peak_sensitivity(plant, result.pid) <= 2


def test_a_rule_keeps_its_textbook_gains_where_they_hold():
    fit = fit_of("two lags")
    result = pl.tune(fit, "simc")
    assert result.pid == pl.tune(fit.model, "simc", sample_time=1).pid
    assert not result.notes
    assert "held back" not in result.verdict


def test_a_rule_that_would_be_unstable_is_lowered_and_says_so():
    fit = fit_of("ringing")
    textbook, result = pl.tune(fit.model, "simc", sample_time=1).pid, pl.tune(fit, "simc")
    assert reference.rightmost_pole(pl.TransferFunction([1], [100, 3, 1], delay=2.5), textbook) > 0
    assert result.pid.kp / result.pid.ki == pytest.approx(textbook.kp / textbook.ki)
    assert f"kp {textbook.kp:.4g}" in result.notes[-1]
    assert "unstable on a plant that the log allows, so they were lowered" in result.notes[-1]


def test_a_rule_is_held_to_the_limit_on_noise():
    result = pl.tune(noisy_fit(), "amigo", mv_span=20)
    assert Constraints.of(result.problem).noise_share((result.pid,)) <= 1
    assert "too much noise" in result.notes[-1]


def test_a_rule_that_no_lowering_makes_safe_is_refused():
    wrong_sign = by_rule("contrary", lambda model, *_: (-1.0, 50.0, 0.0))
    with pytest.raises(pl.InfeasibleError, match=r"unstable.*default method"):
        pl.tune(fit_of("two lags"), wrong_sign)


def test_a_network_answers_for_a_log_with_wide_intervals():
    fit = fit_of("two lags")
    wide = replace(fit, uncertain=pl.Uncertain(fit.model, delay=0.9))
    result = pl.tune(wide, "neural")
    assert (result.method, result.safe) == ("neural", True)


def test_a_rule_of_ones_own_fills_an_open_structure():
    rule, fit = shipped_rule("neural", "robust", "pi"), fit_of("two lags")
    for result in (pl.tune(fit, rule), rule.tune(fit, structure=None)):
        assert (result.method, result.problem.structure) == ("neural", "pi")


def test_the_derivative_stays_where_it_saves_15_per_cent():
    fit = fit_of("two lags")
    result = pl.tune(fit)
    assert result.pid == pl.tune(fit, structure="pid").pid
    assert result.cost < 0.85 * pl.tune(fit, structure="pi").cost


def test_the_derivative_goes_where_it_saves_less_unless_it_is_named():
    fit = noisy_fit()
    result, named = pl.tune(fit, mv_span=50), pl.tune(fit, mv_span=50, structure="pid")
    assert named.cost > 0.85 * result.cost
    assert (result.pid.kd, result.to_dict()["structure"]) == (0, "pi")
    assert "There is no derivative" in result.notes[-1]
    assert named.to_dict()["structure"] == "pid"
    assert not any("There is no derivative" in note for note in named.notes)


def test_a_model_keeps_its_derivative():
    assert pl.tune(pl.FOPDT(1, 1, 10)).problem.structure == "pid"


def test_the_verdict_speaks_of_the_plant_the_range_the_limit_and_the_next_test():
    result = pl.tune(fit_of("ringing"))
    headline, found, tested, limit, further = result.verdict.splitlines()
    assert headline == result.headline
    assert headline.startswith("Robust: Ms is")
    assert "on the plants that the log allows" in headline
    assert found.startswith("It rings")
    assert "outputs from 40 to 45" in tested
    assert limit.startswith("The gains are held back by the ")
    assert further.startswith("The further test")


def test_a_single_step_is_not_called_robust():
    result = pl.tune(noisy_fit(back=False))
    assert result.safe
    assert "Robust" not in result.verdict
    assert "Reserve: only one direction was tested" in result.verdict


@pytest.mark.parametrize(
    ("limits", "words"), [("A", "A"), ("AB", "A and B"), ("ABC", "A, B and C")]
)
def test_the_deciding_limits_make_a_list(monkeypatch, limits, words):
    monkeypatch.setattr(Verdict, "_deciding_limits", lambda *_: list(limits))
    assert f"held back by {words}.\n" in pl.tune(fit_of("two lags")).verdict
