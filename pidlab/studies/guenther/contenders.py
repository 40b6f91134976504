"""Train, save and load the controllers that are compared on each of Günther's plants."""

from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pidlab.controllers import Law
from pidlab.controllers.neural.controller import NeuralPID
from pidlab.controllers.neural.gdnn import Gdnn
from pidlab.controllers.neural.law import summed_law
from pidlab.errors import one_of
from pidlab.learning.neural_pid import Task, Training, train
from pidlab.learning.neural_pid.coding import fixed_law
from pidlab.learning.neural_pid.paper import Attempt, train_as_paper
from pidlab.plants import Array
from pidlab.studies.guenther.model_based import model_based_law, retune_model_based
from pidlab.studies.guenther.tasks import benchmark
from pidlab.weights_file import SHIPPED, open_weights, save_weights

CONTROLLERS = (
    "paper-neural-pid",
    "printed-pid",
    "model-based",
    "retuned-pid",
    "retuned-model-based",
    "neural-pid",
)
"""The paper's three, in the order of its Table 1, and then ours."""

GENERATIONS = {"two_tank": 1000, "pendulum": 1500, "delay": 1000, "convection": 3000}
"""How long each shipped network was trained."""

REGULARISED = ("convection", "delay")
STABILITY = 5.0
"""The regulariser's weight: 1 % of the time unstable costs as much as 5 % more error."""

_KIND = "neural PID study"


@dataclass(frozen=True, eq=False)
class Contenders:
    """What training left for one benchmark.

    Attributes:
        ours: Our neural PID, whose `fixed` PIDs are the re-tuned ones, and its learning curve.
        attempts: The paper's ten topologies, the best in validation first.
        model_based: The constants of the re-tuned model-based controller.
    """

    name: str
    ours: Training
    attempts: tuple[Attempt, ...]
    model_based: Array

    @property
    def task(self) -> Task:
        return benchmark(self.name).task

    def law(self, controller: str) -> Law:
        """One of `CONTROLLERS`, or the delay plant's "informed-model-based", for the rollout."""
        task = self.task
        match one_of("controller", controller, (*CONTROLLERS, "informed-model-based")):
            case "paper-neural-pid":
                return self.attempts[0].network.law(task.dt, task.limits)
            case "printed-pid":
                gains = [pid.gains for pid in benchmark(self.name).printed]
                return summed_law(gains, task.dt, task.limits, anti_windup=False)
            case "retuned-pid":
                return fixed_law(task, self.ours.controller.fixed)
            case "retuned-model-based":
                return model_based_law(task, self.model_based)
            case "neural-pid":
                return self.ours.controller.law()
        return model_based_law(task, informed=controller.startswith("informed"))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write our controller to one file, and the rest to another."""
        self.ours.controller.save(_path(folder, self.name))
        arrays = {
            "model_based": self.model_based,
            "generations": self.ours.generations,
            "ratios": self.ours.ratios,
            "validation": np.array([attempt.validation for attempt in self.attempts]),
        }
        for i, attempt in enumerate(self.attempts):
            network = attempt.network
            arrays |= {f"links{i}": network.links, f"weights{i}": network.weights}
            arrays[f"history{i}"] = attempt.history
        save_weights(_path(folder, f"{self.name}_study"), _KIND, arrays, {})


def _path(folder: str | PathLike[str], name: str) -> Path:
    return Path(folder) / f"neural_pid_{name}.safetensors"


@cache
def shipped(name: str) -> Contenders:
    """The controllers that come with pidlab, as `retrain(name)` made them."""
    controller = NeuralPID.pretrained(name)
    with open_weights(_path(SHIPPED, f"{name.lower()}_study"), _KIND) as file:
        found = file.arrays
        attempts = tuple(
            Attempt(Gdnn(found[f"links{i}"], found[f"weights{i}"]), found[f"history{i}"], error)
            for i, error in enumerate(found["validation"].tolist())
        )
        ours = Training(controller, found["generations"], found["ratios"])
        return Contenders(name.lower(), ours, attempts, found["model_based"])


def shipped_regularised(name: str) -> NeuralPID:
    """The result of `train_benchmark(name, stability=STABILITY)`, for a plant in `REGULARISED`."""
    return NeuralPID.load(_path(SHIPPED, f"{one_of('plant', name, REGULARISED)}_regularised"))


def train_benchmark(name: str, **options: Any) -> Training:
    """Re-tune the PID and train our network for one benchmark. `options` go to `train`."""
    chosen = benchmark(name)
    options.setdefault("generations", GENERATIONS[name.lower()])
    return train(chosen.task, rivals=[chosen.printed], **options)


def retrain(name: str, seed: int = 0) -> Contenders:
    """Train and tune every controller for one benchmark, from nothing."""
    task = benchmark(name).task
    attempts = tuple(train_as_paper(task, seed=seed))
    ours = train_benchmark(name, seed=seed)
    return Contenders(name.lower(), ours, attempts, retune_model_based(task, seed))
