"""Fit one hypothesis to a log's points, and score it against the others."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.identification import hypothesis as slots
from pidlab.identification.drift import QUIETEST, likeliest_noise
from pidlab.identification.first_response import FirstResponse
from pidlab.identification.hypothesis import DELAY, LAG, LEAD, Hypothesis, Start, Valve
from pidlab.identification.likelihood import NoiseModel, best_fit, whitened
from pidlab.identification.noise import row_to_row
from pidlab.identification.points import Points
from pidlab.identification.prediction import GAIN, LEVEL, Inputs, coded, responses

_CONDITION_CHARGE = 4.0
"""What each departure from a plain test must gain in misfit, beyond its parameters' charge.

Many are tried, so chance favours one of them more often than it would a single one."""

_CONTRARY_SIGN_CHARGE = 12.0
"""For a gain against the way that the measurement plainly went. Only strong data outweigh that."""

_RULED_OUT = 1e6
"""As for a gain against the controller's action, with which the loop would have run away."""

# Prior deviations of how far each thing moves the measurement, as shares of its range. Without
# them, a huge upset and a huge response of the wrong sign could cancel into any curve.
_START_SIZE, _DRIFT_SIZE, _LOAD_SIZE, _IMBALANCE_SIZE = 0.5, 0.3, 1.0, 1.0
_IN_AUTOMATIC = 30.0  # Feedback hides upsets from the measurement, so they may be far larger.

_SHORTEST_LAG = 0.1  # In rows. A shorter lag is a delay, as far as the log can tell.
_LONGEST_LAG = 100  # In lengths of the test. A longer lag is an integrator.

_LONGEST_LEAD = 0.25
"""In lengths of the test, for an integrator, or an inverse response that is not seen to turn."""

_WIDEST_RATIO = math.log(30)  # Between two gains of one valve.
_WIDEST_SLACK = 0.95  # Of the output's largest reversal. With more, the stem would hardly turn.
_SEEN_TURN = 2.0  # Deviations of the noise by which its turning must move the measurement.

_SETTLING_LAGS = 4  # A lag has then covered 98 % of its response.

_STEPS, _CLOSE_ENOUGH = 40, 0.02  # The most steps of a fit, and the misfit that it may leave.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A hypothesis with its fitted parameters, and the weights of its responses.

    `score` is the misfit plus a charge for each parameter: Schwarz's criterion. `gram` holds the
    misfit's curvature in the free parameters, and in its last entry the misfit.
    """

    hypothesis: Hypothesis
    parameters: Array
    weights: Array
    gram: Array
    score: float

    @property
    def misfit(self) -> float:
        return float(self.gram[-1, -1])

    @property
    def charge(self) -> float:
        return self.score - self.misfit

    @property
    def gain(self) -> float:
        return float(self.weights[GAIN])


class Freedom(NamedTuple):
    """The parameters that a hypothesis searches, with rows of their bounds, and natural sizes."""

    free: Array
    bounds: Array
    sizes: Array


class Fitter:
    """Fits hypotheses to `points`, all under the one model of the noise that it was last given."""

    def __init__(self, points: Points, plain: FirstResponse, automatic: bool) -> None:
        self.points, self.plain, self.automatic = points, plain, automatic
        self._sensor_noise = row_to_row(points.y)
        self.use(NoiseModel(1.0, 0.0, 1.0))

    def use(self, noise: NoiseModel) -> None:
        self.noise, points = noise, self.points
        self._whitened = whitened(points.t, points.counts, points.y, noise)

    def inputs(self, hypothesis: Hypothesis) -> Inputs:
        return (self.points.stepped if hypothesis.interpolated else None) or self.points.inputs

    def fit(
        self, hypothesis: Hypothesis, start: Array, held: int | None = None, steps: int = _STEPS
    ) -> Candidate:
        """Search from the parameters `start`, of which the one that is `held` stays."""
        free, bounds, sizes = self.freedom(hypothesis, start)
        if held is not None:
            bounds[:, free == held] = start[held]
        priors, points = self._priors(hypothesis), self.points
        given = coded(hypothesis), start, free, sizes, priors, points.t, *self._whitened
        moves, tolerance = tuple(self.inputs(hypothesis)), _CLOSE_ENOUGH / len(points.t)
        values, weights, gram = best_fit(given, moves, bounds, steps, tolerance)
        parameters = start.copy()
        parameters[free] = values
        charge = (len(free) + len(weights)) * math.log(len(points.t))
        charge += _CONDITION_CHARGE * hypothesis.conditions
        if self.automatic and hypothesis.valve.has_slack:
            # A stem that is never seen to turn would excuse any answer to a load.
            turn = self.widest_slack(hypothesis) - parameters[slots.SLACK]
            gain = abs(weights[GAIN]) * (points.observed if hypothesis.shape.integrating else 1)
            charge += 0.0 if gain * turn > _SEEN_TURN * self._sensor_noise else _RULED_OUT
        if weights[GAIN] * self.plain.sign < 0:
            charge += _RULED_OUT if self.plain.by_feedback else _CONTRARY_SIGN_CHARGE
        return Candidate(hypothesis, parameters, weights, gram, float(gram[-1, -1] + charge))

    def misfit(self, hypothesis: Hypothesis, parameters: Array) -> float:
        """The misfit with the best weights, at `parameters` as they are."""
        free, sizes, bounds = np.zeros(0, int), np.zeros(0), np.zeros((2, 0))
        priors, t = self._priors(hypothesis), self.points.t
        given = coded(hypothesis), parameters, free, sizes, priors, t, *self._whitened
        return float(best_fit(given, tuple(self.inputs(hypothesis)), bounds, 1, 0.0)[2][-1, -1])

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
        points, inputs, found = self.points, self.inputs(hypothesis), {}
        if hypothesis.valve == Valve.CURVED:
            others = range(slots.SLOPES + 1, slots.SLOPES + len(inputs.knots) - 1)
            found = dict.fromkeys(others, (-_WIDEST_RATIO, _WIDEST_RATIO, 1.0))
        elif hypothesis.valve == Valve.DIRECTIONAL:
            found = {slots.DOWNWARD: (-_WIDEST_RATIO, _WIDEST_RATIO, 1.0)}
        elif hypothesis.valve.has_slack:
            found = {slots.SLACK: (0.0, self.widest_slack(hypothesis), 0.2)}
        for slot in range(slots.LOAD_TIMES, slots.LOAD_TIMES + hypothesis.loads):
            found[slot] = *self.quiet_stretch(near[slot], near), bend
        for move in range(len(inputs.times) - 1 if hypothesis.shifted else 0):
            found[slots.SHIFTS + move] = -points.gap, points.gap, bend
        return found

    def widest_slack(self, hypothesis: Hypothesis) -> float:
        levels = np.append(0.0, self.inputs(hypothesis).levels)
        fall = (np.maximum.accumulate(levels) - levels).max()
        rise = (levels - np.minimum.accumulate(levels)).max()
        return _WIDEST_SLACK * float(min(rise, fall))

    def quiet_stretch(self, time: float, near: Array) -> tuple[float, float]:
        """The times about `time` at which a load could be told from the response to a step."""
        points = self.points
        edges = np.concatenate([points.t[:1], points.step_times + near[DELAY], points.t[-1:]])
        after = int(np.clip(np.searchsorted(edges, time), 1, len(edges) - 1))
        first, last = edges[after - 1], max(edges[after], edges[after - 1])
        # In manual, a load has the very shape of a step, whose response must therefore finish.
        lag = 0.0 if self.plain.by_feedback else math.exp(near[LAG])
        clear = min(_SETTLING_LAGS * (lag + points.sample_time), (last - first) / 4)
        return float(first + clear), float(last - clear / 2)

    def _priors(self, hypothesis: Hypothesis) -> Array:
        sizes = [math.inf] * (3 if len(self.points.inputs.other_times) else 2)
        if hypothesis.start != Start.AT_REST:
            sizes.append(_START_SIZE)
        if hypothesis.drifting:
            sizes.append(_IMBALANCE_SIZE if hypothesis.shape.integrating else _DRIFT_SIZE)
        sizes += [_LOAD_SIZE] * hypothesis.loads
        return 1 / (np.array(sizes) * (_IN_AUTOMATIC if self.automatic else 1.0)) ** 2

    def responses(self, candidate: Candidate, t: Array, inputs: Inputs | None = None) -> Array:
        moves = tuple(inputs or self.inputs(candidate.hypothesis))
        return responses(coded(candidate.hypothesis), candidate.parameters, moves, t)

    def residual(self, candidate: Candidate) -> Array:
        predicted = candidate.weights @ self.responses(candidate, self.points.t)
        return np.asarray(self.points.y - predicted)

    def noise_left_by(
        self, candidate: Candidate, restricted: bool = True
    ) -> tuple[NoiseModel, float]:
        """The likeliest noise if `candidate` is right, and its deviance."""
        points, x = self.points, candidate.parameters
        code, moves = coded(candidate.hypothesis), tuple(self.inputs(candidate.hypothesis))
        rows = responses(code, x, moves, points.t)
        predicted = candidate.weights @ rows
        free, _, sizes = self.freedom(candidate.hypothesis, x)
        nudged = x + 1e-4 * sizes[:, None] * np.eye(len(x))[free]
        slopes = [
            candidate.weights @ responses(code, y, moves, points.t) - predicted for y in nudged
        ]
        regressors = np.vstack([rows, *slopes]) if restricted else rows[LEVEL : LEVEL + 1]
        return likeliest_noise(
            points.t, points.counts, regressors, points.y - predicted, restricted
        )

    def as_white_noise(self, candidate: Candidate) -> NoiseModel:
        """White noise as large as all that `candidate` leaves."""
        variance = float(np.mean(self.points.counts * self.residual(candidate) ** 2))
        return NoiseModel(max(variance, QUIETEST), 0.0, 1.0)

    def deviance(self, candidate: Candidate) -> float:
        """A score that compares candidates which each have their own noise."""
        return self.noise_left_by(candidate, restricted=False)[1] + candidate.charge

    def gain_error(self, candidate: Candidate) -> float:
        """The gain's standard error while the searched parameters stay as they are."""
        points = self.points
        rows = self.responses(candidate, points.t)
        spans = (rows[:, -1] - rows[:, 0]) ** 2 * self._priors(candidate.hypothesis)
        rows = np.array([whitened(points.t, points.counts, row, self.noise)[0] for row in rows])
        gram = rows @ rows.T + np.diag(spans)
        scale = np.sqrt(np.diag(gram)) + 1e-150
        inverse = np.linalg.inv(gram / scale / scale[:, None] + 1e-12 * np.eye(len(gram)))
        return float(math.sqrt(abs(inverse[GAIN, GAIN])) / scale[GAIN])
