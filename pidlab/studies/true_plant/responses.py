"""Exact responses of a linear plant whose input is held between samples, alone or under a PID."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.linalg import expm
from scipy.signal import fftconvolve, tf2ss

from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.plants import TransferFunction

_WRAP_AROUND = 1e-10
"""The share of a response that wraps round a transform. Less would magnify rounding instead."""


def step_response(plant: TransferFunction, dt: float, count: int) -> Array:
    """The first `count` samples after a unit step at sample 0, for any delay."""
    # In the plant's own unit of time, with the step as an integrator at the input.
    a, b, c, _ = tf2ss(plant.num, [*plant.den, 0.0])
    first = min(int(plant.delay / dt) + 1, count)
    states = expm(a * max(first * dt - plant.delay, 0.0) / plant.tau) @ b
    advance = expm(a * dt / plant.tau)
    while states.shape[1] < count - first:
        states, advance = np.hstack([states, advance @ states]), advance @ advance
    integrators = len(plant.den) - len(np.trim_zeros(plant.den, "b"))
    response = plant.gain * plant.tau**integrators * (c @ states)[0, : count - first]
    return np.concatenate([np.zeros(first), response])


def open_loop(plant: TransferFunction, dt: float, inputs: Array) -> Array:
    """The response, from rest, to `inputs` that are each held for `dt`."""
    moves = np.diff(inputs, prepend=0.0)
    return np.asarray(fftconvolve(moves, step_response(plant, dt, len(moves)))[: len(moves)])


class Signals(NamedTuple):
    output: Array
    measurement: Array


def closed_loop(
    plant: TransferFunction,
    pid: PID,
    dt: float,
    *,
    setpoint: Array | float = 0.0,
    load: Array | float = 0.0,
    noise: Array | float = 0.0,
) -> Signals:
    """A stable digital loop from rest. `load` adds to the plant's input, `noise` to its output.

    The PID acts on the error, by backward differences. The z-transforms are taken by FFT on a
    circle just outside the unit circle, where those of integrators converge too.
    """
    given = np.broadcast_arrays(setpoint, load, noise)
    count = len(given[0])
    size = fft.next_fast_len(2 * count, real=True)
    radius = _WRAP_AROUND ** (-1 / size)
    fading = radius ** -np.arange(count, dtype=float)
    pulse = np.diff(step_response(plant, dt, count), prepend=0.0)
    process, target, upset, sensor = fft.rfft(np.array([pulse, *given]) * fading, size)
    s = (1 - np.exp(-2j * np.pi * fft.rfftfreq(size)) / radius) / dt
    control = pid.kp + pid.ki / s + pid.kd * s / (pid.tf * s + 1)
    output = control * (target - process * upset - sensor) / (1 + control * process)
    measurement = process * (output + upset) + sensor
    return Signals(*fft.irfft([output, measurement], size)[:, :count] / fading)
