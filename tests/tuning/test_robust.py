from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pidlab as pl
from pidlab import FOPDT, Uncertain
from pidlab import TransferFunction as TF
from tests import reference

OPTIMA = [
    (FOPDT(1, 0.2, 1), 1.820, 1.462),
    (FOPDT(1, 1, 1), 1.997, 1.458),
    (FOPDT(1, 8, 1), 1.115, 0.6208),
    (FOPDT(1, 50, 1), 0.2684, 0.1302),
    (FOPDT(1, 1, 1, integrating=True), 51.98, 14.59),
]


@pytest.mark.parametrize(("plant", "pi", "pid"), OPTIMA)
def test_known_optima_and_constraints_by_python_control(plant, pi, pid):
    for structure, best in (("pi", pi), ("pid", pid)):
        result = pl.tune(plant, structure=structure)
        t = np.linspace(0, 120, 6001)
        setpoint, load = reference.step_responses(plant, result.pid, t)
        assert result.cost == pytest.approx(best, rel=0.005)
        assert np.trapezoid(abs(load), t) == pytest.approx(best, rel=0.02)
        assert 1.59 < reference.peak_sensitivity(plant, result.pid) <= 1.6
        assert setpoint.max() <= 1.1005
        assert result.pid.b == 1 or setpoint.max() > 1.097
        assert result.pid.tf == pytest.approx(result.pid.kd / result.pid.kp / 10)


def logs(low, high):
    return st.floats(low, high).map(lambda x: 10**x)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    gain=logs(-4, 4),
    sign=st.sampled_from([-1, 1]),
    time=logs(-3, 5),
    ratio=logs(-3, 2),
    integrating=st.booleans(),
    spread=st.sampled_from([0, 0.1, 0.3, 0.5]),
    structure=st.sampled_from(["pid", "pi", "pd", "p"]),
    max_ms=st.sampled_from([1.2, 1.6, 2.0]),
)
def test_constraints_hold_and_units_do_not_matter(
    gain, sign, time, ratio, integrating, spread, structure, max_ms
):
    def tuned(plant):
        loose = Uncertain(plant, gain=spread, tau=spread, delay=spread)
        return loose, pl.tune(loose, structure=structure, max_ms=max_ms)

    loose, result = tuned(FOPDT(sign * gain, time, ratio * time, integrating))
    pid = result.pid
    assert reference.peak_sensitivity(loose.plant, pid) <= max_ms
    for plant in loose.corners() + loose.plants(loose.draw(3, sampling="random")):
        assert reference.peak_sensitivity(plant, pid) <= 3
        assert pl.analyze(plant, pid).stable
    assert not pid.ki or pl.simulate(loose.plant, pid).y.max() <= 1.1005
    unit = tuned(FOPDT(1, 1, ratio, integrating))[1].pid
    scale = sign * gain * (time if integrating else 1)
    expected = [unit.kp, unit.ki, unit.kd]
    assert [pid.kp * scale, pid.ki * scale * time, pid.kd * scale / time] == pytest.approx(
        expected, rel=0.01
    )


@pytest.mark.parametrize("structure", ["p", "pd"])
def test_without_an_integral_kp_is_as_large_as_the_limit_allows(structure):
    plant = FOPDT(1, 8, 1)
    pid = pl.tune(plant, structure=structure).pid
    assert (pid.ki, pid.b) == (0, 1)
    assert reference.peak_sensitivity(plant, pid) <= 1.6
    for kd in pid.kd * np.array([0.8, 0.9, 1, 1.1, 1.2]):
        bolder = pl.PID(1.01 * pid.kp, 0, kd, kd / pid.kp / 10.1)
        assert reference.peak_sensitivity(plant, bolder) > 1.6


def test_only_a_missing_delay_is_assumed_and_the_result_says_so():
    result = pl.tune(FOPDT(2, 10, 0))
    assert result.analysis.stable
    assert "delay of 0.2" in result.notes[0]
    assert result.pid.kp == pytest.approx(pl.tune(FOPDT(2, 10, 0.2)).pid.kp, rel=0.01)
    assert pl.tune(FOPDT(2, 10, 0.002)).pid.kp > 50 * result.pid.kp
    assert not pl.tune(TF([1], [1, 3, 3, 1])).notes


@pytest.mark.parametrize(
    "plant",
    [
        TF([1], [1, -1], 0.05),
        TF([-2, 1], [1, 3, 3, 1]),
        TF([1], [1, 0.1, 1], 0.3),
        TF([1], [1, 0, 0], 0.1),
        TF([-27, 3], [0.07, 1]),
        TF([-0.1], [63.77, 22.53, 294, 17.02, 34.23, 0.926, 1], 5.7),
        FOPDT(1, 0, 1),
        FOPDT(1, 1, 0.001, integrating=True),
    ],
)
def test_awkward_plants_get_a_controller_within_the_limits(plant):
    result = pl.tune(Uncertain(plant, gain=0.05), max_ms=1.8)
    assert reference.rightmost_pole(plant, result.pid, order=4) < 0
    assert reference.peak_sensitivity(plant, result.pid, time=1) <= 1.8
    assert result.analysis.overshoot <= 10
    assert result.safe


@pytest.mark.parametrize(
    ("plant", "arguments", "cause"),
    [
        (TF([1], [1, -1], 3), {}, "stabilises"),
        (TF([1], [1, -1], 0.5), {}, "nearest has Ms"),
        (TF([1], [1, 0, 0], 0.1), {"structure": "pi"}, "stabilises"),
        (TF([1, 0], [1, 2, 1], 1), {}, "zero at s = 0"),
    ],
)
def test_an_impossible_request_is_refused(plant, arguments, cause):
    with pytest.raises(pl.InfeasibleError, match=cause):
        pl.tune(plant, **arguments)


def test_the_set_point_filter_does_the_work_of_the_weight():
    result = pl.tune(FOPDT(1, 8, 1))
    t = np.linspace(0, 40, 2000)
    unweighted = reference.step_responses(result.plant, replace(result.pid, b=1), t)[0]
    assert result.unweighted_overshoot == pytest.approx(100 * (unweighted.max() - 1), abs=0.5)
    filtered = list(zip(t, -np.expm1(-(t + 0.01) / result.setpoint_filter), strict=True))
    run = pl.simulate(result.plant, replace(result.pid, b=1), setpoint=filtered, horizon=40)
    assert 1.09 < run.y.max() <= 1.1


def test_a_limit_on_noise_holds_in_the_digital_loop():
    plant, quiet = FOPDT(1, 100, 10), pl.Objective(max_noise_gain=8)
    noisy = {"setpoint": 0, "noise": 1, "dt": 1, "horizon": 100_000}
    pid = pl.tune(plant, objective=quiet, sample_time=1).pid
    assert 7.5 < pl.simulate(plant, pid, **noisy).u.std() < 8.1
    assert pl.simulate(plant, pl.tune(plant, sample_time=1).pid, **noisy).u.std() > 16
