"""The loop gain L of one PID and one linear plant, and its value at any frequency, compiled."""

import math
from typing import TypeAlias

import numpy as np

from pidlab.compiled import step
from pidlab.plants import Array
from pidlab.plants.factors import present

LoopGain: TypeAlias = tuple[Array, Array, float, float]
"""L as its zeros, poles, gain and delay."""

TINY = 1e-300
"""Stands for zero where a division, a logarithm or a phase needs a number above it."""

_LEAST_DISTANCE_SQUARED = 1e-12
"""As a share of w squared. It lets a sweep step over a root that lies on the imaginary axis."""


@step
def loop_gain(zeros: Array, poles: Array, gain: float, delay: float, pid: Array) -> LoopGain:
    """Multiply one plant by the controller whose (kp, ki, kd, tf) begin `pid`."""
    zeros, poles = present(zeros), present(poles)
    kp, ki, kd = pid[0], pid[1], pid[2]
    tf = pid[3] if kd != 0 else 0.0
    # The controller is (a s^2 + b s + c) / (s (tf s + 1)), and s cancels if there is no integral.
    a, b, c = kp * tf + kd, kp + ki * tf, ki
    if ki == 0:
        a, b, c = 0.0, a, b
    top, bottom = np.empty(len(zeros) + 2, np.complex128), np.empty(len(poles) + 2, np.complex128)
    m, n = len(zeros), len(poles)
    for i in range(m):
        top[i] = zeros[i]
    for i in range(n):
        bottom[i] = poles[i]
    if a != 0:
        discriminant = b * b - 4 * a * c
        if discriminant < 0:
            top[m] = complex(-b / (2 * a), math.sqrt(-discriminant) / (2 * a))
            top[m + 1] = top[m].conjugate()
        else:
            q = -(b + math.copysign(math.sqrt(discriminant), b)) / 2
            top[m], top[m + 1] = q / a, c / q
        m, gain = m + 2, gain * a
    elif b != 0:
        top[m] = -c / b
        m, gain = m + 1, gain * b
    else:
        gain = gain * c
    if ki != 0:
        bottom[n] = 0.0
        n += 1
    if tf > 0:
        bottom[n] = -1 / tf
        n, gain = n + 1, gain / tf
    return top[:m], bottom[:n], gain, delay


@step
def square(z: complex) -> float:
    """|z| squared."""
    return z.real * z.real + z.imag * z.imag


@step
def rational(loop: LoopGain, w: float) -> complex:
    """L(jw) without its delay."""
    zeros, poles, gain, _ = loop
    # Dividing every factor by w keeps the products in range in any unit of time.
    top, bottom, scale = complex(gain), 1 + 0j, 1 / w
    for zero in zeros:
        top *= 1j - zero * scale
    for pole in poles:
        bottom *= 1j - pole * scale
    for _ in range(len(poles) - len(zeros)):
        top *= scale
    for _ in range(len(zeros) - len(poles)):
        top *= w
    return top * (bottom * (1 / max(square(bottom), TINY))).conjugate()


@step
def response(loop: LoopGain, w: float) -> complex:
    """L(jw)."""
    _, _, _, delay = loop
    turn = w * delay
    return rational(loop, w) * complex(math.cos(turn), -math.sin(turn))


@step
def rate_of_change(loop: LoopGain, w: float) -> float:
    """About how fast the logarithm of the rational part can change with w."""
    total = 1 / (w * w)
    for roots in loop[:2]:
        for root in roots:
            total += 1 / (square(1j * w - root) + _LEAST_DISTANCE_SQUARED * w * w)
    return math.sqrt(total)


@step
def at_infinity(loop: LoopGain) -> float:
    """The rational part's limit at high frequency."""
    zeros, poles, gain, _ = loop
    if len(poles) > len(zeros) or gain == 0:
        return 0.0
    return gain if len(poles) == len(zeros) else math.inf


@step
def at_zero(loop: LoopGain) -> tuple[float, int]:
    """(k, n) such that L is about k / s^n at low frequency."""
    zeros, poles, gain, _ = loop
    static, integrators = complex(gain), 0
    for zero in zeros:
        integrators -= zero == 0
        static *= -zero if zero != 0 else 1.0
    for pole in poles:
        integrators += pole == 0
        static *= (-pole).conjugate() * (1 / square(pole)) if pole != 0 else 1.0
    return static.real, integrators


@step
def span(loop: LoopGain) -> tuple[float, float]:
    """The lowest and highest frequency at which the loop has a corner or its gain is one."""
    zeros, poles, gain, delay = loop
    low, high = math.inf, 0.0
    for roots in (zeros, poles):
        for root in roots:
            if root != 0:
                low, high = min(low, abs(root)), max(high, abs(root))
    if delay > 0:
        low, high = min(low, 1 / delay), max(high, 1 / delay)
    static, integrators = at_zero(loop)
    if integrators != 0 and static != 0:
        crossing = abs(static) ** (1 / integrators)
        low, high = min(low, crossing), max(high, crossing)
    excess = len(poles) - len(zeros)
    if excess != 0 and gain != 0:
        high = max(high, abs(gain) ** (1 / excess))
    return (min(low, high), high) if high > 0 else (1.0, 1.0)


@step
def phase(roots: Array, w: float) -> float:
    """The phase of prod(jw - roots), continuous in w and zero at infinity."""
    total = 0.0
    for root in roots:
        # A root on the axis counts as unstable.
        total += math.atan2(abs(root.real), w - root.imag) * (-1 if root.real < 0 else 1)
    return total
