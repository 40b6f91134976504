"""Run a tuning rule's trained network in compiled code, without torch.

A "neural" rule's network gives the *action*, which `encoding` turns into gains. A Q-network takes
an action among its inputs and predicts the cost, so its best action has to be searched for.
"""

import math
from typing import NamedTuple

import numpy as np

from pidlab.compiled import kernel, step
from pidlab.learning.rules.encoding import COST, SCALED, SIGNED, Encoding, decode, encode
from pidlab.plants import Array
from pidlab.solvers.simplex import nelder_mead

# The search starts from the best of some points on the diagonal of the box of actions. The power
# crowds them towards low gains. More points, like more iterations, cost time in every answer.
_DIAGONAL_POINTS = 8
_CROWDING = 1.5
_ITERATIONS = 150

_SIMPLEX_EDGES = (0.15, -0.03)
"""As shares of the box. A simplex can collapse against a constraint, so a small one follows it."""


class Network(NamedTuple):
    """Dense layers of the given `widths`, with SiLU between them if `smooth` and otherwise ReLU.

    `weights` holds, for each layer, its biases and then the weights from each of its inputs.
    A Q-network's first output is the cost, and any others are constraints, met if negative:
    each adds `price` times its excess, with the corner rounded off over about `rounding`.
    """

    weights: Array
    widths: Array
    smooth: bool
    price: float = 0.0
    rounding: float = 1.0


@step
def forward(network: Network, work: Array) -> Array:
    """The outputs for the inputs in row 0 of `work`, whose other rows take the layers' values."""
    weights, widths = network.weights, network.widths
    start, last = 0, len(widths) - 1
    for layer in range(1, last + 1):
        # Unsigned indices need no test for a negative one, so the inner loops vectorise.
        width = np.uint64(widths[layer])
        for j in range(width):
            work[layer, j] = weights[np.uint64(start) + j]
        for i in range(widths[layer - 1]):
            value, row = work[layer - 1, i], np.uint64(start + (i + 1) * widths[layer])
            if value != 0:
                for j in range(width):
                    work[layer, j] += value * weights[row + j]
        start += (widths[layer - 1] + 1) * widths[layer]
        if layer < last:
            for j in range(width):
                total = work[layer, j]
                if network.smooth:
                    work[layer, j] = total / (np.float32(1) + math.exp(-total))
                else:
                    work[layer, j] = max(total, np.float32(0))
    return work[last, : widths[last]]


@step
def _workspace(network: Network) -> Array:
    return np.empty((len(network.widths), network.widths.max()), np.float32)


@step
def _penalised_cost(action: Array, data: tuple[Network, Array, Array]) -> float:
    """What the search minimises. Outside the box it rises from its value on the edge."""
    network, work, box = data
    penalty, first_action = 0.0, network.widths[0] - len(action)
    for i in range(len(action)):
        work[0, first_action + i] = inside = min(max(action[i], box[0, i]), box[1, i])
        penalty += abs(action[i] - inside)
    outputs = forward(network, work)
    for i in range(1, len(outputs)):
        excess = outputs[i] / network.rounding
        softplus = max(excess, 0.0) + math.log1p(math.exp(-abs(excess)))
        penalty += network.price * network.rounding * softplus
    return float(penalty + outputs[0])


_minimise = nelder_mead(_penalised_cost)


@step
def _best_action(network: Network, work: Array, box: Array, tolerance: float) -> Array:
    """McClement's equation 11: the cheapest action between the rows (lowest, highest) of `box`."""
    size, data = box.shape[1], (network, work, box)
    action, trial, edges = np.empty(size), np.empty(size), np.empty(size)
    lowest_cost = np.inf
    for point in range(_DIAGONAL_POINTS):
        position = (point / _DIAGONAL_POINTS) ** _CROWDING
        for i in range(size):
            trial[i] = box[0, i] + (box[1, i] - box[0, i]) * position
        cost = _penalised_cost(trial, data)
        if point == 0 or cost < lowest_cost:
            action, trial, lowest_cost = trial, action, cost
    for share in _SIMPLEX_EDGES:
        for i in range(size):
            edges[i] = share * (box[1, i] - box[0, i])
        _minimise(action, edges, data, tolerance, _ITERATIONS)
    for i in range(size):
        action[i] = min(max(action[i], box[0, i]), box[1, i])
    return action


@kernel
def best_actions(network: Network, inputs: Array, boxes: Array, tolerance: float) -> Array:
    """For each row of `inputs`, the action in its box that a Q-network likes best."""
    work, actions = _workspace(network), np.empty((len(inputs), boxes.shape[2]))
    for row in range(len(inputs)):
        for i in range(inputs.shape[1]):
            work[0, i] = inputs[row, i]
        best = _best_action(network, work, boxes[row], tolerance)
        for i in range(len(best)):
            actions[row, i] = best[i]
    return actions


@kernel
def outputs_for(network: Network, inputs: Array) -> Array:
    """The network's outputs for each row of `inputs`."""
    work, outputs = _workspace(network), np.empty((len(inputs), network.widths[-1]))
    for row in range(len(inputs)):
        for i in range(inputs.shape[1]):
            work[0, i] = inputs[row, i]
        for i, value in enumerate(forward(network, work)):
            outputs[row, i] = value
    return outputs


@kernel
def direct_gains(packed: tuple, states: Array) -> Array:
    """Rows of (kp, ki, kd, tf) from a "neural" rule, for rows of `states`.

    `packed` holds the fields of the `Encoding`, those of the `Network`, and the controller's sign
    for each form of plant. Plain tuples pass into compiled code much faster than named ones.
    """
    code, network, form_signs = Encoding(*packed[:5]), Network(*packed[5:10]), packed[10]
    work, sizes, gains = _workspace(network), np.ones(COST), np.zeros((len(states), 4))
    sizes_needed, gain_column = COST * code.options[SCALED], code.options[SIGNED]
    for row in range(len(states)):
        form = encode(code, states[row], work[0], sizes[:sizes_needed])
        decode(code, forward(network, work), sizes, gains[row])
        negative_gain = gain_column >= 0 and states[row, gain_column] < 0
        for i in range(3):
            gains[row, i] *= form_signs[form] * (-1 if negative_gain else 1)
    return gains
