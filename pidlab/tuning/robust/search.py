"""Minimise a cost within limits on Ms, overshoot and noise, for one loop or several, by SQP.

The variables are the logarithms of the gains, so no unit matters. The search moves in rounds
from one checked point to the next, and therefore never ends on gains that break a promise.
Gains are flat arrays, with (kp, ki, kd, tf) for each loop in turn.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from pidlab.compiled import kernel
from pidlab.controllers.gains import FILTER_RATIO
from pidlab.plants import Array
from pidlab.solvers.sqp import minimise, nudged
from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.feasible import LONGEST_FILTER

_REACH = math.log(4)
_ROUNDS = 40
_WATCHED = 3
_PROBES = 32


class Measured(NamedTuple):
    """Smooth measures, each with one column for each row of gains."""

    cost: Array
    """On a logarithmic scale. If there are several rows, the highest counts."""
    distances: Array
    """Of shape (watched plants, bands, rows), and at least one where Ms is within its limit."""
    overshoots: Array


Local: TypeAlias = Callable[[Array], Measured]


class Limits(Protocol):
    """The exact checks, as `Promises` makes them. Each is a share of its limit."""

    nominals: int
    objective: Objective

    def peaks(self, gains: Array) -> Array: ...
    def overshoot(self, gains: Array) -> float: ...
    def noise(self, gains: Array) -> Array: ...
    def kept(self, gains: Array) -> bool: ...


class Search(NamedTuple):
    """`near(centre, watched)` measures gains close to `centre`, with Ms on the plants listed.

    A `rough` cost may have kinks, jumps or flat stretches, as a settling time does.
    """

    limits: Limits
    near: Callable[[Array, list[int]], Local]
    free: Array
    rough: bool = False


def free_gains(problem: Problem) -> Array:
    """Which of (kp, ki, kd, tf) the search may move. Only a limit on noise frees the filter."""
    quiet = problem.objective is not None and problem.objective.max_noise_gain is not None
    free = True, problem.integral, problem.derivative, problem.derivative and quiet
    return np.array([i for i in range(4) if free[i]])


def descend(search: Search, best: Array, feasible: bool = True) -> Array:
    """Improve on gains until a round ends inside its box or gains nothing.

    If they are not `feasible`, they come back unchanged unless a round finds gains that are.
    """
    promises = search.limits
    nominals, peaks = promises.nominals, promises.peaks(best)
    worst = nominals + (-peaks[nominals:]).argsort()[:_WATCHED]
    watched = [*range(nominals), *worst.tolist()]
    # Room for the errors of the smooth measures: for each plant's Ms, and last for overshoot.
    reach, margins, resume = _REACH, np.array([2e-4] * len(peaks) + [0.01]), best
    for _ in range(_ROUNDS):
        trial, gained, at_edge = _Round(search, watched, best, margins).solve(reach, resume)
        peaks, resume = promises.peaks(trial), trial
        culprit = int(peaks.argmax())
        if peaks[culprit] > 1 and culprit not in watched:
            watched.append(culprit)
            resume = trial if peaks[culprit] < 1.5 else best
        elif 1 < peaks[culprit] < 1.01:
            margins[:-1] += 1.5 * np.maximum(peaks - 1, 0)
        elif peaks[culprit] <= 1 and 1 < (excess := promises.overshoot(trial)) < 1.3:
            margins[-1] += 1.2 * (excess - 1) + 1e-3
        elif (gained < 0 and feasible) or peaks[culprit] > 1 or not promises.kept(trial):
            reach, resume = reach / 3, best
            if reach < 1e-3:
                break
        else:
            best, finished, feasible = trial, feasible and (not at_edge or gained < 2e-4), True
            if finished:
                break
    return best


class _Round:
    """The problem near the gains `centre`, with a step and a frequency grid chosen for there."""

    def __init__(self, search: Search, watched: list[int], centre: Array, margins: Array) -> None:
        self.promises, self.centre, self.rough = search.limits, centre, search.rough
        self.least, limit = 1 + margins[watched], search.limits.objective.max_overshoot
        self.highest = math.inf if limit is None else limit * (1 - margins[-1])
        self.free, self.measure = search.free, search.near(centre, watched)

    def gains(self, x: Array) -> Array:
        """Rows of gains from rows of log changes in kp, ki, kd and the filter's relative length."""
        return _moved(self.centre, self.free, x)

    def table(self, x: Array) -> Array:
        """A column for each row of `x`: the cost's `terms`, then constraints (at least zero)."""
        gains, objective = self.gains(x), self.promises.objective
        cost, distances, overshoots = self.measure(gains)
        self.terms = len(cost)
        rows = _stacked(cost, distances, self.least, overshoots, self.highest)
        if objective.max_noise_gain is None:
            return rows
        return np.concatenate([rows, -np.log(self.promises.noise(gains))[None] - 1e-4])

    def cost(self, x: Array) -> float:
        return float(self.table(x[None])[: self.terms].max())

    def _under_a_ceiling(self, points: Array) -> Array:
        """A worst case without its creases: the last variable is the cost, and above every term."""
        table = self.table(np.ascontiguousarray(points[:, :-1]))
        table[: self.terms] = points[:, -1] - table[: self.terms]
        return np.vstack([points[:, -1], table])

    def solve(self, reach: float, resume: Array) -> tuple[Array, float, bool]:
        """The optimum within `reach`, the share of cost it saves, and if the box held it back."""
        free = self.free.tolist()
        bounds, start = np.array([(-reach, reach)] * len(free)), np.zeros(len(free))
        for i in (i for i, which in enumerate(free) if which % 4 == 3):
            kp, _, kd, tf = self.centre[self.free[i] - 3 : self.free[i] + 1]
            stretch = math.log(tf * FILTER_RATIO * kp / kd)
            bounds[i] = min(-stretch, 0.0), max(math.log(LONGEST_FILTER) - stretch, 0.0)
        if resume is not self.centre:
            with np.errstate(invalid="ignore"):
                logs = np.log(resume / self.centre)
            logs[3::4] -= logs[2::4] - logs[::4]
            start = np.clip(logs[self.free], bounds[:, 0], bounds[:, 1])
        found = self.table(nudged(start))
        first = found[: self.terms, 0].max()
        before = first if resume is self.centre else self.cost(0 * start)
        if self.terms == 1:
            x, after = minimise(self.table, start, bounds, found)
        else:
            start, wider = np.append(start, first), np.vstack([bounds, [first - 50, first + 50]])
            found = self._under_a_ceiling(nudged(start))
            x = minimise(self._under_a_ceiling, start, wider, found)[0][:-1]
        if self.rough:
            x = self._probe(x, bounds)
        if self.rough or self.terms > 1:
            after = self.cost(x)
        moves = zip(free, x.tolist(), strict=True)
        at_edge = any(which % 4 < 3 and abs(move) > 0.999 * reach for which, move in moves)
        return self.gains(x[None])[0], float(before - after), at_edge

    def _probe(self, x: Array, bounds: Array) -> Array:
        """Search on from `x` without slopes."""

        def merit(points: Array) -> Array:
            table = self.table(points)
            broken = np.minimum(table[self.terms :] + 1e-5, 0)
            return np.asarray(table[: self.terms].max(axis=0) - 1e3 * broken.sum(axis=0))

        rng, points = np.random.default_rng(0), np.array([x, 0 * x])
        merits, spread = merit(points), 0.5
        x, least = points[merits.argmin()], merits.min()
        while spread > 0.003:
            points = np.clip(x + spread * rng.normal(size=(_PROBES, len(x))), *bounds.T)
            merits = merit(points)
            spread *= 0.95 if merits.min() < least - 1e-3 else 0.6
            if merits.min() < least:
                x, least = points[merits.argmin()], merits.min()
        return x


@kernel
def _moved(centre: Array, free: Array, x: Array) -> Array:
    gains = np.empty((len(x), len(centre)))
    for row in range(len(x)):
        factors = np.ones(len(centre))
        for i in range(len(free)):
            factors[free[i]] = math.exp(x[row, i])
        for i in range(len(centre)):
            # The filter keeps its length beside the derivative time, kd / kp, unless it is freed.
            along = factors[i - 1] / factors[i - 3] if i % 4 == 3 else 1.0
            gains[row, i] = centre[i] * factors[i] * along
    return gains


@kernel
def _stacked(
    cost: Array, distances: Array, least: Array, overshoots: Array, highest: float
) -> Array:
    terms, (plants, bands, count) = len(cost), distances.shape
    rows = np.empty((terms + plants * bands + len(overshoots), count))
    for n in range(count):
        for i in range(terms):
            rows[i, n] = cost[i, n]
        for i in range(plants * bands):
            rows[terms + i, n] = distances[i // bands, i % bands, n] - least[i // bands]
        for i in range(len(overshoots)):
            spare = (highest - overshoots[i, n]) / 100
            rows[terms + plants * bands + i, n] = max(min(spare, 10), -10)
    return rows
