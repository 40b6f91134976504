"""A plant, a rule and an objective, written as a beginner would write them."""

from dataclasses import dataclass

import control
import numpy as np
import pytest

import pidlab as pl
from pidlab.api import METHODS, OBJECTIVES
from pidlab.plants import LinearPlant
from pidlab.plants.benchmarks import Convection, Pendulum, TwoTanks
from pidlab.studies.trade_off import rules_at_equal_ms
from pidlab.tuning.classical import by_rule
from tests import reference


@dataclass(frozen=True)
class Drum(LinearPlant):
    rate: float
    swell: float
    delay: float = 0.0

    def polynomials(self, rate, swell, delay):
        return [-rate * swell, rate], [swell / 2, 1, 0]


@dataclass(frozen=True)
class Tanks(LinearPlant):
    """It has no delay, and a count among its fields."""

    lag: float
    count: int = 3

    def polynomials(self, lag, count):
        return [1], [[lag, 1], [lag**2, 2 * lag, 1], [lag**3, 3 * lag**2, 3 * lag, 1]][count - 1]


@dataclass(frozen=True)
class Unchecked(Drum):
    def __post_init__(self):
        pass


@dataclass(frozen=True)
class ReadsItself(Drum):
    def polynomials(self, rate):
        return [-rate * self.swell, rate], [self.swell / 2, 1, 0]


@dataclass(frozen=True)
class Misspelt(Drum):
    def polynomials(self, rate, swel):
        return [-rate * swel, rate], [swel / 2, 1, 0]


@dataclass(frozen=True)
class ReturnsNothing(Drum):
    def polynomials(self, rate, swell):
        pass


def test_a_plant_may_read_from_itself_what_is_certain():
    plants = [pl.Uncertain(kind(0.05, 20), rate=0.2) for kind in (Drum, ReadsItself)]
    assert pl.tune(plants[0]).pid == pl.tune(plants[1]).pid


@pytest.mark.parametrize("whole", [20, np.int64(20), np.float32(20)])
def test_whole_numbers_are_parameters(whole):
    tuned = [pl.tune(pl.Uncertain(Drum(0.05, swell), swell=0.2)).pid for swell in (whole, 20.0)]
    assert tuned[0] == tuned[1]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("options", [{}, {"sample_time": 0.5}, {"objective": "ise"}])
def test_a_plant_with_no_delay_is_tuned_like_its_transfer_function(count, options):
    same = pl.TransferFunction([1], np.poly([-2] * count)[::-1])
    ours = pl.tune(pl.Uncertain(Tanks(2, count), lag=0.1), **options)
    theirs = pl.tune(pl.Uncertain(same, tau=0.1), **options)
    assert ours.cost == pytest.approx(theirs.cost, rel=0.01)
    assert ours.analysis.ms == pytest.approx(theirs.analysis.ms, rel=0.01)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Drum(0.05, 20, -1), "delay cannot be negative"),
        (lambda: pl.tune(Unchecked(0.05, 20, -1)), "delay cannot be negative"),
        (lambda: Drum(0.05, float("nan")), "swell must be a finite"),
        (lambda: pl.tune(Drum(0, 20)), "numerator is zero"),
        (lambda: pl.Uncertain(Tanks(2), count=0.1), "no parameter 'count'"),
        (lambda: pl.tune(pl.Uncertain(ReadsItself(0.05, 20), swell=0.2)), "place of self.swell"),
        (lambda: pl.tune(Misspelt(0.05, 20)), "takes 'swel', which is not among"),
        (lambda: pl.tune(ReturnsNothing(0.05, 20)), "must return the numerator"),
        (lambda: pl.tune(Pendulum()), "2 sensors"),
    ],
)
def test_a_slip_in_a_plant_is_named(attempt, message):
    with pytest.raises(pl.InputError, match=message):
        attempt()


def test_the_package_s_own_nonlinear_plants_can_be_tuned_and_simulated():
    linear, pid = pl.TransferFunction([60], [1, 12, 47, 720]), pl.PID(25.3, 10, 8.9, 0.01)
    assert pl.analyze(Convection(), pid).ms == pytest.approx(pl.analyze(linear, pid).ms, rel=1e-4)
    runs = [pl.simulate(p, pid, setpoint=1e-3, horizon=5).y for p in (Convection(), linear)]
    assert runs[0] == pytest.approx(runs[1], abs=1e-5)
    # Its unstable oscillation leaves a filtered PID only thin margins.
    tuned = pl.tune(Convection(), max_ms=7).pid
    assert (
        reference.rightmost_pole(linear, tuned) < 0 < reference.peak_sensitivity(linear, tuned) <= 7
    )
    assert pl.tune(pl.Uncertain(TwoTanks(), pump=0.1)).safe


@pytest.mark.parametrize("as_system", [control.tf, control.ss])
@pytest.mark.parametrize("pole", [0, 0.1])
def test_a_sum_of_systems_is_tuned_like_its_reduced_form(as_system, pole):
    first, lag = control.tf(1, [1, -pole]), control.tf(1, [1, 1])
    added = as_system(first) + as_system(first * lag)
    reduced = pl.TransferFunction([1, 2], np.poly([pole, -1]))
    assert pl.tune(added).pid.gains == pytest.approx(pl.tune(reduced).pid.gains, rel=1e-3)


def chien_hrones_reswick(model, structure, closed_loop_time):
    delay = model.delay + (closed_loop_time or 0)
    return 0.35 * model.tau / (model.gain * delay), 1.2 * model.tau, 0.5 * delay


@pytest.fixture
def rule(monkeypatch):
    monkeypatch.setitem(METHODS, "My_Rule", by_rule("My_Rule", chien_hrones_reswick))


@pytest.mark.parametrize(
    ("structure", "gains"),
    [("p", [1.75, 0, 0]), ("pi", [1.75, 1.75 / 12, 0]), ("pd", [1.75, 0, 1.75])],
)
def test_a_rule_gives_only_the_terms_asked_for(rule, structure, gains):
    pid = pl.tune(pl.FOPDT(1, 10, 2), "My_Rule", structure=structure).pid
    assert pid.gains[:3] == pytest.approx(gains)


def test_one_line_makes_a_rule_known_everywhere(rule):
    plant = pl.FOPDT(1, 10, 2)
    assert pl.tune(plant, "my-rule", closed_loop_time=5).pid.kp == pytest.approx(0.5)
    assert rules_at_equal_ms(pl.tune(plant))["My_Rule"].analysis.ms == pytest.approx(1.6, abs=0.01)
    tuned = pl.tune_fleet({"gain": [1], "tau": [10], "delay": [2]}, "my_rule", progress=False)
    assert tuned.kp[0] == pytest.approx(1.75)


@pytest.mark.parametrize("plant", [pl.FOPDT(1, 10), pl.FOPDT(1, 0, 2), pl.FOPDT(1, 2, 1, True)])
def test_a_rule_that_does_not_suit_the_plant_says_so(rule, plant):
    with pytest.raises(pl.InputError, match="has no gains for a plant with gain 1"):
        pl.tune(plant, "My_Rule")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (chien_hrones_reswick, "give by_rule"),
        (f"{__name__}:misspelt", "METHODS says that 'mine' is at"),
        ("pidlab.tuning.classical.misspelt:method", "No module named"),
        (by_rule("mine", lambda *_: (1, 10)), "three numbers"),
        (by_rule("mine", lambda *_: pl.PID(1, 0.1)), "three numbers"),
        (lambda problem: pl.PID(1, 0.1), "must return a Tuning"),
    ],
)
def test_a_slip_in_a_rule_is_named(monkeypatch, entry, message):
    monkeypatch.setitem(METHODS, "mine", entry)
    plant = pl.FOPDT(1, 10, 2)
    with pytest.raises(pl.InputError, match=message):
        pl.tune(plant, "mine")
    assert "SIMC" in rules_at_equal_ms(pl.tune(plant))


def test_one_line_makes_an_objective_known_everywhere(monkeypatch):
    monkeypatch.setitem(OBJECTIVES, "Calm_Valve", calm := pl.Objective(move_penalty=5))
    plant = pl.FOPDT(1, 10, 2)
    assert pl.tune(plant, objective="calm_valve").pid == pl.tune(plant, objective=calm).pid
    assert pl.Family(plant, delay=(1, 5), objective="Calm_Valve").aim.objective == calm
