"""Which plants to tune on: the paper's 100 random draws beside other choices, on fresh draws."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from pidlab.controllers import PID
from pidlab.learning.rules import shipped_family
from pidlab.parallel import run_jobs
from pidlab.plants import Array, Uncertain, as_uncertain
from pidlab.plants.system import Batch
from pidlab.studies.claims import Claim
from pidlab.tuning import equation10
from pidlab.tuning.equation10.optimiser import optimise_equation10
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

NOMINAL, PAPER = "the nominal plant", "100 random draws"
MANY, OURS = "1,024 Sobol draws", "128 Sobol draws and the corners"
CHOICES = (NOMINAL, PAPER, MANY, OURS)


class _Unguarded(Problem):
    """Sobol draws, with the paper's indifference to the corners of the range."""

    def draws(self) -> Batch:
        return self.system.draw(1024, self.seed, "sobol")


def tuned_on(plant: Uncertain, choice: str, seed: int = 0) -> Tuning:
    """The optimum of equation 10 on one of `CHOICES`. Its cost and margins are those on `plant`."""
    problem = Problem(plant, Equation10(), seed=seed)
    seen = {
        NOMINAL: replace(problem, plant=Uncertain(plant.plant)),
        PAPER: replace(problem, scenarios=100, sampling="random"),
        MANY: _Unguarded(plant, Equation10(), sampling="random", seed=seed),
        OURS: problem,
    }[choice]
    return Tuning(PID(*optimise_equation10(seen)), "stochastic", problem)


def cost_as_tuned(result: Tuning) -> float:
    """The weighted cost on the very scenarios that an "ise" tuning saw."""
    program = equation10.Program.of(result.problem)
    costs = equation10.costs(program.plants, result.problem.sign * result.pid.gains, program.steps)
    return float(program.weights() @ costs[:, 0])


def _scored(seed: int, numbered: tuple[int, Array]) -> Array:
    """Rows of each choice's cost on fresh draws, and whether it keeps the range stable."""
    problem = shipped_family("ise").problem(numbered[1], seed + numbered[0])
    plant = as_uncertain(problem.plant)
    gains = np.array([tuned_on(plant, c, problem.seed).pid.gains[:3] for c in CHOICES])
    program = equation10.Program.of(problem)
    return np.array(
        [equation10.fresh_costs(problem, gains).mean(axis=0), [*map(program.holds, gains)]]
    )


@dataclass(frozen=True)
class Overfitting:
    """For each class (rows) and choice (columns), the cost on fresh draws and the range's fate."""

    costs: pd.DataFrame
    stable: pd.DataFrame

    @property
    def ratios(self) -> pd.DataFrame:
        """Each cost over the lowest of the four for that class."""
        return self.costs.div(self.costs.min(axis=1), axis=0)

    @property
    def doubled(self) -> pd.Series:
        """The share of classes that cost over twice the best."""
        return (self.ratios > 2).mean()

    @property
    def price(self) -> float:
        """What keeping the range stable adds to the best of the four costs, as a mean share."""
        return float(self.ratios[OURS].mean() - 1)

    def summary(self) -> pd.DataFrame:
        """One row for each choice, in per cent."""
        columns = {
            "Over twice the best cost (%)": self.doubled,
            "Median extra cost (%)": self.ratios.median() - 1,
            "Range not all stable (%)": 1 - self.stable.mean(),
        }
        return 100 * pd.DataFrame(columns)


def overfitting(classes: int = 300, seed: int = 0, workers: int | None = None) -> Overfitting:
    """Tune random classes of McClement's Table 1 on each of `CHOICES`."""
    states = shipped_family("ise").sample(classes, seed)
    found = np.array(run_jobs(partial(_scored, seed), enumerate(states), workers=workers))
    costs, stable = (pd.DataFrame(found[:, row], columns=CHOICES) for row in (0, 1))
    return Overfitting(costs, stable.astype(bool))


def claims(study: Overfitting | None = None) -> list[Claim]:
    """The ledger's rows for the paper's stochastic program."""
    study = study or overfitting()
    doubled, classes = study.doubled, len(study.costs)
    assumed = "Draws are cut at two deviations, and the horizon is 10 τ + 20 L."
    return [
        Claim(
            "McClement, section 2.4",
            "Tuning on draws of the plant guards against a wrong model",
            "not measured",
            f"over twice the best cost in {doubled[PAPER]:.0%} of {classes} classes, against "
            f"{doubled[NOMINAL]:.0%} for the nominal plant",
            "fewer such classes",
            bool(doubled[PAPER] < doubled[NOMINAL]),
            assumed,
        ),
        Claim(
            "McClement, section 3.1.1",
            "The mean over 100 random draws can stand in for the expected cost",
            "unlucky samples are expected, but not measured",
            f"over twice the best cost in {doubled[PAPER]:.0%} of {classes} classes; with the "
            f"range's corners in {doubled[OURS]:.0%}, for {study.price:.1%} more cost on average",
            "at most 2 % of classes",
            bool(doubled[PAPER] <= 0.02),
            assumed,
        ),
    ]
