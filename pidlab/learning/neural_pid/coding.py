"""Turn the points that training searches among into a neural PID's weights and settings.

The scales come from the fixed PID's own signals, so that a step of 1 in any coordinate is a large
one, whatever the plant's units.
"""

from dataclasses import dataclass

import numpy as np

from pidlab.controllers import PID, Law
from pidlab.controllers.neural import law as rows
from pidlab.controllers.neural.controller import network_shapes
from pidlab.controllers.neural.law import summed_law
from pidlab.learning.neural_pid.scoring import score
from pidlab.learning.neural_pid.task import Episodes, Task
from pidlab.plants import Array

_GAIN_UNITS = (rows.KP, rows.KI, rows.KD)
_SCALES = (rows.PER_ERROR, rows.PER_TREND, rows.PER_ROUGHNESS)
_LAGS = {
    "shared": (rows.OUTPUT_FAST, rows.OUTPUT_SLOW),
    "settings": (rows.ERROR_FAST, rows.ERROR_SLOW, rows.SETPOINT_LAG),
}

_TINY = 1e-12
"""Keeps a signal that never moves from giving a scale of zero."""

_LARGEST_EXPONENT = 6
"""A scale stays within about 400 times its first value, however far the search strays."""

# The error's time scale, in samples, is held between a filterable length and a tenth of an episode.
_SHORTEST_TIME_SCALE, _TIME_SCALES_PER_EPISODE = 2, 10

# The values below only say where the search starts, and how far one step takes it.
# A fixed PID with little or no integral or derivative gain still gets a unit to move them in.
_LEAST_KI_SHARE, _LEAST_KD_SHARE = 0.05, 0.3
_TREND_MAGNIFICATION = 3  # The trend is a difference of two filtered errors, so it is smaller.
_LEAST_ROUGHNESS_SHARE = 0.05  # Of the typical error, for a sensor with no noise.
_FAST_FILTER_RATIO, _SLOW_FILTER_RATIO = 10, 4  # The error's time scale over each filter's.
_HIDDEN_STEP, _OUTPUT_STEP = 3.0, 0.7  # A weight's change for a step of 1.
_FIRST_HIDDEN_SPREAD = 0.25  # In those steps. Random weights make the neurons differ.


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
        """How many coordinates a point has."""
        return int(self._free.sum())

    @property
    def _free(self) -> Array:
        return np.asarray((self.slope != 0) | (self.growth != 0))

    def networks(self, points: Array) -> Array:
        """A row of weights and settings for each row of `points`."""
        z = np.zeros((len(points), len(self.origin)))
        z[:, self._free] = points
        exponents = self.growth * np.clip(z, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        values = (self.origin + self.slope * z) * np.exp(exponents)
        values[:, self.lags] = 1 / (1 + values[:, self.lags])
        return np.asarray(values)

    def law(self, points: Array) -> Law:
        """A controller for each row of `points`, for the rollout."""
        task, gains = self.task, [pid.gains for pid in self.fixed]
        network = self.networks(points)
        return summed_law(
            gains, task.dt, task.limits, output=task.output, network=network, hidden=self.hidden
        )

    def arrays(self, point: Array) -> dict[str, Array]:
        """The network at one point, as `NeuralPID` holds it."""
        return _split(self.networks(point[None])[0], self.task.loops, self.hidden)


def _split(flat: Array, loops: int, hidden: int) -> dict[str, Array]:
    """Views of `flat`, one for each of the network's arrays."""
    shapes = network_shapes(loops, hidden)
    parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes.values()])[:-1])
    return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)}


def fixed_law(task: Task, pids: tuple[PID, ...]) -> Law:
    """The `pids` with no network, within the task's limits, for the rollout."""
    return summed_law([pid.gains for pid in pids], task.dt, task.limits, output=task.output)


def coding(
    task: Task, fixed: tuple[PID, ...], episodes: Episodes, hidden: int, seed: int
) -> Coding:
    """Take every scale from the signals of the `fixed` PID's loop in these `episodes`."""
    loops = task.loops
    signals = score(task, fixed_law(task, fixed), episodes, stride=1).samples[:, 0]
    outputs, control = signals[..., :loops], signals[..., loops]
    errors = episodes.drive[..., :loops] - outputs
    typical_error = np.median(_root_mean_square(errors), axis=0) + _TINY
    typical_change = np.median(_root_mean_square(np.diff(outputs, axis=1)), axis=0) + _TINY
    longest = episodes.steps / _TIME_SCALES_PER_EPISODE
    time_scale = np.clip(typical_error / typical_change, _SHORTEST_TIME_SCALE, longest)

    total = sum(np.prod(shape) for shape in network_shapes(loops, hidden).values())
    tables = np.zeros((4, total))
    origin, slope, growth, lags = (_split(table, loops, hidden) for table in tables)
    shared = origin["shared"]
    shared[rows.OUTPUT_MIDDLE] = np.median(control)
    shared[rows.PER_OUTPUT] = 1 / (control.std() + _TINY)
    shared[rows.OUTPUT_FAST], shared[rows.OUTPUT_SLOW] = time_scale.max() / 2, time_scale.max()
    growth["shared"][rows.PER_OUTPUT :] = 1.0

    settings = _first_settings(task, fixed, typical_error, time_scale)
    origin["settings"][:] = settings.T
    growth["settings"][:, [*_GAIN_UNITS, *_SCALES, rows.ERROR_FAST, rows.ERROR_SLOW]] = 1.0
    # What concerns a change of set-point is searched only in the loops that have one.
    growth["settings"][:, rows.SETPOINT_LAG] = task.tracking
    slope["settings"][:, rows.MORE_FORWARD] = settings[rows.KP] * task.tracking / 2
    slope["settings"][:, rows.MORE_KICK] = settings[rows.KD] * task.tracking / 2
    for name, columns in _LAGS.items():
        lags[name][..., columns] = 1

    slope["hidden"][:], slope["output"][:] = _HIDDEN_STEP, _OUTPUT_STEP
    for loop in np.flatnonzero(~task.tracking):
        first = rows.SHARED_FEATURES + loop * rows.LOOP_FEATURES
        slope["hidden"][:, np.add(first, rows.SETPOINT_FEATURES)] = 0.0
    draws = np.random.default_rng(seed).normal(0, _FIRST_HIDDEN_SPREAD, slope["hidden"].shape)
    origin["hidden"][:] = slope["hidden"] * draws
    origins, slopes, growths, lag_marks = tables
    return Coding(task, fixed, hidden, origins, slopes, growths, lag_marks > 0)


def _first_settings(
    task: Task, fixed: tuple[PID, ...], typical_error: Array, time_scale: Array
) -> Array:
    """The settings that the search starts from, with a column for each loop.

    `time_scale` is how many samples it takes each loop's error to change.
    """
    kp, ki, kd = np.abs([pid.gains[:3] for pid in fixed]).T
    dt, (low, high) = task.dt, task.setpoint_ranges.T
    gain = np.max([kp, ki * time_scale * dt, kd / (time_scale * dt)], axis=0)
    roughness = np.maximum(task.noise, _LEAST_ROUGHNESS_SHARE * typical_error)

    settings = np.zeros((rows.LOOP_SETTINGS, task.loops))
    settings[rows.KP] = gain
    settings[rows.KI] = np.maximum(ki, _LEAST_KI_SHARE * gain / (time_scale * dt))
    settings[rows.KD] = np.maximum(kd, _LEAST_KD_SHARE * gain * time_scale * dt)
    settings[rows.PER_ERROR] = 1 / typical_error
    settings[rows.PER_TREND] = _TREND_MAGNIFICATION / typical_error
    settings[rows.PER_ROUGHNESS] = 1 / roughness
    settings[rows.MIDDLE] = (low + high) / 2
    settings[rows.PER_SETPOINT] = 2 * task.tracking / np.where(task.tracking, high - low, 1)
    settings[rows.ERROR_FAST] = time_scale / _FAST_FILTER_RATIO
    settings[rows.ERROR_SLOW] = time_scale / _SLOW_FILTER_RATIO
    settings[rows.SETPOINT_LAG] = time_scale
    return settings


def _root_mean_square(signals: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(signals**2, axis=1)))
