"""Search for controllers by an evolution strategy, and find a task's best fixed PID."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pidlab.analysis.poles import frozen_unstable, has_poles
from pidlab.compiled import WIDTH
from pidlab.controllers import PID, Law
from pidlab.controllers.neural.law import summed_law
from pidlab.errors import require
from pidlab.learning.neural_pid.scoring import cell_costs, score
from pidlab.learning.neural_pid.task import Episodes, Task, each_cell
from pidlab.plants import Array

TRAINING, VALIDATION, TEST = range(3)
"""The first entry of a seed, which keeps the three sets of episodes apart."""

# Searches use coordinates in which 1 is a large step.
_WIDEST_SPREAD = 3.0  # Keeps a coordinate that hardly matters from running away.
_ROUGH_SPREAD, _FINE_SPREAD = 0.5, 0.15
# Episodes in each cell. More give a steadier cost, so they are spent on the last few candidates.
_ROUGH_EPISODES, _FINE_EPISODES, _VALIDATION_EPISODES = 2, 12, 16
_AVERAGED_PART = 6  # The last sixth of a search's means are averaged, to remove their jitter.

# A PID's coordinates. Gains are the sinh of theirs: linear near zero and logarithmic far from it.
_GAINS, _FILTER, _WEIGHTS, _COORDINATES = slice(0, 3), 3, slice(4, 6), 6
_GAIN_UNIT = 2e-3  # Of the gain at which a typical error spans the actuator's range.
_TIME_SHARE = 0.3  # The units of ki and kd beside kp's, at the task's time scale.
_WEIGHT_STEPS = (0.1, 0.5)  # The change in the set-point weights b and c for a step of 1.
_LARGEST_COORDINATE = 20  # Keeps the sinh far from overflow.
_GAIN_DRAWS, _FILTER_DRAWS = (0, 10), (0, 5)  # Up to 11,000 units, and up to 37 samples.
_RELATIVE_SIGNS = (-1, 1, 1, 1)  # The gains of a good PID mostly share their sign, but not always.
_CANDIDATES_PER_GENERATION = 32  # So that screening grows with the budget for refining.
_DRIFT_RANGE = (1e-9, 1e9)  # For a plant that stays at rest, or diverges, with no controller.

_INSTABILITY_PENALTY = 10.0
"""Costs are logarithms, so an unstable PID counts as having 22,000 times its error."""

_NEGLIGIBLE_GROWTH = 1e-12
"""Per sample. A pole at the origin may be computed as lying this far to the right."""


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
        "maxstd": _WIDEST_SPREAD,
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
        return task.episodes(each_cell(count), key, varied=True, duration=duration, reveal=reveal)

    def cost(rows: Array, episodes: Episodes) -> Array:
        costs = cell_costs(score(task, build(rows), episodes), task.effort)
        return np.asarray(costs.mean(axis=0) + penalty(rows))

    def refine(start: Array, spread: float, count: int) -> Array:
        def fresh(rows: Array, generation: int) -> Array:
            return cost(rows, draw(count, (TRAINING, seed, generation)))

        means = list(evolve(fresh, start, spread, generations, WIDTH, seed))
        averaged = generations // _AVERAGED_PART + 1
        return np.asarray(np.mean(means[-averaged:], axis=0))

    screening_costs = cost(candidates, draw(_ROUGH_EPISODES, (TRAINING, seed)))
    shortlist = candidates[np.argsort(screening_costs)[:starts]]
    validation = draw(_VALIDATION_EPISODES, (VALIDATION, seed), None)
    refined = [refine(start, _ROUGH_SPREAD, _ROUGH_EPISODES) for start in shortlist]
    found = np.array([*shortlist, *refined])
    winner = found[np.argmin(cost(found, validation))]
    finalists = np.array([winner, refine(winner, _FINE_SPREAD, _FINE_EPISODES)])
    return np.asarray(finalists[np.argmin(cost(finalists, validation))])


def unstable_at_rest(task: Task, gains: Any) -> Any:
    """Whether fixed `gains` have an unstable pole, if the plant can be linearised.

    An episode is too short to show the slow drift from an integral gain of the wrong sign.
    """
    plant, level = task.uncertain.plant, task.setpoint_ranges[0].mean()
    frozen = np.asarray(gains)[..., :4]
    growth = _NEGLIGIBLE_GROWTH / task.dt
    return has_poles(plant) and frozen_unstable(plant, frozen, level, growth=growth)


def retune(
    task: Task, known: Sequence[Sequence[PID]] = (), *, seed: int = 0, generations: int = 60
) -> tuple[PID, ...]:
    """The best fixed PID for each loop, with its filter, set-point weights and anti-windup.

    The search covers gains of either sign over five decades, and any `known` PIDs.
    """
    units = _gain_units(task, seed)
    count = _CANDIDATES_PER_GENERATION * generations * task.loops**2
    known_points = [_point_for(task, units, pids) for pids in known]
    candidates = np.array([*_random_points(count, task.loops, seed), *known_points])

    def build(points: Array) -> Law:
        gains = _gains_at(task, units, points)
        return summed_law(gains, task.dt, task.limits, output=task.output)

    def penalty(points: Array) -> Any:
        return _INSTABILITY_PENALTY * unstable_at_rest(task, _gains_at(task, units, points))

    best = search_widely(
        task, build, candidates, seed=seed, generations=generations, penalty=penalty
    )
    return tuple(PID(*gains) for gains in _gains_at(task, units, best[None])[0])


def _gain_units(task: Task, seed: int) -> Array:
    """For each loop, a small (kp, ki, kd) in the plant's units.

    The typical error is the set-point's range or, where that is fixed, the drift with no control.
    """
    idle = summed_law(np.zeros((task.loops, 6)), task.dt, task.limits, output=task.output)
    drift = np.median(score(task, idle, task.training(_ROUGH_EPISODES, (TRAINING, seed))).rmse)
    spans = np.ptp(task.setpoint_ranges, axis=1)
    gain = np.ptp(task.limits) / np.where(task.tracking, spans, np.clip(drift, *_DRIFT_RANGE))
    time = np.sqrt(task.dt * (task.practice or task.duration))
    return np.asarray(_GAIN_UNIT * gain[:, None] * [1, _TIME_SHARE / time, _TIME_SHARE * time])


def _gains_at(task: Task, units: Array, points: Array) -> Array:
    """(kp, ki, kd, tf, b, c) for each of `points` and each loop."""
    points = points.reshape(len(points), task.loops, _COORDINATES)
    points = np.clip(points, -_LARGEST_COORDINATE, _LARGEST_COORDINATE)
    gains = units * np.sinh(points[..., _GAINS])
    filter_time = task.dt * np.sinh(points[..., [_FILTER]] / 2) ** 2
    weights = np.where(task.tracking[:, None], 1 + points[..., _WEIGHTS] * _WEIGHT_STEPS, [1, 0])
    return np.concatenate([gains, filter_time, weights], axis=-1)


def _point_for(task: Task, units: Array, pids: Sequence[PID]) -> Array:
    """The point with the gains and filters of `pids`, one for each loop."""
    point = np.zeros((task.loops, _COORDINATES))
    point[:, _GAINS] = np.arcsinh(np.array([pid.gains[:3] for pid in pids]) / units)
    point[:, _FILTER] = 2 * np.arcsinh(np.sqrt(np.array([pid.tf for pid in pids]) / task.dt))
    return point.ravel()


def _random_points(count: int, loops: int, seed: int) -> Array:
    rng, points = np.random.default_rng(seed), np.zeros((count, loops, _COORDINATES))
    signs = rng.choice([-1, 1], (count, loops, 1)) * rng.choice(_RELATIVE_SIGNS, (count, loops, 3))
    points[..., _GAINS] = signs * rng.uniform(*_GAIN_DRAWS, (count, loops, 3))
    points[..., _FILTER] = rng.uniform(*_FILTER_DRAWS, (count, loops))
    return points.reshape(count, -1)
