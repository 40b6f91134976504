"""Which parameters a hypothesis may search on a given log, and between which bounds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.identification import hypothesis as slots
from pidlab.identification.first_response import FirstResponse
from pidlab.identification.hypothesis import DELAY, LAG, LEAD, Hypothesis, Valve
from pidlab.identification.points import Points

_SHORTEST_LAG = 0.1  # In rows. A shorter lag is a delay, as far as the log can tell.
_LONGEST_LAG = 100  # In lengths of the test. A longer lag is an integrator.

_LONGEST_LEAD = 0.25
"""In lengths of the test, for an integrator, or an inverse response that is not seen to turn."""

_WIDEST_RATIO = math.log(30)  # Between two gains of one valve.
_WIDEST_SLACK = 0.95  # Of the output's largest reversal. With more, the stem would hardly turn.

_SETTLING_LAGS = 4  # A lag has then covered 98 % of its response.


class Freedom(NamedTuple):
    """The parameters that a hypothesis searches, with rows of their bounds, and natural sizes."""

    free: Array
    bounds: Array
    sizes: Array


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """For a log's `points`, with its `plain` first response, in manual or `automatic`."""

    points: Points
    plain: FirstResponse
    automatic: bool

    def freedom(self, hypothesis: Hypothesis, near: Array) -> Freedom:
        points, (lags, zero, integrating) = self.points, hypothesis.shape
        row, observed = points.sample_time, points.observed
        shortest = math.log(_SHORTEST_LAG * row)
        longest = math.log(max(observed / 4 if integrating else _LONGEST_LAG * observed, row))
        # The time over which the response bends: the size of a change in its delay or its lead.
        bend = min(math.exp(near[LAG]) + row, observed) / 4
        # In automatic, a response that came before its move would be the controller's.
        earliest = 0.0 if self.automatic else -points.gap
        found = {
            LAG: (shortest, longest, 1.0),
            DELAY: (earliest, min(self.plain.longest_delay, observed - row), bend),
        }
        found |= dict.fromkeys(
            (slots.SECOND, slots.THIRD)[: lags - 1], (shortest, math.log(observed), 1.0)
        )
        if zero:
            reach = _LONGEST_LEAD * observed
            inverse = observed if self.plain.turns_back else reach
            found[LEAD] = -inverse, reach if integrating else observed, bend
        if len(points.inputs.other_times):
            found[slots.OTHER_LAG] = shortest, longest, 1.0
            found[slots.OTHER_DELAY] = 0.0, observed / 2, bend
        found |= self._freedom_of_conditions(hypothesis, near, bend)
        table = np.array(list(found.values())).T
        return Freedom(np.array(list(found)), np.ascontiguousarray(table[:2]), table[2].copy())

    def _freedom_of_conditions(
        self, hypothesis: Hypothesis, near: Array, bend: float
    ) -> dict[int, tuple[float, float, float]]:
        points, inputs, found = self.points, self.points.inputs_for(hypothesis), {}
        if hypothesis.valve == Valve.CURVED:
            others = range(slots.SLOPES + 1, slots.SLOPES + len(inputs.knots) - 1)
            found = dict.fromkeys(others, (-_WIDEST_RATIO, _WIDEST_RATIO, 1.0))
        elif hypothesis.valve == Valve.DIRECTIONAL:
            found = {slots.DOWNWARD: (-_WIDEST_RATIO, _WIDEST_RATIO, 1.0)}
        elif hypothesis.valve.has_slack:
            found = {slots.SLACK: (0.0, self.widest_slack(hypothesis), 0.2)}
        for slot in range(slots.LOAD_TIMES, slots.LOAD_TIMES + hypothesis.loads):
            found[slot] = *self._quiet_stretch(near[slot], near), bend
        for move in range(len(inputs.times) - 1 if hypothesis.shifted else 0):
            found[slots.SHIFTS + move] = -points.gap, points.gap, bend
        return found

    def widest_slack(self, hypothesis: Hypothesis) -> float:
        levels = np.append(0.0, self.points.inputs_for(hypothesis).levels)
        fall = (np.maximum.accumulate(levels) - levels).max()
        rise = (levels - np.minimum.accumulate(levels)).max()
        return _WIDEST_SLACK * float(min(rise, fall))

    def _quiet_stretch(self, time: float, near: Array) -> tuple[float, float]:
        """The times about `time` at which a load could be told from the response to a step."""
        points = self.points
        edges = np.concatenate([points.t[:1], points.step_times + near[DELAY], points.t[-1:]])
        after = int(np.clip(np.searchsorted(edges, time), 1, len(edges) - 1))
        first, last = edges[after - 1], max(edges[after], edges[after - 1])
        # In manual, a load has the very shape of a step, whose response must therefore finish.
        lag = 0.0 if self.plain.by_feedback else math.exp(near[LAG])
        clear = min(_SETTLING_LAGS * (lag + points.sample_time), (last - first) / 4)
        return float(first + clear), float(last - clear / 2)
