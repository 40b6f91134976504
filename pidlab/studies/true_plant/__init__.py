"""Score the way from a log to gains on the true plant, for seeded tests as sites run them.

Nothing that makes or judges a test shares code with `pidlab.identification`. Develop on the seeds
below 100,000, and keep those from `FRESH_SEED` on for a final score.
"""

from pidlab.studies.true_plant.goals import beside_goals, breakdown
from pidlab.studies.true_plant.judging import Outcome, best_pid, judge
from pidlab.studies.true_plant.plants import KINDS, TruePlant, random_plant
from pidlab.studies.true_plant.scoring import CONTENDERS, FRESH_SEED, score, score_seed, summary
from pidlab.studies.true_plant.site_tests import SiteTest, random_test
from pidlab.studies.true_plant.stored import store_scores, stored_scores

__all__ = [
    "CONTENDERS",
    "FRESH_SEED",
    "KINDS",
    "Outcome",
    "SiteTest",
    "TruePlant",
    "beside_goals",
    "best_pid",
    "breakdown",
    "judge",
    "random_plant",
    "random_test",
    "score",
    "score_seed",
    "store_scores",
    "stored_scores",
    "summary",
]
