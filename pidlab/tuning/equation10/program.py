r"""Score gains by McClement et al.'s equation 10, and set up the problem of minimising it.

.. math:: J = \mathbb{E} \sum_{i=0}^{N-1} (e_i^2 + \Delta u_i^2) \Delta t

A unit set-point step from rest, by explicit Euler with a step of 0.1. The horizon, the absence
of a derivative kick and the charge for the first move are assumed: the paper leaves them out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pidlab.analysis.stability import stable
from pidlab.controllers.gains import PIDs
from pidlab.controllers.law import pid_law
from pidlab.errors import InfeasibleError, InputError
from pidlab.plants import FOPDT, Array, Factors, LinearPlant, Scenarios
from pidlab.plants.dynamics import discretise
from pidlab.simulation.observers import SQUARES
from pidlab.simulation.rollout import pairings, rollout, signals
from pidlab.tuning.problem import Problem

DT = 0.1
"""The paper's time step."""

LONGEST_HORIZON = 200_000
"""A longer horizon means that the unit of time does not suit the paper's step."""

_LAGS, _DELAYS = 10, 20
"""The horizon, in time constants and in delays: long enough for a tuned loop to settle."""

SETTLED = 1e-7
"""A run stops once its cost would grow by less than this share, which no slope can feel."""

CORNER_WEIGHT = 3e-3
"""The weight of each corner of the range: enough to keep it stable, at little cost to the mean."""

_HEAVIER_CORNERS = CORNER_WEIGHT * 4.0 ** np.arange(6)
"""The weights to try in turn. In the last, each corner outweighs all the draws together."""

GAIN_MARGIN = 1.005
"""The range must stay stable with this much more gain, so that rounding cannot tip it over."""

_HIGHEST_FAST_GAIN = 0.98
"""An unfiltered derivative must keep the loop gain below one at high frequency."""

UNBOUNDED = 1e300
"""Stands for infinity where that would give NaN, as it does when it is multiplied by zero."""

_OVERFLOWED = 1e290
"""Only an unstable loop's cost grows this large."""

_ROUNDING = 1e-9
"""Keeps a whole number of steps from rounding up, and stands for zero in a divisor."""

_BISECTIONS = 12  # They end within 0.03 % of the line's length from the edge of stability.
_UNITS = 'Change the unit of time, or use objective="robust", which works in any unit.'


def horizon(plant: LinearPlant) -> int:
    """Steps in ten time constants and twenty delays of the nominal plant."""
    if isinstance(plant, FOPDT):
        lag, delay = plant.tau, plant.delay
    else:
        poles, delay = plant.factors.poles[0], plant.factors.delay[0]
        lag = float((1 / np.abs(poles[poles != 0])).sum())
    steps = (_LAGS * lag + _DELAYS * delay) / DT
    if not 1 <= steps <= LONGEST_HORIZON:
        raise InputError(
            f'The "ise" objective steps by {DT}, so this plant has a horizon of {steps:,.0f} '
            f"steps; it must be from 1 to {LONGEST_HORIZON:,}. {_UNITS}"
        )
    return math.ceil(steps - _ROUNDING)


def costs(plants: Factors, gains: Any, steps: int) -> Array:
    """J for each plant (rows) under each row (kp, ki, kd) of `gains` (columns)."""
    gains = np.atleast_2d(gains)
    dynamics = discretise(plants, DT, "euler")
    tf, b, c = 0.0, 1.0, 0.0  # No filter, and the set-point reaches all terms but the derivative.
    law = pid_law(np.column_stack([gains[:, :3], np.tile([tf, b, c], (len(gains), 1))]), DT)
    drive, lanes = signals(dynamics, setpoint=1.0), pairings(plants.size, len(gains))
    found = DT * rollout(dynamics, law, SQUARES, drive, lanes, steps, SETTLED)[:, 0]
    return np.where(found < _OVERFLOWED, found, np.inf).reshape(plants.size, -1)


def fresh_costs(problem: Problem, gains: Any, draws: Scenarios | None = None) -> Array:
    """`costs` on plants that no tuning has seen."""
    plants = _plants(problem, draws or problem.fresh_draws()[0])
    return costs(plants, gains, horizon(problem.model))


def _plants(problem: Problem, scenarios: Scenarios) -> Factors:
    plants = problem.uncertainty.factor(scenarios).delayed(problem.hold_delay)
    if plants.relative_degree < 1:
        raise InputError('The "ise" objective needs a plant with a lag. Use objective="robust".')
    if ((plants.poles.real < 0) & (abs(1 + DT * plants.poles) > 1 - 1e-12)).any():
        raise InputError(
            f'The "ise" objective steps by {DT}, which is too long for this plant: its fastest '
            f"time constant is {1 / abs(plants.poles).max():.3g}. {_UNITS}"
        )
    return plants


def _as_sampled(plants: Factors) -> Factors:
    """Euler-stepped plants after the bilinear map z = (1 + s h) / (1 - s h), h = dt / 2."""
    half, count, excess = DT / 2, plants.size, plants.relative_degree
    steps = np.floor(plants.delay / DT)
    slope = half * (1 - 2 * (plants.delay / DT - steps))
    slope[slope == 0] = _ROUNDING * half
    top, bottom = 1 + half * plants.zeros, 1 + half * plants.poles
    top[top == 0] = _ROUNDING
    zeros = np.column_stack([plants.zeros / top, -1 / slope, np.full((count, excess), 1 / half)])
    poles = np.column_stack([plants.poles / bottom, np.full(count, -1 / half)])
    gain = plants.gain * (top.prod(1) / bottom.prod(1)).real * (-half) ** excess * slope / half
    return Factors(zeros, poles, gain, steps * DT)


@dataclass(frozen=True)
class Program:
    """The stochastic program: minimise the weighted cost over `plants`, within bounds.

    The first `draws` plants are drawn, and the rest are the corners of the range. Plants are
    flipped to a positive gain, so that the controller's gains lie between zero and `upper`.
    The `guarded` plants must stay stable. The paper's plain random sampling has none.
    """

    plants: Factors
    draws: int
    steps: int
    upper: Array
    guarded: Factors | None

    @classmethod
    def of(cls, problem: Problem) -> "Program":
        steps, (drawn,) = horizon(problem.model), problem.draws()
        draws = len(drawn["delay"])
        guard = problem.sampling == "sobol"
        if guard and not problem.plant.certain:
            drawn = {
                name: np.append(drawn[name], v) for name, v in problem.uncertainty.grid().items()
            }
        plants = _plants(problem, drawn).times(problem.sign)
        upper = np.array([math.inf, UNBOUNDED * problem.integral, UNBOUNDED * problem.derivative])
        if not guard:
            return cls(plants, draws, steps, upper, None)
        guarded = plants.take(slice(0 if problem.plant.certain else draws, None))
        if not isinstance(problem.model, FOPDT):
            guarded = _plants(problem, problem.uncertainty.cover()).times(problem.sign)
        if plants.relative_degree == 1 and plants.delay.any():
            upper[2] = min(upper[2], _HIGHEST_FAST_GAIN / np.abs(plants.gain).max())
        return cls(plants, draws, steps, upper, guarded)

    def weights(self, corner: float = CORNER_WEIGHT) -> Array:
        weights = np.full(self.plants.size, corner)
        weights[: self.draws] = 1 / self.draws
        return weights

    @cached_property
    def _checked(self) -> tuple[Factors, Factors] | None:
        if self.guarded is None:
            return None
        stronger = self.guarded.times(GAIN_MARGIN)
        return stronger, Factors.join(*(_as_sampled(alike) for _, alike in stronger.by_order()))

    def holds(self, gains: Array) -> bool:
        """Whether the whole range is stable, both as Euler steps it and in continuous time."""
        if self._checked is None:
            return True
        (kp, ki, kd), (smooth, sampled) = gains, self._checked
        # Around an integrator or an unstable pole, too little gain is unstable too.
        drifts = (smooth.poles.real >= 0).any()
        if drifts and not stable(smooth.times(GAIN_MARGIN**-2), (kp, ki, kd, 0.0)).all():
            return False
        return bool(
            stable(sampled, (kp + ki * DT / 2, ki, kd, DT / 2), DT / 2).all()
            and stable(smooth, (kp, ki, kd, 0.0)).all()
        )

    def solve(self, minimise: Callable[[Array, Array], Array], start: Array) -> Array:
        """Run `minimise(weights, start)`, weighting the corners more until the range is stable.

        A finite horizon barely sees a slowly growing oscillation, so the cost alone is no proof.
        """
        gains = start
        for weight in _HEAVIER_CORNERS if self.plants.size > self.draws else [CORNER_WEIGHT]:
            gains = minimise(self.weights(weight), gains)
            if self.holds(gains):
                return gains
        return self.nearest_stable(gains, start)

    def nearest_stable(self, gains: Array, safe: Array) -> Array:
        """The point nearest `gains` on the line from `safe` at which the range is stable."""
        if not self.holds(safe):
            raise InfeasibleError("No gains were found that stabilise every plant in the range.")
        for _ in range(_BISECTIONS):
            middle = (gains + safe) / 2
            gains, safe = (gains, middle) if self.holds(middle) else (middle, safe)
        return safe


class StableRange:
    """The one constraint of equation 10, for gains that come from elsewhere."""

    def __init__(self, problem: Problem) -> None:
        self._program = Program.of(replace(problem, sampling="sobol", scenarios=1))
        self._sign = problem.sign

    def met(self, pids: PIDs) -> bool:
        return self._program.holds(self._sign * pids[0].gains[:3])
