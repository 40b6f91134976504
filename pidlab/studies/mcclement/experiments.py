"""Run the paper's experiments from nothing, as it describes them and in our way."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import joblib
import numpy as np

from pidlab.errors import require
from pidlab.learning.rules import QRecipe, Recipe, q_learning, shipped_family, supervised
from pidlab.learning.rules.costs import each_class, label, rivals_costs
from pidlab.learning.rules.encoding import encoded
from pidlab.learning.rules.shipped import CLASSES, HELD_OUT
from pidlab.learning.rules.training import PILOT, fit, measure, split
from pidlab.parallel import run_jobs
from pidlab.plants import Array
from pidlab.studies.mcclement import selection
from pidlab.studies.mcclement.results import Results
from pidlab.tuning import equation10
from pidlab.tuning.classical.optimised_simc import optimised_simc
from pidlab.tuning.problem import Problem

Jobs = dict[str, Callable[[], Any]]

FAMILIES = {
    "paper": shipped_family("ise", scenarios=100, sampling="random"),
    "our": shipped_family("ise"),
}
"""Table 1, with the paper's 100 random draws and with our Sobol draws and corners."""

_LONGER = replace(supervised.PAPER, steps=15_000, batch=256, anneal=True, penalty=0.0)
NEURAL_STEPS = {
    "Labels that keep the range stable": supervised.PAPER,
    "Many small steps of descent": _LONGER,
    "Log inputs": replace(_LONGER, logs="all"),
    "Gains relative to their typical size": replace(_LONGER, logs="all", scaled=True),
}
"""From the paper's network towards ours, each change on top of those before."""

_BRIEF = replace(q_learning.OURS, episodes=10_000, steps=3_000, rounds=40)
Q_OMISSIONS = {
    "All our changes": ("our", _BRIEF),
    "Without the corners": ("paper", _BRIEF),
    "Without log inputs": ("our", replace(_BRIEF, logs="none")),
    "Without relative gains": ("our", replace(_BRIEF, scaled=False, noise=0.02)),
    "Without the log cost": ("our", replace(_BRIEF, relative_cost=False)),
    "Without choosing its data": ("our", replace(_BRIEF, explore=1.0)),
}
"""Our Q-network on a tenth of its budget, with one change left out at a time."""


def run(
    trials: int,
    scale: float = 1.0,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Results:
    """Label, train and score everything. `scale` shrinks the data and the training together."""
    require("torch", "train"), require("optuna", "train")
    stage = partial(_stage, workers=workers or joblib.cpu_count(), progress=progress)
    sizes = [max(round(scale * n), 40) for n in (CLASSES, HELD_OUT, PILOT)]
    states, tests = split(FAMILIES["our"], sizes[0], sizes[1], seed)
    sets = {"train": states, "test": tests, "pilot": split(FAMILIES["our"], sizes[2], 1, seed)[0]}
    jobs: Jobs = {
        f"{whose} {name}": partial(label, family, chosen, workers=1)
        for name, chosen in sets.items()
        for whose, family in FAMILIES.items()
    }
    for whose, family in FAMILIES.items():
        jobs[f"{whose} simc"] = partial(each_class, _simc, family, tests, workers=1)
    data, labelling = stage("Solving classes", jobs)
    found, training = stage("Training", _trainings(data, trials, scale, seed))

    rules = {name: found.pop(name) for name in list(found) if hasattr(found[name], "network")}
    gains = {f"{whose} optimiser": data[f"{whose} test"].gains for whose in FAMILIES}
    gains |= {f"{whose} simc": data[f"{whose} simc"] for whose in FAMILIES}
    gains |= {name: rule.gains(tests) for name, rule in rules.items()}
    gains["typical sizes"] = encoded(rules["our q"].code, tests)[1][:, :4]
    gains["typical sizes"][tests[:, -2] == 1, 1] = 0.0  # Integrating plants want no ki.
    papers = [name for name in gains if name.startswith("paper")]
    theirs = np.stack([gains[name] for name in papers], axis=1)
    everyone = np.stack(list(gains.values()), axis=1)
    jobs = {
        "fresh": partial(rivals_costs, FAMILIES["our"], tests, everyone, workers=1),
        "own": partial(each_class, _own_costs, FAMILIES["paper"], tests, theirs, workers=1),
    }
    for name in ("our neural", "our q"):
        jobs[name] = partial(measure, rules[name], data["our test"], workers=1)
    scores = stage("Scoring", jobs)[0]
    for name in ("our neural", "our q"):
        rules[name] = replace(rules[name], gap=scores[name])

    paper, seconds = (data["paper train"], data["paper test"]), labelling | training
    found["labels/states"] = np.concatenate([part.states[:, :7] for part in paper])
    found["labels/gains"] = np.concatenate([part.gains[:, :3] for part in paper])
    found |= {f"gains/{name}": gains[name][:, :3] for name in papers}
    found |= {f"fresh/{name}": costs for name, costs in zip(gains, scores["fresh"].T, strict=True)}
    found |= {f"own/{name}": costs for name, costs in zip(papers, scores["own"].T, strict=True)}
    for whose in FAMILIES:
        neural = sum(seconds[f"{whose} {part}"] for part in ("train", "test", "neural"))
        found[f"seconds/{whose}"] = np.array(
            [neural, seconds[f"{whose} pilot"] + seconds[f"{whose} q"]]
        )
    return Results(rules, found)


def _trainings(data: dict[str, Any], trials: int, scale: float, seed: int) -> Jobs:
    """The longest come first, so that the cores finish together."""

    def shrunk(recipe: Recipe) -> Recipe:
        recipe = replace(recipe, steps=max(round(scale * recipe.steps), 10))
        if not isinstance(recipe, QRecipe):
            return recipe
        rounds = max(round(scale * recipe.rounds), 2)
        return replace(recipe, rounds=rounds, episodes=rounds * recipe.episodes // recipe.rounds)

    def job(whose: str, recipe: Recipe) -> Callable[[], Any]:
        labels = data[f"{whose} {'pilot' if isinstance(recipe, QRecipe) else 'train'}"]
        return partial(fit, FAMILIES[whose], labels, shrunk(recipe), seed)

    paper = FAMILIES["paper"], data["paper train"]
    jobs: Jobs = {
        "paper q": job("paper", q_learning.PAPER),
        "search/trials": partial(selection.search, *paper, trials, seed),
        "paper uniform": job("paper", replace(q_learning.PAPER, explore=1.0)),
        "our q": job("our", q_learning.OURS),
        "our neural": job("our", supervised.OURS),
        "paper neural": job("paper", supervised.PAPER),
    }
    jobs |= {name: job(*setting) for name, setting in Q_OMISSIONS.items()}
    jobs |= {name: job("our", recipe) for name, recipe in NEURAL_STEPS.items()}
    for whose, recipe in (("paper", supervised.PAPER), ("our", Recipe(steps=4000))):
        parts = FAMILIES[whose], data[f"{whose} train"], data[f"{whose} test"]
        jobs[f"curve/{whose}"] = partial(selection.learning_curve, *parts, shrunk(recipe), seed)
    for name, change in selection.VARIANTS.items():
        recipe = shrunk(replace(supervised.PAPER, **change))
        jobs[f"folds/{name}"] = partial(selection.cross_validate, *paper, recipe, seed)
    return jobs


def _stage(title: str, jobs: Jobs, workers: int, progress: bool) -> tuple[dict[str, Any], ...]:
    """Each job's result, and the processor's seconds that it took."""
    done = run_jobs(_timed, jobs.values(), workers=workers, progress=title if progress else None)
    return tuple(dict(zip(jobs, part, strict=True)) for part in zip(*done, strict=True))


def _timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return job(), time.process_time() - start


def _simc(problem: Problem) -> Array:
    return optimised_simc(problem).pid.gains[:4]


def _own_costs(problem: Problem, gains: Array) -> Array:
    """The cost on the hundred draws that the optimiser itself saw."""
    return np.asarray(equation10.fresh_costs(problem, gains, problem.draws()[0]).mean(axis=0))
