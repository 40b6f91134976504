from dataclasses import replace

import numpy as np
import pytest

import pidlab as pl
from pidlab.studies import mcclement
from pidlab.studies.mcclement import experiments, selection
from pidlab.studies.mcclement.findings import Finding
from pidlab.tuning.equation10.program import DT


def test_the_ledger_covers_every_figure_and_table():
    sources = {claim.source for claim in mcclement.claims()}
    assert sources >= {*(f"Figure {n}" for n in range(1, 10)), "Table 1", "Table 2"}


def test_the_stored_costs_belong_to_the_stored_rules():
    from pidlab.learning.rules.costs import rivals_costs
    from pidlab.learning.rules.training import split

    results, family = mcclement.stored(), experiments.FAMILIES["our"]
    states = split(family, 1, 1000)[1][:20]
    for name, rule in results.rules.items():
        costs = rivals_costs(family, states, rule.gains(states)[:, None], workers=1)[:, 0]
        assert np.median(costs / results[f"fresh/{name}"][:20]) == pytest.approx(1, abs=1e-3), name


def test_figure_7_shows_the_loop_that_equation_10_scores():
    pipe = mcclement.pipe_flow(0.0)["stochastic"]
    assert pipe.gains == pytest.approx([1.2494, 0.14291, 2.2783], rel=5e-3)
    assert not pipe.y[0, pipe.t <= 5].any()
    # The squared error is all of the known optimum, 6.777, but for the charge on moves.
    assert 6.3 < np.trapezoid((1 - pipe.y[0]) ** 2, pipe.t) < 6.777 - DT


def test_figure_9s_true_surface_has_its_minimum_at_the_optimum():
    surface = mcclement.surface(1, 5, 5)
    row, column = surface.lowest("true")
    best = pl.tune(pl.FOPDT(1, 5, 5), objective="ise", structure="pi").pid
    assert abs(surface.kp[column] - best.kp) <= 2 * surface.kp[1]
    assert abs(surface.ki[row] - best.ki) <= surface.ki[1]


def test_a_check_fails_when_a_finding_does_not_come_back():
    held = Finding("Figure 0", "It is small", "1", "{:.0f}", 1.0, high=2)
    missed = replace(held, value=5.0)
    assert (held.claim.verdict, missed.claim.verdict) == ("reproduced", "not reproduced")
    assert mcclement._check(held, held).passed and mcclement._check(missed, missed).passed
    assert not mcclement._check(held, missed).passed
    assert not mcclement._check(missed, held).passed
    assert not mcclement._check(replace(held, repeat=0.1), replace(held, value=1.5)).passed


def test_a_tiny_reproduction_runs_from_nothing_and_is_too_poor_to_pass(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "FOLDS", 2)
    checks = mcclement.reproduce(scale=0.002, out=tmp_path, workers=1)
    assert len(checks) == sum(claim.source != "Table 2" for claim in mcclement.claims())
    assert not all(check.passed for check in checks if "Our" in check.statement)
    assert len(mcclement.stored(tmp_path)["fresh/our neural"]) == 40
