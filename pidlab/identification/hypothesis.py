"""One possible explanation of a log: a shape of plant, and what else may have gone on."""

from enum import IntEnum
from typing import NamedTuple

MAX_LOADS, MAX_SEGMENTS, MAX_SHIFTS = 3, 8, 6

# Every hypothesis has the same array of parameters, and searches only those that it needs. Lags
# and ratios of gains are logarithms. The plant is
#   gain (lead s + 1) exp(-delay s) / ((lag second s^2 + lag s + 1) (third s + 1)),
# whose second-order part is two lags, or rings once `second` passes a quarter of `lag`.
LAG, SECOND, THIRD, LEAD, DELAY, DOWNWARD, SLACK, OTHER_LAG, OTHER_DELAY, LOAD_TIMES = range(10)
SLOPES = LOAD_TIMES + MAX_LOADS
SHIFTS = SLOPES + MAX_SEGMENTS
PARAMETERS = SHIFTS + MAX_SHIFTS


class Shape(NamedTuple):
    """How many lags a plant has, and whether it has a zero and an integrator."""

    lags: int
    zero: bool
    integrating: bool


SHAPES = (
    *(Shape(lags, zero, False) for lags in (1, 2, 3) for zero in (False, True)[: min(lags, 2)]),
    *(Shape(lags, zero, True) for lags in (1, 2) for zero in (False, True)),
)
"""Up to third order. A lone lag with a zero is left out: no real plant answers at once."""


class Start(IntEnum):
    """What the process was doing when the log began."""

    AT_REST = 0
    SETTLING = 1
    JUST_MOVED = 2
    """The output had another level until the first row."""


class Valve(IntEnum):
    """How the output reaches the process."""

    LINEAR = 0
    CURVED = 1
    """The gain depends on the output's level."""
    DIRECTIONAL = 2
    """The gain depends on the direction of a move."""
    # Slack, of which the first move had none, half or all to take up.
    SLACK_NONE_FIRST = 3
    SLACK_HALF_FIRST = 4
    SLACK_ALL_FIRST = 5

    @property
    def has_slack(self) -> bool:
        return self >= Valve.SLACK_NONE_FIRST


class Hypothesis(NamedTuple):
    """A `shape`, and the conditions of the test.

    Attributes:
        drifting: The measurement also moves at a steady rate, as a level out of balance does.
        loads: How many unmeasured steps hit the plant's input.
        shifted: The moves came at different times between their rows.
        interpolated: The output's ramps are a historian's lines between steps.
    """

    shape: Shape
    start: Start = Start.AT_REST
    valve: Valve = Valve.LINEAR
    drifting: bool = False
    loads: int = 0
    shifted: bool = False
    interpolated: bool = False

    @property
    def conditions(self) -> int:
        """In how many ways the test departs from a plain one."""
        departures = self.start, self.valve, self.drifting, self.shifted, self.interpolated
        return self.loads + sum(map(bool, departures))
