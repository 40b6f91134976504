"""The stored scores give the figures of the rows that they were made from."""

import math

import pandas as pd

from pidlab.studies.true_plant import CONTENDERS, beside_goals, breakdown, summary
from pidlab.studies.true_plant.stored import SCORES, store_scores, stored_scores

COLUMNS = ["conditions", "good", "refused", "stable", "right_sign", "ms", "iae_ratio"]
TESTS = [
    ("", True, False, True, True, 1.612345, 1.054321),
    ("noisy, slack", True, False, False, False, math.inf, math.inf),
    ("noisy", False, False, True, True, 2.5, math.nan),
    ("short", True, True, None, None, math.nan, math.nan),
]


def rows():
    tests = pd.DataFrame(TESTS, columns=COLUMNS).astype(
        {"stable": "boolean", "right_sign": "boolean"}
    )
    tests = tests.assign(seed=range(99_990, 99_994), kind="integrating, inverse response")
    return pd.concat(tests.assign(contender=name, output_noise=0.5) for name in CONTENDERS)


def test_refusals_and_unstable_loops_survive_storing(tmp_path):
    store_scores(rows(), tmp_path / "scores.csv")
    loaded = stored_scores(tmp_path / "scores.csv")
    pd.testing.assert_frame_equal(summary(loaded), summary(rows()), rtol=1e-3)
    assert loaded["seed"].unique().tolist() == [99_990, 99_991, 99_992, 99_993]


def test_goals_are_met_or_missed_by_the_figures():
    assert beside_goals(rows())["Met"].tolist() == ["no"] * 5 + ["–"]
    assert beside_goals(rows().query("conditions == ''"))["Met"].tolist() == ["yes"] * 5 + ["–"]


def test_a_test_counts_under_each_condition_and_under_one_kind():
    ours = rows().query("contender == 'pidlab'")
    counts = breakdown(ours, "conditions")["Ms above 2"]
    assert list(counts.items()) == [("noisy", 2), ("slack", 1), ("none", 0), ("short", 0)]
    assert breakdown(ours, "kind")["Tests"].tolist() == [4]


def test_the_shipped_file_is_small_and_has_every_contender():
    assert SCORES.stat().st_size < 400_000
    assert list(summary(stored_scores())) == list(CONTENDERS)
