"""Fit a gain, a time constant and a delay for each input, by least squares.

The level and the gains are linear, and are solved exactly for each choice of the times (variable
projection). One pass over the record gives the cost and the next step.
"""

from dataclasses import dataclass

import numpy as np

from pidlab.identification.first_order.response import respond
from pidlab.logs.log import Moves


@dataclass(frozen=True, eq=False)
class Record:
    """Samples of the measurement, less its mean, and the inputs that drive it."""

    t: np.ndarray
    y: np.ndarray
    inputs: tuple[Moves, ...]
    sample_time: float

    @property
    def observed(self) -> float:
        """The time from the first move to the end."""
        return float(self.t[-1] - self.inputs[0].times[0])


@dataclass(frozen=True, eq=False)
class Regression:
    """The least-squares gains and level for one choice of time constants and delays."""

    times: np.ndarray  # tau and delay of each input in turn
    linear: np.ndarray  # the gain of each input, and the level
    basis: np.ndarray  # rows: the responses and their derivatives, 1, y
    mixing: np.ndarray  # turns the basis into the derivatives by `linear`, then by `times`
    gram: np.ndarray  # of the basis
    cost: float  # the sum of squared residuals

    def residual(self) -> np.ndarray:
        return self.basis[-1] - (self.linear @ self.mixing[: self.linear.size]) @ self.basis


def solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve normal equations whose columns differ widely in size, and may be dependent."""
    scale = np.sqrt(np.abs(np.diag(matrix))) + 1e-150
    balanced = matrix / scale / scale[:, None] + 1e-13 * np.eye(scale.size)
    return (np.linalg.solve(balanced, (right.T / scale).T).T / scale).T


def evaluate(record: Record, integrating: bool, times: np.ndarray) -> Regression:
    """Make one pass over the record."""
    count = len(record.inputs)
    level = 3 * count
    basis = np.empty((level + 2, record.t.size))
    for i, moves in enumerate(record.inputs):
        tau, delay = times[2 * i : 2 * i + 2]
        out = basis[3 * i : 3 * i + 3]
        respond(record.t, moves.times, moves.levels, tau, delay, integrating, out)
    basis[level], basis[-1] = 1.0, record.y
    used = [*range(0, level, 3), level]
    gram = basis @ basis.T
    linear = solve(gram[np.ix_(used, used)], gram[used, -1])
    mixing = np.zeros((len(used) + times.size, len(basis)))
    mixing[range(len(used)), used] = 1.0
    for i in range(times.size):
        mixing[len(used) + i, 3 * (i // 2) + 1 + i % 2] = linear[i // 2]
    cost = max(gram[-1, -1] - linear @ gram[used, -1], 1e-12 * gram[-1, -1])
    return Regression(times, linear, basis, mixing, gram, float(cost))


def polish(record: Record, integrating: bool, times: np.ndarray, passes: int = 40) -> Regression:
    """Go downhill from `times` by damped Gauss-Newton steps, in at most `passes` passes."""
    longest = record.observed * (1 if integrating else 100)
    low = np.resize([record.sample_time / 10, 0.0], times.size)
    high = np.resize([max(longest, record.sample_time), record.observed], times.size)
    best = evaluate(record, integrating, np.clip(times, low, high))
    damping = 1e-6
    for _ in range(passes - 1):
        n = best.linear.size
        normal = best.mixing @ best.gram @ best.mixing.T
        slope = (best.mixing @ best.gram[-1] - normal[:, :n] @ best.linear)[n:]
        curvature = normal[n:, n:] - normal[n:, :n] @ solve(normal[:n, :n], normal[:n, n:])
        free = ~(((best.times <= low) & (slope < 0)) | ((best.times >= high) & (slope > 0)))
        curvature = curvature[np.ix_(free, free)]
        step = np.zeros(times.size)
        step[free] = solve(curvature + damping * np.diag(np.diag(curvature)), slope[free])
        if step @ slope < max(1e-3 * best.cost / record.t.size, 1e-13 * best.gram[-1, -1]):
            break  # The step is a few per cent of a standard error.
        target = best.times + step
        target[::2] = np.clip(target[::2], best.times[::2] / 4, best.times[::2] * 4)
        regression = evaluate(record, integrating, np.clip(target, low, high))
        if regression.cost < best.cost:
            best, damping = regression, damping / 10
        else:
            damping = max(10 * damping, 0.03)
    return best
