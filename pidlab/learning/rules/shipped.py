"""The rules that come with pidlab: both methods, both objectives, PID and PI."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from pidlab.errors import one_of
from pidlab.learning.rules.family import Family
from pidlab.learning.rules.rule import RULE_KINDS, Rule, passed_on
from pidlab.learning.rules.training import train_rule
from pidlab.plants import FOPDT
from pidlab.tuning.method import Method
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning
from pidlab.weights_file import SHIPPED

SHIPPED_OBJECTIVES = ("robust", "ise")
SHIPPED_STRUCTURES = ("pid", "pi")
CLASSES, HELD_OUT = 8500, 1000
"""The paper's split of its data."""

_SIZES: dict[tuple[str, str], dict[str, int]] = {
    ("neural", "pid"): {"classes": CLASSES, "held_out": HELD_OUT},
    ("q", "pid"): {"held_out": HELD_OUT},
    ("neural", "pi"): {"classes": 2500, "steps": 15_000, "held_out": 300},
    ("q", "pi"): {"episodes": 40_000, "steps": 12_000, "held_out": 300},
}


def shipped_family(objective: str = "robust", structure: str = "pid", **options: Any) -> Family:
    """What a shipped rule is trained for. For "ise" that is the paper's Table 1."""
    forms = [FOPDT(1, 1, 1), FOPDT(1, 1, 1, integrating=True)]
    options["spreads"] = {"gain": 0.5, "tau": 0.5, "delay": 0.5}
    options["structure"] = one_of("structure", structure, SHIPPED_STRUCTURES)
    if one_of("objective", objective, SHIPPED_OBJECTIVES) == "robust":
        return Family(forms, delay=(1e-3, 100), max_ms=(1.2, 2), **options)
    options |= {"gain": (0.1, 10), "tau": (1, 10), "delay": (0.01, 10)}
    return Family(forms, objective="ise", uniform=["tau"], certain=0, shares=(10, 9), **options)


def shipped_path(method: str, objective: str, structure: str) -> Path:
    """Where the package keeps a rule."""
    method, objective = (
        one_of("method", method, RULE_KINDS),
        one_of("objective", objective, SHIPPED_OBJECTIVES),
    )
    structure = one_of("structure", structure, SHIPPED_STRUCTURES)
    return SHIPPED / f"{method}_{objective}_{structure}.safetensors"


@cache
def shipped_rule(method: str = "neural", objective: str = "robust", structure: str = "pid") -> Rule:
    """One of the rules behind ``tune(method="neural")`` and ``tune(method="q")``."""
    return Rule.load(shipped_path(method, objective, structure))


def retrain(method: str, objective: str, structure: str, **options: Any) -> Rule:
    """Train a shipped rule from nothing. `options` go to `train_rule`."""
    family = shipped_family(objective, structure)
    sizes: dict[str, Any] = _SIZES[one_of("method", method, RULE_KINDS), family.aim.structure]
    if (method, objective, structure) == ("q", "robust", "pid"):
        sizes = sizes | {"episodes": 200_000, "steps": 90_000}  # It has ten limits to learn.
    given = {name: value for name, value in options.items() if value is not None}
    return train_rule(family, method, **sizes | given)


def _answer(kind: str, problem: Problem) -> Tuning:
    if problem.structure not in SHIPPED_STRUCTURES:
        return passed_on(problem, f"The {kind} rule was not trained for this structure")
    objective = "ise" if isinstance(problem.objective, Equation10) else "robust"
    return shipped_rule(kind, objective, problem.structure)(problem)


neural = Method("neural", partial(_answer, "neural"), optimises=True)
"""Optimize then train."""

q = Method("q", partial(_answer, "q"), optimises=True)
"""Train then optimize."""
