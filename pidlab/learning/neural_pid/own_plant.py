"""Train a neural PID for a user's own plant in one call, with defaults for the task."""

from typing import Any

import numpy as np

from pidlab.controllers.limits import checked_limits
from pidlab.controllers.neural.controller import NeuralPID
from pidlab.errors import InputError, finite, positive
from pidlab.learning.neural_pid.task import Aprbs, Disturbance, Task, count_outputs
from pidlab.learning.neural_pid.training import train

# The default task. Harsher values make a network that copes with more, and gains less when calm.
_NOISE_SHARE = 0.01  # Of the set-point's range.
_LOADS_PER_SPAN = 10  # The load is a tenth of the control's range.
_ACTUATOR_VARIATION = 0.25
# As shares of an episode, these leave time to settle before the load and to recover after it.
_LOAD_START, _LOAD_LENGTH = 0.4, 0.25
_FEWEST_SETPOINTS = 3  # In an episode.


def train_neural_pid(
    plant: Any,
    *,
    dt: float,
    duration: float,
    limits: tuple[float, float],
    setpoint: Any = (0.0, 1.0),
    noise: Any = None,
    load: float | None = None,
    output: float = 0.0,
    effort: float = 2.0,
    **options: Any,
) -> NeuralPID:
    """Find the best fixed PID for `plant`, then a network that moves its gains to do better.

    The aim is a low root mean square error, with and without noise and loads, while the
    actuator's effect varies by 25 %. Unlike `tune`, this puts no constraint on the margins:
    pass an `Uncertain` plant to cover what you do not know. Print the result to see what the
    network gained. It is never worse than its fixed PID by the training cost, in validation.

    Args:
        dt: The sample time at which the controller will run.
        duration: The length of an episode: about ten times what the loop needs to settle.
        limits: The lowest and highest control.
        setpoint: The range (low, high) that the set-point steps in, or one fixed number. For a
            plant with several outputs, a list with one of these for each.
        noise: The sensor's standard deviation. By default, 1 % of the set-point's range.
        load: The size of a step at the plant's input. By default, a tenth of the control's range.
        output: The control at the start of an episode.
        effort: The price of moving the actuator. Raise it for a calmer one; 0 makes it free.
        options: `generations` (500), `seed`, `stability` and the others of `train`.
    """
    low, high = (finite("Each limit", limit) for limit in checked_limits(limits))
    duration = positive("duration", duration)
    several = isinstance(setpoint, list | tuple) and count_outputs(plant, dt) > 1
    setpoints = tuple(_setpoint(one, duration) for one in (setpoint if several else [setpoint]))
    if noise is None:
        noise = [_default_noise(wanted) for wanted in setpoints]
    if load is None:
        load = (high - low) / _LOADS_PER_SPAN
    task = Task(
        plant,
        dt,
        duration,
        limits=(low, high),
        setpoints=setpoints,
        noise=tuple(noise) if np.ndim(noise) else (noise,) * len(setpoints),
        disturbance=Disturbance(_LOAD_START * duration, _LOAD_LENGTH * duration, load),
        output=output,
        strength=_ACTUATOR_VARIATION,
        effort=effort,
    )
    return train(task, **options).controller


def _default_noise(setpoint: float | Aprbs) -> float:
    return _NOISE_SHARE * (setpoint.high - setpoint.low) if isinstance(setpoint, Aprbs) else 0.0


def _setpoint(given: Any, duration: float) -> float | Aprbs:
    if np.ndim(given) == 0:
        return finite("setpoint", given)
    if len(given) != 2:
        raise InputError(f"setpoint must be a number or a range (low, high), not {given!r}.")
    low, high = (finite("setpoint", end) for end in given)
    return Aprbs(low, high, longest_hold=duration / _FEWEST_SETPOINTS)
