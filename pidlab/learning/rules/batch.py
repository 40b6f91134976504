"""Tune thousands of first-order loops at once by a shipped "robust" rule, every one checked."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidlab.analysis.sectors import robust_loops
from pidlab.compiled import Rows, maximum, step
from pidlab.controllers import PID
from pidlab.controllers.law import pid_law
from pidlab.learning.rules.checks import back_off
from pidlab.learning.rules.shipped import shipped_rule
from pidlab.plants import Array, Factors
from pidlab.plants.dynamics import discretise
from pidlab.plants.spreads import CUT, FLOOR
from pidlab.simulation.rollout import Observer, rollout, signals
from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import RANGE_MS

_CHUNK = 512
_STEPS, _SETTLED = 40_000, 0.02
_CEILING = 1 + 0.985 * (Objective().max_overshoot or 0.0) / 100
_ERROR, _AREA, _PEAK, _CUT = range(4)


@dataclass(frozen=True)
class Tunings:
    """For each loop, `gains` (kp, ki, kd, tf, b, c) and the nominal `ms`.

    Both are NaN where the loop is outside the rule's range or failed its check. Pass those
    loops to `tune`, which asks the optimiser.
    """

    gains: Array
    ms: Array

    @property
    def answered(self) -> Array:
        return np.asarray(np.isfinite(self.ms))

    def pid(self, loop: int) -> PID:
        return PID(*self.gains[loop])


def tune_many(
    method: str = "neural", structure: str = "pid", *, workers: int | None = None, **columns: Any
) -> Tunings:
    """Tune `FOPDT` loops given as arrays, within every limit of the "robust" objective.

    `columns` are `gain`, `tau`, `delay` and optionally `integrating`, `max_ms`, and the relative
    deviations `spread` or `gain_spread`, `tau_spread` and `delay_spread`. `workers` is the
    number of threads, by default one for each core.

    >>> found = tune_many(gain=[1, -2], tau=8, delay=1, spread=0.1, structure="pi")
    >>> found.gains[:, 0].round(1), (found.ms <= 1.6).all().item()
    (array([ 3.3, -1.7]), True)
    """
    rule = shipped_rule(method, "robust", structure)
    states = rule.family.states(**columns).reshape(-1, len(rule.family.columns))
    gains, ms = np.full((len(states), 6), np.nan), np.full(len(states), np.nan)
    inside = rule.family.inside(states).all(axis=1) & np.isfinite(states).all(axis=1)

    def solve(rows: Array, form: int) -> None:
        unit = rule.family.reduced(states[rows])
        gains[rows], ms[rows] = _checked(unit, rule.gains(unit), form == 1)
        gain, tau = states[rows, 0] * states[rows, 1] ** form, states[rows, 1]
        gains[rows, :4] *= np.column_stack([1 / gain, 1 / (gain * tau), tau / gain, tau])

    loops = [np.flatnonzero(inside & (states[:, -2] == form)) for form in (0, 1)]
    chunks = [
        (rows[start : start + _CHUNK], form)
        for form, rows in enumerate(loops)
        for start in range(0, len(rows), _CHUNK)
    ]
    # The checks are compiled and release the interpreter, so threads use every core.
    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        list(pool.map(lambda chunk: solve(*chunk), chunks))
    return Tunings(gains, ms)


def _checked(states: Array, raw: Array, integrating: bool) -> tuple[Array, Array]:
    """For plants of unit gain and time constant, the finished gains and Ms."""
    count, delay, spreads = len(states), states[:, 2], states[:, 3:6]
    low, high = np.maximum(1 - CUT * spreads, FLOOR), 1 + CUT * spreads
    lags = np.column_stack([np.ones(count), low[:, 1], high[:, 1], (low + high)[:, 1] / 2])
    poles = np.stack([-1 / lags, *[0 * lags] * integrating], axis=-1).astype(complex)
    scales = np.column_stack([low[:, 0], high[:, 0], low[:, 2], high[:, 2]])
    limits = np.column_stack([states[:, -1], np.maximum(states[:, -1], RANGE_MS)])
    ms, weights = np.full(count, np.nan), np.full(count, np.nan)

    def passes(rows: Array, gains: Array) -> Array:
        found = robust_loops(poles[rows], delay[rows], scales[rows], limits[rows], gains)
        robust, ms[rows] = np.isfinite(found[:, 0]) & (gains[:, 1] > 0), found[:, 0]
        if len(kept := rows[robust]):
            plants = Factors(poles[kept, 0, :0], poles[kept, 0], np.ones(len(kept)), delay[kept])
            weights[kept] = _weights(plants, gains[robust], found[robust, 1])
        return np.asarray(robust & np.isfinite(weights[rows]))

    gains, retreats = back_off(raw, passes)
    return np.column_stack([gains, weights, 0 * retreats]), ms + 0 * retreats


def _weights(plants: Factors, gains: Array, crossovers: Array) -> Array:
    """The largest set-point weights within the limit on overshoot, or NaN where none is.

    Each loop gets its own unit of time, one step, so that one rollout serves them all.
    """
    dt = np.clip(0.02 * plants.delay, 0.01 / crossovers, 0.03 / crossovers)
    stretch = dt**plants.relative_degree
    plants = Factors(plants.zeros, plants.poles * dt[:, None], stretch, plants.delay / dt)
    gains = gains * dt[:, None] ** np.array([0, 1, -1, -1])
    dynamics = discretise(plants, 1.0, "continuous")
    law = pid_law(np.column_stack([gains, np.zeros((len(dt), 2))]), 1.0, continuous=True)
    # Loops that settle at about the same step share a block of lanes.
    order = np.argsort(np.maximum(gains[:, 0] / gains[:, 1], 1 / (crossovers * dt)))
    lanes, kept = np.array([order, order, 0 * order]), np.empty((len(dt), 4))
    watcher, load = Observer(_watch, 4, gains[:, :2]), signals(dynamics, load=1.0)
    kept[order] = rollout(dynamics, law, watcher, load, lanes, _STEPS, _SETTLED)
    fine = (kept[:, _PEAK] <= _CEILING) & (abs(gains[:, 1] * kept[:, _AREA] - 1) < 0.02)
    return np.where(fine, np.floor(1000 * np.maximum(1 - kept[:, _CUT], 0)) / 1000, math.nan)


@step
def _watch(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
    """After a load step `y`, the set-point response is `ki` times its integral plus `b kp y`."""
    base, lift = p[1] * (out[_AREA] + y[0] / 2), maximum(p[0] * y[0], 1e-12)
    out[_ERROR] += abs(y[0])
    out[_AREA] += y[0]
    out[_PEAK] = maximum(out[_PEAK], base)
    out[_CUT] = maximum(out[_CUT], 1 - (_CEILING - base) / lift)
