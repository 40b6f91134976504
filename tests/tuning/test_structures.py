import json

import control
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import pidlab as pl
from pidlab.plants.system import take
from pidlab.studies.column import blt, wood_berry
from tests import reference

COLUMN = wood_berry()
FLOW, TEMPERATURE = pl.FOPDT(2, 3, 0.5), pl.FOPDT(-0.8, 40, 6)
TRACKING = pl.Objective(step="setpoint", max_overshoot=None)


def rows_of(matrix):
    return [matrix.models[:2], matrix.models[2:]]


def loosened(**spreads):
    return pl.TransferMatrix([[pl.Uncertain(g, **spreads) for g in row] for row in rows_of(COLUMN)])


def peak(rows, pids):
    w = np.geomspace(1e-4, 100, 20_000)
    loop = [[reference.loop_response(g, c, w) for g, c in zip(r, pids, strict=True)] for r in rows]
    return 1 / np.linalg.svd(np.eye(2) + np.transpose(loop, (2, 0, 1)), compute_uv=False).min()


def closed_loop(rows, pids):
    """From set-points to outputs, by Padé models."""
    parts = [control.ss(reference.systems(g, pids[0], 6)[0]) for row in rows for g in row]
    plant = np.kron(np.eye(2), [1, 1]) * control.append(*parts) * np.vstack([np.eye(2)] * 2)
    paths = [reference.systems(rows[0][0], pid)[1] for pid in pids]
    return control.feedback(plant * control.append(*map(control.ss, paths)), np.eye(2))


def test_blt_gives_luybens_settings():
    top, bottom = (pid.ideal() for pid in blt(COLUMN))
    found = top.gain, top.ti, bottom.gain, bottom.ti
    assert found == pytest.approx((0.375, 8.286, -0.0754, 23.61), rel=2e-3)


def test_wood_berry_beats_blt_at_no_higher_a_peak():
    baseline, t = blt(COLUMN), np.linspace(0, 600, 6001)
    limit = pl.analyze(COLUMN, baseline).ms
    assert limit == pytest.approx(peak(rows_of(COLUMN), baseline), rel=2e-4)
    result = pl.tune(COLUMN, structure="pi", objective=TRACKING, max_ms=limit)
    costs = []
    for pids in (result.pid, baseline):
        y = control.step_response(closed_loop(rows_of(COLUMN), pids), t).outputs
        costs.append(np.trapezoid(abs(y - np.eye(2)[..., None]), t).sum())
    assert peak(rows_of(COLUMN), result.pid) <= limit
    assert costs[0] <= 0.45 * costs[1]
    assert result.cost == pytest.approx(costs[0], rel=0.02)  # Padé models wiggle.
    run = pl.simulate(COLUMN, result.pid, setpoint=[0, 1], horizon=600)
    y = control.step_response(closed_loop(rows_of(COLUMN), result.pid), run.t).outputs[:, 1]
    assert np.array([loop.y for loop in run]) == pytest.approx(y, abs=0.02)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_stability_and_peak_agree_with_pade_models(seed):
    rng = np.random.default_rng(seed)
    draw = lambda gain: pl.FOPDT(gain, rng.uniform(2, 20), rng.uniform(0.2, 3))  # noqa: E731
    rows = [[draw(1), draw(rng.uniform(-1.5, 1.5))], [draw(rng.uniform(-1.5, 1.5)), draw(1)]]
    if seed % 3 == 0:
        rows[0][0] = pl.TransferFunction([1], [6, -1], 0.5)
    pids = [pl.PID(10 ** rng.uniform(-0.3, 0.9), rng.uniform(0.02, 0.5)) for _ in rows]
    rightmost = closed_loop(rows, pids).poles().real.max()
    assume(abs(rightmost) > 2e-3)
    found = pl.analyze(pl.TransferMatrix(rows), pids)
    assert found.stable == (rightmost < 0)
    assert not found.stable or found.ms == pytest.approx(peak(rows, pids), rel=2e-3)


@pytest.mark.parametrize("share", [0.999, 1.001])
def test_identical_loops_on_the_edge_of_stability(share):
    plant = pl.FOPDT(1, 5, 1)
    pid = pl.PID(share * pl.analyze(plant, pl.PID(1)).gain_margin)
    assert pl.analyze(pl.TransferMatrix([[plant, 0], [0, plant]]), [pid] * 2).stable == (share < 1)


def test_interacting_loops_keep_their_constraints_over_the_range():
    result = pl.tune(matrix := loosened(gain=0.08), structure=("pid", "pi"))
    assert result.safe and result.pid[0].kd and not result.pid[1].kd
    assert peak(rows_of(COLUMN), result.pid) <= 1.6
    for signs in ([1, -1, -1, 1], [-1, 1, 1, -1], [1, 1, 1, 1]):
        a, b, c, d = (
            g.replace(gain=g.gain * (1 + 0.16 * s))
            for g, s in zip(COLUMN.models, signs, strict=True)
        )
        assert peak([[a, b], [c, d]], result.pid) <= 3
    for i, steps in enumerate(np.eye(2)):
        assert pl.simulate(COLUMN, result.pid, setpoint=steps)[i].y.max() <= 1.1
    run = pl.simulate(matrix, result.pid, scenarios=4)
    assert run["Loop 2"].y.shape == (4, 1001) and len(run.to_frame()) == 8008
    assert "Loop 2: PID" in repr(result) and json.dumps(result.to_dict())
    assert len(result.plot().axes) == 4


def test_the_search_finds_the_worst_of_very_many_corners():
    matrix = loosened(gain=0.04, tau=0.15, delay=0.2)
    found, (corners, _) = pl.analyze(matrix, blt(COLUMN)), matrix.corners()
    everywhere = found.peaks_over(take(corners, np.indices((8,) * 4).reshape(4, -1)))["All loops"]
    assert found.worst_ms == pytest.approx(everywhere.max(), rel=1e-4)
    assert found.peaks_over(matrix.cover())["All loops"].max() < found.worst_ms


def test_scales_make_the_tuning_independent_of_units():
    (a, b), (c, d) = rows_of(COLUMN)
    percent = [[a, b], [c.replace(gain=100 * c.gain), d.replace(gain=100 * d.gain)]]
    scaled = pl.tune(pl.TransferMatrix(percent, scales=[1, 100]), structure="pi")
    plain = pl.tune(COLUMN, structure="pi")
    assert scaled.cost == pytest.approx(plain.cost, rel=1e-3)
    assert 100 * scaled.pid[1].kp == pytest.approx(plain.pid[1].kp, rel=0.01)


def test_a_cascade_agrees_with_pade_models_and_beats_one_loop():
    cascade = pl.Cascade(outer=TEMPERATURE, inner=FLOW)
    result = pl.tune(cascade)
    outer, inner = result.pid
    flow, back, forward = map(control.ss, reference.systems(FLOW, inner, 4))
    heat, master, _ = map(control.ss, reference.systems(TEMPERATURE, outer))
    seen = heat * control.feedback(flow, back) * forward
    sensitivity = control.feedback(control.ss([], [], [], 1), seen * master)
    ms = abs(sensitivity(1j * np.geomspace(0.01, 5, 1500))).max()
    assert ms == pytest.approx(result.analysis.peaks["Outer"], rel=1e-3) and 1.59 < ms <= 1.6
    assert reference.peak_sensitivity(FLOW, inner) <= 1.6 and result.safe
    run = pl.simulate(cascade, result.pid, setpoint=0, load=[0, 1], horizon=300)
    expected = control.step_response(sensitivity * heat * control.feedback(flow, back), run.t)
    assert run["Outer"].y == pytest.approx(expected.outputs, abs=0.02 * abs(run[0].y).max())
    assert run["Inner"].setpoint == pytest.approx(run["Outer"].u)
    assert run.iae < 0.2 * pl.tune(pl.SOPDT(-1.6, 40, 3, 6.5)).cost
    assert pl.simulate(cascade, result.pid)[0].y.max() <= 1.1


def test_a_digital_cascade_is_two_realtime_controllers():
    outer, inner, dt = pl.PID(-3, -0.15), pl.PID(1, 0.5, b=0.7), 0.5
    cascade = pl.Cascade(outer=TEMPERATURE, inner=FLOW)
    run = pl.simulate(cascade, (outer, inner), dt=dt, limits=(-1, 1), horizon=100)
    chain = control.ss([[-1 / 40, -0.8 / 40], [0, -1 / 3]], [[0], [2 / 3]], np.eye(2), 0).sample(dt)
    master, slave, states, valve = (
        outer.realtime(dt),
        inner.realtime(dt, (-1, 1)),
        [[0, 0]] * 13,
        [0],
    )
    for _ in run.t:
        valve.append(slave.update(master.update(1, states[-13][0]), states[-1][1]))
        states.append(chain.A @ states[-1] + chain.B[:, 0] * valve[-2])
    assert min(valve) == -1 and run["Inner"].u == pytest.approx(valve[1:], abs=2e-3)


def test_feedforward_finds_the_ideal_block_where_there_is_one():
    plant = pl.Feedforward(pl.FOPDT(2, 10, 2), disturbance=pl.FOPDT(3, 4, 5))
    result = pl.tune(plant)
    pid, block = result.pid
    assert pid == pl.tune(pl.FOPDT(2, 10, 2)).pid and result.safe
    assert list(vars(block).values()) == pytest.approx([-1.5, 10, 4, 3], rel=0.02)
    with_it, without = (
        pl.simulate(plant, (pid, each), setpoint=0, load=1, horizon=80).iae
        for each in (block, pl.LeadLag(0))
    )
    assert with_it < 0.01 * without


def test_feedforward_that_comes_too_late_beats_the_textbook_block_and_a_grid():
    plant = pl.Feedforward(pl.FOPDT(1, 5, 3), disturbance=pl.FOPDT(1, 6, 1))
    result = pl.tune(plant, structure="pi")
    grid = [pl.LeadLag(-1, lead, lead / n) for lead in (0.5, 1, 1.5, 2, 3, 5) for n in (1, 3, 10)]
    ours, textbook, *others = (
        pl.simulate(plant, (result.pid[0], each), setpoint=0, load=1, horizon=100).iae
        for each in (result.pid[1], pl.LeadLag(-1, 5, 6), *grid)
    )
    assert ours < min(others) < textbook and result.cost == pytest.approx(ours, rel=0.03)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: pl.tune(pl.TransferMatrix([r[::-1] for r in rows_of(COLUMN)])), "Reorder"),
        (lambda: pl.tune(pl.TransferMatrix([[FLOW, FLOW], [FLOW, FLOW]])), "singular"),
        (lambda: pl.TransferMatrix([[FLOW, FLOW], [FLOW]]), "every row"),
        (lambda: pl.TransferMatrix([[0, FLOW], [FLOW, 0]]), "diagonal"),
        (lambda: pl.TransferMatrix([[FLOW, control.tf(1, [1, -1])], [0, FLOW]]), "unstable"),
        (lambda: pl.TransferMatrix(control.ss(np.eye(2), np.eye(2), np.eye(2), 0, 1)), "discrete"),
        (lambda: pl.tune(COLUMN, "simc"), "default method"),
        (lambda: pl.tune(COLUMN, objective="ise"), "equation 10"),
        (lambda: pl.tune(COLUMN, structure="p"), '"pi" or "pid"'),
        (lambda: pl.tune(loosened(gain=0.1)), "singular within the range"),
        (lambda: pl.tune(COLUMN, limits=(-0.1, 0.1), setpoint=5), "never dies out"),
        (lambda: pl.Uncertain(COLUMN, gain=0.1), "Uncertain parts"),
        (lambda: pl.simulate(COLUMN, pl.PID(1)), r"Expected \(PID, PID\)"),
        (lambda: pl.simulate(COLUMN, [pl.PID(1)] * 2, load=[(0, 1), (5, 2)]), "each of the 2"),
        (lambda: pl.Feedforward(FLOW, disturbance=pl.FOPDT(1, 1, 1, True)), "cannot undo"),
    ],
)
def test_what_cannot_be_done_is_explained(attempt, message):
    with pytest.raises(pl.InputError, match=message):
        attempt()
