"""Margins and step metrics of digital loops and of several loops, against their definitions."""

import math

import control
import numpy as np
import pytest

import pidlab as pl
from pidlab.studies.column import blt, wood_berry

FLOW, HEAT = pl.FOPDT(2, 3, 0.5), pl.FOPDT(-0.8, 40, 6)
PAIR = pl.PID(-3, -0.15, -4, 0.3), pl.PID(1, 0.5, b=0.7)


def digital_loop_gain(num, den, pid, dt):
    z = control.tf([1, 0], [1], dt)
    rate = (1 - 1 / z) / dt
    return control.tf(num, den).sample(dt) / z * (pid.kp + pid.ki / rate)


@pytest.mark.filterwarnings("ignore:stability_margins")
@pytest.mark.parametrize("dt", [0.1, 0.5, 1.0])
def test_a_digital_loop_agrees_with_python_control(dt):
    num, den, pid = [1.5], [6, 5, 1], pl.PID(0.8, 0.2)
    loop = digital_loop_gain(num, den, pid, dt)
    gain, phase, _, crossover = control.margin(loop)
    found = pl.analyze(pl.TransferFunction(num, den, dt), pid, sample_time=dt)
    assert (found.gain_margin, found.phase_margin) == pytest.approx((gain, phase), rel=1e-3)
    assert found.crossovers == pytest.approx([crossover], rel=1e-3)
    assert found.delay_margin == pytest.approx(math.radians(phase) / crossover, rel=1e-3)
    assert found.lower_gain_margin == 0
    closed = control.feedback(loop)
    peak = abs(closed(np.exp(1j * np.linspace(1e-3, np.pi, 20_000)))).max()
    assert found.mt == pytest.approx(max(peak, 1), rel=1e-3)
    y = control.step_response(closed, np.arange(0, 100, dt)).outputs
    # The output can peak between two samples.
    assert -0.05 < found.overshoot - 100 * (y.max() - 1) < 0.05 + dt**2
    assert found.settling_time == pytest.approx(dt * np.flatnonzero(abs(y - 1) > 0.02)[-1], abs=dt)


@pytest.mark.parametrize(
    ("plant", "pid"),
    [
        (pl.FOPDT(1, 1, 1), pl.PID(0.5, 0.5)),
        (pl.FOPDT(1, 2, 1, integrating=True), pl.PID(0.2, 0.01, 0.3, 0.1)),
        (pl.TransferFunction([1], [10, -1], 0.5), pl.PID(4, 0.5)),
        (pl.TransferFunction([25], [1, 1.2, 25.2, 25], 0.6), pl.PID(0.3, 0.3)),
        (pl.TransferFunction([1, 2, 1], [1, 0, 0, 0], 0.1), pl.PID(2)),
        (pl.FOPDT(1, 5, 1), pl.PID(2)),
    ],
)
def test_a_very_short_sample_time_changes_nothing(plant, pid):
    digital, continuous = (pl.analyze(plant, pid, sample_time=dt).to_dict() for dt in (1e-4, None))
    assert digital.pop("step") == pytest.approx(continuous.pop("step"), rel=0.02, abs=0.05)
    assert digital.pop("peaks") == pytest.approx(continuous.pop("peaks"), rel=3e-3)
    assert digital == pytest.approx(continuous, rel=3e-3)


def test_a_pure_gain_at_the_nyquist_frequency_sets_the_gain_margin():
    assert pl.analyze(pl.FOPDT(1, 0.01), pl.PID(0.25), sample_time=1).gain_margin == pytest.approx(
        4
    )


def cascade(outer=HEAT, inner=FLOW):
    return pl.Cascade(outer=outer, inner=inner)


def changed_systems(kind, **change):
    """The system with each loop changed in turn."""

    def changed(plant):
        gain, delay = change.get("gain", 1), change.get("delay", 0)
        return plant.replace(gain=plant.gain * gain, delay=plant.delay + delay)

    if kind == "cascade":
        return [cascade(outer=changed(HEAT)), cascade(inner=changed(FLOW))]
    a, b, c, d = wood_berry().models
    rows = [[changed(a), b], [changed(c), d]], [[a, changed(b)], [c, changed(d)]]
    return [pl.TransferMatrix(each) for each in rows]


@pytest.mark.parametrize("kind", ["cascade", "matrix"])
@pytest.mark.parametrize("what", ["gain", "delay"])
def test_several_loops_turn_unstable_just_past_their_margin(kind, what):
    system, pids = (cascade(), PAIR) if kind == "cascade" else (wood_berry(), blt(wood_berry()))
    margin = getattr(pl.analyze(system, pids), f"{what}_margin")
    stable = [
        all(
            pl.analyze(each, pids).stable
            for each in changed_systems(kind, **{what: margin * share})
        )
        for share in (0.97, 1.02)
    ]
    assert stable == [True, False]


def test_several_loops_have_the_step_metrics_of_the_worst():
    system, pids = wood_berry(), blt(wood_berry())
    runs = [pl.simulate(system, pids, setpoint=np.eye(2)[i], horizon=400)[i] for i in range(2)]
    found = pl.analyze(system, pids)
    assert found.overshoot == pytest.approx(100 * (max(run.y.max() for run in runs) - 1), abs=0.2)
    settled = max(run.t[abs(run.error) > 0.02].max() for run in runs)
    assert found.settling_time == pytest.approx(settled, rel=0.02)
    assert pl.step_metrics(system, pids) == found.step


@pytest.mark.parametrize(
    ("plant", "pid", "dt"),
    [(FLOW, pl.PID(9, 3), 0.5), (cascade(), (pl.PID(-30, -1), PAIR[1]), None)],
)
def test_an_unstable_loop_shows_no_reassuring_number(plant, pid, dt):
    found = pl.analyze(plant, pid, sample_time=dt)
    assert not found.stable and found.ms == found.mt == found.settling_time == math.inf
    assert found.gain_margin < 1 and found.phase_margin < 0 and found.delay_margin == 0
