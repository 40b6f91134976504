"""Write a `Family` as plain data for a weights file, and read it back.

A plant or a cost that is the user's own code is recorded by its name alone.
"""

import json
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from pidlab.learning.rules.family import STANDARD, Family
from pidlab.tuning.objective import Objective
from pidlab.tuning.risk import Risk

_KINDS: dict[str, Any] = {kind.__name__: kind for kind in STANDARD}


def described(family: Family) -> dict[str, Any]:
    """The arguments that make `family`, as they read back from JSON."""
    aim, size = family.aim, len(family.names)
    ends = np.array([family.low, family.high]).T.tolist()
    objective: Any = "ise"
    if family.limits_ms:
        objective = {field.name: getattr(aim.objective, field.name) for field in fields(Objective)}
    data = {
        "plant": [
            [type(plant).__name__, asdict(plant) if type(plant) in STANDARD else repr(plant)]
            for plant in family.plants
        ],
        **dict(zip(family.names, ends, strict=False)),
        "spreads": dict(zip(family.names, family.high[size:].tolist(), strict=False)),
        "objective": objective,
        "structure": aim.structure,
        "max_ms": ends[-1],
        "risk": aim.risk.level,
        "scenarios": aim.scenarios,
        "sampling": aim.sampling,
        "uniform": family.uniform,
        "certain": family.certain,
        "shares": family.shares,
    }
    return dict(json.loads(json.dumps(data, default=lambda cost: getattr(cost, "__name__", "?"))))


def is_plain(data: dict[str, Any]) -> bool:
    """Whether `data` says all there is to say, with no function left out."""
    own_cost = data["objective"] != "ise" and data["objective"].get("cost")
    return not own_cost and all(isinstance(values, dict) for _, values in data["plant"])


def rebuilt(data: dict[str, Any]) -> Family:
    """The inverse of `described`, for plain data."""
    objective = data["objective"]
    parsed: dict[str, Any] = {
        "plant": [_KINDS[name](**values) for name, values in data["plant"]],
        "objective": objective if objective == "ise" else Objective(**objective),
        "risk": Risk(float(data["risk"])),
    }
    return Family(**data | parsed)
