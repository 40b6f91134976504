"""Measure what a penalty on unstable gains in training costs a neural PID, and what it buys."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from pidlab.analysis.poles import frozen_unstable
from pidlab.controllers.neural.controller import NeuralPID
from pidlab.learning.neural_pid import CELLS, Task
from pidlab.learning.neural_pid.scoring import score
from pidlab.learning.neural_pid.search import TEST
from pidlab.learning.neural_pid.training import gain_rows, scheduled_gains
from pidlab.plants import Array
from pidlab.studies.guenther.comparison import RUNS
from pidlab.studies.guenther.contenders import shipped_regularised
from pidlab.studies.guenther.tasks import benchmark

_INSTANTS = 1000
"""How often an episode's poles are checked. More would catch briefer spells, and take longer."""


@dataclass(frozen=True, eq=False)
class Stability:
    """For each cell, the mean test RMSE and the share of time with an unstable frozen pole."""

    rmse: Array
    unstable: Array


def stability(task: Task, controller: NeuralPID) -> Stability:
    """Check the *frozen* poles in the test episodes: those of each instant's gains, held fixed."""
    rows = []
    for cell in range(len(CELLS)):
        episodes = task.episodes([cell] * RUNS, (TEST, 0))
        stride = max(episodes.steps // _INSTANTS, 1)
        scores = score(task, controller.law(), episodes, stride, gain_rows(task))
        gains, levels = scheduled_gains(task, scores.samples), scores.samples[..., 0]
        rows.append([scores.rmse.mean(), frozen_unstable(task.plant, gains, levels).mean()])
    return Stability(*np.transpose(rows))


@cache
def regulariser(name: str) -> tuple[Stability, Stability]:
    """One plant's shipped controllers, trained without and with the regulariser."""
    task, regularised = benchmark(name).task, shipped_regularised(name)
    return stability(task, NeuralPID.pretrained(name)), stability(task, regularised)
