"""Turn a description of a plant into a network's inputs, and the network's outputs into gains.

A *class* is one uncertain plant of a `Family`, and its *state* is the row of numbers that describes
it. Its *form* says which of the family's plants it is like.

Units multiply, so in logarithms they add: scaling away gain and time, and scaling the gains by a
rough rule, are both polynomials in the logarithms of the state.
"""

import math
from typing import NamedTuple

import numpy as np

from pidlab.compiled import kernel, step
from pidlab.controllers.gains import FILTER_RATIO
from pidlab.errors import InputError
from pidlab.learning.rules.costs import Labels
from pidlab.learning.rules.family import Family
from pidlab.plants import Array
from pidlab.plants.spreads import LOWEST_FRACTION, RANGE_DEVIATIONS
from pidlab.weights_file import Weights

PLAIN, LOGARITHM, LOWEST = range(3)
"""How a column is read. `LOWEST` is the log of how far down a spread lets its parameter go."""

COST = 4
"""Where the cost follows (kp, ki, kd, tf) among the sizes."""

OFFSET = 0.2
"""Lets a finite action ask for a gain of exactly zero."""

# Entries of `Encoding.options`: whether actions are relative to the typical sizes, whether the
# derivative has a filter, the state's column for the plant's gain (or -1), and from `FREE` on, the
# positions in (kp, ki, kd, tf) of the gains that the network chooses.
SCALED, FILTERED, SIGNED, FREE = range(4)

_FORM = -2
"""The state's column for its form."""

_LEAST_DEVIATION = 1e-9
"""Keeps an input that never varies from being divided by zero."""

# The box of actions that a Q-network is searched in. A wider one is likelier to hold the optimum,
# and spreads the training more thinly.
_UNSCALED_QUANTILE = 0.99  # Raw gains have a long tail, which this cuts off.
_BOX_MARGIN = 0.3  # Beyond the optimiser's actions, which are logarithms.
_HIGHEST_ACTION = 2.5  # About 12 times the typical gain.
_LOWEST_KP_ACTION = math.log(1.1 * OFFSET)  # Keeps kp above zero: 2 % of its typical size.


class Encoding(NamedTuple):
    """Arrays that compiled code reads.

    `readings` has rows (column, how). With `z` the readings and a final 1, the network's inputs
    are `mix @ z`, and the log of each typical *size* is `z @ sizes[form, i] @ z`. The network
    deals in *actions*: the gains themselves or, if scaled, `log(gain / size + OFFSET)`.
    `box[form]` holds the lowest and highest action.
    """

    readings: Array
    mix: Array
    sizes: Array
    box: Array
    options: Array


@step
def encode(code: Encoding, state: Array, inputs: Array, sizes: Array) -> int:
    """Write the network's `inputs` and the typical `sizes` of one class. Returns its form."""
    count = len(code.readings)
    z = np.ones(count + 1)
    for i in range(count):
        value, how = state[code.readings[i, 0]], code.readings[i, 1]
        if how == LOWEST:
            value = max(1 - RANGE_DEVIATIONS * value, LOWEST_FRACTION)
        z[i] = value if how == PLAIN else math.log(abs(value))
    for i in range(len(code.mix)):
        total = 0.0
        for j in range(count + 1):
            total += code.mix[i, j] * z[j]
        inputs[i] = total
    form = int(min(state[_FORM], len(code.sizes) - 1)) if state[_FORM] > 0 else 0
    for k in range(len(sizes)):
        total = 0.0
        for i in range(count + 1):
            row = 0.0
            for j in range(count + 1):
                row += code.sizes[form, k, i, j] * z[j]
            total += row * z[i]
        sizes[k] = math.exp(total)
    return form


@step
def decode(code: Encoding, action: Array, sizes: Array, gains: Array) -> None:
    """Write (kp, ki, kd, tf), none negative, into `gains`, which start at zero."""
    for i in range(len(code.options) - FREE):
        k, value = code.options[FREE + i], float(action[i])
        if code.options[SCALED]:
            value = sizes[k] * (math.exp(value) - OFFSET)
        gains[k] = 0.0 if value < 0 else value
    if code.options[FILTERED] and gains[0] > 0:
        gains[3] = max(gains[3], gains[2] / (gains[0] * FILTER_RATIO))


@kernel
def encoded(code: Encoding, states: Array) -> tuple[Array, Array]:
    """The inputs and the sizes of many classes."""
    inputs, sizes = np.empty((len(states), len(code.mix))), np.empty((len(states), COST + 1))
    for i in range(len(states)):
        encode(code, states[i], inputs[i], sizes[i])
    return inputs, sizes


@kernel
def decoded(code: Encoding, actions: Array, sizes: Array) -> Array:
    """Rows of gains from rows of actions."""
    gains = np.zeros((len(actions), 4))
    for i in range(len(actions)):
        decode(code, actions[i], sizes[i], gains[i])
    return gains


def actions_for(code: Encoding, states: Array, gains: Array) -> Array:
    """The actions that `decode` turns into `gains`."""
    free = code.options[FREE:]
    if not code.options[SCALED]:
        return np.asarray(gains[:, free])
    _, sizes = encoded(code, states)
    return np.asarray(np.log(gains[:, free] / sizes[:, free] + OFFSET))


def fit_encoding(family: Family, labels: Labels, logs: str, scaled: bool) -> Encoding:
    """Choose the inputs, and fit the typical sizes to `labels` by a quadratic in them.

    `logs` is "none" for the state as it is, "paper" for the logs of the parameters that were
    sampled by their log, or "all" for logs wherever they exist, with every input standardised.
    """
    readings, mix = _inputs(family, logs)
    states, solved = labels.states, labels.sizes
    width, forms = len(readings) + 1, states[:, _FORM].astype(int)
    sizes = np.zeros((len(family.plants), COST + 1, width, width))
    box = np.zeros((len(family.plants), 2, len(family.free)))
    code = Encoding(readings, mix, sizes, box, _options(family, scaled))
    z = encoded(code._replace(mix=np.eye(width)), states)[0]
    # This mix gives inputs with a mean of 0 and a standard deviation of 1.
    standard = mix / np.maximum((z @ mix.T).std(axis=0), _LEAST_DEVIATION)[:, None]
    standard[:, -1] -= (z @ standard.T).mean(axis=0)
    basis = np.vstack([standard, np.eye(width)[-1]])
    for form in range(len(family.plants)):
        here = forms == form
        for k, unit in enumerate(_units(family, form, readings)):
            known = here & (solved[:, k] > 0) & (solved[:, k] < np.inf)
            if known.any():
                target = np.log(solved[known, k]) - z[known] @ unit
                quadratic = _fit_quadratic(z[known] @ basis.T, target)
                sizes[form, k] = basis.T @ quadratic @ basis
                sizes[form, k, -1] += unit
        actions = actions_for(code, states[here], labels.gains[here])
        box[form] = np.quantile(actions, [0.0, 1.0 if scaled else _UNSCALED_QUANTILE], axis=0)
    if scaled:
        widened = box + np.array([[-_BOX_MARGIN], [_BOX_MARGIN]])
        box[:] = np.clip(widened, math.log(OFFSET), _HIGHEST_ACTION)
        box[:, 0, 0] = np.maximum(box[:, 0, 0], _LOWEST_KP_ACTION)
    return code._replace(mix=standard) if logs == "all" else code


def restored(file: Weights, family: Family) -> Encoding:
    """The encoding in a weights file. Compiled code does not check its indices, so this does."""
    readings = file.array("readings", None, 2).astype(np.int64)
    width, forms = len(readings) + 1, len(family.plants)
    if not np.isin(readings[:, 0], range(len(family.columns))).all():
        raise ValueError("it reads a column that the family lacks")
    shapes = {
        "mix": (None, width),
        "sizes": (forms, COST + 1, width, width),
        "box": (forms, 2, len(family.free)),
    }
    mix, sizes, box = (file.array(name, *shape).astype(float) for name, shape in shapes.items())
    scaled = bool(file.array("options", None)[SCALED])
    return Encoding(readings, mix, sizes, box, _options(family, scaled))


def _options(family: Family, scaled: bool) -> Array:
    return np.array([scaled, family.limits_ms, family.gain_column, *family.free])


def _inputs(family: Family, logs: str) -> tuple[Array, Array]:
    """The readings, and the combinations of them that vary within the family."""
    names, varies = family.names, family.bounds[0] != family.bounds[1]
    readings = []
    for i, name in enumerate(family.columns):
        sampled_by_log = name in names and name not in family.uniform
        excludes_zero = family.low[i] * family.high[i] > 0
        logged = excludes_zero and (logs == "all" or (logs == "paper" and sampled_by_log))
        if varies[i] or (logged and family.unitless and name in ("gain", "tau")):
            readings.append((i, LOGARITHM if logged else PLAIN))
        if varies[i] and logs == "all" and name.endswith("_spread"):
            readings.append((i, LOWEST))
    read = [family.columns[i] for i, _ in readings]
    if family.unitless and not {"gain", "tau"} <= set(read):
        raise InputError(
            "This family serves any gain and any unit of time, which needs the logarithms of "
            f'gain and tau, and logs="{logs}" does not take them. Use a recipe with logs="all".'
        )
    mix = np.eye(len(readings), len(readings) + 1)
    if family.unitless and "delay" in read:
        mix[read.index("delay"), read.index("tau")] = -1.0
    return np.array(readings), mix[[varies[i] for i, _ in readings]]


def _units(family: Family, form: int, readings: Array) -> Array:
    """For (kp, ki, kd, tf, cost), the powers of the gain and the time constant in its unit."""
    units, objective = np.zeros((COST + 1, len(readings) + 1)), family.aim.objective
    if not family.unitless:
        return units
    # After a load the error grows with the plant's gain; after a set-point step it does not.
    gain_power = 0 if objective.step == "setpoint" else 2 if objective.error == "ise" else 1
    time_power = 2 if objective.error == "itae" else 1
    if not family.aim.integral:
        gain_power, time_power = 1, 0  # The cost is the offset after a load.
    of_gain, of_time = np.array([[-1, -1, -1, 0, gain_power], [0, -1, 1, 1, time_power]])
    integrators = family.plants[form].factors.integrators[0]
    read = [family.columns[i] for i, _ in readings]
    units[:, read.index("gain")] = of_gain
    units[:, read.index("tau")] = of_time + integrators * of_gain
    return units


def _fit_quadratic(x: Array, y: Array) -> Array:
    """The matrix `m` for which `x m x` is nearest `y`. The last column of `x` is ones.

    Every term but the constant has a ridge penalty, since the terms repeat and labels may be few.
    """
    terms = (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    ridge = np.diag(np.append(np.ones(terms.shape[1] - 1), 0.0))
    return np.linalg.solve(terms.T @ terms + ridge, terms.T @ y).reshape(x.shape[1], -1)
