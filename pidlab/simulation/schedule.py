"""Read the set-points and loads that `simulate` is given, as levels that change with time."""

from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.errors import InputError, finite, non_negative
from pidlab.plants import System

TIME, LEVEL = range(2)
"""The columns of a signal's *changes*: a row for each, in order of time."""


class Schedule(NamedTuple):
    """The changes of each set-point, and then of the load at each input.

    Plain steps come in *turns*, so that each response can be seen alone. `waiting` lists the
    signals whose step comes after the first turn.
    """

    changes: list[Array]
    waiting: list[int]

    @classmethod
    def of(cls, system: System, setpoint: Any, load: Any) -> "Schedule":
        setpoints = _for_each("setpoint", setpoint, system.setpoints)
        given_loads = _for_each("load", load, len(system.load_inputs))
        at_input = dict(zip(system.load_inputs, given_loads, strict=True))
        loads = [at_input.get(i, 0.0) for i in range(system.inputs)]
        changes = [_changes("setpoint", each) for each in setpoints]
        changes += [_changes("load", each) for each in loads]
        moving = [i for i, part in enumerate(changes) if part[:, LEVEL].any()]
        return cls(changes, [i for i in moving[1:] if not np.iterable([*setpoints, *loads][i])])

    @property
    def turns(self) -> int:
        return 1 + len(self.waiting)

    @property
    def last_change(self) -> float:
        return float(max(part[:, TIME].max() for part in self.changes))

    @property
    def largest_levels(self) -> Array:
        return np.array([part[abs(part[:, LEVEL]).argmax(), LEVEL] for part in self.changes])

    def spread_over(self, horizon: float) -> list[Array]:
        """The changes, with each turn given an equal share of `horizon`."""
        changes = [part.copy() for part in self.changes]
        for turn, signal in enumerate(self.waiting, 1):
            changes[signal][0, TIME] = horizon * turn / self.turns
        return changes


def levels_at(changes: Array, times: Array, dt: float) -> Array:
    """The signal at `times`. A change within rounding of a time has happened by then."""
    levels = np.concatenate([[0.0], changes[:, LEVEL]])
    return np.asarray(levels[np.searchsorted(changes[:, TIME], times + 1e-6 * dt, side="right")])


def mean_levels(changes: Array, times: Array, dt: float) -> Array:
    """The signal's mean over the step of `dt` about each of `times`."""
    knots = np.append(changes[:, TIME], max(changes[-1, TIME], times[-1]) + dt)
    area = np.concatenate([[0.0], np.cumsum(changes[:, LEVEL] * np.diff(knots))])
    edges = np.append(times, times[-1] + dt) - dt / 2
    return np.diff(np.interp(edges, knots, area)) / dt


def _for_each(name: str, given: Any, loops: int) -> list[Any]:
    if loops == 1 or isinstance(given, str) or not np.iterable(given):
        return [given] * loops
    if len(list(given)) != loops or any(np.ndim(steps) == 1 and len(steps) for steps in given):
        raise InputError(
            f"{name} must be a number, or a list with an entry for each of the {loops} loops: "
            "a number or pairs of (time, level)."
        )
    return list(given)


def _changes(name: str, given: Any) -> Array:
    if not np.iterable(given) or isinstance(given, str):
        return np.array([[0.0, finite(name, given)]])
    try:
        pairs = [(time, level) for time, level in given] or [(0.0, 0.0)]
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number or pairs of (time, level).") from None
    rows = [(non_negative(f"A time in {name}", t), finite(name, level)) for t, level in pairs]
    return np.array(sorted(rows, key=lambda row: row[TIME]))
