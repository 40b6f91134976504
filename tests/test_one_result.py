"""Every documented field, `recommend` and the report, on every kind of loop."""

import html
import json
import math
from functools import cache

import numpy as np
import pytest

import pidlab as pl
from pidlab.studies.column import wood_berry

FLOW, HEAT = pl.FOPDT(2, 3, 0.5), pl.FOPDT(0.8, 40, 6)


def tank(x, u, area, valve):
    return [(u - valve * math.sqrt(x[0])) / area]


LOOPS = {
    "continuous": lambda: pl.tune(HEAT),
    "sampled": lambda: pl.tune(pl.Uncertain(HEAT, gain=0.1), sample_time=2),
    "nonlinear": lambda: pl.tune(pl.ODE(tank, state=[1], input=1, area=10, valve=0.5, delay=1)),
    "limited": lambda: pl.tune(HEAT, limits=(-2, 2), setpoint=1),
    "set": lambda: pl.tune(pl.PlantSet(HEAT, [pl.SOPDT(1, 30, 10, 3)], max_ms=2)),
    "cascade": lambda: pl.tune(pl.Cascade(outer=pl.Uncertain(HEAT, gain=0.1), inner=FLOW)),
    "sampled cascade": lambda: pl.tune(pl.Cascade(outer=HEAT, inner=FLOW), sample_time=0.2),
    "matrix": lambda: pl.tune(wood_berry()),
    "feedforward": lambda: pl.tune(pl.Feedforward(HEAT, disturbance=pl.FOPDT(1, 20, 9))),
}


@cache
def tuned(kind):
    return LOOPS[kind]()


@pytest.mark.parametrize("kind", LOOPS)
def test_every_field_has_a_sound_value(kind):
    result = tuned(kind)
    assert type(result) is pl.Tuning and type(result.analysis) is pl.Analysis
    assert result.safe and result.verdict.startswith("Robust") and result.verdict in repr(result)
    found = result.digital if result.sampled else result.analysis
    assert 1 < found.ms <= result.peaks[0] <= 1.6002 and result.peaks[1] >= found.worst_ms
    # Staying 1 / Ms away from -1 guarantees these margins.
    assert found.gain_margin > 0.999 * found.ms / (found.ms - 1) or "cascade" in kind
    assert found.phase_margin > 30 and found.delay_margin > 0 and found.mt > 0.99
    assert 0 <= found.overshoot <= 10 and 0 < found.step.rise_time < found.settling_time < math.inf
    assert result.unweighted_overshoot >= result.analysis.overshoot - 0.01
    assert (result.setpoint_filter > 0) == (result.unweighted_overshoot > 10)
    assert 0 < result.cost == pytest.approx(result.costs.mean())
    assert json.loads(json.dumps(result.to_dict())).keys() == tuned("continuous").to_dict().keys()


@pytest.mark.parametrize("kind", LOOPS)
@pytest.mark.parametrize("controller", ["series", "arduino"])
def test_what_each_faceplate_runs_keeps_the_limits(kind, controller):
    result = tuned(kind)
    advice = pl.recommend(result, controller)
    runs = [settings.pid for settings in advice.faceplates.values()]
    runs += result.controllers[len(runs) :]
    found = pl.analyze(result.problem.plant, runs, sample_time=result.problem.sample_time)
    assert found.ms <= 1.6004 and found.worst_ms <= 3 and found.overshoot <= 10.1
    assert advice.running.safe and json.dumps(advice.to_dict())
    assert advice.running.verdict in repr(advice)


@pytest.mark.parametrize("kind", LOOPS)
def test_the_report_shows_every_controller_and_the_present_gains(kind, tmp_path):
    result = tuned(kind)
    pids = [pid for pid in result.controllers if isinstance(pid, pl.PID)]
    halved = [(pid.kp / 2, pid.kp / pid.ki * 2) for pid in pids]
    advice = pl.recommend(result, present=halved if len(pids) > 1 else halved[0])
    assert advice.present.controllers[0].ki == pytest.approx(pids[0].ki / 4)
    assert advice.present.cost > 1.5 * advice.running.cost
    pl.write_report(tmp_path / "report.html", advice)
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.count("Gains to enter") == len(result.controllers)
    assert all(f"<td>{abs(pid.kp):.4g}</td>" in page for pid in pids) and result.verdict in page


def test_a_set_point_filter_does_the_work_of_b_in_a_cascade():
    result = tuned("cascade")
    outer, inner = result.pid
    lag = result.setpoint_filter
    ramp = [(t, 1 - math.exp(-(t + lag / 100) / lag)) for t in (lag * n / 50 for n in range(400))]
    unweighted = pl.PID(outer.kp, outer.ki, outer.kd, outer.tf), inner
    run = pl.simulate(pl.Cascade(outer=HEAT, inner=FLOW), unweighted, setpoint=ramp, horizon=300)
    assert 1.09 < run["Outer"].y.max() <= 1.1


def test_the_outer_controller_s_output_has_the_span_of_the_inner_measurement():
    result = tuned("cascade")
    advice = pl.recommend(result, "ideal", pv_span=[200, 50], mv_span=100)
    assert advice.faceplates["Outer"]["Kc"] == pytest.approx(result.pid[0].kp * 200 / 50)
    assert advice.faceplates["Inner"]["Kc"] == pytest.approx(result.pid[1].kp * 50 / 100)
    with pytest.raises(pl.InputError, match="several controllers"):
        _ = advice.settings


def test_a_missing_filter_costs_an_integrating_loop_little():
    result = pl.tune(pl.Uncertain(pl.FOPDT(0.1, 3, 1, integrating=True), gain=0.2))
    running = pl.recommend(result, "arduino").running
    assert running.analysis.overshoot <= 10 and running.cost < 1.05 * result.cost


@pytest.mark.parametrize(
    ("objective", "label"),
    [
        (lambda run: run.ise, "Your cost of a setpoint step"),
        (pl.Objective(move_penalty=2), "IAE + 2 × travel after a load step"),
        ("ise", "Cost (equation 10)"),
    ],
)
def test_a_cost_is_called_what_it_is(objective, label):
    result = pl.tune(FLOW, objective=objective, structure="pi")
    assert pl.recommend(result).comparison()["New"][label] == result.cost


def test_a_loop_that_sampling_makes_unstable_shows_no_margin():
    result = pl.tune(HEAT, "ziegler-nichols", sample_time=3)
    assert result.analysis.stable and not result.digital.stable
    shown = pl.recommend(result).comparison()["New"]
    assert shown["Gain margin (factor)"] < 1 and shown["Phase margin (degrees)"] < 0
    assert shown["Settling time"] == math.inf


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("continuous", {"present": (1, (2, 3))}, "I must be a number"),
        ("continuous", {"present": ((1, 2), 3)}, "P must be a number"),
        ("feedforward", {"present": 3}, "P, I and D"),
        ("feedforward", {"present": []}, "P, I and D"),
        ("cascade", {"controller": "rockwell", "mv_span": 100}, "the inner pv_span"),
    ],
)
def test_a_slip_in_a_recommendation_is_named(kind, options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.recommend(tuned(kind), **options)


def test_gains_alone_are_not_taken_for_a_result(tmp_path):
    with pytest.raises(pl.InputError, match="result of tune, not PID"):
        pl.write_report(tmp_path / "report.html", tuned("continuous").pid)


def test_present_gains_may_be_an_array():
    rows = [(1, 30), (0.5, 3)]
    listed, array = (pl.recommend(tuned("cascade"), present=p) for p in (rows, np.array(rows)))
    assert array.present.pid == listed.present.pid


@pytest.mark.parametrize(
    ("kind", "said", "unsaid"),
    [
        ("cascade", f"The inner model is {FLOW}", "from input"),
        ("feedforward", "The model of the measured load's effect is", "least over the loops"),
        ("matrix", "The model from input 2 to output 1 is", "Nyquist"),
        ("nonlinear", "those of the linearisation", "model is linear"),
        ("set", f"<li>{pl.SOPDT(1, 30, 10, 3)}</li>", "Estimate"),
        ("sampled", "half a sample of delay", "linearisation"),
    ],
)
def test_the_report_describes_the_plant_that_was_given(kind, said, unsaid, tmp_path):
    pl.write_report(tmp_path / "report.html", tuned(kind))
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert said in page and unsaid not in page
