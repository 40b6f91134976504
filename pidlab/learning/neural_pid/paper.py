"""Train a neural PID by the method of Günther et al.: least squares on one clean sequence."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pidlab.controllers.neural.gdnn import Gdnn
from pidlab.learning.neural_pid.scoring import DIVERGED, score
from pidlab.learning.neural_pid.search import TRAINING, VALIDATION
from pidlab.learning.neural_pid.task import Episodes, Task
from pidlab.plants import Array
from pidlab.simulation.observers import recorder
from pidlab.simulation.rollout import pairings, rollout
from pidlab.solvers.least_squares import DampingSchedule, levenberg_marquardt

SAMPLES = 35_000
SPLIT = (0.15, 0.30, 0.55)
"""The shares of the samples for training, validation and testing."""

_LARGEST_SLOPE = 1e100
"""A larger entry in the Jacobian means that a run diverged, and J'J could overflow."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """One topology after training, with its training RMSE after each Jacobian."""

    network: Gdnn
    history: Array
    validation: float


def sequence(task: Task, part: int, seed: int = 0) -> Episodes:
    """The `TRAINING` or `VALIDATION` data, which have no noise and no disturbance."""
    return task.episodes([0], (part, seed), duration=SAMPLES * SPLIT[part] * task.dt)


def jacobian(task: Task, network: Gdnn, episode: Episodes) -> tuple[Array, Array]:
    """The residuals y - r and their Jacobian in the weights, by Algorithm 1.

    Each backward difference, with the step of equation 3, is one more lane of one rollout.
    """
    weights = network.weights.ravel()
    steps = np.maximum(1, np.abs(weights)) * np.sqrt(np.finfo(float).eps)
    each_weight_lowered = weights - np.diag(steps)
    law = network.law(task.dt, task.limits, np.vstack([weights, each_weight_lowered]))
    observer, lanes = recorder(episode.steps, 1, task.loops, 0), pairings(1, len(weights) + 1)
    outputs = rollout(episode.plant, law, observer, episode.drive, lanes, episode.steps)
    nominal, columns = outputs[0], outputs[1:]
    with np.errstate(all="ignore"):
        columns -= nominal
        columns *= -1 / steps[:, None]
    return nominal - episode.drive[0, :, : task.loops].ravel(), columns.T


def fit(task: Task, network: Gdnn, evaluations: int = 100, seed: int = 0) -> Attempt:
    """Minimise the squared control error by Levenberg-Marquardt, from the network's weights."""
    episode, shape, errors = sequence(task, TRAINING, seed), network.weights.shape, []

    def evaluate(weights: Array, _: Any) -> tuple[float, Array, Array]:
        residuals, matrix = jacobian(task, Gdnn(network.links, weights.reshape(shape)), episode)
        if not ((np.abs(matrix) < _LARGEST_SLOPE).all() and (np.abs(residuals) < DIVERGED).all()):
            residuals, matrix = np.full_like(residuals, np.inf), np.ones_like(matrix)
        errors.append(np.sqrt(residuals @ residuals / episode.steps))
        return float(residuals @ residuals), matrix.T @ residuals, matrix.T @ matrix

    schedule = DampingSchedule(damping=1, relax=10, stiffen=2, evaluations=evaluations, tolerance=0)
    unbounded = np.full(network.weights.size, np.inf)
    minimise = levenberg_marquardt(evaluate)
    weights, _, _ = minimise(network.weights.ravel(), -unbounded, unbounded, None, schedule)
    trained = replace(network, weights=weights.reshape(shape))
    law = trained.law(task.dt, task.limits)
    validation = score(task, law, sequence(task, VALIDATION, seed)).rmse.item()
    return Attempt(trained, np.minimum.accumulate(errors), validation)


def train_as_paper(
    task: Task, topologies: int = 10, evaluations: int = 100, seed: int = 0
) -> list[Attempt]:
    """Train random topologies from random weights. The best in validation comes first."""
    rng = np.random.default_rng(seed)
    starts = [Gdnn.random(rng, task.loops) for _ in range(topologies)]
    attempts = [fit(task, network, evaluations, seed) for network in starts]
    return sorted(attempts, key=lambda attempt: attempt.validation)
