"""Fit one hypothesis to a log's points, and score it against the others."""

import math
from dataclasses import dataclass

import numpy as np

from pidlab.compiled import Array
from pidlab.identification import hypothesis as slots
from pidlab.identification.drift import QUIETEST, likeliest_noise
from pidlab.identification.first_response import FirstResponse
from pidlab.identification.hypothesis import Hypothesis, Start
from pidlab.identification.likelihood import NoiseModel, best_fit, whitened
from pidlab.identification.noise import row_to_row
from pidlab.identification.points import Points
from pidlab.identification.prediction import GAIN, LEVEL, Inputs, coded, responses
from pidlab.identification.search_space import SearchSpace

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

_SEEN_TURN = 2.0
"""A stem is seen to turn if that moves the measurement by so many deviations of its noise."""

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


class Fitter:
    """Fits hypotheses to `points`, all under the one model of the noise that it was last given."""

    def __init__(self, points: Points, plain: FirstResponse, automatic: bool) -> None:
        self.points, self.plain, self.automatic = points, plain, automatic
        self.space = SearchSpace(points, plain, automatic)
        self._sensor_noise = row_to_row(points.y)
        self.use(NoiseModel(1.0, 0.0, 1.0))

    def use(self, noise: NoiseModel) -> None:
        self.noise, points = noise, self.points
        self._whitened = whitened(points.t, points.counts, points.y, noise)

    def fit(
        self, hypothesis: Hypothesis, start: Array, held: int | None = None, steps: int = _STEPS
    ) -> Candidate:
        """Search from the parameters `start`, of which the one that is `held` stays."""
        free, bounds, sizes = self.space.freedom(hypothesis, start)
        if held is not None:
            bounds[:, free == held] = start[held]
        priors, points = self._priors(hypothesis), self.points
        given = coded(hypothesis), start, free, sizes, priors, points.t, *self._whitened
        moves, tolerance = tuple(self.points.inputs_for(hypothesis)), _CLOSE_ENOUGH / len(points.t)
        values, weights, gram = best_fit(given, moves, bounds, steps, tolerance)
        parameters = start.copy()
        parameters[free] = values
        charge = (len(free) + len(weights)) * math.log(len(points.t))
        charge += _CONDITION_CHARGE * hypothesis.conditions
        if self.automatic and hypothesis.valve.has_slack:
            # A stem that is never seen to turn would excuse any answer to a load.
            turn = self.space.widest_slack(hypothesis) - parameters[slots.SLACK]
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
        return float(
            best_fit(given, tuple(self.points.inputs_for(hypothesis)), bounds, 1, 0.0)[2][-1, -1]
        )

    def _priors(self, hypothesis: Hypothesis) -> Array:
        sizes = [math.inf] * (3 if len(self.points.inputs.other_times) else 2)
        if hypothesis.start != Start.AT_REST:
            sizes.append(_START_SIZE)
        if hypothesis.drifting:
            sizes.append(_IMBALANCE_SIZE if hypothesis.shape.integrating else _DRIFT_SIZE)
        sizes += [_LOAD_SIZE] * hypothesis.loads
        return 1 / (np.array(sizes) * (_IN_AUTOMATIC if self.automatic else 1.0)) ** 2

    def responses(self, candidate: Candidate, t: Array, inputs: Inputs | None = None) -> Array:
        moves = tuple(inputs or self.points.inputs_for(candidate.hypothesis))
        return responses(coded(candidate.hypothesis), candidate.parameters, moves, t)

    def residual(self, candidate: Candidate) -> Array:
        predicted = candidate.weights @ self.responses(candidate, self.points.t)
        return np.asarray(self.points.y - predicted)

    def noise_left_by(
        self, candidate: Candidate, restricted: bool = True
    ) -> tuple[NoiseModel, float]:
        """The likeliest noise if `candidate` is right, and its deviance."""
        points, x = self.points, candidate.parameters
        code, moves = (
            coded(candidate.hypothesis),
            tuple(self.points.inputs_for(candidate.hypothesis)),
        )
        rows = responses(code, x, moves, points.t)
        predicted = candidate.weights @ rows
        free, _, sizes = self.space.freedom(candidate.hypothesis, x)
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
