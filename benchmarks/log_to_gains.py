"""From a log to gains, beside fits in scipy and tuning in python-control.

The peer fits each shape by least squares, searching only the lags and the delay. It keeps the
shapes whose BIC is near the best, draws plants from each, and tunes by SLSQP within the same limits
on Ms, overshoot and noise. It simulates only the best fit, and has no drift, starting transient or
valve to doubt, so the logs have none. The answers are compared by load IAE on the true plant.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import count, product

import control as ct
import numpy as np
import pandas as pd
from scipy.linalg import expm
from scipy.optimize import least_squares, minimize
from scipy.signal import lfilter

import pidlab as pl
from benchmarks.harness import Row, median, timed
from benchmarks.loops import controller
from benchmarks.robust import FREQUENCIES, PADE_ORDER, SAMPLES
from pidlab.plants import Array
from pidlab.studies.true_plant import SiteTest, judge, random_test
from pidlab.studies.true_plant.judging import MAX_MS, MAX_OUTPUT_NOISE
from pidlab.studies.true_plant.scoring import FRAGILE_MS
from pidlab.studies.true_plant.site_tests import SPAN

KINDS = ("two lags", "inverse response", "integrating")
LENGTHS = (300, 2000)
GOAL = 20
TOLERANCE = 0.25  # pidlab may give up 18 % of IAE by dropping the derivative. The peer keeps it.

NEAR_BIC = 6  # A larger difference is strong evidence against a shape.
DRAWS = 25  # for each surviving shape
UNLIKELY = (
    16  # A draw is dropped if it adds more to chi-squared: the posterior is not normal there.
)
PEAK = 1.1  # The set-point response overshoots by at most 10 %.

Model = tuple[Array, Array, float]
"""A numerator, a denominator and a delay, with time in rows of the log."""


@dataclass(frozen=True)
class Shape:
    """Its parameters are the delay, then the logarithms of a lag, a period and a damping."""

    order: int
    zero: bool
    integrating: bool

    def denominator(self, x: Array) -> Array:
        sizes = np.exp(x[1:])
        den = np.array([sizes[0], 1.0] if self.order != 2 else [1.0])
        if self.order > 1:
            period, damping = sizes[-2:]
            den = np.convolve(den, [period**2, 2 * damping * period, 1])
        return np.append(den, 0.0) if self.integrating else den

    def regressors(self, x: Array, u: Array) -> Array:
        """The responses that the zero, the gain and the offset multiply."""
        den = self.denominator(x)
        n = len(den) - 1
        slopes = np.eye(n + 1, k=1)
        slopes[n - 1, :n], slopes[n - 1, n] = -den[:0:-1] / den[0], 1 / den[0]
        held = expm(slopes)
        a, pulse = held[:n, :n], [np.zeros(n), held[:n, n]]
        for _ in range(n - 1):
            pulse.append(a @ pulse[-1])
        poles, t = np.poly(a), np.arange(len(u))
        states = [
            lfilter(np.convolve(poles, each)[: n + 1], poles, u)
            for each in np.transpose(pulse)[self.zero * 1 :: -1]
        ]
        return np.column_stack([*(np.interp(t - x[0], t, y) for y in states), np.ones(len(u))])

    def residual(self, x: Array, u: Array, y: Array) -> Array:
        columns = self.regressors(x, u)
        return y - columns @ np.linalg.lstsq(columns, y)[0]


# A single lag with a zero would pass steps straight through, as no process does.
SHAPES = [
    Shape(*choice)
    for choice in product((1, 2, 3), (False, True), (False, True))
    if choice != (1, True, False)
]


@dataclass(frozen=True)
class Fitted:
    shape: Shape
    x: Array
    jacobian: Array
    variance: float
    bic: float


def fit(shape: Shape, delay: float, lag: float, u: Array, y: Array) -> Fitted:
    start = {1: [lag], 2: [lag / 2, 1.1], 3: [lag / 8, lag / 2, 1.1]}[shape.order]
    rows = len(y)
    found = least_squares(
        shape.residual,
        [delay if shape.order == 1 else delay / 2, *np.log(start)],
        bounds=([0] + [-3] * shape.order, [rows] + [np.log(10 * rows)] * shape.order),
        x_scale=[max(delay, 1)] + [1] * shape.order,
        ftol=0.01 / rows,  # A hundredth of a unit of BIC.
        args=(u, y),
    )
    variance, parameters = 2 * found.cost / rows, shape.order + shape.zero + 3
    bic = rows * np.log(variance) + parameters * np.log(rows)
    return Fitted(shape, found.x, found.jac, variance, bic)


def fit_all(u: Array, y: Array) -> list[Fitted]:
    """Every shape, the best first. A coarse grid starts the simplest, and that starts the rest."""
    fits, times = [], len(y) * np.geomspace(0.003, 0.2, 5)
    for integrating in (False, True):
        simplest, *others = (shape for shape in SHAPES if shape.integrating == integrating)
        grid = list(product(times, times))
        misfits = [simplest.residual(np.array([d, np.log(lag)]), u, y).var() for d, lag in grid]
        first = fit(simplest, *grid[np.argmin(misfits)], u, y)
        delay, lag = first.x[0], np.clip(np.exp(first.x[1]), 1, len(y))
        fits += [first, *(fit(shape, delay, lag, u, y) for shape in others)]
    return sorted(fits, key=lambda each: each.bic)


def posterior(fitted: Fitted, u: Array, y: Array, rng: np.random.Generator) -> Iterator[Model]:
    """The fit itself, then draws. A weak prior bounds the parameters that the log leaves free."""
    shape, precision = fitted.shape, fitted.jacobian.T @ fitted.jacobian / fitted.variance
    prior = np.diag([1 / max(fitted.x[0], 1) ** 2] + [1] * shape.order)
    drawn = rng.multivariate_normal(fitted.x, np.linalg.inv(precision + prior), DRAWS)
    drawn[:, 0] = abs(drawn[:, 0])
    for index, x in enumerate([fitted.x, *drawn]):
        columns = shape.regressors(x, u)
        q, r = np.linalg.qr(columns)
        scatter = rng.normal(0, fitted.variance**0.5 * (index > 0), len(r))
        linear = np.linalg.solve(r, q.T @ y + scatter)
        if np.sum((y - columns @ linear) ** 2) / fitted.variance < len(y) + UNLIKELY:
            # A move may have come up to a row before it was logged, so every other draw waits one.
            yield linear[:-1], shape.denominator(x), x[0] + index % 2


def tune_for(models: list[Model], noise: float) -> pl.PID:
    """Gains for one sample a row. The first model is the best fit."""
    num, den, delay = models[0]
    integrating = den[-1] == 0
    lags, gain = np.trim_zeros(den, "b")[-2], num[-1]
    dead = delay + 0.5 + max(-num[0] / gain, 0) + lags * (1 if integrating else 0.2)
    # SIMC, detuned, with the smaller lags counted as delay.
    kp = (1 if integrating else lags) / (3 * dead * gain)
    start = np.array([kp, kp / (12 * dead if integrating else min(lags, 12 * dead)), kp * dead / 3])

    nominal = ct.tf(num, den) * ct.tf(*ct.pade(delay + 0.5, PADE_ORDER))
    t = np.linspace(0, 40 * dead, SAMPLES)
    w = np.geomspace(1 / t[-1], np.pi, FREQUENCIES)
    responses = np.array([ct.tf(n, d)(1j * w) * np.exp(-1j * w * (L + 0.5)) for n, d, L in models])

    def pid_at(x: Array) -> pl.PID:
        kp, ki, kd = start * np.exp(x[:3])
        return pl.PID(kp, ki, kd, tf=kd / kp / 10 * np.exp(x[3]))

    @lru_cache(maxsize=16)
    def load_response(x: tuple[float, ...]) -> Array:
        loop = ct.feedback(nominal, controller(pid_at(np.array(x))))
        return ct.step_response(loop, t).outputs

    def cost(x: Array) -> float:
        return float(np.log(np.trapezoid(abs(load_response(tuple(x))), t)))

    def spare(x: Array) -> Array:
        pid, y = pid_at(x), load_response(tuple(x))
        distance = abs(1 + controller(pid)(1j * w) * responses)
        digital = abs(controller(pid)(1 - np.exp(-1j * w)))
        moved = noise * np.sqrt(np.trapezoid((digital / distance[0]) ** 2, w) / np.pi)
        peak = pid.ki * (np.cumsum(y) - y / 2).max() * t[1]
        limits = np.concatenate([MAX_MS * distance[0], FRAGILE_MS * distance.min(axis=0)])
        return np.append(limits - 1, [PEAK - peak, np.log(MAX_OUTPUT_NOISE / moved)])

    found = minimize(
        cost,
        np.zeros(4),
        method="SLSQP",
        bounds=[(-3, 3)] * 3 + [(0, 4)],
        constraints={"type": "ineq", "fun": spare},
        options={"ftol": 1e-4, "eps": 1e-6},
    )
    return pid_at(found.x)


def peer(log: pd.DataFrame) -> pl.PID:
    dt, u, y = log["time"][1], (log["OP"] - log["OP"][0]).to_numpy(), log["PV"].to_numpy()
    y = y - y.mean()
    fits, rng = fit_all(u, y / y.std()), np.random.default_rng(0)
    survivors = [each for each in fits if each.bic < fits[0].bic + NEAR_BIC]
    models = [model for each in survivors for model in posterior(each, u, y / y.std(), rng)]
    pid = tune_for(models, fits[0].variance ** 0.5)
    kp, ki, kd = pid.gains[:3] / y.std()
    return pl.PID(kp, ki / dt, kd * dt, tf=pid.tf * dt)


def ours(log: pd.DataFrame) -> pl.PID:
    return pl.tune(pl.identify(log), mv_span=SPAN).pid


def plain_test(kind: str, length: int) -> SiteTest:
    """The first good test of that kind, with no fault but white noise, and about that many rows."""
    return next(
        test
        for test in map(random_test, count())
        if test.good
        and test.kind == kind
        and set(test.conditions) <= {"long", "late"}
        and abs(len(test.log) / length - 1) < 0.15
    )


def rows(quick: bool) -> Iterator[Row]:
    for length in LENGTHS[: 1 if quick else None]:
        races = []
        for kind in KINDS[: 1 if quick else None]:
            test = plain_test(kind, length)
            (seconds, pid), (slow, theirs) = timed(partial(ours, test.log), partial(peer, test.log))
            gap = judge(test, pid).iae / judge(test, theirs).iae - 1
            work, rival = f"{len(test.log):,} rows, {kind}", "scipy, python-control"
            races.append(Row(work, seconds, rival, slow, gap=gap, tolerance=TOLERANCE))
            yield races[-1]
        yield median(f"Median at about {length:,} rows", races, GOAL)
