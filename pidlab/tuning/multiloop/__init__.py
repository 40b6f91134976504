"""Tune interacting loops, a cascade or feedforward."""

from collections.abc import Callable
from typing import Any

from pidlab.controllers.gains import Controllers
from pidlab.plants import Cascade, Feedforward, System, TransferMatrix
from pidlab.tuning.multiloop.cascade import tune_cascade
from pidlab.tuning.multiloop.feedforward import tune_feedforward
from pidlab.tuning.multiloop.matrix import tune_matrix
from pidlab.tuning.notes import multiloop_notes
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

_TUNERS: dict[type[System], Callable[[Problem], Any]] = {
    TransferMatrix: tune_matrix,
    Cascade: tune_cascade,
    Feedforward: tune_feedforward,
}
"""Each returns the controllers, and the `SimulatedSteps` that they were tuned on."""


def tune_system(problem: Problem) -> Tuning[Controllers]:
    tuner = next(tuner for kind, tuner in _TUNERS.items() if isinstance(problem.system, kind))
    controllers, steps = tuner(problem)
    return Tuning(controllers, "stochastic", steps.problem, multiloop_notes(problem) + steps.notes)
