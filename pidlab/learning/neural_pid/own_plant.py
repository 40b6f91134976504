"""One call that trains a neural PID for any plant."""

from typing import Any

import numpy as np

from pidlab.controllers.neural.controller import NeuralPID
from pidlab.controllers.realtime import checked_limits
from pidlab.errors import InputError, finite, positive
from pidlab.learning.neural_pid.task import Aprbs, Disturbance, Task, count_outputs
from pidlab.learning.neural_pid.training import train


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
    actuator's effect varies by 25 %. There is no promise about margins, as there is from `tune`:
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
        noise = [0.01 * (s.high - s.low) if isinstance(s, Aprbs) else 0.0 for s in setpoints]
    levels = tuple(noise) if np.ndim(noise) else (noise,) * len(setpoints)
    push = Disturbance(0.4 * duration, 0.25 * duration, (high - low) / 10 if load is None else load)
    conditions = dt, duration, (low, high), setpoints, levels, push
    task = Task(plant, *conditions, output=output, strength=0.25, effort=effort)
    return train(task, **options).controller


def _setpoint(given: Any, duration: float) -> float | Aprbs:
    if np.ndim(given) == 0:
        return finite("setpoint", given)
    if len(given) != 2:
        raise InputError(f"setpoint must be a number or a range (low, high), not {given!r}.")
    return Aprbs(finite("setpoint", given[0]), finite("setpoint", given[1]), duration / 3)
