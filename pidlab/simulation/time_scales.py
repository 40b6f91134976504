"""How fast and how slow a closed loop is. Steps and horizons follow that, whatever the units."""

import math
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array, kernel, step
from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers
from pidlab.controllers.law import transfer
from pidlab.controllers.loops import LeadLag
from pidlab.plants import Factors, System
from pidlab.plants.factors import present

LONGEST_STABLE_STEP = 0.3
"""As a share of `fast`. With a longer step, a simulated loop could go unstable by itself."""

_POINTS, _BEYOND = 160, 20
"""The loop gain is read at so many frequencies, to this factor past every corner."""

_FELT = 1 / 4
"""Down to this loop gain, feedback still leaves a visible mark on the response."""

_HALF_TURN = 3.0
"""Past about half a turn of the delay, in radians, feedback no longer shapes; it only echoes."""

_SHARPEST = 20
"""Echoes that are this many times quicker than `fast` are not followed further."""

_BLOCK_LAGS = 4
"""A feedforward block counts as a loop whose fastest time is so many of its lags."""


class TimeScales(NamedTuple):
    """The shortest and the longest time on which anything of note happens in a loop.

    `sharp` is shorter still where a long delay echoes corners in the response.
    """

    fast: float
    slow: float
    sharp: float


def time_scales(plant: Factors, pid: PID) -> TimeScales:
    """Read the time scales of the first plant's loop from where its loop gain passes one."""
    return TimeScales(*_time_scales(*plant, (pid.kp, pid.ki, pid.kd, pid.tf)))


def system_time_scales(system: System, controllers: Controllers) -> TimeScales:
    """The shortest and longest times of note, over every loop taken alone."""
    models = system.models
    pids = [pid for pid in controllers if isinstance(pid, PID)]
    loops = zip(system.loop_parts, pids, strict=True)
    fast, slow, sharp = zip(*(time_scales(models[k].factors, pid) for k, pid in loops), strict=True)
    lags = [_BLOCK_LAGS * c.lag for c in controllers if isinstance(c, LeadLag) and c.lag]
    delays = [model.factors.delay[0] for model in models]
    return TimeScales(min([*lags, *fast]), max([*delays, *slow]), min([*lags, *sharp]))


def shortest_lag(system: System) -> float:
    """The shortest time constant of the nominal plants."""
    poles = np.concatenate([model.factors.poles[0] for model in system.models])
    return float(1 / abs(poles).max(initial=1e-300))


@kernel
def _time_scales(
    all_zeros: Array, all_poles: Array, gains: Array, delays: Array, pid: tuple[float, ...]
) -> tuple[float, float, float]:
    kp, ki, kd, tf = pid
    zeros, poles, gain, delay = present(all_zeros[0]), present(all_poles[0]), gains[0], delays[0]
    low, high, slowest_rate = _extent((zeros, poles), abs(gain), delay, pid)
    # The highest frequencies at which the loop gain is one and is felt, and the lowest below one.
    strong, felt, weak = 0.0, 0.0, math.inf
    w, ratio = low / _BEYOND, (_BEYOND**2 * high / low) ** (1 / _POINTS)
    for point in range(_POINTS + len(poles)):
        # The grid could step over a resonance, so each pole's own frequency is tried too.
        w = w * ratio if point < _POINTS else max(1.001 * abs(poles[point - _POINTS]), low)
        control = transfer(kp, ki, kd, tf, complex(0.0, w))
        squared = gain**2 * (control.real**2 + control.imag**2)
        for pole in poles:
            squared /= pole.real**2 + (w - pole.imag) ** 2
        for zero in zeros:
            squared *= zero.real**2 + (w - zero.imag) ** 2
        if squared >= 1:
            strong = max(strong, w)
        else:
            weak = min(weak, w)
        if squared >= _FELT**2:
            felt = max(felt, w)
    slow = max(1 / (weak if strong and weak < math.inf else slowest_rate), delay)
    # Feedback draws the closed loop's slowest poles towards the zeros of controller and plant.
    slow = max(slow, abs(kp / ki) if ki else 0.0, abs(2 * kd / kp) if kp else 0.0)
    for zero in zeros:
        slow = max(slow, 1 / abs(zero)) if zero.real < 0 else slow
    fastest = max(strong, min(felt, _HALF_TURN / delay if delay else math.inf))
    fast = 1 / fastest if fastest else slow / 10
    return fast, slow, max(1 / max(felt, 1 / fast), fast / _SHARPEST)


@step
def _extent(
    roots: tuple[Array, Array], gain: float, delay: float, pid: tuple[float, ...]
) -> tuple[float, float, float]:
    """A span that holds every corner and wherever one term of the controller would cross over.

    Also the plant's own slowest rate.
    """
    low, high = (1 / delay, 1 / delay) if delay else (math.inf, 0.0)
    static, integrators = gain, 0
    for kind in range(2):
        for root in roots[kind]:
            if root == 0:
                integrators += 2 * kind - 1
            else:
                low, high = min(low, abs(root)), max(high, abs(root))
                static = static / abs(root) if kind else static * abs(root)
    own = low
    for size, slope in ((static, integrators), (gain, len(roots[1]) - len(roots[0]))):
        for term, order in ((pid[1], slope + 1), (pid[0], slope), (pid[2], slope - 1)):
            if term and order > 0:
                crossing = (size * abs(term)) ** (1 / order)
                low, high = min(low, crossing), max(high, crossing)
    return (low, high, min(own, _BEYOND * high)) if high else (1.0, 1.0, float(_BEYOND))


def round_up(value: float) -> float:
    """The next round number, for a horizon that reads well on an axis."""
    unit = 10.0 ** math.floor(math.log10(value))
    return unit * next(n for n in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if n * unit >= value)
