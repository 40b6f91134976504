"""Make training data for a neural rule: optimise a plant's gains, or score given gains on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pidlab.analysis.stability import stable
from pidlab.errors import InputError
from pidlab.learning.rules.family import Family
from pidlab.parallel import run_jobs
from pidlab.plants import Array, Scenarios
from pidlab.simulation.time_scales import time_scales
from pidlab.tuning.costs import expected_costs
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.stochastic import stochastic

_CHUNK = 50
"""Classes in one job: enough to repay sending it to another process."""

_FEW_DRAWS = 16  # A label's cost only sets the scale of the network's outputs.
_FRESH_DRAWS = 128  # Within the limits on Ms, costs vary little from plant to plant.


@dataclass(frozen=True)
class Labels:
    """Classes as the optimiser solved them.

    A row of `solved` holds the unsigned (kp, ki, kd, tf), their cost, and the loop's time scale.
    """

    states: Array
    solved: Array

    @property
    def gains(self) -> Array:
        return self.solved[:, :4]

    @property
    def sizes(self) -> Array:
        """The gains and the cost, with each gain raised to where it would start to matter."""
        (kp, ki, kd, _, _, time), sizes = self.solved.T, self.solved[:, :5].copy()
        whole = kp + ki * time + kd / time
        sizes[:, :3] += (whole * [0.1 + 0 * time, 0.002 / time, 0.1 * time]).T
        return sizes

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.states[rows], self.solved[rows])


def each_class(
    function: Callable[..., Any], family: Family, states: Array, *columns: Array, **jobs: Any
) -> Array:
    """Stack `function(problem, *row)` over the classes. `jobs` goes to `run_jobs`."""
    chunks = [
        (start, *(part[start : start + _CHUNK] for part in (states, *columns)))
        for start in range(0, len(states), _CHUNK)
    ]
    return np.concatenate(run_jobs(partial(_chunk, function, family), chunks, **jobs))


def _chunk(function: Callable[..., Any], family: Family, chunk: tuple[Any, ...]) -> Array:
    found = []
    for index, (state, *row) in enumerate(zip(*chunk[1:], strict=True), chunk[0]):
        # Random draws differ from class to class. Sobol draws do not, so labels vary smoothly.
        problem = family.problem(state, index * (family.aim.sampling == "random"))
        found.append(function(problem, *row))
    return np.array(found)


def label(family: Family, states: Array, **jobs: Any) -> Labels:
    """Solve each class with the optimiser, leaving out those that have no solution."""
    solved = each_class(_solve, family, states, **jobs)
    kept = np.isfinite(solved[:, 0])
    if kept.mean() < 0.5 or set(states[kept, -2]) != set(states[:, -2]):
        try:
            stochastic(family.problem(states[~kept][0]))
        except InputError as error:
            raise InputError(
                f"The optimiser cannot tune {1 - kept.mean():.0%} of this family. For one: {error}"
            ) from None
    return Labels(states[kept], solved[kept])


def _solve(problem: Problem) -> Array:
    try:
        pid = stochastic(problem).pid
        gains = abs(pid.gains[:4])
        cost = costs_of(problem, gains[None], problem.uncertainty.draw(_FEW_DRAWS), gains)
    except InputError:
        return np.full(6, np.nan)
    return np.array([*gains, *cost, time_scales(problem.model.factors, pid).fast])


def costs_of(problem: Problem, sizes: Array, draws: Scenarios, near: Array) -> Array:
    """The objective over `draws` for rows of unsigned gains, which are close to `near`."""
    return expected_costs(problem, problem.signed(sizes), draws, problem.signed(near)[0][0])


def rivals_costs(family: Family, states: Array, gains: Array, **jobs: Any) -> Array:
    """Score gains of shape (classes, rivals, 4) on draws that no tuning has seen.

    The first rival sets the time step. Gains that are not numbers cost infinitely much.
    """
    return each_class(_fresh, family, states, abs(gains), **jobs)


def _fresh(problem: Problem, gains: Array) -> Array:
    problem, usable = replace(problem, seed=0), np.isfinite(gains.sum(axis=1))
    if isinstance(problem.objective, Equation10):
        (draws,) = problem.fresh_draws()
    else:
        (draws,), nominal = (
            problem.fresh_draws(_FRESH_DRAWS),
            problem.model.factors.times(problem.sign),
        )
        usable[usable] = [stable(nominal, row)[0] for row in gains[usable]]
    found = np.full(len(gains), math.inf)
    if usable.any():
        found[usable] = costs_of(problem, gains[usable], draws, gains[usable][0])
    return found
