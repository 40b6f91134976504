"""A plant that a first-order fit misjudges, and simulated tests of it, for the book."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pidlab.plants import TransferFunction
from pidlab.studies.true_plant.responses import open_loop
from pidlab.studies.true_plant.valve import with_slack

EXCHANGER = TransferFunction([45, 1], [90 * 8, 90 + 8, 1], delay=4, gain=1.5)
"""In °C for each per cent of output. The fluid answers in 8 s, and the metal warms in 90 s."""

ROW_TIME = 1.0  # in seconds; the controller samples as often
_WAIT, _HOLD = 60, 300  # in rows: before the first move, and after each one
_OUTPUT, _TEMPERATURE = 40.0, 70.0  # the operating point


def step_test(
    levels: Sequence[float],
    *,
    plant: TransferFunction = EXCHANGER,
    noise: float = 0.2,
    slack: float = 0.0,
    seed: int = 0,
) -> pd.DataFrame:
    """A log of a test in manual, in which the output holds each of `levels` above its start.

    `noise` is the sensor's standard deviation. A valve with `slack`, in per cent, last moved
    down, so a first move up has all of it to take up.
    """
    moves = np.repeat([0.0, *levels], [_WAIT, *[_HOLD] * len(levels)])
    position = with_slack(moves, slack, slack / 2)
    response = open_loop(plant, ROW_TIME, position - position[0])
    errors = np.random.default_rng(seed).normal(0, noise, len(moves))
    return pd.DataFrame(
        {
            "time": ROW_TIME * np.arange(len(moves)),
            "valve": _OUTPUT + moves,
            "temperature": _TEMPERATURE + response + errors,
        }
    )
