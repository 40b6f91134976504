"""A sample of the long run: its goals, and that the stored scores are still what pidlab gives."""

import numpy as np

from pidlab.studies.true_plant import score, summary
from pidlab.studies.true_plant.stored import stored_scores

SAMPLE = 60


def test_a_sample_is_safe_and_repeats_the_stored_scores():
    stored = stored_scores()
    rows = score(stored["seed"].unique()[:SAMPLE].tolist(), workers=1)
    figures = summary(rows)["pidlab"]
    assert figures["unstable or wrong sign"] == 0
    assert figures["share with Ms above 2"] <= 1 / SAMPLE
    assert figures["IAE over best, median"] <= 1.1
    both = rows.merge(stored, on=["seed", "contender"], suffixes=("", " stored"))
    same = np.isclose(both["ms"], both["ms stored"], rtol=0.02, equal_nan=True)
    # On another processor, rounding can tip a search into another of two valleys.
    assert same.mean() >= 0.95
