"""Take each test from its log to gains, in several ways, and tabulate how the gains do."""

import math
import os
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from pidlab.api import tune
from pidlab.controllers import PID
from pidlab.errors import InputError
from pidlab.identification import Fit, identify
from pidlab.parallel import run_jobs
from pidlab.studies.true_plant.judging import Outcome, best_pid, judge
from pidlab.studies.true_plant.site_tests import SPAN, SiteTest, random_test

FRESH_SEED = 1_000_000
"""Seeds from here on are kept for a final score, and nothing is developed on them."""

FRAGILE_MS = 2.0
"""The limit that tuning from a log promises for every plant that the data allow."""


def _ours(fit: Fit, test: SiteTest) -> PID:
    sample_time = None if test.sample_time == test.row_time else test.sample_time
    return tune(fit, mv_span=SPAN, sample_time=sample_time).pid


def _by_rule(rule: str, fit: Fit, test: SiteTest) -> PID:
    return tune(fit.model, rule, sample_time=test.sample_time).pid


CONTENDERS: dict[str, Callable[[Fit, SiteTest], PID]] = {
    "pidlab": _ours,
    "first order, SIMC": partial(_by_rule, "simc"),
    "first order, AMIGO": partial(_by_rule, "amigo"),
}
"""Each takes the fit of a test's log, and nothing from the test but its sample time."""

_GAINS = ("kp", "ki", "kd", "tf")


def score_seed(seed: int) -> list[dict[str, Any]]:
    """One row of `score` for each contender."""
    test = random_test(seed)
    best_iae = judge(test, best_pid(test)).iae if test.good else math.nan
    about = {
        "seed": seed,
        "kind": test.kind,
        "conditions": ", ".join(test.conditions),
        "rows": len(test.log),
        "signal_to_noise": test.signal_to_noise,
        "good": test.good,
        "best_iae": best_iae,
    }
    fit, rows = cache(partial(identify, test.log)), []
    for name, contender in CONTENDERS.items():
        row = {**about, "contender": name, "refused": False, "message": ""}
        try:
            pid = contender(fit(), test)
        except InputError as error:
            row |= {"refused": True, "message": str(error)}
            row |= dict.fromkeys((*_GAINS, *Outcome._fields, "iae_ratio"), math.nan)
        except Exception as error:
            error.add_note(f"In the test with seed {seed}, by {name}.")
            raise
        else:
            outcome = judge(test, pid)
            row |= {gain: getattr(pid, gain) for gain in _GAINS} | outcome._asdict()
            row["iae_ratio"] = outcome.iae / best_iae
        rows.append(row)
    return rows


def score(
    seeds: Iterable[int],
    *,
    workers: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> pd.DataFrame:
    """A row for each test and contender: the gains and their `Outcome`, or a refusal's message.

    `iae_ratio` is the load IAE over the best PID's, which is found for good tests only.
    """
    results = run_jobs(score_seed, seeds, workers=workers, checkpoint=checkpoint, progress="Tests")
    rows = pd.DataFrame([row for result in results for row in result])
    return rows.astype({"stable": "boolean", "right_sign": "boolean"})


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """The figures of each contender in `rows`, one column each. Shares are fractions.

    Ms and IAE are over the gains that were returned, and an unstable loop has both infinite.
    """
    groups = rows.groupby("contender", sort=False)
    return pd.DataFrame({name: _figures(own) for name, own in groups})


def _figures(rows: pd.DataFrame) -> dict[str, float]:
    returned = rows[~rows["refused"]]
    sound = returned["stable"].astype(bool) & returned["right_sign"].astype(bool)
    ratios = returned.loc[returned["good"], "iae_ratio"].to_numpy()
    # No interpolation, which would make nothing of an infinite ratio.
    median, tail = np.quantile(ratios, [0.5, 0.9], method="higher") if len(ratios) else [np.nan] * 2
    return {
        "tests": len(rows),
        "good tests": rows["good"].sum(),
        "unstable or wrong sign": (~sound).sum(),
        "share with Ms above 2": (returned["ms"] > FRAGILE_MS).mean(),
        "IAE over best, median": median,
        "IAE over best, 90th percentile": tail,
        "share of good tests refused": rows.loc[rows["good"], "refused"].mean(),
        "share of all tests refused": rows["refused"].mean(),
    }
