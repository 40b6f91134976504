"""A smooth model of the cost and the constraints near some gains, and its optimum by SQP."""

import math
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array, kernel
from pidlab.controllers.gains import PIDs
from pidlab.solvers.sqp import minimise, nudged
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.robust.variables import Variables

_NOISE_MARGIN = 1e-4  # The model's noise gain is exact, so this only covers the solver's tolerance.

_LARGEST_ROW = 10.0
"""An overshoot's row is cut off here, so that a loop that diverges cannot swamp the others."""

_CEILING_RANGE = 50.0  # In the logarithm of the cost: as good as no bound.

# The search without slopes: random points about the best so far, in a cloud that shrinks slowly
# while it finds better ones and quickly when it does not.
_PROBES, _FIRST_SPREAD, _LAST_SPREAD = 32, 0.5, 0.003
_SLOW_SHRINK, _QUICK_SHRINK, _BETTER = 0.95, 0.6, 1e-3
_PENALTY, _SLACK = 1e3, 1e-5


class SafetyMargins(NamedTuple):
    """The shares of its limits that a model leaves unused."""

    ms: Array
    """For each watched plant."""
    overshoot: float


class Move(NamedTuple):
    """A model's optimum, the share of the cost that it saves, and if the reach held it back."""

    pids: PIDs
    saved: float
    at_edge: bool


class LocalModel:
    """The problem near the gains `centre`, with Ms on the `watched` plants alone."""

    def __init__(
        self, constraints: Constraints, centre: PIDs, watched: list[int], margins: SafetyMargins
    ) -> None:
        self._constraints, self._centre = constraints, centre
        self._objective, self._variables = (
            constraints.problem.objective,
            Variables(constraints.problem, centre),
        )
        self._distances = constraints.ms.distances_near(centre, watched)
        # The last back end is the one closest to the real loop, and gives the cost.
        *others, costing = constraints.backends
        self._steps = costing.near(centre)
        self._other_steps = [backend.near(centre, costed=False) for backend in others]
        self._least_distances, limit = 1 + margins.ms, self._objective.max_overshoot
        self._most_overshoot = math.inf if limit is None else limit * (1 - margins.overshoot)
        self._cost_rows = 1

    def table(self, points: Array) -> Array:
        """A column for each point: the rows of the cost, then constraints that must be >= 0."""
        gains = self._variables.gains(points)
        cost, overshoots = self._steps(gains)
        for steps in self._other_steps:
            overshoots = np.vstack([overshoots, steps(gains).overshoots])
        self._cost_rows = len(cost)
        distances = self._distances(gains)
        rows = _stacked(cost, distances, self._least_distances, overshoots, self._most_overshoot)
        if self._objective.max_noise_gain is None:
            return rows
        noise = -np.log(self._constraints.noise_shares(gains)) - _NOISE_MARGIN
        return np.concatenate([rows, noise[None]])

    def _cost(self, point: Array) -> float:
        return float(self.table(point[None])[: self._cost_rows].max())

    def solve(self, reach: float, resume: PIDs) -> Move:
        """The optimum within `reach` of the centre, searched for from the gains `resume`."""
        variables = self._variables
        bounds, start = variables.bounds(reach), np.zeros(len(variables))
        if resume is not self._centre:
            start = np.clip(variables.point(resume), bounds[:, 0], bounds[:, 1])
        first_table = self.table(nudged(start))
        first_cost = first_table[: self._cost_rows, 0].max()
        before = first_cost if resume is self._centre else self._cost(0 * start)
        if self._cost_rows == 1:
            point, after = minimise(self.table, start, bounds, first_table)
        else:
            point = self._minimise_worst_case(start, first_cost, bounds)
            after = self._cost(point)
        if self._objective.cost:
            point = self._probe(point, bounds)
            after = self._cost(point)
        pids = variables.gains(point[None])[0]
        return Move(pids, float(before - after), variables.at_edge(point, reach))

    def _minimise_worst_case(self, start: Array, cost: float, bounds: Array) -> Array:
        """A worst case has creases. So minimise one more variable, a ceiling above every cost."""

        def table(points: Array) -> Array:
            ceiling, rows = points[:, -1], self.table(np.ascontiguousarray(points[:, :-1]))
            rows[: self._cost_rows] = ceiling - rows[: self._cost_rows]
            return np.vstack([ceiling, rows])

        start = np.append(start, cost)
        bounds = np.vstack([bounds, [cost - _CEILING_RANGE, cost + _CEILING_RANGE]])
        return minimise(table, start, bounds, table(nudged(start)))[0][:-1]

    def _probe(self, point: Array, bounds: Array) -> Array:
        """Search on without slopes: a user's cost may have kinks, jumps or flat stretches."""

        def merit(points: Array) -> Array:
            costs, constraints = np.split(self.table(points), [self._cost_rows])
            broken = np.minimum(constraints + _SLACK, 0).sum(axis=0)
            return np.asarray(costs.max(axis=0) - _PENALTY * broken)

        rng, points = np.random.default_rng(0), np.array([point, 0 * point])
        merits, spread = merit(points), _FIRST_SPREAD
        point, least = points[merits.argmin()], merits.min()
        while spread > _LAST_SPREAD:
            points = np.clip(point + spread * rng.normal(size=(_PROBES, len(point))), *bounds.T)
            merits = merit(points)
            spread *= _SLOW_SHRINK if merits.min() < least - _BETTER else _QUICK_SHRINK
            if merits.min() < least:
                point, least = points[merits.argmin()], merits.min()
        return point


@kernel
def _stacked(
    cost: Array, distances: Array, least: Array, overshoots: Array, highest: float
) -> Array:
    """The rows of the cost, then the room that each distance and each overshoot has left."""
    costs, (plants, bands, candidates) = len(cost), distances.shape
    rows = np.empty((costs + plants * bands + len(overshoots), candidates))
    for n in range(candidates):
        for i in range(costs):
            rows[i, n] = cost[i, n]
        for plant in range(plants):
            for band in range(bands):
                rows[costs + plant * bands + band, n] = distances[plant, band, n] - least[plant]
        for i in range(len(overshoots)):
            room = (highest - overshoots[i, n]) / 100
            rows[costs + plants * bands + i, n] = max(min(room, _LARGEST_ROW), -_LARGEST_ROW)
    return rows
