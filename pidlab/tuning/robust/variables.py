"""The numbers that a search moves: the logarithms of the gains, so that no unit matters."""

import math

import numpy as np

from pidlab.compiled import Array, kernel
from pidlab.controllers.gains import FILTER_RATIO, KD, KI, KP, TF, Gains, PIDs
from pidlab.tuning.problem import Problem

LONGEST_FILTER = 20.0
"""How many times its usual length the derivative filter may grow, to meet a limit on noise.

The filter is then twice the derivative time, and the derivative has little effect left.
"""


class Variables:
    """Changes from the gains `centre`, in each term that a tuned controller has.

    The filter keeps its length beside the derivative time. Only a limit on noise frees it, and
    its variable is then that relative length.
    """

    def __init__(self, problem: Problem, centre: PIDs) -> None:
        self._centre, self._table = centre, Gains.of(centre).table[0]
        filter_is_free = problem.objective.max_noise_gain is not None
        self._places = [
            (controller, column)
            for controller, pid in enumerate(centre[: problem.system.setpoints])
            for column, free in {
                KP: True,
                KI: pid.ki,
                KD: pid.kd,
                TF: filter_is_free and pid.kd,
            }.items()
            if free
        ]
        self._place_table = np.array(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def gains(self, points: Array) -> Gains:
        """A candidate for each row of `points`."""
        return Gains(_moved(self._table, self._place_table, points))

    def point(self, pids: PIDs) -> Array:
        """The inverse of `gains`."""
        return np.array(
            [_logarithm(pids, *place) - _logarithm(self._centre, *place) for place in self._places]
        )

    def bounds(self, reach: float) -> Array:
        """A row (low, high) for each variable: within `reach`, or the filter's own range."""
        bounds = np.array([(-reach, reach)] * len(self))
        for i, (controller, column) in enumerate(self._places):
            if column == TF:
                length = _logarithm(self._centre, controller, TF)
                bounds[i] = min(-length, 0.0), max(math.log(LONGEST_FILTER) - length, 0.0)
        return bounds

    def at_edge(self, point: Array, reach: float) -> bool:
        """Whether a gain has moved as far as `reach` lets it."""
        moves = zip(self._places, point.tolist(), strict=True)
        return any(column != TF and abs(move) > 0.999 * reach for (_, column), move in moves)


def _logarithm(pids: PIDs, controller: int, column: int) -> float:
    pid = pids[controller]
    if column == TF:
        return math.log(pid.tf * FILTER_RATIO * pid.kp / pid.kd)
    return math.log(abs((pid.kp, pid.ki, pid.kd)[column]))


@kernel
def _moved(centre: Array, places: Array, points: Array) -> Array:
    controllers, columns = centre.shape
    table = np.ones((len(points), controllers, columns))
    for row in range(len(points)):
        for i in range(len(places)):
            table[row, places[i, 0], places[i, 1]] = math.exp(points[row, i])
        for controller in range(controllers):
            factors = table[row, controller]
            factors[TF] *= factors[KD] / factors[KP]
            for column in range(columns):
                factors[column] *= centre[controller, column]
    return table
