"""A PID controller's gains, in the parallel, ideal and series forms. `PID` is the parallel form.

Each conversion is exact: both sides have the same transfer function from the measurement and
from the set-point, derivative filter included. Times keep the unit that they came in.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pidlab.controllers.law import transfer
from pidlab.controllers.limits import OutputLimits
from pidlab.controllers.realtime import RealtimePID
from pidlab.errors import InputError, finite, non_negative, positive
from pidlab.plants import Array

_DOUBLE_ZERO_ROUNDING = 1e-12
"""How far below nought rounding may take the discriminant of a PID with two equal zeros."""


@dataclass(frozen=True)
class PID:
    r"""A PID controller in parallel form, with a derivative filter and set-point weights.

    .. math:: u = k_p (b r - y) + \frac{k_i}{s} (r - y) + \frac{k_d s}{t_f s + 1} (c r - y)

    The weights `b` and `c` shape the response to the set-point `r`. They change neither
    stability nor the response to a load. With `c = 0` a set-point step gives no derivative kick.

    >>> print(PID(kp=2, ki=0.5, kd=1, tf=0.05))
    PID(kp=2, ki=0.5, kd=1, tf=0.05, b=1, c=0)
    """

    kp: float
    ki: float = 0.0
    kd: float = 0.0
    tf: float = 0.0
    b: float = 1.0
    c: float = 0.0

    def __post_init__(self) -> None:
        for name in ("kp", "ki", "kd", "b", "c"):
            value = finite(name, getattr(self, name)) + 0.0  # Adding zero turns -0.0 into 0.0.
            object.__setattr__(self, name, value)
        object.__setattr__(self, "tf", non_negative("tf", self.tf))

    @property
    def gains(self) -> Array:
        """(kp, ki, kd, tf, b, c) as an array."""
        return np.array([self.kp, self.ki, self.kd, self.tf, self.b, self.c])

    def frequency_response(self, frequencies: Any) -> Array:
        """The complex response from the error to the output, at angular frequencies."""
        s = 1j * np.atleast_1d(frequencies)
        return np.asarray(transfer(self.kp, self.ki, self.kd, self.tf, s))

    @staticmethod
    def from_ideal(gain: float, ti: float = math.inf, td: float = 0.0, **rest: float) -> "PID":
        """Convert ``gain (1 + 1 / (ti s) + td s)``. `rest` is any of `tf`, `b` and `c`."""
        return Ideal(gain, ti, td, **rest).pid

    @staticmethod
    def from_series(gain: float, ti: float = math.inf, td: float = 0.0, **rest: float) -> "PID":
        """Convert ``gain (1 + 1 / (ti s)) (td s + 1)``. `rest` is any of `tf`, `b` and `c`."""
        return Series(gain, ti, td, **rest).pid

    def ideal(self) -> "Ideal":
        """The same controller as a gain, an integral time and a derivative time."""
        return Ideal.of(self)

    def series(self) -> "Series":
        """The same controller in series form, which needs Ti of about 4 Td or more."""
        return Series.of(self)

    def realtime(
        self,
        dt: float,
        limits: OutputLimits = None,
        output: float = 0.0,
        *,
        rate_limit: float = math.inf,
    ) -> RealtimePID:
        """Start a controller that takes a sample every `dt`, from the actuator's present `output`.

        Give the actuator's real `limits`, and its `rate_limit` per unit of time if it is slow:
        they are what stops the integral from winding up.

        >>> loop = PID(2, 0.5).realtime(dt=0.1, limits=(0, 100), output=40)
        >>> loop.update(setpoint=50, measurement=50), loop.update(setpoint=51, measurement=50)
        (40.0, 42.05)
        """
        return RealtimePID(self, dt, limits, output, rate_limit)

    def to_c(
        self,
        dt: float,
        limits: OutputLimits = None,
        *,
        rate_limit: float = math.inf,
        name: str = "pid",
    ) -> str:
        """The `realtime` controller as one C99 source file, whose names begin with `name`."""
        from pidlab.controllers.export.pid import pid_c_source

        return pid_c_source(self.realtime(dt, limits, rate_limit=rate_limit), name)

    def __str__(self) -> str:
        names = ("kp", "ki", "kd", "tf", "b", "c")
        return f"PID({', '.join(f'{name}={getattr(self, name):.4g}' for name in names)})"


@dataclass(frozen=True)
class _GainAndTimes:
    """A gain, an integral time (infinite for no integral action) and a derivative time."""

    gain: float
    ti: float = math.inf
    td: float = 0.0
    tf: float = 0.0
    b: float = 1.0
    c: float = 0.0

    def __post_init__(self) -> None:
        checked = {
            "gain": finite("The gain", self.gain),
            "ti": math.inf if self.ti == math.inf else positive("The integral time", self.ti),
            "td": non_negative("The derivative time", self.td),
            "tf": non_negative("The filter time", self.tf),
            "b": finite("b", self.b),
            "c": finite("c", self.c),
        }
        if checked["gain"] == 0:
            raise InputError("The gain multiplies every term of this form, so it cannot be zero.")
        for name, value in checked.items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True)
class Ideal(_GainAndTimes):
    """The ideal form, also called standard, ISA or dependent.

    ``u = gain [(b r - y) + (r - y) / (ti s) + td s / (tf s + 1) (c r - y)]``
    """

    @classmethod
    def of(cls, pid: PID) -> Self:
        """Convert from the parallel form."""
        if pid.kp == 0 or pid.ki / pid.kp < 0 or pid.kd / pid.kp < 0:
            raise InputError(
                f"kp={pid.kp:g}, ki={pid.ki:g}, kd={pid.kd:g} has no ideal or series form: these "
                "need a non-zero kp and gains of one sign. Use the parallel form."
            )
        ti = pid.kp / pid.ki if pid.ki else math.inf
        return cls(pid.kp, ti, abs(pid.kd / pid.kp), pid.tf, pid.b, pid.c)

    @property
    def pid(self) -> PID:
        """The same controller in parallel form."""
        return PID(self.gain, self.gain / self.ti, self.gain * self.td, self.tf, self.b, self.c)


@dataclass(frozen=True)
class Series(_GainAndTimes):
    """The series form, also called interacting or classical: a lead, then a PI controller.

    The feedback path is ``gain (1 + 1 / (ti s)) (td s + 1) / (tf s + 1)``. With ``c = 0`` the
    set-point skips the lead and sees ``gain (b + 1 / (ti s))``; with ``b = c = 1`` everything
    acts on the error. So `b` here weights the series gain, and differs from `PID.b`.
    """

    @classmethod
    def of(cls, pid: PID) -> Self:
        """Convert from the parallel form, which is possible when the PID's zeros are real."""
        ideal = Ideal.of(pid)
        tf = ideal.tf if ideal.td else 0.0
        # Over the denominator s (tf s + 1), the numerator is kp (lead s^2 + middle s + 1 / ti).
        lead, middle = ideal.td + tf, 1 + tf / ideal.ti
        discriminant = middle**2 - 4 * lead / ideal.ti
        if discriminant < -_DOUBLE_ZERO_ROUNDING:
            raise InputError(
                "This PID has no series form, because its zeros are complex: Ti / Td is "
                f"{ideal.ti / ideal.td:.3g}, and must be about 4 or more. "
                'Set the controller to the ideal form, or tune with structure="pi".'
            )
        # The series gain and integral time are this share of the ideal ones.
        share = (middle + math.sqrt(max(discriminant, 0.0))) / 2
        b = (ideal.b - ideal.c * (1 - share)) / share
        return cls(ideal.gain * share, ideal.ti * share, lead / share, tf, b, ideal.c)

    @property
    def pid(self) -> PID:
        """The same controller in parallel form."""
        tf = self.tf if self.td else 0.0
        interaction = 1 + (self.td - tf) / self.ti
        if interaction <= 0:
            raise InputError(
                f"A filter time of {tf:g} cancels the proportional action. "
                f"Keep it below the derivative time, {self.td:g}."
            )
        kp = self.gain * interaction
        b = (self.b + self.c * (interaction - 1)) / interaction
        return PID(kp, self.gain / self.ti, self.gain * self.td - kp * tf, tf, b, self.c)
