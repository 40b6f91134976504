"""How badly a hypothesis fits, allowing for noise that drifts, and the parameters that fit best.

The noise is white plus a drift that forgets over some time. A Kalman filter turns it into white
noise of unit size, and the sum of squares of a residual so *whitened* is its *misfit*: minus twice
the log likelihood, but for a constant. The responses' weights are linear, and are solved exactly
for each choice of the other parameters (variable projection).
"""

import math
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array, kernel, step
from pidlab.identification.hypothesis import LAG, SECOND
from pidlab.identification.prediction import LAGS, Inputs, response_count, write_responses
from pidlab.solvers.least_squares import DampingSchedule, levenberg_marquardt

_DECAY, _CORRECTION, _SCALE = range(3)  # The rows of a whitening filter.

_NUDGE = 1e-4
"""The change in a parameter that gives its slope, as a share of its natural size."""

_FLAT = 0.02
"""Curvature added in each natural size, which keeps a step short where the data say nothing."""

_USUAL_DAMPING, _DAMPING_SPREAD = 0.5, 0.5
"""Few plants ring. Below this damping, its logarithm has this prior deviation, so that a ripple in
the noise is not taken for a resonance."""

_LEAST_DAMPING, _WALL_SPREAD = 0.02, 0.005
"""Below this damping the prior rises like a wall: a swing that never fades is a wave of noise."""


class NoiseModel(NamedTuple):
    """The variances of one row's white noise and of the drift, and the drift's memory."""

    white: float
    drift: float
    memory: float


class _Fitting(NamedTuple):
    """What compiled code needs to fit one hypothesis.

    Attributes:
        free: The parameters that are searched, and `sizes` their natural sizes.
        priors: For each response, one over the prior variance of how far it moves the measurement.
        weights: Takes the responses' weights at the best parameters so far.
        gram: Takes the sums of products there, of the residual's slopes and the residual.
    """

    code: Array
    parameters: Array
    free: Array
    sizes: Array
    priors: Array
    t: Array
    whitened_y: Array
    filter: Array
    inputs: Inputs
    weights: Array
    gram: Array


@step
def write_filter(t: Array, counts: Array, noise: NoiseModel, out: Array) -> float:
    """Write the whitening filter of points that each average `counts` rows.

    Returns the logarithm of the determinant of the noise's covariance.
    """
    doubt, logarithm, product, span, decay = noise.drift, 0.0, 1.0, 0.0, 1.0
    for k in range(len(t)):
        if k and abs(t[k] - t[k - 1] - span) > 1e-6 * span:
            span = t[k] - t[k - 1]
            decay = math.exp(-min(span / noise.memory, 100.0))
        doubt = decay * decay * (doubt - noise.drift) + noise.drift
        variance = doubt + noise.white / counts[k]
        scale = 1 / math.sqrt(variance)
        out[_DECAY, k], out[_CORRECTION, k], out[_SCALE, k] = decay, doubt * scale * scale, scale
        doubt *= 1 - out[_CORRECTION, k]
        product *= variance
        if not 1e-100 < product < 1e100:
            logarithm, product = logarithm + math.log(product), 1.0
    return logarithm + math.log(product)


@step
def whiten(rows: Array, filter: Array, out: Array) -> None:
    drifts = np.zeros(len(rows))
    for k in range(rows.shape[1]):
        decay, correction, scale = filter[_DECAY, k], filter[_CORRECTION, k], filter[_SCALE, k]
        for i in range(len(rows)):
            expected = decay * drifts[i]
            surprise = rows[i, k] - expected
            drifts[i], out[i, k] = expected + correction * surprise + 1e-200, surprise * scale


@kernel
def whitened(t: Array, counts: Array, y: Array, noise: NoiseModel) -> tuple[Array, Array]:
    """The measurement `y` whitened, and the filter that does it."""
    filter, out = np.empty((3, len(t))), np.empty((1, len(t)))
    write_filter(t, counts, noise, filter)
    whiten(y.reshape(1, -1), filter, out)
    return out[0], filter


@step
def products(rows: Array) -> Array:
    """The sum of products of each pair of rows."""
    found = np.empty((len(rows), len(rows)))
    for i in range(len(rows)):
        for j in range(i + 1):
            found[i, j] = found[j, i] = np.dot(rows[i], rows[j])
    return found


@step
def eliminate(gram: Array) -> None:
    """Regress the last row's signal on the others, in place, by Gaussian elimination.

    The diagonal then holds the pivots, of which the last is the sum of squares left over.
    """
    size = len(gram)
    for i in range(size):
        gram[i, i] = gram[i, i] * (1 + 1e-13) + 1e-100
    for k in range(size - 1):
        for i in range(k + 1, size):
            ratio = gram[i, k] / gram[k, k]
            for j in range(k + 1, size):
                gram[i, j] -= ratio * gram[k, j]


@step
def _residual(fitting: _Fitting, x: Array, work: Array, weights: Array, out: Array) -> None:
    """Write the best `weights` for the parameters `x`, and the whitened residual and priors."""
    count, points = len(weights), len(fitting.t)
    write_responses(fitting.code, x, fitting.inputs, fitting.t, work[:count])
    spans = np.zeros(count)
    for i in range(count):
        spans[i] = abs(work[i, -1] - work[i, 0]) * math.sqrt(fitting.priors[i])
    whiten(work[:count], fitting.filter, work[:count])
    gram = products(work)
    for i in range(count):
        gram[i, i] += spans[i] * spans[i]
    eliminate(gram)
    for k in range(points):
        out[k] = work[count, k]
    for i in range(count - 1, -1, -1):
        total = gram[i, count]
        for j in range(i + 1, count):
            total -= gram[i, j] * weights[j]
        weights[i] = weight = total / gram[i, i]
        out[points + i] = weight * spans[i]
        for k in range(points):
            out[k] -= weight * work[i, k]
    log_damping = (x[LAG] - x[SECOND]) / 2 - math.log(2)
    unusual = max(math.log(_USUAL_DAMPING) - log_damping, 0.0) / _DAMPING_SPREAD
    undamped = max(math.log(_LEAST_DAMPING) - log_damping, 0.0) / _WALL_SPREAD
    out[-1] = unusual + undamped if fitting.code[LAGS] > 1 else 0.0


@step
def _evaluate(values: Array, fitting: _Fitting) -> tuple[float, Array, Array]:
    """The misfit, and half its gradient and curvature, by finite differences."""
    count, points, free = len(fitting.weights), len(fitting.t), fitting.free
    x, work, weights = fitting.parameters.copy(), np.empty((count + 1, points)), np.empty(count)
    for k in range(points):
        work[count, k] = fitting.whitened_y[k]
    size = len(free)
    rows = np.empty((size + 1, points + count + 1))
    for i in range(size + 1):
        for j in range(size):
            x[free[j]] = values[j] + (_NUDGE * fitting.sizes[j] if i == j else 0.0)
        _residual(fitting, x, work, weights, rows[i])
    for i in range(size):
        per_nudge = 1 / (_NUDGE * fitting.sizes[i])
        for k in range(rows.shape[1]):
            rows[i, k] = (rows[i, k] - rows[size, k]) * per_nudge
    gram = products(rows)
    for i in range(size):
        gram[i, i] += _FLAT / fitting.sizes[i] ** 2
    if gram[size, size] < fitting.gram[size, size]:
        for i in range(count):
            fitting.weights[i] = weights[i]
        for i in range(gram.size):
            fitting.gram.flat[i] = gram.flat[i]
    return gram[size, size], gram[size, :size].copy(), gram[:size, :size].copy()


_minimise = levenberg_marquardt(_evaluate)


@kernel
def best_fit(
    given: tuple[Array, ...], moves: tuple[Array, ...], bounds: Array, steps: int, tolerance: float
) -> tuple[Array, Array, Array]:
    """The free parameters that fit best, the responses' weights, and `_Fitting.gram` there.

    `given` holds the first fields of `_Fitting`, and `bounds` has rows for low and high.
    """
    code, parameters, free, sizes, priors, t, y, filter = given
    inputs, size = Inputs(*moves), len(free)
    weights, gram = np.zeros(response_count(code, inputs)), np.full((size + 1, size + 1), np.inf)
    start = np.empty(size)
    for i in range(size):
        start[i] = min(max(parameters[free[i]], bounds[0, i]), bounds[1, i])
    fitting = _Fitting(code, parameters, free, sizes, priors, t, y, filter, inputs, weights, gram)
    schedule = DampingSchedule(1e-3, 10.0, 8.0, steps, tolerance)
    return _minimise(start, bounds[0], bounds[1], fitting, schedule)[0], weights, gram
