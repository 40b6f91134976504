"""The plan of a test: which moves are made and when, and how often it is sampled and logged."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pidlab.compiled import Array
from pidlab.studies.true_plant.plants import TruePlant, log_uniform

FEWEST_ROWS, MOST_ROWS = 100, 2000
"""A log of ordinary length. Only a slow controller or historian gives fewer rows."""

_USUAL_LEVELS = ((1, 0), (1, 0), (1, -1, 0), (1, 0, -1, 0), (1, 2, 0), (1, 0, 1, 0))
"""Where each move goes, in steps from the start: bumps, a doublet and a staircase."""

_REVEALING_LEVELS = {
    "one step": (1,),
    "gain by direction": (1, 0, -1, 0),
    "gain by level": (1, 2, 3),
    "slack": (1, 2, 1, 0, -1, 0),
}

# After the delay, in units of the test's pace. Two of those make a test good.
_HOLDS = {"short": (0.7, 1.9), "long": (7.0, 14.0), "": (2.5, 6.0)}
_UNEVEN = 0.15  # An operator's holds differ by up to this share.

_ROWS_IN_A_TIME_CONSTANT = {"slowly sampled": (3, 10), "coarsely logged": (5, 30), "": (12, 100)}
_SAMPLES_IN_A_COARSE_ROW = (2, 4, 5, 10, 20)
_EARLY_ROWS = (2, 6)  # The recording was started just before the first move.
_USUAL_WAIT = (0.1, 0.6)  # of a hold, before the first move
_LATE_WAIT = (0.7, 1.5)  # of all the holds together
_EARLIER_MOVE = (0.2, 1.5)  # in units of the pace: too lately to have died away
_EARLIER_SIZE = (0.2, 0.8)  # of a step


@dataclass(frozen=True, eq=False)
class Plan:
    """`levels` has the output or set-point, in steps, at each sample of the controller.

    The log starts at sample `start`, where the level is zero, and takes every `stride`-th one.
    `moves` are the samples within the log at which the level changes.
    """

    sample_time: float
    stride: int
    start: int
    moves: tuple[int, ...]
    levels: Array

    @property
    def row_time(self) -> float:
        return self.sample_time * self.stride

    @property
    def rows(self) -> slice:
        return slice(self.start, None, self.stride)

    @property
    def holds(self) -> list[slice]:
        """The samples from each move to the next, or to the end."""
        ends = (*self.moves[1:], len(self.levels))
        return [slice(*ends) for ends in zip(self.moves, ends, strict=True)]


def _named(conditions: frozenset[str], table: dict) -> str:
    return next((name for name in table if name in conditions), "")


def random_plan(rng: Generator, plant: TruePlant, conditions: frozenset[str], pace: float) -> Plan:
    """`pace` is the time constant of the response as the operator sees it."""
    targets = _random_levels(rng, plant, conditions)
    usual_hold = rng.uniform(*_HOLDS[_named(conditions, _HOLDS)]) * pace
    holds = plant.model.delay + usual_hold * rng.uniform(1 - _UNEVEN, 1 + _UNEVEN, len(targets))
    wait = rng.uniform(*_USUAL_WAIT) * holds[0]
    if "late" in conditions:
        wait = rng.uniform(*_LATE_WAIT) * holds.sum()
    if "early" in conditions:
        wait = 0.0
    sample_time, stride = _random_clock(rng, plant, conditions, wait + holds.sum())
    wait = max(wait, rng.uniform(*_EARLY_ROWS) * sample_time * stride)

    start, before = 0, 0.0
    if "not at rest" in conditions:
        start = 1 + round((plant.model.delay + rng.uniform(*_EARLIER_MOVE) * pace) / sample_time)
        before = rng.uniform(*_EARLIER_SIZE) * rng.choice([-1, 1])
    lengths = np.ceil(np.array([wait, *holds]) / sample_time).astype(int)
    # The first sample stands for all the time before it, in which the plant was at rest.
    levels = np.repeat(
        [before, 0.0, *targets], [min(start, 1), max(start - 1, 0) + lengths[0], *lengths[1:]]
    )
    moves = start + np.cumsum(lengths[:-1])
    return Plan(sample_time, stride, start, tuple(moves.tolist()), levels)


def _random_levels(rng: Generator, plant: TruePlant, conditions: frozenset[str]) -> Array:
    usual = _USUAL_LEVELS[rng.integers(len(_USUAL_LEVELS))]
    levels = np.array(_REVEALING_LEVELS.get(_named(conditions, _REVEALING_LEVELS), usual), float)
    # A cold heater cannot be turned down.
    if plant.kind == "TCLab":
        return np.where(levels < 0, 0.5, levels)
    return levels * rng.choice([-1, 1])


def _random_clock(
    rng: Generator, plant: TruePlant, conditions: frozenset[str], duration: float
) -> tuple[float, int]:
    """The controller's sample time, and its samples in one row of the log."""
    if plant.kind == "TCLab":
        return 1.0, 1
    slow = _named(conditions, _ROWS_IN_A_TIME_CONSTANT)
    row_time = plant.time_constant / log_uniform(rng, *_ROWS_IN_A_TIME_CONSTANT[slow])
    if not slow:
        row_time = min(row_time, duration / FEWEST_ROWS)
    row_time = max(row_time, duration / MOST_ROWS)
    stride = int(rng.choice(_SAMPLES_IN_A_COARSE_ROW)) if slow == "coarsely logged" else 1
    return float(f"{row_time / stride:.2g}"), stride
