"""Coordinates for the network in which a step of 1 is large, whatever the plant's units."""

from dataclasses import dataclass

import numpy as np

from pidlab.controllers import PID, Law
from pidlab.controllers.neural import law as rows
from pidlab.controllers.neural.controller import network_shapes
from pidlab.controllers.neural.law import summed_law
from pidlab.learning.neural_pid.scoring import score
from pidlab.learning.neural_pid.task import Episodes, Task
from pidlab.plants import Array

_SCALES = (rows.PER_ERROR, rows.PER_TREND, rows.PER_ROUGHNESS)
_LAGS = {"shared": (rows.OUTPUT_FAST, rows.OUTPUT_SLOW)}
_LAGS["settings"] = (rows.ERROR_FAST, rows.ERROR_SLOW, rows.SETPOINT_LAG)  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Coding:
    """A network is `origin + slope * z`, times `exp(growth * z)`. At z = 0 it is the fixed PID.

    Each field has the network's arrays side by side. `lags` marks the time constants, in samples,
    which the law wants as smoothing factors.
    """

    task: Task
    fixed: tuple[PID, ...]
    hidden: int
    origin: Array
    slope: Array
    growth: Array
    lags: Array

    @property
    def size(self) -> int:
        return int(self._free.sum())

    @property
    def _free(self) -> Array:
        return np.asarray((self.slope != 0) | (self.growth != 0))

    def networks(self, points: Array) -> Array:
        z = np.zeros((len(points), len(self.origin)))
        z[:, self._free] = points
        values = (self.origin + self.slope * z) * np.exp(self.growth * np.clip(z, -6, 6))
        values[:, self.lags] = 1 / (1 + values[:, self.lags])
        return np.asarray(values)

    def law(self, points: Array) -> Law:
        task, gains = self.task, [pid.gains for pid in self.fixed]
        network = self.networks(points)
        return summed_law(
            gains, task.dt, task.limits, output=task.output, network=network, hidden=self.hidden
        )

    def arrays(self, point: Array) -> dict[str, Array]:
        return _split(self.networks(point[None])[0], self.task.loops, self.hidden)


def _split(flat: Array, loops: int, hidden: int) -> dict[str, Array]:
    """Views of `flat`, one for each of the network's arrays."""
    shapes = network_shapes(loops, hidden)
    parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes.values()])[:-1])
    return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}


def fixed_law(task: Task, pids: tuple[PID, ...]) -> Law:
    return summed_law([pid.gains for pid in pids], task.dt, task.limits, output=task.output)


def coding(
    task: Task, fixed: tuple[PID, ...], episodes: Episodes, hidden: int, seed: int
) -> Coding:
    """Take every scale from the signals of the `fixed` PID's loop in these `episodes`."""
    loops, dt = task.loops, task.dt
    signals = score(task, fixed_law(task, fixed), episodes, stride=1).samples[:, 0]
    y, u = signals[..., :loops], signals[..., loops]
    error = episodes.drive[..., :loops] - y
    size = np.median(_root_mean_square(error), axis=0) + 1e-12
    pace = size / (np.median(_root_mean_square(np.diff(y, axis=1)), axis=0) + 1e-12)
    pace = np.clip(pace, 2, episodes.steps / 10)  # Samples in which the error changes.
    kp, ki, kd = np.abs([pid.gains[:3] for pid in fixed]).T
    gain = np.max([kp, ki * pace * dt, kd / (pace * dt)], axis=0)
    low, high = task.setpoint_ranges.T

    total = sum(np.prod(shape) for shape in network_shapes(loops, hidden).values())
    tables = np.zeros((4, total))
    origin, slope, growth, lags = (_split(table, loops, hidden) for table in tables)
    origin["shared"][:] = np.median(u), 1 / (u.std() + 1e-12), pace.max() / 2, pace.max()
    growth["shared"][rows.PER_OUTPUT :] = 1.0
    s = origin["settings"].T
    s[:3] = gain, np.maximum(ki, 0.05 * gain / (pace * dt)), np.maximum(kd, 0.3 * gain * pace * dt)
    s[rows.PER_ERROR], s[rows.PER_TREND] = 1 / size, 3 / size
    s[rows.PER_ROUGHNESS] = 1 / np.maximum(task.noise, 0.05 * size)
    s[rows.MIDDLE] = (low + high) / 2
    s[rows.PER_SETPOINT] = 2 * task.tracking / np.where(task.tracking, high - low, 1)
    s[rows.ERROR_FAST], s[rows.ERROR_SLOW], s[rows.SETPOINT_LAG] = pace / 10, pace / 4, pace
    growth["settings"][:, [0, 1, 2, *_SCALES, rows.ERROR_FAST, rows.ERROR_SLOW]] = 1.0
    growth["settings"][:, rows.SETPOINT_LAG] = task.tracking
    slope["settings"][:, [rows.MORE_FORWARD, rows.MORE_KICK]] = (s[[0, 2]] * task.tracking).T / 2
    for name, columns in _LAGS.items():
        lags[name][..., columns] = 1

    slope["hidden"][:], slope["output"][:] = 3.0, 0.7
    for loop in np.flatnonzero(~task.tracking):
        first = rows.SHARED_FEATURES + loop * rows.LOOP_FEATURES
        slope["hidden"][:, np.add(first, rows.SETPOINT_FEATURES)] = 0.0
    draws = np.random.default_rng(seed).normal(0, 0.25, slope["hidden"].shape)
    origin["hidden"][:] = slope["hidden"] * draws
    return Coding(task, fixed, hidden, *tables[:3], tables[3] > 0)  # type: ignore[call-arg]


def _root_mean_square(signals: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(signals**2, axis=1)))
