"""Choose a step and a horizon that follow a loop's own speed, whatever the units."""

import math
from typing import NamedTuple

from pidlab.compiled import kernel, step
from pidlab.controllers import PID
from pidlab.plants import Array, Factors

_POINTS = 160


class Pace(NamedTuple):
    """The shortest and the longest time on which anything of note happens in a loop.

    `sharp` is shorter still where a long delay echoes corners in the response.
    """

    fast: float
    slow: float
    sharp: float


def pace(plant: Factors, pid: PID) -> Pace:
    """Read the pace of the first plant's loop from where its loop gain passes one."""
    return Pace(*_pace(*plant, (pid.kp, pid.ki, pid.kd, pid.tf)))


@kernel
def _pace(
    zeros: Array, poles: Array, gain: Array, delay: Array, pid: tuple[float, ...]
) -> tuple[float, float, float]:
    kp, ki, kd, tf = pid
    roots, lag = (zeros[0], poles[0]), delay[0]
    low, high, slowest_rate = _extent(roots, abs(gain[0]), lag, pid)
    strong, felt, weak = 0.0, 0.0, math.inf
    w, ratio = low / 20, (400 * high / low) ** (1 / _POINTS)
    for point in range(_POINTS + poles.shape[1]):
        # The grid could step over a resonance, so each pole's own frequency is tried too.
        w = w * ratio if point < _POINTS else max(1.001 * abs(poles[0, point - _POINTS]), low)
        lead = kd * w / (1 + (tf * w) ** 2)
        size = gain[0] ** 2 * ((kp + lead * tf * w) ** 2 + (lead - ki / w) ** 2)
        for pole in roots[1]:
            size /= pole.real**2 + (w - pole.imag) ** 2
        for zero in roots[0]:
            size *= zero.real**2 + (w - zero.imag) ** 2
        strong, weak = (max(strong, w), weak) if size >= 1 else (strong, min(weak, w))
        felt = max(felt, w) if size >= 1 / 16 else felt
    slow = max(1 / (weak if strong and weak < math.inf else slowest_rate), lag)
    # Feedback draws the closed loop's slowest poles towards the zeros of controller and plant.
    slow = max(slow, abs(kp / ki) if ki else 0.0, abs(2 * kd / kp) if kp else 0.0)
    for zero in roots[0]:
        slow = max(slow, 1 / abs(zero)) if zero.real < 0 else slow
    # Past half a turn of the delay, feedback no longer shapes the response; it only echoes.
    fastest = max(strong, min(felt, 3 / lag if lag else math.inf))
    fast = 1 / fastest if fastest else slow / 10
    return fast, slow, max(1 / max(felt, 1 / fast), fast / 20)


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
    return (low, high, min(own, 20 * high)) if high else (1.0, 1.0, 20.0)


def round_up(value: float) -> float:
    """The next round number, for a horizon that reads well on an axis."""
    unit = 10.0 ** math.floor(math.log10(value))
    return unit * next(n for n in (1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15) if n * unit >= value)
