"""Compress a cost, which has no upper limit, into the *reward* that a Q-network predicts."""

import numpy as np

from pidlab.plants import Array

# McClement's equation 14 divides a cost by 10 up to this knee, and takes its log beyond.
_KNEE, _DIVISOR = 600.0, 10
_KNEE_REWARD = _KNEE / _DIVISOR

_LARGEST_COST = 1e300
"""Stands for the cost of an unstable loop, whose log must be finite."""

_CEILING = 3.0
"""For a log, about 20 times the typical value. The network need not tell worse ones apart."""


def reward(costs: Array, sizes: Array, relative: bool) -> Array:
    r"""Equation 14 or, if `relative`, the log of the cost over its typical size, flattened.

    .. math:: r = J / 10 \text{ up to } J = 600, \text{ then } 60 + \log J - \log 600
    """
    costs = np.fmin(costs, _LARGEST_COST)
    if relative:
        return flattened(np.log(costs) - np.log(sizes))
    return np.where(costs <= _KNEE, costs / _DIVISOR, _KNEE_REWARD + np.log(costs / _KNEE))


def cost_for(rewards: Array, sizes: Array, relative: bool) -> Array:
    """The inverse of `reward`."""
    with np.errstate(over="ignore"):
        if relative:
            return np.asarray(sizes * np.exp(np.sinh(rewards)))
        beyond_knee = _KNEE * np.exp(rewards - _KNEE_REWARD)
        return np.where(rewards <= _KNEE_REWARD, _DIVISOR * rewards, beyond_knee)


def flattened(values: Array) -> Array:
    """Leave small values alone and keep large ones from swamping them."""
    return np.asarray(np.arcsinh(np.fmin(values, _CEILING)))
