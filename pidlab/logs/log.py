"""`Log`: the clean signals of one loop, which is what reading a log gives."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Moves:
    """An input that is held between its changes."""

    times: np.ndarray
    levels: np.ndarray  # after each change, less the level before the first

    @property
    def sizes(self) -> np.ndarray:
        """How far each move goes."""
        return np.diff(self.levels, prepend=0.0)

    @classmethod
    def of(cls, t: np.ndarray, values: np.ndarray, before: float | None = None) -> "Moves":
        """Find a signal's changes. `before` is its earlier level, by default its first value."""
        known = ~np.isnan(values)
        if not known.all():
            t, values = t[known], values[known]
        before = values[0] if before is None else before
        changed = np.diff(values, prepend=before) != 0
        return cls(t[changed], values[changed] - before)


@dataclass(frozen=True, eq=False)
class Log:
    """The usable rows of a log, oldest first. `t` is in seconds from the log's first row.

    `mv` is the manipulated variable: the controller's output, and so the plant's input.
    `pv` is the process variable: the measurement.
    """

    t: np.ndarray = field(repr=False)
    mv: np.ndarray = field(repr=False)
    pv: np.ndarray = field(repr=False)
    disturbance: np.ndarray | None = field(repr=False)
    # Of `mv`, then of any disturbance. They include moves in rows whose measurement was bad.
    inputs: tuple[Moves, ...] = field(repr=False)
    name: str
    time_name: str | None
    mv_name: str
    pv_name: str
    disturbance_name: str | None
    sample_time: float  # the median time between rows
    left_out: dict[str, int]  # reason: rows
    notes: tuple[str, ...]
    time_unit: str = "s"
    mv_before: float | None = None  # the output's steady level before the log, if it was given
    setpoint: Moves | None = field(default=None, repr=False)  # if it was logged and it moves
    sp_name: str | None = None
