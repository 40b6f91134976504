"""A PID controller's settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from pidlab.errors import finite, non_negative
from pidlab.plants import Array

if TYPE_CHECKING:
    from pidlab.controllers.forms import Ideal, Series
    from pidlab.controllers.realtime import RealtimePID

Limits: TypeAlias = Sequence[float | None] | None
"""The lowest and highest output. Either, or the pair, may be None for no limit."""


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
            object.__setattr__(self, name, finite(name, getattr(self, name)) + 0.0)
        object.__setattr__(self, "tf", non_negative("tf", self.tf))

    @property
    def gains(self) -> Array:
        """(kp, ki, kd, tf, b, c) as an array."""
        return np.array([self.kp, self.ki, self.kd, self.tf, self.b, self.c])

    def frequency_response(self, frequencies: Any) -> Array:
        """The complex response from the error to the output, at angular frequencies."""
        s = 1j * np.atleast_1d(frequencies)
        return np.asarray(self.kp + self.ki / s + self.kd * s / (self.tf * s + 1))

    @staticmethod
    def from_ideal(gain: float, ti: float = math.inf, td: float = 0.0, **rest: float) -> "PID":
        """Convert ``gain (1 + 1 / (ti s) + td s)``. `rest` is any of `tf`, `b` and `c`."""
        from pidlab.controllers.forms import Ideal

        return Ideal(gain, ti, td, **rest).pid

    @staticmethod
    def from_series(gain: float, ti: float = math.inf, td: float = 0.0, **rest: float) -> "PID":
        """Convert ``gain (1 + 1 / (ti s)) (td s + 1)``. `rest` is any of `tf`, `b` and `c`."""
        from pidlab.controllers.forms import Series

        return Series(gain, ti, td, **rest).pid

    def ideal(self) -> "Ideal":
        """The same controller as a gain, an integral time and a derivative time."""
        from pidlab.controllers.forms import Ideal

        return Ideal.of(self)

    def series(self) -> "Series":
        """The same controller in series form, which needs Ti of about 4 Td or more."""
        from pidlab.controllers.forms import Series

        return Series.of(self)

    def realtime(
        self, dt: float, limits: Limits = None, output: float = 0.0, *, rate_limit: float = math.inf
    ) -> "RealtimePID":
        """Start a controller that takes a sample every `dt`, from the actuator's present `output`.

        Give the actuator's real `limits`, and its `rate_limit` per unit of time if it is slow:
        they are what stops the integral from winding up.

        >>> loop = PID(2, 0.5).realtime(dt=0.1, limits=(0, 100), output=40)
        >>> loop.update(setpoint=50, measurement=50), loop.update(setpoint=51, measurement=50)
        (40.0, 42.05)
        """
        from pidlab.controllers.realtime import RealtimePID

        return RealtimePID(self, dt, limits, output, rate_limit)

    def to_c(
        self, dt: float, limits: Limits = None, *, rate_limit: float = math.inf, name: str = "pid"
    ) -> str:
        """The `realtime` controller as one C99 source file, whose names begin with `name`."""
        from pidlab.controllers.export.pid import c_source

        return c_source(self.realtime(dt, limits, rate_limit=rate_limit), name)

    def __str__(self) -> str:
        names = ("kp", "ki", "kd", "tf", "b", "c")
        return f"PID({', '.join(f'{name}={getattr(self, name):.4g}' for name in names)})"
