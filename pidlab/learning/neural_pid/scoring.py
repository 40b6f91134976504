"""Simulate controllers in a task's episodes, and measure their errors and their effort."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from pidlab.compiled import Rows, maximum, shared, step
from pidlab.controllers import Law
from pidlab.learning.neural_pid.task import CELLS, Episodes, Task
from pidlab.plants import Array
from pidlab.simulation.rollout import Observer, rollout

DIVERGED = 1e12
"""A root mean square error beyond this, or none at all, means that the simulation diverged."""

# What the observer keeps: four sums of squares, the last output's largest error, the last control,
# and from `_SAMPLES` on, the signals.
_TRUE, _NOISY, _ENERGY, _MOVES, _PEAK, _LAST, _SAMPLES = range(7)


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays of shape (episodes, controllers). A run that diverged has infinite errors.

    Attributes:
        rmse: The root mean square of the true error, summed in squares over the outputs.
        noisy_rmse: The same for the error that the sensors report.
        control: The root mean square of the control.
        moves: The root mean square of its change between samples, as a share of its span.
        fell: Whether the plant fell over.
        samples: With two more axes, for time and for signal: the outputs, the control and the
            controller's first rows of state.
    """

    rmse: Array
    noisy_rmse: Array
    control: Array
    moves: Array
    fell: Array
    samples: Array


@cache
def _watch(loops: int, outputs: int) -> Callable[..., None]:
    """The observer's step. Its parameters `p` are the `stride` and `states` of `score`."""

    @step
    def watch(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
        for j in range(loops):
            # The rollout keeps the sensors' noise in the rows after the set-points.
            error = r[j] - y[j]
            seen = error - r[outputs + j]
            out[_TRUE] += error * error
            out[_NOISY] += seen * seen
        move = u[0] - out[_LAST]
        out[_ENERGY] += u[0] * u[0]
        out[_MOVES] += move * move * min(k, 1)  # The first sample has none before it.
        out[_PEAK] = maximum(out[_PEAK], abs(r[loops - 1] - y[loops - 1]))
        out[_LAST] = u[0]
        stride, states = shared(p[0]), shared(p[1])
        if stride and k % stride == 0:
            sample = out[_SAMPLES + k // stride * (loops + 1 + states) :]
            for j in range(loops):
                sample[j] = y[j]
            sample[loops] = u[0]
            for i in range(states):
                sample[loops + 1 + i] = x[i]

    return watch


def score(task: Task, law: Law, episodes: Episodes, stride: int = 0, states: int = 0) -> Scores:
    """Run every controller of `law` in every episode.

    With a `stride`, keep the signals of one step in that many, with the controller's first
    `states` rows of state.
    """
    steps, runs = episodes.steps, (len(episodes.drive), len(law.parameters))
    sample_count = math.ceil(steps / stride) if stride else 0
    signal_count = task.loops + 1 + states
    watch = _watch(task.loops, episodes.plant.outputs)
    observer = Observer(watch, _SAMPLES + sample_count * signal_count, np.array([[stride, states]]))
    observed = rollout(episodes.plant, law, observer, episodes.drive, _lanes(*runs), steps)
    observed = observed.reshape(*runs, -1)

    root_mean_squares = np.sqrt(observed[..., :_PEAK] / steps)
    diverged = ~(root_mean_squares < DIVERGED).all(axis=-1)
    root_mean_squares[diverged] = np.inf
    return Scores(
        rmse=root_mean_squares[..., _TRUE],
        noisy_rmse=root_mean_squares[..., _NOISY],
        control=root_mean_squares[..., _ENERGY],
        moves=root_mean_squares[..., _MOVES] / np.ptp(task.limits),
        fell=observed[..., _PEAK] > task.fallen,
        samples=observed[..., _SAMPLES:].reshape(*runs, sample_count, signal_count),
    )


def _lanes(episodes: int, controllers: int) -> Array:
    """The rollout's rows (plant, controller, episode). Each episode has a plant of its own."""
    episode, controller = np.indices((episodes, controllers)).reshape(2, -1)
    return np.array([episode, controller, episode])


def cell_costs(scores: Scores, effort: Any) -> Array:
    """The logarithm of each cell's mean error, with the price of effort: (cells, controllers).

    In logarithms, 1 % counts the same in every cell, whatever the size of its errors. `effort`
    is one number, or one for each cell.
    """
    shape = len(CELLS), -1, scores.rmse.shape[1]
    price = np.reshape(effort, (-1, 1, 1)) * np.minimum(scores.moves, 1.0).reshape(shape)
    charged = np.minimum(scores.rmse, DIVERGED).reshape(shape) * (1 + price)
    return np.asarray(np.log(charged.mean(axis=1) + 1 / DIVERGED))
