"""Tuning for "robust", beside python-control with scipy.

The peer solves the same problem on the same draws, from pidlab's own first guess, by SLSQP in the
logarithms of the gains. It tabulates each plant's frequency response once, with the exact delay,
and checks only the range's corners. The answers are compared by their cost on fresh draws.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial

import control as ct
import numpy as np
from scipy.optimize import minimize

import pidlab as pl
from benchmarks.harness import Row, timed
from benchmarks.loops import controller, with_pade
from pidlab.plants import Array
from pidlab.simulation.continuous import settling_horizon
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.feasible import feasible_starts

FOURTH_ORDER = pl.TransferFunction([1], [1, 4, 6, 4, 1], delay=0.5)
PLANTS = {
    "K 2, τ 30, L 4": pl.FOPDT(2, 30, 4),
    "K 1, τ 1, L 3": pl.FOPDT(1, 1, 3),
    "Fourth order with delay": FOURTH_ORDER,
    "K 2, τ 30, L 4, ±20%": pl.Uncertain(pl.FOPDT(2, 30, 4), gain=0.2, tau=0.2, delay=0.2),
    "K 0.5, τ 2, L 1, integrating, ±10%": pl.Uncertain(
        pl.FOPDT(0.5, 2, 1, integrating=True), gain=0.1, tau=0.1, delay=0.1
    ),
    "Fourth order with delay, ±15%": pl.Uncertain(FOURTH_ORDER, gain=0.15, delay=0.15),
}
SAMPLES, FREQUENCIES, PADE_ORDER = 300, 300, 3


def peer(problem: Problem, start: Array, horizon: float) -> pl.PID:
    uncertain, t = problem.plant, np.linspace(0, horizon, SAMPLES)
    nominal = with_pade(uncertain.plant, PADE_ORDER)
    drawn = [] if uncertain.certain else uncertain.plants(problem.draws()[0])
    drawn = [with_pade(plant, PADE_ORDER) for plant in drawn]
    w = np.geomspace(3, 1000, FREQUENCIES) / horizon
    checked = [uncertain.plant, *uncertain.corners()]
    responses = np.array([with_pade(p, 0)(1j * w) * np.exp(-1j * w * p.delay) for p in checked])

    def pid_at(x: Array) -> pl.PID:
        kp, ki, kd = start[:3] * np.exp(x)
        return pl.PID(kp, ki, kd, tf=kd / kp / 10)

    @lru_cache(maxsize=16)
    def load_response(which: int, x: tuple[float, ...]) -> Array:
        loop = ct.feedback([*drawn, nominal][which], controller(pid_at(np.array(x))))
        return ct.step_response(loop, t).outputs

    def cost(x: Array) -> float:
        errors = [abs(load_response(i, tuple(x))) for i in range(len(drawn)) or [-1]]
        return float(np.log(np.trapezoid(errors, t).mean()))

    def spare(x: Array) -> Array:
        pid = pid_at(x)
        distance = abs(1 + controller(pid)(1j * w) * responses)
        y = load_response(-1, tuple(x))
        peak = pid.ki * (np.cumsum(y) - y / 2).max() * t[1]
        limits = problem.max_ms * distance[0], problem.range_ms * distance.min(axis=0)
        return np.append(np.concatenate(limits) - 1, 1.1 - peak)

    found = minimize(
        cost,
        np.zeros(3),
        method="SLSQP",
        bounds=[(-2, 2)] * 3,
        constraints={"type": "ineq", "fun": spare},
        options={"ftol": 1e-4, "eps": 1e-6},
    )
    return pid_at(found.x)


def rows(quick: bool) -> Iterator[Row]:
    for name, plant in PLANTS.items():
        tune = partial(pl.tune, plant, scenarios=2 if quick else None)
        [(seconds, ours)] = timed(tune)
        problem = ours.problem
        start = feasible_starts(Constraints.of(problem))[0][0].gains
        horizon = settling_horizon(problem.model.factors, ours.pid)
        [(slow, pid)] = timed(partial(peer, problem, start, horizon), warm=False)
        theirs = replace(ours, pid=pid)
        excess = max(theirs.analysis.ms / problem.max_ms - 1, 0.0)
        gap = max(ours.cost / theirs.cost - 1, excess, key=abs)
        goal = 50 if problem.plant.certain else 200
        yield Row(name, seconds, "python-control", slow, at_least=goal, gap=gap, tolerance=0.02)
