"""Minimise McClement et al.'s cost, a sum of squares, by Gauss-Newton in compiled code."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from pidlab.compiled import WIDTH, kernel, step
from pidlab.controllers.law import IDLE, tabulate
from pidlab.errors import InfeasibleError
from pidlab.plants import FOPDT, Array, Uncertain
from pidlab.plants.dynamics import discretise
from pidlab.simulation.observers import PRODUCTS
from pidlab.simulation.rollout import arrays, signals, specialise
from pidlab.solvers.least_squares import DampingSchedule, levenberg_marquardt
from pidlab.tuning.equation10.program import DT, SETTLED, UNBOUNDED, Program, costs
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.guesses import wide_scan

_NUDGE = 1e-4
"""The relative change in a gain that gives its slope. A smaller one drowns in rounding."""

_FIRST_DRAWS = 12
"""So many draws get close to the optimum at a tenth of the work."""

_MISLED = 1.3
"""If all the draws cost this many times what the first few did, those few have misled."""

_LOOSE_MS = 5.0  # Equation 10 has no limit on Ms, but a start should be well clear of instability.

_SHRINK, _SHRINKS = 0.6, 40
"""An unstable guess is lowered by this factor so many times, which spans nine decades."""

_SCAN_PLANTS = 4  # Enough to rank the guesses of a scan, each of which is then checked on all.

_ROUGH = DampingSchedule(tolerance=1e-4)
_FINE = DampingSchedule(damping=1e-4, tolerance=5e-5)
_EXACT = DampingSchedule(tolerance=1e-7)  # With few draws, the last digits come almost free.


def optimise_equation10(problem: Problem) -> Array:
    """The gains (kp, ki, kd) that minimise equation 10."""
    program = Program.of(problem)
    start = first_guess(problem, program)
    dynamics = discretise(program.plants, DT, "euler")
    search = _search(specialise(dynamics, IDLE, PRODUCTS, group=4))
    tables = arrays(dynamics, IDLE, PRODUCTS, signals(dynamics, setpoint=1.0))
    # A start may lack ki or kd, so every nudge is sized from kp.
    typical_reset_rate = 5 / (program.steps * DT)
    nudges = _NUDGE * start[0] * np.array([1, typical_reset_rate, 1])
    correction = np.zeros((3, 3))

    def minimise(weights: Array, gains: Array) -> Array:
        first = min(_FIRST_DRAWS, program.draws) if gains is start else 0
        sizes = program.steps, program.draws, first
        return search(gains, program.upper, tables, weights, nudges, correction, *sizes)

    gains = program.solve(minimise, start)
    if problem.risk.level and not problem.plant.certain:
        gains = _lower_the_tail(problem, program, gains, nudges / _NUDGE)
    return problem.sign * gains


def first_guess(problem: Problem, program: Program) -> Array:
    """Cautious gains that keep the range stable."""
    if program.guarded is None:
        program = Program.of(replace(problem, sampling="sobol", scenarios=1))
    plant = problem.model
    if not (isinstance(plant, FOPDT) and isinstance(problem.plant, Uncertain)):
        return _searched_guess(problem, program)
    ends = problem.plant.range
    gain, delay = max(map(abs, ends["gain"])), ends["delay"][1] + problem.hold_delay + DT
    guess = rough_gains(gain, plant.tau, delay, plant.integrating, problem.derivative)
    guess = np.minimum(guess, program.upper / 2)
    for _ in range(_SHRINKS):
        if program.holds(guess):
            return guess
        guess = guess * _SHRINK
    return _searched_guess(problem, program)


def rough_gains(gain: Any, tau: Any, delay: Any, integrating: Any, derivative: Any) -> Array:
    """(kp, ki, kd) of about the right size, limited by the delay or by the charge on moves.

    The coefficients are rules of thumb. They only choose where the search starts.
    """
    lag = np.minimum((0.25 + 0.45 * tau / delay) / gain, np.cbrt(2.5 * tau / gain))
    ramp = np.minimum(0.4 / (gain * (delay + 0.3 * tau * (1 - derivative))), np.cbrt(1 / gain))
    kp = np.where(integrating, ramp, lag)
    ki = np.where(integrating, 0.0, kp / (tau + 0.4 * delay))
    kd = kp * derivative * np.where(integrating, 0.6 * tau, 0.2 * tau * delay / (0.3 * delay + tau))
    return np.array([kp, ki, kd])


def _searched_guess(problem: Problem, program: Program) -> Array:
    first_plant = program.plants.take([0]).times(problem.sign)
    options = abs(wide_scan(problem, first_plant, _LOOSE_MS).of_controller(0)[:, :3])
    options = options[(options <= program.upper).all(axis=1)]
    evenly_spaced = np.linspace(0, program.plants.size - 1, _SCAN_PLANTS).astype(int)
    some = program.plants.take(np.unique(evenly_spaced))
    scores = costs(some, options, program.steps).mean(axis=0) if len(options) else options[:, 0]
    for index in np.argsort(scores):
        if program.holds(options[index]):
            return np.array(options[index])
    raise InfeasibleError(
        f"No {problem.structure.upper()} controller was found that stabilises the whole range."
    )


def _lower_the_tail(problem: Problem, program: Program, gains: Array, scale: Array) -> Array:
    """A tail is not a sum of squares, so search on from the mean's optimum without slopes."""
    from scipy.optimize import minimize

    plants, free = program.plants.take(slice(program.draws)), program.upper > 0
    scale = np.maximum(gains, 0.1 * scale)

    def unpack(x: Array) -> Array:
        trial = np.zeros(3)
        trial[free] = np.abs(x) * scale[free]
        return np.asarray(np.minimum(trial, program.upper))

    def tail(x: Array) -> float:
        if not program.holds(unpack(x)):
            return UNBOUNDED
        return float(np.log(problem.risk(costs(plants, unpack(x), program.steps))[0]))

    x = (gains / scale)[free]
    options = {"xatol": 1e-3, "fatol": 1e-5, "initial_simplex": [x, *(x - 0.15 * np.eye(len(x)))]}
    return unpack(minimize(tail, x, method="Nelder-Mead", options=options).x)


@cache
def _search(run: Callable[..., Array]) -> Callable[..., Array]:
    @step
    def evaluate(gains: Array, data: Any) -> tuple[float, Array, Array]:
        """Run the gains and a nudge of each as four lanes on every plant that has a weight."""
        (plant, state, delays, _, rest, watched, drive), weights, nudges, steps = data
        rows = np.zeros((4, 4))
        for lane in range(4):
            for i in range(3):
                rows[lane, i] = gains[i] + nudges[i] * (lane == i + 1)
        law = tabulate(rows, DT, False)
        lanes, count = np.zeros((3, 4 * len(weights)), np.intp), 0
        for member in range(len(weights)):
            for lane in range(4 * (weights[member] > 0)):
                lanes[0, count], lanes[1, count], count = member, lane, count + 1
        out = run(
            plant, state, delays, law, rest, watched, drive, lanes[:, :count], steps, SETTLED, 4
        )
        # Inner products of the four runs' errors and moves. Their differences give the slopes.
        inner = np.zeros((4, 4))
        for index in range(count):
            block, lane, i = index // WIDTH, index % WIDTH, index % 4
            weight = DT * weights[lanes[0, index]]
            inner[i, i] += weight * out[block, 0, lane]
            inner[i, (i + 1) % 4] += weight * out[block, 2, lane]
            inner[(i + 1) % 4, i] += weight * out[block, 2, lane]
            inner[i, (i + 2) % 4] += weight * out[block, 3, lane]
        gradient, curvature = np.empty(3), np.empty((3, 3))
        for i in range(3):
            gradient[i] = (inner[0, i + 1] - inner[0, 0]) / nudges[i]
            for j in range(3):
                both = inner[i + 1, j + 1] - inner[0, i + 1] - inner[0, j + 1] + inner[0, 0]
                curvature[i, j] = both / (nudges[i] * nudges[j])
        return inner[0, 0], gradient, curvature

    minimise = levenberg_marquardt(evaluate)

    @kernel
    def search(
        gains: Array,
        upper: Array,
        tables: Any,
        weights: Array,
        nudges: Array,
        correction: Array,
        steps: int,
        draws: int,
        first: int,
    ) -> Array:
        """Get close on the `first` few draws and the corners, then finish on all."""
        few, best, least, expected = weights.copy(), gains, math.inf, math.inf
        for member in range(draws if first else 0):
            few[member] = 1 / first if member < first else 0.0
        start = gains
        # Stage 0 runs on the few draws, stage 1 on all, and stage 2 only if the few have misled.
        first_stage = 0 if 0 < first < draws else 1
        for stage in range(first_stage, 3):
            schedule = _ROUGH if stage == 0 else _FINE if draws > _FIRST_DRAWS else _EXACT
            data = tables, (weights if stage else few), nudges, steps
            end, cost, _ = minimise(start, np.zeros(3), upper, data, schedule, correction)
            if stage == 0:
                start, expected = end, cost
                continue
            best, least = (end, cost) if cost < least else (best, least)
            if cost <= _MISLED * expected:
                break
            # What suited the first few draws may have been unstable on another: start again.
            start, correction[:] = gains, 0.0
        return best

    return search
