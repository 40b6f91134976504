"""What a valve makes of the controller's output: a gain that is not constant, or slack."""

import numpy as np
from numpy.random import Generator

from pidlab.compiled import Array
from pidlab.studies.true_plant.plants import log_uniform

GAIN_RATIOS = (1.4, 3.5)
"""Of the highest tested gain to the lowest. Heating beside cooling often gives about 3."""

SLACK = (0.05, 0.35)
"""As a share of one step: 0.5 to 3.5 % of the span for a step of 10 %."""


def through_valve(
    rng: Generator, levels: Array, conditions: frozenset[str]
) -> tuple[Array, tuple[float, ...]]:
    """The flow for `levels` of the output, and each tested local gain, highest first.

    Both signals are in steps. A local gain is the change in flow over the move that caused it.
    """
    if "slack" in conditions:
        slack = rng.uniform(*SLACK)
        return with_slack(levels, slack, rng.choice([-slack, slack]) / 2), (1.0,)
    ratio = log_uniform(rng, *GAIN_RATIOS) ** rng.choice([-1, 1])
    if "gain by direction" in conditions:
        return np.where(levels > 0, ratio, 1.0) * levels, (max(ratio, 1.0), min(ratio, 1.0))
    if "gain by level" in conditions:
        # An equal-percentage valve, whose third step has `ratio` times the gain of its first.
        tested = np.sign(levels[-1]) * np.arange(4)
        curvature = np.log(ratio) / 2
        gains = np.diff(np.exp(curvature * tested)) / curvature / np.diff(tested)
        return np.expm1(curvature * levels) / curvature, tuple(sorted(gains.tolist())[::-1])
    return levels, (1.0,)


def with_slack(output: Array, slack: float, offset: float) -> Array:
    """The position of a valve with backlash, which starts `offset` away from its input."""
    changes = np.flatnonzero(np.diff(output, prepend=np.nan))
    position, positions = output[0] + offset, []
    for level in output[changes]:
        position = min(max(position, level - slack / 2), level + slack / 2)
        positions.append(position)
    return np.repeat(positions, np.diff(changes, append=len(output)))
