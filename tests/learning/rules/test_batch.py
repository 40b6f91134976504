import numpy as np
import pytest

import pidlab as pl
from pidlab.analysis.loop_gain import loop_gain
from pidlab.analysis.sectors import keeps_clear
from pidlab.learning.rules import shipped_family


@pytest.mark.parametrize(
    ("method", "structure"), [("neural", "pid"), ("neural", "pi"), ("q", "pid")]
)
def test_every_answer_keeps_every_constraint(method, structure):
    family, rng = shipped_family("robust", structure), np.random.default_rng(1)
    states = family.sample(300, seed=7)
    states[:, 0] = rng.choice([-1, 1], 300) * 10 ** rng.uniform(-3, 3, 300)
    states[:, 1:3] *= 10 ** rng.uniform(-2, 4, (300, 1))
    found = pl.tune_many(method, structure, **dict(zip(family.columns, states.T, strict=True)))
    assert found.answered.mean() > 0.97
    for loop in np.flatnonzero(found.answered):
        problem, pid = family.problem(states[loop]), found.pid(loop)
        analysis = pl.analyze(problem.plant, pid)
        assert analysis.ms == pytest.approx(found.ms[loop], rel=1e-4)
        assert analysis.ms <= problem.max_ms * 1.00001
        assert analysis.worst_ms <= 3
        assert pl.step_metrics(problem.model, pid).overshoot <= 10


def test_a_batch_agrees_with_one_plant_at_a_time():
    plant = pl.Uncertain(pl.FOPDT(2, 30, 4), gain=0.2, tau=0.2, delay=0.2)
    found = pl.tune_many(gain=2, tau=30, delay=4, spread=0.2)
    alone = pl.tune(plant, "neural").pid
    assert found.gains[0, :4] == pytest.approx(alone.gains[:4], rel=0.03)
    # The batch leaves a wider margin on the overshoot, to cover its coarser steps.
    assert alone.b - 0.1 < found.pid(0).b <= alone.b + 0.05


def test_bad_and_untrained_rows_are_left_for_the_optimiser():
    found = pl.tune_many(
        gain=[1, 0, np.nan, np.inf, 1, 1, 1, 1, 1],
        tau=[5, 5, 5, 5, -5, 0, 5, 5, 5],
        delay=[1, 1, 1, 1, -1, 1, 0, 1, 1],
        spread=[0, 0, 0, 0, 0, 0, 0, 0.6, -0.1],
    )
    assert found.answered.tolist() == [True] + [False] * 8
    assert np.isnan(found.gains[1:]).all()
    assert not len(pl.tune_many(gain=[], tau=[], delay=[]).ms)


def test_the_sweep_of_sectors_matches_a_dense_grid():
    pid, plant = pl.PID(0.3, 0.2, 0.1, 0.03), pl.FOPDT(1.5, 0.1, 1.4)
    w = np.geomspace(0.01, 200, 20_000)
    values = pid.frequency_response(w) * pl.FOPDT(1, 0.1).frequency_response(w)
    nearest = min(
        abs(1 + gain * values * np.exp(-1j * w * delay)).min()
        for gain in np.linspace(0.3, 0.9, 5)
        for delay in np.linspace(0.6, 1.4, 17)
    )
    loop = loop_gain(*(part[0] for part in plant.replace(gain=0.9).factors), pid.gains)
    assert keeps_clear(loop, 1 / 3, 0.6, nearest - 0.002)
    assert not keeps_clear(loop, 1 / 3, 0.6, nearest + 0.002)
