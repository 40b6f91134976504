"""Compute a neural PID's output at one sample. Simulation, real time and C all run this code.

Each measured output has a PID, and their sum drives one actuator. A small network moves every
PID's gains and derivative filter, within bounds, about those of a fixed PID. With no network the
law is that fixed PID, as `PID.realtime` runs it.

Every step takes the parameters `p`, the state `x`, the set-points `r` and the measurements `y`.
Weights files hold the settings and the features in the order below, so that cannot change.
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
# The last name of each group is its number of rows, and PER_X is one over the scale of X.

# The actuator. WINDUP_ROOM is how far the integral may push past a limit: zero or infinite.
LOW, HIGH, WINDUP_ROOM, DT, PER_DT, _ACTUATOR = range(6)
# A fixed PID. SMOOTHING is dt / (tf + dt), FORWARD is kp (b - 1) and KICK is kd c.
KP, KI, KD, SMOOTHING, FORWARD, KICK, _PID = range(7)
SETPOINT_LOW, SETPOINT_HIGH, MEASURED_LOW, MEASURED_HIGH, _RANGE = range(5)
# Shared settings. A FAST, SLOW or LAG setting is the smoothing factor of a first-order filter.
OUTPUT_MIDDLE, PER_OUTPUT, OUTPUT_FAST, OUTPUT_SLOW, SHARED_SETTINGS = range(5)
# A loop's settings begin with the unit in which the network moves kp, ki and kd.
MORE_FORWARD, MORE_KICK, PER_ERROR, PER_TREND, PER_ROUGHNESS, MIDDLE, PER_SETPOINT = range(3, 10)
ERROR_FAST, ERROR_SLOW, SETPOINT_LAG, LOOP_SETTINGS = range(10, 14)

# The state: these rows, each loop's `SCHEDULED` gains, each loop's memory, the network's inputs
# (its features) and its neurons. TRUST runs from -1 to 1, and where positive is the share of the
# network's changes that is applied. LOST is 1 after a bad sample. OFFSET smooths a fall back.
OUTPUT, TRUST, LOST, INTEGRAL, OFFSET, _OUTPUT_FAST, _OUTPUT_SLOW, GAINS = range(8)
# A loop's memory: its first measurement, its last sample with filtered rates, and more filters.
_ORIGIN, _R, _Y, _R_RATE, _Y_RATE, _E_FAST, _E_SLOW, _R_LAG, _CHANGE, _ROUGH, _MEMORY = range(11)

SCHEDULED = 4
"""The network sets KP, KI, KD and SMOOTHING."""

LOOP_FEATURES, SHARED_FEATURES = 8, 2
SETPOINT_FEATURES = (6, 7)
"""The features of a loop that are constant if its set-point is."""

# Trained weights depend on the numbers from here to `LEAST_INTEGRAL`: a change needs retraining.
_MAX_JITTER = 10.0
"""The most that one sample adds to the roughness. Higher, a single spike would count for more."""

_ROUGHNESS_SMOOTHING = 0.1
"""The roughness is an average over about ten samples. Longer is steadier, but slower."""

_SMALL_ERROR = 0.02
"""In units of the error's scale. It keeps a ratio of errors from being 0 / 0 at rest."""

_MAX_PUSH = 4.0
"""The largest output of the network. Higher, the gains can move further from the fixed PID's."""

REACH = _MAX_PUSH * (1 + _MAX_PUSH)
"""A gain stays within this many of its units of the fixed PID's."""

LEAST_INTEGRAL = 0.1
"""ki keeps its sign and this share of its size. A network could otherwise settle with an offset."""

RETURN_SAMPLES = 100
"""Samples within the trained range before the network returns, and again until it has in full."""

_OFFSET_DECAY = 0.9
"""The share of OFFSET left after each sample. Nearer 1, the fixed PID takes over more gently."""

_NEGLIGIBLE = 1e-100
"""A smaller OFFSET becomes zero, before it decays to the subnormal floats that slow processors."""

EVERYWHERE = (-math.inf, math.inf, -math.inf, math.inf)
"""A trained range that no set-point or measurement leaves."""


class NeuralSteps(NamedTuple):
    """The law for one size of network. `begin` and `advance` take `(p, x, r, y)`."""

    begin: Callable[..., None]
    advance: Callable[..., None]
    act: Callable[..., None]
    states: int


def feature_count(loops: int) -> int:
    """The number of inputs to the network."""
    return SHARED_FEATURES + loops * LOOP_FEATURES


@step
def squash(value: Lane) -> Lane:
    """A smooth step from -1 to 1 that costs one division."""
    return value / (1 + abs(value))


@step
def _write_loop_features(
    settings: Rows, memory: Rows, features: Rows, r: Lane, y: Lane, output_trend: Lane
) -> None:
    """Update one loop's filters, and write its features, each between -1 and 1."""
    change = y - memory[_Y]
    jitter = minimum(abs(change - memory[_CHANGE]) * settings[PER_ROUGHNESS], _MAX_JITTER)
    memory[_CHANGE] = change
    memory[_ROUGH] += _ROUGHNESS_SMOOTHING * (jitter - memory[_ROUGH])
    memory[_E_FAST] += settings[ERROR_FAST] * (r - y - memory[_E_FAST])
    memory[_E_SLOW] += settings[ERROR_SLOW] * (memory[_E_FAST] - memory[_E_SLOW])
    memory[_R_LAG] += settings[SETPOINT_LAG] * (r - memory[_R_LAG])

    scaled_error = memory[_E_FAST] * settings[PER_ERROR]
    setpoint_move = abs(r - memory[_R_LAG]) * settings[PER_ERROR]
    error = squash(scaled_error)
    trend = squash((memory[_E_FAST] - memory[_E_SLOW]) * settings[PER_TREND])
    features[0] = error
    features[1] = trend
    features[2] = abs(error)
    features[3] = 2 * error * trend / (1 + abs(error * trend))  # Positive while the error grows.
    features[4] = error * output_trend
    features[5] = squash(memory[_ROUGH])
    features[6] = clip((r - settings[MIDDLE]) * settings[PER_SETPOINT], -1.0, 1.0)
    # The share of the error that a recent change of set-point explains.
    features[7] = setpoint_move / (setpoint_move + abs(scaled_error) + _SMALL_ERROR)


@step
def _weighted_sum(weights: Rows, values: Rows, count: int) -> Lane:
    """A neuron's input: `count` weighted values, plus the bias that follows the weights."""
    total = weights[count]
    for i in range(count):
        total = total + weights[i] * values[i]
    return total


@cache
def neural_steps(loops: int, hidden: int) -> NeuralSteps:
    """Build the law for this many measured outputs and hidden neurons (none for a fixed PID)."""
    feature_rows = feature_count(loops)
    # Where each group of parameters starts in `p`.
    ranges_at = _ACTUATOR + loops * _PID
    shared_at = ranges_at + loops * _RANGE
    settings_at = shared_at + SHARED_SETTINGS
    hidden_layer_at = settings_at + loops * LOOP_SETTINGS
    output_layer_at = hidden_layer_at + hidden * (feature_rows + 1)
    # The same for the state in `x`.
    memory_at = GAINS + loops * SCHEDULED
    features_at = memory_at + loops * _MEMORY
    neurons_at = features_at + feature_rows

    @step
    def begin(p: Rows, x: Rows, r: Rows, y: Rows) -> None:
        """Take this sample and the present output as the state of rest."""
        x[TRUST] = 1.0
        x[INTEGRAL] = x[_OUTPUT_FAST] = x[_OUTPUT_SLOW] = x[OUTPUT]
        for j in range(loops):
            memory = x[memory_at + j * _MEMORY :]
            memory[_ORIGIN] = memory[_Y] = memory[_R_LAG] = y[j]
            memory[_R] = r[j]
            memory[_E_FAST] = memory[_E_SLOW] = r[j] - y[j]

    @step
    def run_hidden_layer(p: Rows, x: Rows, r: Rows, y: Rows) -> None:
        """Work out the features from this sample, and the neurons from the features."""
        common, features = p[shared_at:], x[features_at:]
        x[_OUTPUT_FAST] += common[OUTPUT_FAST] * (x[OUTPUT] - x[_OUTPUT_FAST])
        x[_OUTPUT_SLOW] += common[OUTPUT_SLOW] * (x[_OUTPUT_FAST] - x[_OUTPUT_SLOW])
        features[0] = squash((x[_OUTPUT_FAST] - common[OUTPUT_MIDDLE]) * common[PER_OUTPUT])
        output_trend = squash((x[_OUTPUT_FAST] - x[_OUTPUT_SLOW]) * common[PER_OUTPUT])
        features[1] = output_trend
        for j in range(loops):
            settings = p[settings_at + j * LOOP_SETTINGS :]
            memory = x[memory_at + j * _MEMORY :]
            own = features[SHARED_FEATURES + j * LOOP_FEATURES :]
            _write_loop_features(settings, memory, own, r[j], y[j], output_trend)
        for i in range(hidden):
            weights = p[hidden_layer_at + i * (feature_rows + 1) :]
            x[neurons_at + i] = squash(_weighted_sum(weights, features, feature_rows))

    @step
    def update_trust(p: Rows, x: Rows, r: Rows, y: Rows) -> Any:
        """Withdraw trust outside the trained range. Return whether that has just happened."""
        inside = x[LOST] == 0
        for j in range(loops):
            trained = p[ranges_at + j * _RANGE :]
            inside = inside & (r[j] >= trained[SETPOINT_LOW]) & (r[j] <= trained[SETPOINT_HIGH])
            inside = inside & (y[j] >= trained[MEASURED_LOW]) & (y[j] <= trained[MEASURED_HIGH])
        trust = where(inside, minimum(x[TRUST] + 1 / RETURN_SAMPLES, 1.0), -1.0)
        falling_back = (trust < 0) & (x[TRUST] > 0)
        x[TRUST], x[LOST] = trust, 0.0
        return falling_back

    @step
    def schedule_gains(p: Rows, x: Rows, j: int, trust: Lane) -> None:
        """Move the gains of loop `j` from the fixed PID's, by the network's outputs."""
        gains, units = x[GAINS + j * SCHEDULED :], p[settings_at + j * LOOP_SETTINGS :]
        for i in range(SCHEDULED):
            weights = p[output_layer_at + (j * SCHEDULED + i) * (hidden + 1) :]
            wanted = _weighted_sum(weights, x[neurons_at:], hidden)
            push = trust * clip(wanted, -_MAX_PUSH, _MAX_PUSH)
            if i == SMOOTHING:
                # Always positive, and an opposite push gives its inverse.
                factor = push + math.sqrt(1 + push * push)
                gains[i] = minimum(gains[i] * factor * factor, 1.0)
            else:
                moved = gains[i] + units[i] * push * (1 + abs(push))
                if i == KI:
                    least = LEAST_INTEGRAL * gains[i]
                    too_weak = (moved - least) * least < 0  # Whichever sign ki has.
                    moved = where(too_weak, least, moved)
                gains[i] = moved

    @step
    def advance(p: Rows, x: Rows, r: Rows, y: Rows) -> None:
        """Take one sample, and leave the output in `x[OUTPUT]`."""
        # A variable keeps one type, so `False` and `0.0` are written here as vectors.
        falling_back = x[TRUST] > 1
        if hidden:
            run_hidden_layer(p, x, r, y)
            falling_back = update_trust(p, x, r, y)
        trust, last_integral = maximum(x[TRUST], 0.0), x[INTEGRAL]
        direct, integral = 0.0 * last_integral, last_integral  # `direct` is all the other terms.
        for j in range(loops):
            fixed, gains = p[_ACTUATOR + j * _PID :], x[GAINS + j * SCHEDULED :]
            memory = x[memory_at + j * _MEMORY :]
            forward, kick = fixed[FORWARD], fixed[KICK]
            for i in range(SCHEDULED):
                gains[i] = fixed[i]
            if hidden:
                schedule_gains(p, x, j, trust)
                settings = p[settings_at + j * LOOP_SETTINGS :]
                forward = forward + trust * settings[MORE_FORWARD]
                kick = kick + trust * settings[MORE_KICK]
            smoothing = gains[SMOOTHING]
            memory[_R_RATE] += smoothing * ((r[j] - memory[_R]) * p[PER_DT] - memory[_R_RATE])
            memory[_Y_RATE] += smoothing * ((y[j] - memory[_Y]) * p[PER_DT] - memory[_Y_RATE])
            memory[_R], memory[_Y] = r[j], y[j]
            direct = direct + gains[KP] * (r[j] - y[j]) + forward * (r[j] - memory[_ORIGIN])
            direct = direct + kick * memory[_R_RATE] - gains[KD] * memory[_Y_RATE]
            integral = integral + gains[KI] * p[DT] * (r[j] - y[j])
        if hidden:
            # The fixed PID takes over from the last output, and the difference dies away.
            bump = x[OUTPUT] - direct - integral
            offset = where(falling_back, bump, _OFFSET_DECAY * x[OFFSET])
            x[OFFSET] = where(abs(offset) < _NEGLIGIBLE, 0.0, offset)
            direct = direct + x[OFFSET]
        x[OUTPUT] = clip(direct + integral, p[LOW], p[HIGH])
        # Anti-windup: the integral may reach a limit, but not move further past it.
        least = minimum(last_integral, p[LOW] - p[WINDUP_ROOM] - direct)
        most = maximum(last_integral, p[HIGH] + p[WINDUP_ROOM] - direct)
        x[INTEGRAL] = clip(integral, least, most)

    @step
    def act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
        if k == 0:
            begin(p, x, r, y)
        advance(p, x, r, y)
        u[0] = x[OUTPUT]

    return NeuralSteps(begin, advance, act, neurons_at + hidden)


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
    smoothing, forward, kick = dt / (tf + dt), kp * (b - 1), kd * c
    fixed = np.stack([kp, ki, kd, smoothing, forward, kick], -1).reshape(len(kp), -1)
    windup_room = 0.0 if anti_windup else math.inf
    actuator = [*limits, windup_room, dt, 1 / dt]
    ranges = np.broadcast_to(covered, (loops, _RANGE)).ravel()
    parts = np.atleast_2d(actuator, fixed, ranges, network)
    count = max(map(len, parts))
    table = np.hstack([np.broadcast_to(part, (count, part.shape[1])) for part in parts])
    steps = neural_steps(loops, hidden)
    state: Array = np.zeros((1, steps.states))
    state[0, OUTPUT] = output
    return Law(steps.act, table, state)
