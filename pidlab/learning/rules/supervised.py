"""Train a network to copy the optimiser's gains: McClement's "optimize then train" (3.1)."""

import numpy as np

from pidlab.learning.rules.costs import Labels
from pidlab.learning.rules.encoding import actions_for, encoded, fit_encoding
from pidlab.learning.rules.family import Family
from pidlab.learning.rules.fitting import Learner, Recipe
from pidlab.learning.rules.rule import Rule
from pidlab.parallel import run_jobs

_STAGES = 50
"""Training pauses this many times to advance the progress bar."""

OURS = Recipe()
PAPER = Recipe(
    hidden=(64, 64),
    smooth=False,
    logs="none",
    scaled=False,
    loss="l1",
    steps=100,
    batch=1_000_000,
    rate=0.003,
    anneal=False,
    penalty=1e-5,
)
"""Section 3.1.2: a hundred epochs of full-batch descent. The layers are assumed."""


def optimize_then_train(
    family: Family, labels: Labels, recipe: Recipe = OURS, seed: int = 0, progress: bool = False
) -> Rule:
    """Fit a network that maps each class of `labels` to its gains."""
    code = fit_encoding(family, labels, recipe.logs, recipe.scaled)
    inputs, _ = encoded(code, labels.states)
    targets = actions_for(code, labels.states, labels.gains)
    learner = Learner(recipe, inputs.shape[1], targets.shape[1], seed)
    run_jobs(
        lambda steps: learner.learn(inputs, targets, int(steps)),
        np.diff(np.linspace(0, recipe.steps, _STAGES + 1).round()),
        workers=1,
        progress="Training" if progress else None,
    )
    return Rule(family, "neural", code, learner.network)
