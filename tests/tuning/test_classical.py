import numpy as np
import pytest

import pidlab as pl
from pidlab import FOPDT, TransferFunction, Uncertain
from pidlab.api import METHODS
from pidlab.studies.batch import RULES, amigo_batch
from pidlab.tuning.classical.equal_terms import at_the_limits
from tests import reference

PLANT = FOPDT(2, 10, 2)
RULE_NAMES = [name for name, home in METHODS.items() if ".classical:" in home]


@pytest.mark.parametrize(
    ("method", "plant", "structure", "expected"),
    [
        ("simc", FOPDT(1, 1, 1), "pi", (0.5, 1, 0)),
        ("simc", FOPDT(1, 30, 1), "pi", (15, 8, 0)),
        ("simc", FOPDT(1, 0, 1, integrating=True), "pi", (0.5, 8, 0)),
        ("simc", FOPDT(1, 2, 1, integrating=True), "pid", (0.625, 10, 1.6)),
        ("simc", TransferFunction([15625], np.poly([-1, -5, -25, -125])), "pi", (3.716, 1.1, 0)),
        ("amigo", PLANT, "pid", (1.225, 5.867, 0.9434)),
        ("amigo", PLANT, "pi", (0.6028, 7.765, 0)),
        ("lambda", PLANT, "pi", (10 / 24, 10, 0)),
        ("ziegler-nichols", PLANT, "pid", (3, 4, 1)),
        ("ziegler-nichols", PLANT.replace(gain=-2), "pi", (-2.25, 6.667, 0)),
        ("cohen-coon", PLANT, "pid", (3.458, 4.548, 0.7018)),
    ],
)
def test_textbook_gains(method, plant, structure, expected):
    pid = pl.tune(plant, method, structure=structure).pid
    assert (pid.kp, pid.kp / pid.ki, pid.kd / pid.kp) == pytest.approx(expected, rel=1e-3)


def test_a_rule_says_when_it_is_not_safe():
    assert "exceeds max_ms" in pl.tune(PLANT, "ziegler-nichols").verdict
    assert "UNSTABLE" in pl.tune(Uncertain(PLANT, gain=0.3, delay=0.3), "cohen-coon").verdict
    assert pl.tune(PLANT, "amigo").safe


@pytest.mark.parametrize("method", RULE_NAMES)
def test_no_delay_gives_a_stable_loop_or_a_clear_refusal(method):
    try:
        result = pl.tune(FOPDT(2, 10, 0), method)
    except pl.InputError as error:
        assert "needs a delay" in str(error)
    else:
        assert result.analysis.stable


def test_optimised_simc_is_the_best_closed_loop_time():
    plant = Uncertain(FOPDT(1, 5, 5), gain=0.1, tau=0.1, delay=0.1)
    best = pl.tune(plant, "simc-optimised", objective="ise").cost
    others = [
        pl.tune(plant, "simc", objective="ise", closed_loop_time=t).cost for t in (1, 2, 3, 5, 9)
    ]
    assert pl.tune(plant, objective="ise").cost < best <= min(others) * 1.001


def test_the_optimiser_beats_both_rules_on_every_plant_of_the_amigo_batch():
    batch = amigo_batch()
    assert len(batch) == 133
    assert batch["ms"].max() <= 1.6
    for rule in RULES:
        ratio = batch["stochastic"] / batch[rule]
        assert ratio.max() <= 1
        assert np.exp(np.log(ratio).mean()) <= 0.85


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "magic"}, "Unknown method 'magic'.*simc"),
        ({"objective": "speed"}, "Unknown objective"),
        ({"structure": "pdf"}, "Unknown structure"),
        ({"max_ms": 0.9}, "max_ms"),
        ({"scenarios": 10**9}, "scenarios"),
        ({"risk": "some"}, "Unknown risk"),
        ({"sample_time": -1}, "sample_time"),
        ({"method": "amigo", "structure": "p"}, "no P setting"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(pl.InputError, match=cause):
        pl.tune(PLANT, **arguments)


@pytest.mark.parametrize("rule", ["lambda", "amigo"])
def test_every_rule_is_compared_at_the_same_ms_on_a_long_lag(rule):
    scaled = at_the_limits(pl.tune(pl.FOPDT(8, 80, 1), rule))
    assert 1.59 < reference.peak_sensitivity(pl.FOPDT(8, 80, 1), scaled.pid) <= 1.6


def test_a_rule_that_no_gain_brings_to_the_limit_is_left_as_it_is():
    plant = pl.FOPDT(8, 80, 1)
    textbook = pl.tune(plant, "ziegler-nichols")
    kp, ki, kd, tf = textbook.pid.kp, textbook.pid.ki, textbook.pid.kd, textbook.pid.tf
    for scale in np.geomspace(0.01, 1, 20):
        scaled = pl.PID(scale * kp, scale * ki, scale * kd, tf)
        assert reference.peak_sensitivity(plant, scaled) > 1.6
    assert at_the_limits(textbook).pid == textbook.pid
