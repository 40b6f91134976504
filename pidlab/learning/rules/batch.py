"""Tune thousands of first-order loops at once by a shipped "robust" rule, every one checked."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidlab.analysis.sectors import robust_loops
from pidlab.compiled import Rows, maximum, step
from pidlab.controllers import PID
from pidlab.controllers.gains import B, Gains
from pidlab.controllers.law import pid_law
from pidlab.learning.rules.shipped import shipped_rule
from pidlab.plants import Array, Factors
from pidlab.plants.dynamics import discretise
from pidlab.plants.spreads import LOWEST_FRACTION, RANGE_DEVIATIONS
from pidlab.plants.uncertainty_set import RANGE_MS
from pidlab.simulation.rollout import Observer, rollout, signals
from pidlab.tuning.back_off import NEAR_MISS, back_off_each
from pidlab.tuning.objective import USUAL_OVERSHOOT
from pidlab.tuning.overshoot import room_used, weight_for

_CHUNK = 512
"""Loops in one thread's job: enough that compiled code outweighs the interpreter."""

_STEPS, _SETTLED = 40_000, 0.02
"""The longest run, and the share of its error that may be left. The peak comes long before."""

_HIGHEST = 1 + 0.985 * USUAL_OVERSHOOT / 100
"""The highest set-point response. Its margin is wider than one loop's, as its steps are coarser."""

# The step is a share of the delay, within two shares of the loop's own time. Where the delay
# dwarfs the lag, the response peaks in a sharp corner: the step then follows the lag, or else is so
# small a share of the delay that missing the corner by half a step stays within the margin.
_OF_DELAY, _OF_CROSSOVER, _OF_LAG, _OF_LONG_DELAY = 0.02, (0.01, 0.03), 0.08, 0.003

_ERROR, _AREA, _PEAK, _ROOM_USED = range(4)


@dataclass(frozen=True)
class BatchTuning:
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
) -> BatchTuning:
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
    return BatchTuning(gains, ms)


def _checked(states: Array, raw: Array, integrating: bool) -> tuple[Array, Array]:
    """For plants of unit gain and time constant, rows of finished gains, and their Ms."""
    count, delay, spreads, max_ms = len(states), states[:, 2], states[:, 3:6], states[:, -1]
    (low_gain, short_lag, short_delay), (high_gain, long_lag, long_delay) = (
        np.maximum(1 - RANGE_DEVIATIONS * spreads.T, LOWEST_FRACTION),
        1 + RANGE_DEVIATIONS * spreads.T,
    )
    lags = np.column_stack([np.ones(count), short_lag, long_lag, (short_lag + long_lag) / 2])
    poles = np.stack([-1 / lags, 0 * lags] if integrating else [-1 / lags], axis=-1).astype(complex)
    scales = np.column_stack([low_gain, high_gain, short_delay, long_delay])
    limits = np.column_stack([max_ms, np.maximum(max_ms, RANGE_MS)])
    ms, weights = np.full(count, np.nan), np.full(count, np.nan)

    def passes(rows: Array, gains: Gains) -> Array:
        usable = (gains.kp[:, 0] > 0) & (gains.ki[:, 0] > 0) & np.isfinite(gains.table).all((1, 2))
        loops, gains = rows[usable], gains.take(usable)
        given = poles[loops], delay[loops], scales[loops], limits[loops], gains.of_controller(0)
        ms[loops], crossovers = robust_loops(*given).T
        robust = np.isfinite(ms[loops])
        if len(kept := loops[robust]):
            plants = Factors(poles[kept, 0, :0], poles[kept, 0], np.ones(len(kept)), delay[kept])
            weights[kept] = _weights(plants, gains.take(robust), crossovers[robust])
        return np.asarray(np.isfinite(weights[rows]))

    kp, ki, kd, tf = raw.T
    table = back_off_each(
        Gains.single_loop(kp, ki, kd, tf, b=0.0), passes, NEAR_MISS
    ).of_controller(0)
    table[:, B] = weights
    return table, np.where(np.isfinite(weights), ms, np.nan)


def _weights(plants: Factors, gains: Gains, crossovers: Array) -> Array:
    """The largest set-point weights within the limit on overshoot, or NaN where none is.

    Each loop gets its own unit of time, one step, so that one rollout serves them all.
    """
    dt = np.clip(_OF_DELAY * plants.delay, *(share / crossovers for share in _OF_CROSSOVER))
    dt = np.minimum(dt, np.maximum(_OF_LAG, _OF_LONG_DELAY * plants.delay))
    stretch = dt**plants.relative_degree
    plants = Factors(plants.zeros, plants.poles * dt[:, None], stretch, plants.delay / dt)
    gains = gains.scaled(ki=dt, kd=1 / dt, tf=1 / dt)
    kp, ki = gains.kp[:, 0], gains.ki[:, 0]
    dynamics = discretise(plants, 1.0, "continuous")
    law = pid_law(gains.of_controller(0), 1.0, continuous=True)
    # Loops that settle at about the same step share a block of lanes.
    order = np.argsort(np.maximum(kp / ki, 1 / (crossovers * dt)))
    lanes, kept = np.array([order, order, 0 * order]), np.empty((len(dt), 4))
    observer, load = Observer(_watch, 4, np.column_stack([kp, ki])), signals(dynamics, load=1.0)
    kept[order] = rollout(dynamics, law, observer, load, lanes, _STEPS, _SETTLED)
    settled = abs(ki * kept[:, _AREA] - 1) < _SETTLED
    return np.where(settled & (kept[:, _PEAK] <= _HIGHEST), weight_for(kept[:, _ROOM_USED]), np.nan)


@step
def _watch(p: Rows, out: Rows, k: int, r: Rows, y: Rows, u: Rows, x: Rows) -> None:
    """After a load step `y`, the set-point response is `ki` times its integral plus `b kp y`."""
    kp, ki = p[0], p[1]
    base = ki * (out[_AREA] + y[0] / 2)
    out[_ERROR] += abs(y[0])
    out[_AREA] += y[0]
    out[_PEAK] = maximum(out[_PEAK], base)
    out[_ROOM_USED] = maximum(out[_ROOM_USED], room_used(base, kp * y[0], _HIGHEST))
