"""`TransferFunction`: a plant from two polynomials and a dead time, or from python-control."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pidlab.errors import InputError, finite, positive
from pidlab.plants.base import LinearPlant
from pidlab.plants.fopdt import duration, nonzero_gain, sized

MAX_ORDER = 30
"""The roots of a longer polynomial are too sensitive to the rounding of its coefficients."""

_SAME_ROOT = 1e-6
"""The relative distance within which roots are one. Rounding splits a double root by 1e-8."""


@dataclass(frozen=True)
class TransferFunction(LinearPlant):
    r"""A ratio of polynomials in s, highest power first, followed by a dead time.

    .. math:: G(s) = K \frac{\mathrm{num}(\tau s)}{s^n \, \mathrm{den}(\tau s)} e^{-Ls}

    `gain` (K) and `tau` are 1 unless given. They are there for `Uncertain`, where `gain` scales
    the whole response and `tau` stretches every time constant together. An integrator has no time
    constant, so the n integrators stand outside den. A factor s of both polynomials cancels.

    >>> TransferFunction([1], [1, 3, 3, 1], delay=0.5)
    TransferFunction(num=(1.0,), den=(1.0, 3.0, 3.0, 1.0), delay=0.5, gain=1.0, tau=1.0)
    """

    num: Sequence[float]
    den: Sequence[float]
    delay: float = 0.0
    gain: float = field(default=1.0, kw_only=True)
    tau: float = field(default=1.0, kw_only=True)

    def __post_init__(self) -> None:
        num, den = _coefficients("num", self.num), _coefficients("den", self.den)
        while num[-1] == den[-1] == 0:
            num, den = num[:-1], den[:-1]
        object.__setattr__(self, "num", num)
        object.__setattr__(self, "den", den)
        object.__setattr__(self, "delay", duration("delay", self.delay))
        object.__setattr__(self, "gain", nonzero_gain(self.gain))
        object.__setattr__(self, "tau", sized("tau", positive("tau", self.tau)))
        if len(self.num) > len(self.den):
            raise InputError(
                f"The transfer function is improper: num has degree {len(self.num) - 1} and den "
                f"only {len(self.den) - 1}. No physical plant is; add the missing lag to den."
            )

    def polynomials(self, **values: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        # Integrators are not time constants, so `tau` leaves them alone.
        integrators = len(self.den) - len(np.trim_zeros(self.den, "b"))

        def stretched(coefficients: Sequence[float], lowest: int) -> list[Any]:
            powers = range(len(coefficients) - 1 - lowest, -1 - lowest, -1)
            return [c * values["tau"] ** n for c, n in zip(coefficients, powers, strict=True)]

        num = [values["gain"] * c for c in stretched(self.num, 0)]
        return num, stretched(self.den, integrators)

    def __str__(self) -> str:
        factors = self.factors
        parts = (
            [f"gain {factors.static_gain[0]:.4g}"] if factors.zeros.all() else ["no static gain"]
        )
        parts += [
            f"{count} integrator{'s' if count > 1 else ''}"
            for count in factors.integrators
            if count
        ]
        for name, roots in (("lag", factors.poles[0]), ("lead", factors.zeros[0])):
            for root in sorted(roots[(roots != 0) & (roots.imag >= 0)], key=abs):
                if root.imag:
                    damping = -root.real / abs(root)
                    parts.append(f"double {name} {1 / abs(root):.4g} with damping {damping:.3g}")
                else:
                    parts.append(f"{name} {-1 / root.real:.4g}")
        return f"order {factors.poles.shape[1]}: {', '.join(parts)}, delay {self.delay:.4g}"

    @classmethod
    def from_control(cls, system: Any, delay: float = 0.0) -> "TransferFunction":
        """Convert a continuous python-control system with one input and one output."""
        import control

        if not isinstance(system, control.TransferFunction | control.StateSpace):
            raise InputError(
                f"A python-control {type(system).__name__} is not supported. "
                "Give a transfer function or a state-space system."
            )
        if system.isdtime(strict=True):
            raise InputError(
                f"The system is discrete (dt={system.dt}), and pidlab needs a continuous plant. "
                "Give the continuous model, and the sample time as sample_time=."
            )
        if not system.issiso():
            raise InputError(
                f"The system has {system.ninputs} inputs and {system.noutputs} outputs. "
                "Choose one pair, as in system[0, 0], or give TransferMatrix(system)."
            )
        if isinstance(system, control.TransferFunction):
            num, den = system.num[0][0], system.den[0][0]
        else:
            num, den = state_space_polynomials(system.A, system.B, system.C, system.D.item())
        return cls(*_without_doubled_poles(num, den), delay)


def _without_doubled_poles(num: Any, den: Any) -> tuple[Any, Any]:
    """Cancel the second copy of a pole that is not stable, which adding two systems leaves.

    It would look like a hidden mode that no controller can stabilise. A pole that cancels
    altogether is such a mode, and stays.
    """
    for zero in np.roots(num):
        if zero != 0 and zero.real > -_SAME_ROOT * abs(zero) and zero.imag >= 0:
            copies = abs(np.roots(den) - zero) < _SAME_ROOT * abs(zero)
            if copies.sum() > 1:
                factor = np.poly([zero, zero.conjugate()] if zero.imag else [zero]).real
                num, den = _divided(num, factor), _divided(den, factor)
    return num, den


def _divided(polynomial: Any, factor: Any) -> Any:
    """The quotient by one of its own factors, with any roots at s = 0 kept exact."""
    rest = np.trim_zeros(np.asarray(polynomial, float), "b")
    return np.pad(np.polydiv(rest, factor)[0], (0, len(polynomial) - len(rest)))


def state_space_polynomials(
    a: Any, b: Any, c: Any, d: float, error: float = 1e-12
) -> tuple[Any, Any]:
    """The (num, den) of the matrices A, B, C and D, which are known to a relative `error`.

    What is smaller than that error becomes zero. It would pose as far zeros or slow poles.
    """
    from scipy.linalg import matrix_balance

    if not len(a):
        return [d], [1.0]
    poles = np.linalg.eigvals(a)
    slowest = error * np.linalg.norm(matrix_balance(a)[0])
    den = np.poly(np.where(abs(poles) < slowest, 0, poles)).real
    # The Markov parameters D, CB, CAB, ... are the series of num / den in powers of 1 / s.
    markov, bound = [d], abs(b)
    for _ in a:
        value = (c @ b).item()
        markov.append(value if abs(value) > error * (abs(c) @ bound).item() else 0.0)
        b, bound = a @ b, abs(a) @ bound
    num = np.convolve(den, markov)[: len(den)]
    residue = 0.1 * error * np.convolve(np.abs(den), np.abs(markov))[: len(den)]
    return np.where(abs(num) > residue, num, 0.0), den


def _coefficients(name: str, given: Any) -> tuple[float, ...]:
    values = given if np.iterable(given) and not isinstance(given, str) else [given]
    trimmed = np.trim_zeros([finite(f"Each coefficient of {name}", v) for v in values], "f")
    if not len(trimmed):
        raise InputError(f"{name} is zero. Give its coefficients, highest power of s first.")
    if len(trimmed) > MAX_ORDER + 1:
        raise InputError(f"{name} has degree {len(trimmed) - 1}; the limit is {MAX_ORDER}.")
    return tuple(trimmed)
