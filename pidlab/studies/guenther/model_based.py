"""Build the neural PID's model-based rivals: backstepping, LQR and a Smith predictor."""

from typing import Any

import numpy as np

from pidlab.controllers import Law
from pidlab.controllers.model_based.backstepping import backstepping_law
from pidlab.controllers.model_based.lqr import lqr_law
from pidlab.controllers.model_based.smith import smith_law
from pidlab.learning.neural_pid.search import search_widely
from pidlab.learning.neural_pid.task import Task
from pidlab.plants import FOPDT, Array
from pidlab.plants.benchmarks import Convection, Pendulum, TwoTanks

PAPER_CONSTANTS: dict[type, tuple[float, ...]] = {
    TwoTanks: (0.1, 0.1),
    Pendulum: (1, 1, 1, 1),
    FOPDT: (10, 11.1),
    Convection: (1, 1),
}
"""Backstepping's two gains, the LQR's state weights, and the Smith predictor's PI. All assumed."""

_REST_OF_A_PI = (0, 0, 1, 0)
"""The (kd, tf, b, c) that make a whole PID of the Smith predictor's kp and ki."""

# The constants are searched by their logarithms: drawn from the first range, and free to move a
# little beyond it. A wider range is less likely to miss the optimum, and is screened more thinly.
_DRAWN_LOGS, _ALLOWED_LOGS = (-6, 12), (-8, 14)
_CANDIDATES_PER_GENERATION = 16


def sees_every_state(task: Task) -> bool:
    """Whether the model-based controller is given the hidden states, free of noise."""
    return not isinstance(task.plant, FOPDT)


def model_based_law(task: Task, constants: Any = None, *, informed: bool = False) -> Law:
    """The paper's controller, or the re-tuned form for each row of `constants`."""
    plant = task.plant
    rows = np.atleast_2d(PAPER_CONSTANTS[type(plant)] if constants is None else constants)
    if isinstance(plant, Pendulum):
        return lqr_law(*plant.state_space(), rows, task.limits)
    if isinstance(plant, FOPDT):
        gains = np.hstack([rows, np.tile(_REST_OF_A_PI, (len(rows), 1))])
        return smith_law(plant, gains, task.dt, task.limits, informed=informed)
    return backstepping_law(plant, rows, task.limits, damping=constants is not None)


def retune_model_based(task: Task, seed: int = 0, generations: int = 40) -> Array:
    """Search for the constants over eight decades, as `retune` does for the PID."""
    size = len(PAPER_CONSTANTS[type(task.plant)])
    count = _CANDIDATES_PER_GENERATION * generations
    logarithms = np.random.default_rng(seed).uniform(*_DRAWN_LOGS, (count, size))

    def constants(rows: Array) -> Array:
        return np.asarray(np.exp(np.clip(rows, *_ALLOWED_LOGS)))

    best = search_widely(
        task,
        lambda rows: model_based_law(task, constants(rows)),
        logarithms,
        seed=seed,
        generations=generations,
        reveal=sees_every_state(task),
    )
    return constants(best)
