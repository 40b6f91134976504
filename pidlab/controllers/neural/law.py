"""The neural PID's control law, written once for the rollout, real time and C.

Each measured output has a PID, and their sum drives one actuator. A small network moves every
PID's gains and derivative filter, within bounds, about those of a fixed PID. With no network the
law is that fixed PID, as `PID.realtime` runs it.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Lane, Rows, clip, maximum, minimum, step, where
from pidlab.controllers.law import Law
from pidlab.plants import Array

# Parameters come in this order: the actuator's, each loop's fixed PID, each loop's trained range,
# and the network's: its shared settings, each loop's settings, and its two layers.
LOW, HIGH, SLACK, DT, PER_DT, _ACTUATOR = range(6)
KP, KI, KD, SMOOTHING, FORWARD, KICK, _PID = range(7)
SETPOINT_LOW, SETPOINT_HIGH, MEASURED_LOW, MEASURED_HIGH, _RANGE = range(5)
OUTPUT_MIDDLE, PER_OUTPUT, OUTPUT_FAST, OUTPUT_SLOW, SHARED_SETTINGS = range(5)
# A loop's settings begin with the unit in which the network moves kp, ki and kd.
MORE_FORWARD, MORE_KICK, PER_ERROR, PER_TREND, PER_ROUGHNESS, MIDDLE, PER_SETPOINT = range(3, 10)
ERROR_FAST, ERROR_SLOW, SETPOINT_LAG, LOOP_SETTINGS = range(10, 14)

# The state: these rows, each loop's `SCHEDULED` gains, each loop's memory, and the neurons.
OUTPUT, TRUST, LOST, INTEGRAL, OFFSET, _OUTPUT_FAST, _OUTPUT_SLOW, GAINS = range(8)
_ORIGIN, _R, _Y, _R_RATE, _Y_RATE, _E_FAST, _E_SLOW, _R_LAG, _CHANGE, _ROUGH, _MEMORY = range(11)

SCHEDULED, LOOP_FEATURES, SHARED_FEATURES = 4, 8, 2
SETPOINT_FEATURES = (6, 7)
"""The features of a loop that are constant if its set-point is."""

_SWING = 4.0
REACH = _SWING * (1 + _SWING)
"""A gain stays within this many of its units of the fixed PID's."""

LEAST_INTEGRAL = 0.1
"""ki keeps its sign and this share of its size. A network could otherwise settle with an offset."""

RETURN = 100
"""Samples within the trained range before the network returns, and again until it has in full."""

EVERYWHERE = (-math.inf, math.inf, -math.inf, math.inf)


class Steps(NamedTuple):
    """The law for one size of network. `begin` and `advance` take `(p, x, r, y)`."""

    begin: Callable[..., None]
    advance: Callable[..., None]
    act: Callable[..., None]
    states: int


def feature_count(loops: int) -> int:
    return SHARED_FEATURES + loops * LOOP_FEATURES


@step
def squash(value: Lane) -> Lane:
    """A smooth step from -1 to 1 that costs one division."""
    return value / (1 + abs(value))


@step
def _describe(s: Rows, m: Rows, f: Rows, setpoint: Lane, measurement: Lane, recent: Lane) -> None:
    """Write one loop's features `f`, each between -1 and 1, from its settings and memory."""
    change = measurement - m[_Y]
    jitter = minimum(abs(change - m[_CHANGE]) * s[PER_ROUGHNESS], 10.0)
    m[_CHANGE] = change
    m[_ROUGH] += 0.1 * (jitter - m[_ROUGH])
    m[_E_FAST] += s[ERROR_FAST] * (setpoint - measurement - m[_E_FAST])
    m[_E_SLOW] += s[ERROR_SLOW] * (m[_E_FAST] - m[_E_SLOW])
    m[_R_LAG] += s[SETPOINT_LAG] * (setpoint - m[_R_LAG])
    error, moved = m[_E_FAST] * s[PER_ERROR], abs(setpoint - m[_R_LAG]) * s[PER_ERROR]
    f[0] = squash(error)
    f[1] = squash((m[_E_FAST] - m[_E_SLOW]) * s[PER_TREND])
    f[2] = abs(f[0])
    f[3] = 2 * f[0] * f[1] / (1 + abs(f[0] * f[1]))
    f[4] = f[0] * recent
    f[5] = squash(m[_ROUGH])
    f[6] = clip((setpoint - s[MIDDLE]) * s[PER_SETPOINT], -1.0, 1.0)
    # The share of the error that a recent change of set-point explains.
    f[7] = moved / (moved + abs(error) + 0.02)


@step
def _weigh(weights: Rows, values: Rows, count: int) -> Lane:
    total = weights[count]
    for i in range(count):
        total = total + weights[i] * values[i]
    return total


@cache
def neural_steps(loops: int, hidden: int) -> Steps:
    """Build the law for this many measured outputs and hidden neurons (none for a fixed PID)."""
    features = feature_count(loops)
    ranges = _ACTUATOR + loops * _PID
    common = ranges + loops * _RANGE
    settings = common + SHARED_SETTINGS
    first = settings + loops * LOOP_SETTINGS
    second = first + hidden * (features + 1)
    memory = GAINS + loops * SCHEDULED
    inputs = memory + loops * _MEMORY
    neurons = inputs + features

    @step
    def begin(p: Rows, x: Rows, r: Rows, y: Rows) -> None:
        x[TRUST] = 1.0
        x[INTEGRAL] = x[_OUTPUT_FAST] = x[_OUTPUT_SLOW] = x[OUTPUT]
        for j in range(loops):
            m = x[memory + j * _MEMORY :]
            m[_ORIGIN] = m[_Y] = m[_R_LAG] = y[j]
            m[_R] = r[j]
            m[_E_FAST] = m[_E_SLOW] = r[j] - y[j]

    @step
    def think(p: Rows, x: Rows, r: Rows, y: Rows) -> None:
        s, f = p[common:], x[inputs:]
        x[_OUTPUT_FAST] += s[OUTPUT_FAST] * (x[OUTPUT] - x[_OUTPUT_FAST])
        x[_OUTPUT_SLOW] += s[OUTPUT_SLOW] * (x[_OUTPUT_FAST] - x[_OUTPUT_SLOW])
        f[0] = squash((x[_OUTPUT_FAST] - s[OUTPUT_MIDDLE]) * s[PER_OUTPUT])
        f[1] = squash((x[_OUTPUT_FAST] - x[_OUTPUT_SLOW]) * s[PER_OUTPUT])
        for j in range(loops):
            own = f[SHARED_FEATURES + j * LOOP_FEATURES :]
            m = x[memory + j * _MEMORY :]
            _describe(p[settings + j * LOOP_SETTINGS :], m, own, r[j], y[j], f[1])
        for i in range(hidden):
            x[neurons + i] = squash(_weigh(p[first + i * (features + 1) :], f, features))

    @step
    def guard(p: Rows, x: Rows, r: Rows, y: Rows) -> Any:
        """Withdraw trust outside the trained range. Return whether that has just happened."""
        inside = x[LOST] == 0
        for j in range(loops):
            box = p[ranges + j * _RANGE :]
            inside = inside & (r[j] >= box[SETPOINT_LOW]) & (r[j] <= box[SETPOINT_HIGH])
            inside = inside & (y[j] >= box[MEASURED_LOW]) & (y[j] <= box[MEASURED_HIGH])
        trust = where(inside, minimum(x[TRUST] + 1 / RETURN, 1.0), -1.0)
        leaving = (trust < 0) & (x[TRUST] > 0)
        x[TRUST], x[LOST] = trust, 0.0
        return leaving

    @step
    def schedule(p: Rows, x: Rows, j: int, trust: Lane) -> None:
        gains, s = x[GAINS + j * SCHEDULED :], p[settings + j * LOOP_SETTINGS :]
        for i in range(SCHEDULED):
            weights = p[second + (j * SCHEDULED + i) * (hidden + 1) :]
            push = trust * clip(_weigh(weights, x[neurons:], hidden), -_SWING, _SWING)
            if i == SMOOTHING:
                factor = push + math.sqrt(1 + push * push)
                gains[i] = minimum(gains[i] * factor * factor, 1.0)
            else:
                least, moved = LEAST_INTEGRAL * gains[i], gains[i] + s[i] * push * (1 + abs(push))
                gains[i] = where((moved - least) * least < 0, least, moved) if i == KI else moved

    @step
    def advance(p: Rows, x: Rows, r: Rows, y: Rows) -> None:
        leaving = x[TRUST] > 1
        if hidden:
            think(p, x, r, y)
            leaving = guard(p, x, r, y)
        trust, before = maximum(x[TRUST], 0.0), x[INTEGRAL]
        direct, integral = 0.0 * before, before
        for j in range(loops):
            fixed, gains = p[_ACTUATOR + j * _PID :], x[GAINS + j * SCHEDULED :]
            m, forward, kick = x[memory + j * _MEMORY :], fixed[FORWARD], fixed[KICK]
            for i in range(SCHEDULED):
                gains[i] = fixed[i]
            if hidden:
                schedule(p, x, j, trust)
                s = p[settings + j * LOOP_SETTINGS :]
                forward, kick = forward + trust * s[MORE_FORWARD], kick + trust * s[MORE_KICK]
            m[_R_RATE] += gains[SMOOTHING] * ((r[j] - m[_R]) * p[PER_DT] - m[_R_RATE])
            m[_Y_RATE] += gains[SMOOTHING] * ((y[j] - m[_Y]) * p[PER_DT] - m[_Y_RATE])
            m[_R], m[_Y] = r[j], y[j]
            direct = direct + gains[KP] * (r[j] - y[j]) + forward * (r[j] - m[_ORIGIN])
            direct = direct + kick * m[_R_RATE] - gains[KD] * m[_Y_RATE]
            integral = integral + gains[KI] * p[DT] * (r[j] - y[j])
        if hidden:
            # The fixed PID takes over from the last output, and the difference dies away.
            x[OFFSET] = where(leaving, x[OUTPUT] - direct - integral, 0.9 * x[OFFSET])
            x[OFFSET] = where(abs(x[OFFSET]) < 1e-100, 0.0, x[OFFSET])
            direct = direct + x[OFFSET]
        x[OUTPUT] = clip(direct + integral, p[LOW], p[HIGH])
        least, most = p[LOW] - p[SLACK] - direct, p[HIGH] + p[SLACK] - direct
        x[INTEGRAL] = clip(integral, minimum(before, least), maximum(before, most))

    @step
    def act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
        if k == 0:
            begin(p, x, r, y)
        advance(p, x, r, y)
        u[0] = x[OUTPUT]

    return Steps(begin, advance, act, neurons + hidden)


def summed_law(
    gains: Any,
    dt: float,
    limits: tuple[float, float],
    *,
    output: float = 0.0,
    anti_windup: bool = True,
    network: Any = (),
    hidden: int = 0,
    covered: Any = EVERYWHERE,
) -> Law:
    """Controllers that start from `output`, with `gains` of shape ([controllers,] loops, 6).

    A row of gains is (kp, ki, kd, tf, b, c). `network` has a row of parameters for each
    controller, and `covered` the trained range of each loop.
    """
    loops = np.shape(gains)[-2]
    kp, ki, kd, tf, b, c = np.moveaxis(np.reshape(gains, (-1, loops, 6)), -1, 0)
    fixed = np.stack([kp, ki, kd, dt / (tf + dt), kp * (b - 1), kd * c], -1).reshape(len(kp), -1)
    parts = np.atleast_2d(
        [*limits, 0.0 if anti_windup else math.inf, dt, 1 / dt],
        fixed,
        np.broadcast_to(covered, (loops, _RANGE)).ravel(),
        network,
    )
    count = max(map(len, parts))
    table = np.hstack([np.broadcast_to(part, (count, part.shape[1])) for part in parts])
    steps = neural_steps(loops, hidden)
    state: Array = np.zeros((1, steps.states))
    state[0, OUTPUT] = output
    return Law(steps.act, table, state)
