"""Back off: lower some gains step by step, until they pass a check.

A *retreat* is a row of factors on (kp, ki, kd, tf). The optimiser, the neural rules, the classical
rules and the faceplates all take the first retreat that passes, each from a table that suits how
far off its gains can be.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import TF, Gains, PIDs


def _retreats(depths: Array, shapes: list[list[float]]) -> Array:
    """No retreat, and then each of `shapes` at each depth. Both are in logarithms."""
    logs = depths[:, None, None] * np.array(shapes)
    return np.vstack([np.ones(4), np.exp(-logs).reshape(-1, 4)])


NEAR_MISS = _retreats(
    np.array([0.008, 0.016, 0.03, 0.05, 0.09, 0.16, 0.3]),
    [[0.25, 1, 0, -0.25], [0.5, 1, 0.3, -0.2], [1, 1, 1.5, 0.5]],
)
"""For gains that are almost the optimum, as a network's are.

An optimum sits where several limits meet, so no one way out always works. The three shapes suit
too much overshoot, an integrating loop that rings slowly, and a loop that rings fast.
"""

DETUNING = _retreats(
    np.log([1.02, 1.05, 1.12, *1.3 ** np.arange(1, 15)]),
    [[1, 2, 1, 0], [0.5, 3, 0.5, 0], [0, 2, 0, 0]],
)
"""For gains that were tuned for a simpler loop, and may be forty times too high.

The first shape is Luyben's for interacting loops. The others take more from the integral.
"""


def overall_gain(factors: Array) -> Array:
    """Retreats that keep the integral and derivative times."""
    return np.column_stack([factors, factors, factors, np.ones(len(factors))])


def retreating(pids: PIDs, retreats: Array, first: int | None = None) -> Iterator[PIDs]:
    """`pids` after each retreat in turn. With `first`, the later controllers stay as they are."""
    return iter(_retreated(Gains.of(pids), retreats, first))


def back_off(
    pids: PIDs, passes: Callable[[PIDs], bool], retreats: Array, first: int | None = None
) -> PIDs | None:
    """The first of `retreating` that `passes`, if any does."""
    return next(filter(passes, retreating(pids, retreats, first)), None)


def back_off_each(gains: Gains, passes: Callable[[Array, Gains], Array], retreats: Array) -> Gains:
    """The same for many unrelated loops at once. Where no retreat passes, the gains are NaN.

    `passes` is given the numbers of the loops that are left, and their gains.
    """
    found, left = np.full_like(gains.table, np.nan), np.arange(len(gains))
    for retreat in retreats:
        if not len(left):
            break
        tried = _retreated(gains.take(left), retreat[None], None)
        passed = passes(left, tried)
        found[left[passed]], left = tried.table[passed], left[~passed]
    return Gains(found)


def _retreated(gains: Gains, retreats: Array, first: int | None) -> Gains:
    table = gains.table.repeat(len(retreats), axis=0)
    table[:, :first, : TF + 1] *= retreats[:, None]
    return Gains(table)
