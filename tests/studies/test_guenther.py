from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats

from pidlab.controllers.neural.law import summed_law
from pidlab.studies import guenther
from pidlab.studies.guenther import contenders, reproduction
from pidlab.studies.guenther.comparison import Cell, Table, score_cells


@pytest.fixture(scope="module")
def table():
    return guenther.table_1()


def cell(rmse, fell=False):
    rmse = np.array(rmse, dtype=float)
    return Cell(rmse, rmse, rmse, np.broadcast_to(fell, rmse.shape))


def test_our_network_meets_its_targets(table):
    assert table.wins("neural-pid", "printed-pid") == 16
    assert table.wins("neural-pid", "model-based") >= 14
    assert table.wins("neural-pid", "retuned-pid") >= 12
    assert table.ratios("neural-pid", "retuned-pid").max() <= 1.05


@pytest.mark.parametrize(
    ("name", "controller", "expected"),
    [
        ("two_tank", "printed-pid", [0.85, 0.85, 1.09, 1.09]),
        ("pendulum", "printed-pid", [0.035, 0.039, "fell", "fell"]),
        ("pendulum", "model-based", [0.0555, 0.059, "fell", "fell"]),
        ("delay", "printed-pid", [0.182, 0.182, 0.339, 0.339]),
        ("convection", "printed-pid", [0.241, 7.6, 12.5, 8.1]),
    ],
)
def test_the_baselines_score_their_known_values(table, name, controller, expected):
    close = [value if value == "fell" else pytest.approx(value, rel=0.07) for value in expected]
    assert [c.summary() for c in table.cells[name, controller]] == close


@pytest.mark.parametrize(
    ("name", "gains"),
    [
        ("two_tank", [238, 1.17, -1.2]),
        ("delay", [2.23, 1.0, 0.6]),
        ("convection", [-3.45, 0.122, 0.724]),
    ],
)
def test_the_re_tuned_pid_beats_the_best_unfiltered_pid_in_every_cell(table, name, gains):
    task = guenther.benchmark(name).task
    law = summed_law([[*gains, 0, 1, 1]], task.dt, task.limits, anti_windup=False)
    pairs = zip(table.cells[name, "retuned-pid"], score_cells(task, {0: law})[0], strict=True)
    assert all(ours.rmse.mean() < theirs.rmse.mean() for ours, theirs in pairs)


def test_a_failure_is_named_and_never_wins():
    good, fallen, lost = cell([2, 3, 2]), cell([1, 1, 1], [True, False, False]), cell([np.inf] * 3)
    assert (fallen.summary(), lost.summary("variance")) == ("fell in 1 of 3", "diverged")
    assert good.beats(lost) and not fallen.beats(good) and not lost.beats(lost)
    assert "nan" not in repr(Table({("delay", "printed-pid"): [good, fallen, lost, lost]}))


def test_a_win_needs_significance_where_runs_differ():
    luck = np.random.default_rng(0).uniform(1, 2, 50)
    mine, theirs = cell(luck), cell(1.01 * luck)
    assert mine.beats(theirs) and not mine.beats(theirs, paired=False)
    welch = stats.ttest_ind(luck, 1.01 * luck, equal_var=False).pvalue
    assert mine.p_value(theirs, paired=False) == pytest.approx(welch)
    assert cell([1, 1]).beats(cell([2, 2])) and not cell([1, 1]).beats(cell([1, 1]))


@pytest.mark.parametrize("name", ["two_tank", "pendulum", "convection"])
def test_the_closed_loop_agrees_with_dormand_prince(name):
    assert guenther.integrator_gap(name, duration=1.5) < 1e-3


def test_the_ledger_covers_every_figure_and_holds_no_nan():
    claims = guenther.claims()
    assert {f"Figure {n}" for n in range(1, 8)} | {"Table 1"} <= {claim.source for claim in claims}
    assert not [claim for claim in claims if {"nan", "inf"} & set(claim.ours.split())]
    assert all(claim.holds for claim in claims if claim.if_held == "improved")


def test_the_checks_pass_on_the_shipped_table_and_fail_on_a_worse_network(table):
    assert all(check.passed for check in reproduction.checks(table, table))
    worse = {("pendulum", "neural-pid"): table.cells["pendulum", "printed-pid"]}
    failed = [c for c in reproduction.checks(Table(table.cells | worse), table) if not c.passed]
    assert len(failed) >= 3


def test_saved_contenders_come_back(tmp_path, monkeypatch):
    changed = replace(guenther.shipped("delay"), model_based=np.array([3.0, 4.0]))
    changed.save(tmp_path)
    monkeypatch.setattr(contenders, "SHIPPED", tmp_path)
    loaded = contenders.shipped.__wrapped__("delay")
    for controller in guenther.CONTROLLERS:
        assert np.array_equal(loaded.law(controller).parameters, changed.law(controller).parameters)


def test_reproduce_trains_saves_and_fails_a_network_that_had_no_time_to_learn(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(reproduction, "_LONGEST_FIRST", ["convection"])
    monkeypatch.setattr(
        reproduction, "BENCHMARKS", {"convection": guenther.benchmark("convection")}
    )
    monkeypatch.setitem(contenders.GENERATIONS, "convection", 2)
    quick = partial(contenders.train_as_paper, topologies=2, evaluations=3)
    monkeypatch.setattr(contenders, "train_as_paper", quick)
    checks = guenther.reproduce(workers=1, folder=tmp_path)
    assert [check.passed for check in checks[-3:]] == [False, True, True]
    assert len(list(tmp_path.iterdir())) == 2
