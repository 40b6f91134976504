"""The evolution strategy, and the wide search for a controller with a few constants."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pidlab.analysis.poles import frozen_unstable, has_poles
from pidlab.compiled import WIDTH
from pidlab.controllers import PID, Law
from pidlab.controllers.neural.law import summed_law
from pidlab.errors import require
from pidlab.learning.neural_pid.scoring import cell_costs, score
from pidlab.learning.neural_pid.task import Episodes, Task
from pidlab.plants import Array

TRAINING, VALIDATION, TEST = range(3)
"""The first entry of a seed, which keeps the three sets of episodes apart."""


def evolve(
    cost: Callable[[Array, int], Array],
    start: Array,
    spread: float,
    generations: int,
    population: int,
    seed: Any,
    final: float | None = None,
) -> Iterator[Array]:
    """Minimise `cost(candidates, generation)` by CMA-ES, and yield each generation's mean.

    With a `final` spread, the spread falls to it in a straight line. Left to itself on a noisy
    cost, it shrinks too early or wanders.
    """
    rng = np.random.default_rng(seed)
    options = {
        "popsize": population,
        "randn": lambda *shape: rng.standard_normal(shape),
        "seed": np.nan,
        "verbose": -9,
        "maxstd": 3.0,
    }
    strategy = require("cma", "train").CMAEvolutionStrategy(start, spread, options)
    for generation in range(generations):
        if final is not None:
            wanted = spread + (final - spread) * generation / generations
            strategy.sigma *= wanted / np.mean(strategy.stds)
        candidates = strategy.ask()
        strategy.tell(candidates, cost(np.array(candidates), generation).tolist())
        yield np.array(strategy.mean)


def search_widely(
    task: Task,
    build: Callable[[Array], Law],
    candidates: Array,
    *,
    seed: int = 0,
    starts: int = 6,
    generations: int = 60,
    reveal: bool = False,
    penalty: Callable[[Array], Any] = lambda rows: 0.0,
) -> Array:
    """Screen `candidates`, refine the best few, and choose among them on validation episodes.

    `build` turns rows of coordinates, in which 1 is a large step, into controllers.
    """

    def draw(count: int, key: tuple[int, ...], duration: float | None = task.practice) -> Episodes:
        cells = np.arange(4).repeat(count)
        return task.episodes(cells, key, varied=True, duration=duration, reveal=reveal)

    def cost(rows: Array, episodes: Episodes) -> Array:
        costs = cell_costs(score(task, build(rows), episodes), task.effort)
        return np.asarray(costs.mean(axis=0) + penalty(rows))

    def refine(start: Array, spread: float, count: int) -> Array:
        def fresh(rows: Array, generation: int) -> Array:
            return cost(rows, draw(count, (TRAINING, seed, generation)))

        means = list(evolve(fresh, start, spread, generations, WIDTH, seed))
        return np.asarray(np.mean(means[-(generations // 6 + 1) :], axis=0))

    best = candidates[np.argsort(cost(candidates, draw(2, (TRAINING, seed))))[:starts]]
    validation = draw(16, (VALIDATION, seed), None)
    found = np.array([*best, *(refine(start, 0.5, 2) for start in best)])
    winner = found[np.argmin(cost(found, validation))]
    finalists = np.array([winner, refine(winner, 0.15, 12)])
    return np.asarray(finalists[np.argmin(cost(finalists, validation))])


def unstable_at_rest(task: Task, gains: Any) -> Any:
    """Whether fixed `gains` have an unstable pole, if the plant can be linearised.

    An episode is too short to show the slow drift from an integral gain of the wrong sign.
    """
    plant, level = task.uncertain.plant, task.setpoint_ranges[0].mean()
    frozen = np.asarray(gains)[..., :4]
    return has_poles(plant) and frozen_unstable(plant, frozen, level, growth=1e-12 / task.dt)


def retune(
    task: Task, known: Sequence[Sequence[PID]] = (), *, seed: int = 0, generations: int = 60
) -> tuple[PID, ...]:
    """The best fixed PID for each loop, with its filter, set-point weights and anti-windup.

    The search covers gains of either sign over five decades, and any `known` PIDs.
    """
    rng, loops = np.random.default_rng(seed), task.loops
    idle = summed_law(np.zeros((loops, 6)), task.dt, task.limits, output=task.output)
    drift = np.median(score(task, idle, task.training(2, (TRAINING, seed))).rmse)
    spans = np.ptp(task.setpoint_ranges, axis=1)
    gain = np.ptp(task.limits) / np.where(task.tracking, spans, np.clip(drift, 1e-9, 1e9))
    time = np.sqrt(task.dt * (task.practice or task.duration))
    # Gains are the sinh of a coordinate: linear near zero and logarithmic far from it.
    units = 2e-3 * gain[:, None] * [1, 0.3 / time, 0.3 * time]

    def gains(rows: Array) -> Array:
        rows = np.clip(rows.reshape(len(rows), loops, 6), -20, 20)
        weights = np.where(task.tracking[:, None], 1 + rows[..., 4:] * [0.1, 0.5], [1, 0])
        tf = task.dt * np.sinh(rows[..., 3:4] / 2) ** 2
        return np.concatenate([units * np.sinh(rows[..., :3]), tf, weights], axis=-1)

    count = 32 * generations * loops**2
    rows = np.zeros((count + len(known), loops, 6))
    signs = rng.choice([-1, 1], (count, loops, 1)) * rng.choice([-1, 1, 1, 1], (count, loops, 3))
    rows[:count, :, :3] = signs * rng.uniform(0, 10, (count, loops, 3))
    rows[:count, :, 3] = rng.uniform(0, 5, (count, loops))
    for row, pids in zip(rows[count:], known, strict=True):
        given = np.array([pid.gains for pid in pids])
        row[:, :3] = np.arcsinh(given[:, :3] / units)
        row[:, 3] = 2 * np.arcsinh(np.sqrt(given[:, 3] / task.dt))

    def build(rows: Array) -> Law:
        return summed_law(gains(rows), task.dt, task.limits, output=task.output)

    def unstable(rows: Array) -> Any:
        return 10.0 * unstable_at_rest(task, gains(rows))

    flat = rows.reshape(len(rows), -1)
    best = search_widely(task, build, flat, seed=seed, generations=generations, penalty=unstable)
    return tuple(PID(*row) for row in gains(best[None])[0])
