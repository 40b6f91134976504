"""Sets of plants of mixed order and shape, each with its own limit on Ms."""

import control
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pidlab as pl
from tests import reference

NOMINAL = pl.FOPDT(2, 30, 4)
OTHERS = [
    pl.SOPDT(2, 25, 8, 1),
    pl.TransferFunction([-6, 2], [60, 32, 1], 2),
    pl.FOPDT(0.06, 1, 3, integrating=True),
    pl.SOPDT(1.5, 12, damping=0.5, delay=1),
    pl.TransferFunction([2], [120, 184, 36, 1]),
]


def random_plant(rng):
    lags = 10 ** rng.uniform(0, 1.3, rng.integers(1, 4))
    num = [rng.uniform(-2, 2), 1] if len(lags) > 1 and rng.random() < 0.5 else [1]
    den = np.poly(-lags)[::-1]
    return pl.TransferFunction(num, den, rng.uniform(0.5, 3), gain=rng.uniform(0.7, 1.5))


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_each_plant_keeps_its_own_limit(seed):
    rng = np.random.default_rng(seed)
    nominal, *others = (random_plant(rng) for _ in range(6))
    limits = rng.uniform(1.3, 2.5, 5)
    result = pl.tune(pl.PlantSet(nominal, others, max_ms=limits))
    peaks = np.array([reference.peak_sensitivity(p, result.pid) for p in (nominal, *others)])
    assert (peaks <= np.append(1.6, limits) * 1.0001).all() and result.safe
    assert result.peaks == pytest.approx((peaks[0], peaks.max()), rel=1e-3)


@pytest.mark.parametrize("tight", range(len(OTHERS)))
def test_the_tightest_limit_binds(tight):
    limits = np.where(np.arange(len(OTHERS)) == tight, 1.3, 3.0)
    pid = pl.tune(pl.PlantSet(NOMINAL, OTHERS, max_ms=limits), max_ms=3).pid
    assert 1.29 < reference.peak_sensitivity(OTHERS[tight], pid) <= 1.3


def test_a_set_of_one_shape_is_the_same_as_samples_of_its_parameters():
    gains = [2.0, 1.5, 2.4, 3.4]
    plants = [NOMINAL.replace(gain=gain) for gain in gains]
    as_set = pl.tune(pl.PlantSet(plants[0], plants[1:]))
    as_samples = pl.tune(pl.Uncertain(NOMINAL, samples={"gain": gains}))
    assert as_set.pid.gains == pytest.approx(as_samples.pid.gains, rel=0.01)


@pytest.mark.parametrize("dt", [None, 1.0])
def test_a_mixed_batch_gives_what_each_plant_gives_alone(dt):
    plants, pid = pl.PlantSet(NOMINAL, OTHERS), pl.PID(0.4, 0.02, 1, 0.5)
    run = pl.simulate(plants, pid, load=0.2, horizon=200, dt=dt)
    for plant, y in zip(plants, run.y, strict=True):
        assert y == pytest.approx(pl.simulate(plant, pid, load=0.2, horizon=200, dt=dt).y, abs=3e-3)
    alone = [pl.analyze(plant, pid, sample_time=dt).ms for plant in plants]
    assert pl.analyze(plants, pid, sample_time=dt).range_peaks[1] == pytest.approx(alone, rel=1e-3)


def test_the_cost_is_the_mean_over_the_set():
    result = pl.tune(pl.PlantSet(NOMINAL, OTHERS, max_ms=2))
    t = np.linspace(0, 1500, 6001)
    costs = [
        float(np.trapezoid(abs(reference.step_responses(plant, result.pid, t)[1]), t))
        for plant in (NOMINAL, *OTHERS)
    ]
    assert result.costs == pytest.approx(costs, rel=0.02)


@pytest.mark.parametrize("controller", ["ideal", "series", "arduino"])
@pytest.mark.parametrize("dt", [None, 1.0])
def test_faceplates_and_digital_loops_keep_each_limit(controller, dt):
    limits = [1.7, 1.9, 2.0, 1.8, 1.5]
    result = pl.tune(pl.PlantSet(NOMINAL, OTHERS, max_ms=limits), sample_time=dt)
    pid = pl.recommend(result, controller).settings.pid
    for plant, limit in zip(OTHERS, limits, strict=True):
        assert pl.analyze(plant, pid, sample_time=dt).ms <= limit * 1.0002


@pytest.mark.parametrize("method", ["neural", "q", "simc-optimised"])
def test_other_methods_are_held_to_the_set(method):
    pid = pl.tune(pl.PlantSet(NOMINAL, OTHERS, max_ms=2), method).pid
    assert max(reference.peak_sensitivity(plant, pid) for plant in OTHERS) <= 2.0002


def test_a_classical_rule_is_judged_by_the_limit_that_it_breaks():
    result = pl.tune(pl.PlantSet(NOMINAL, OTHERS[:2], max_ms=[1.2, 9]), "amigo")
    peak = reference.peak_sensitivity(OTHERS[0], result.pid)
    assert not result.safe
    assert result.verdict == f"Stable, but Ms reaches {peak:.2f} in the range, over 1.2."


def test_equation_10_keeps_a_set_stable():
    others = [pl.SOPDT(1.4, 3, 2, 2), control.tf([1], [1, 3, 3, 1])]
    pid = pl.tune(pl.PlantSet(pl.FOPDT(1, 5, 1), others), objective="ise").pid
    assert all(pl.analyze(plant, pid).stable for plant in others)


def test_a_set_can_be_part_of_a_cascade():
    inner, limit = pl.FOPDT(1, 1, 0.2), 1.7
    result = pl.tune(pl.Cascade(outer=pl.PlantSet(NOMINAL, OTHERS[:2], max_ms=limit), inner=inner))
    peaks = [pl.analyze(pl.Cascade(outer=p, inner=inner), result.pid).ms for p in OTHERS[:2]]
    assert limit - 0.02 < max(peaks) <= limit * 1.0002 and result.safe


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: pl.PlantSet(NOMINAL, OTHERS, max_ms=[2, 2]), "each of the 5"),
        (lambda: pl.PlantSet(NOMINAL, OTHERS, max_ms=1), "above 1"),
        (lambda: pl.PlantSet(NOMINAL, NOMINAL), "as a list"),
        (lambda: pl.PlantSet(NOMINAL, ["plant"]), "Expected a plant"),
        (lambda: pl.tune(pl.PlantSet(NOMINAL, [NOMINAL.replace(gain=-2)])), "other sign"),
    ],
)
def test_what_cannot_be_done_is_explained(attempt, message):
    with pytest.raises(pl.InputError, match=message):
        attempt()
