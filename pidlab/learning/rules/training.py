"""`train_rule`: train a network to tune a family of plants, and compare it with the optimiser."""

from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from pidlab.errors import InputError, one_of, require, whole
from pidlab.learning.rules import q_learning, supervised
from pidlab.learning.rules.checks import Untrained, checked
from pidlab.learning.rules.costs import Labels, each_class, label, rivals_costs
from pidlab.learning.rules.family import MAX_CLASSES, Family
from pidlab.learning.rules.fitting import Recipe
from pidlab.learning.rules.gap import Excess, Gap
from pidlab.learning.rules.q_learning import QRecipe
from pidlab.learning.rules.rule import RULE_KINDS, Rule
from pidlab.plants import Array
from pidlab.tuning.problem import Problem

PILOT = 500
"""The classes that are solved for a Q-network. They only show it where good gains lie."""

_USUAL_CLASSES = {"neural": 2000, "q": PILOT}
_FEWEST_CLASSES = 20  # Even the typical size of the gains is fitted to them.

_TRAINING_SEED, _TEST_SEED = 2**40, 2**41
"""Added to the user's seed, and above the highest of those, so that no two sets share a seed."""


def train_rule(
    family: Family,
    method: str = "neural",
    *,
    classes: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    held_out: int = 200,
    recipe: Recipe | None = None,
    seed: int = 0,
    progress: bool = True,
    workers: int | None = None,
    cluster: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
) -> Rule:
    """Train a rule for `family`, and measure its `gap` to the optimiser.

    Args:
        method: "neural" optimises many classes, then trains on the answers. "q" trains a network
            to predict the cost, then optimises that.
        classes: How many classes the optimiser solves: 2,000 for "neural", and for "q" 500, which
            only set the region to search. More of them help most when many things vary.
        episodes: For "q", how many pairs of a class and gains are simulated (100,000).
        steps: Steps of gradient descent (30,000).
        held_out: How many further classes the gap is measured on.
        recipe: A `Recipe`, or for "q" a `QRecipe`, to change the network or its training.
        progress: Draw progress bars, if standard error is a terminal.
        workers, cluster, checkpoint: Where the classes are solved, and a file from which an
            interrupted run resumes. See `pidlab.parallel.run_jobs`.
    """
    if not isinstance(family, Family):
        raise InputError(f"Expected a Family, not {type(family).__name__}.")
    method = one_of("method", method, RULE_KINDS)
    recipe = _recipe(method, recipe, episodes, steps)
    classes = _USUAL_CLASSES[method] if classes is None else classes
    classes = whole("classes", classes, _FEWEST_CLASSES, MAX_CLASSES)
    require("torch", "train")
    jobs: dict[str, Any] = {"workers": workers, "cluster": cluster}
    states, unseen = split(family, classes, whole("held_out", held_out, 1, MAX_CLASSES), seed)
    bar = partial(dict, **jobs) if progress else lambda progress: jobs
    labels = label(family, states, checkpoint=checkpoint, **bar(progress="Solving classes"))
    rule = fit(family, labels, recipe, seed, progress)
    test = label(family, unseen, **bar(progress="Solving held-out classes"))
    return replace(rule, gap=measure(rule, test, **bar(progress="Measuring the gap")))


def _recipe(method: str, given: Recipe | None, episodes: int | None, steps: int | None) -> Recipe:
    recipe = given or (q_learning.OURS if method == "q" else supervised.OURS)
    if isinstance(recipe, QRecipe) != (method == "q"):
        raise InputError('The method "q" takes a QRecipe, and "neural" a plain Recipe.')
    if episodes is not None:
        if not isinstance(recipe, QRecipe):
            raise InputError('episodes is for the method "q". For "neural", give classes.')
        recipe = replace(recipe, episodes=episodes)
    return recipe if steps is None else replace(recipe, steps=steps)


def split(family: Family, classes: int, held_out: int, seed: int = 0) -> tuple[Array, Array]:
    """States to train on and to test on. Neither set is the one that episodes are drawn from."""
    seed = whole("seed", seed, 0, 2**32)
    return family.sample(classes, seed + _TRAINING_SEED), family.sample(held_out, seed + _TEST_SEED)


def fit(
    family: Family, labels: Labels, recipe: Recipe, seed: int = 0, progress: bool = False
) -> Rule:
    """Train the kind of rule that `recipe` is for."""
    if isinstance(recipe, QRecipe):
        return q_learning.train_then_optimize(family, labels, recipe, seed, progress)
    return supervised.optimize_then_train(family, labels, recipe, seed, progress)


def measure(rule: Rule, test: Labels, **jobs: Any) -> Gap:
    """Score the rule's raw and checked gains, and the optimiser's, on fresh draws."""
    family, raw = rule.family, abs(rule.gains(test.states))
    found = each_class(partial(_checked, family), family, test.states, raw, **jobs)
    checked_gains, lowered = found[:, :4], found[:, 4]
    rivals = np.stack([test.gains, raw, checked_gains], axis=1)
    best, unchecked, safe = rivals_costs(family, test.states, rivals, **jobs).T
    answered = np.isfinite(lowered)
    counted = answered if answered.any() else ~answered
    return Gap(
        len(test),
        Excess.of(unchecked, best),
        Excess.of(safe[counted], best[counted]),
        float((lowered > 0).mean()),
        float(1 - answered.mean()),
    )


def _checked(family: Family, problem: Problem, gains: Array) -> Array:
    """(kp, ki, kd, tf) and the share by which the check lowered them, or NaN if none passed."""
    try:
        pid, lowered = checked(family, problem, gains)
    except Untrained:
        return np.full(5, np.nan)
    return np.append(pid.gains[:4], lowered)
