"""Run a PID on a real process, one sample at a time, with the law that the rollout simulates."""

import math
from typing import TYPE_CHECKING, Any

from pidlab.compiled import Lane, Rows, where
from pidlab.controllers.law import (
    DERIVATIVE,
    HIGH,
    INTEGRAL,
    LAST_INPUT,
    LAST_OUTPUT,
    LOW,
    ON_MEASUREMENT,
    ON_SETPOINT,
    STATES,
    WEIGHT,
    coefficients,
    limited_output,
)
from pidlab.controllers.limits import OutputLimits, checked_limits
from pidlab.errors import InputError, finite, positive

if TYPE_CHECKING:
    from pidlab.controllers.pid import PID

# As in `law`, `p` holds the parameters and `x` the state. These rows of `x` follow the law's own:
# the measurement at the start, and the last sample less that origin.
ORIGIN, SETPOINT, MEASUREMENT = range(STATES, STATES + 3)
REALTIME_STATES = STATES + 3

# Starting is before the first sample, and resuming is between `auto` and the next sample.
_RUNNING, _STARTING, _RESUMING, _MANUAL = range(4)
_GAIN_NAMES = ("kp", "ki", "kd", "tf", "b", "c")


def begin(p: Rows, x: Rows, setpoint: Lane, measurement: Lane) -> None:
    """Take this measurement and the present output as the state of rest."""
    x[ORIGIN], x[SETPOINT], x[MEASUREMENT] = measurement, setpoint - measurement, 0.0
    x[INTEGRAL], x[DERIVATIVE] = x[LAST_OUTPUT], 0.0
    x[LAST_INPUT] = p[WEIGHT] * x[SETPOINT]


def advance(p: Rows, x: Rows, setpoint: Lane, measurement: Lane) -> None:
    """Apply the law to one sample, in deviations from the origin."""
    x[SETPOINT] = r = setpoint - x[ORIGIN]
    x[MEASUREMENT] = y = measurement - x[ORIGIN]
    limited_output(p, x, r, y)


def align(p: Rows, x: Rows) -> None:
    """Move the integral just enough that the last sample gives the present output under `p`."""
    r, y, output = x[SETPOINT], x[MEASUREMENT], x[LAST_OUTPUT]
    needed = output - (p[ON_SETPOINT] * r - p[ON_MEASUREMENT] * y + x[DERIVATIVE])
    # At a limit, any integral that pushes further out gives the same output, and may stay.
    above = (output >= p[HIGH]) & (x[INTEGRAL] > needed)
    below = (output <= p[LOW]) & (x[INTEGRAL] < needed)
    x[INTEGRAL] = where(above | below, x[INTEGRAL], needed)
    x[LAST_INPUT] = p[WEIGHT] * r - y


class RealtimePID:
    """A running controller, made by `PID.realtime`. Call `update` once for each sample.

    Attributes:
        held: How many samples in a row were NaN or infinite, and so left the output as it was.
            Raise an alarm on it: the loop is open meanwhile.
    """

    __slots__ = ("_dt", "_limits", "_mode", "_p", "_pid", "_rate_limit", "_x", "held")

    def __init__(
        self,
        pid: "PID",
        dt: float,
        limits: OutputLimits = None,
        output: float = 0.0,
        rate_limit: float = math.inf,
    ) -> None:
        self._dt = positive("dt", dt)
        self._limits = checked_limits(limits)
        self._rate_limit = (
            math.inf if rate_limit == math.inf else positive("rate_limit", rate_limit)
        )
        self._x = [0.0] * REALTIME_STATES
        self.manual(finite("output", output))
        self.retune(pid)
        self._mode = _STARTING
        self.held = 0

    def update(self, setpoint: float, measurement: float, dt: float | None = None) -> float:
        """Take one sample and return the output. Give `dt` if the time since the last varies."""
        p = self._p if dt is None else self._coefficients(self._pid, positive("dt", dt))
        try:
            setpoint, measurement = float(setpoint), float(measurement)
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                f"The set-point and measurement must be numbers, not {setpoint!r} and "
                f"{measurement!r}. Pass math.nan for a missing reading."
            ) from None
        x = self._x.copy()
        if self._mode != _RUNNING:
            begin(p, x, setpoint, measurement)
        if self._mode in (_RESUMING, _MANUAL):
            align(p, x)
        else:
            advance(p, x, setpoint, measurement)
        # A bad sample, or an overflow, shows up in the state. The copy is then dropped.
        if math.isfinite(sum(x)):
            self._x, self.held = x, 0
            if self._mode != _MANUAL:
                self._mode = _RUNNING
        else:
            self.held += 1
        return self._x[LAST_OUTPUT]

    def manual(self, output: float | None = None) -> None:
        """Hold the output at this value, within the limits, or else where it is."""
        if output is not None:
            low, high = self._limits
            self._x[LAST_OUTPUT] = min(max(finite("output", output), low), high)
        self._mode = _MANUAL

    def auto(self) -> None:
        """Leave manual. The next sample keeps the manual output, and control goes on from it."""
        if self._mode == _MANUAL:
            self._mode = _RESUMING

    def retune(self, pid: "PID") -> None:
        """Change the gains without a jump in the output."""
        if not all(hasattr(pid, name) for name in _GAIN_NAMES):
            raise InputError(f"Give the new gains as PID(kp, ki, kd), not {pid!r}.")
        for name in _GAIN_NAMES:
            finite(name, getattr(pid, name))
        self._pid, self._p = pid, self._coefficients(pid, self._dt)
        align(self._p, self._x)

    @property
    def pid(self) -> "PID":
        """The gains in use."""
        return self._pid

    @property
    def dt(self) -> float:
        """The sample time that `update` assumes."""
        return self._dt

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest output."""
        return self._limits

    @property
    def rate_limit(self) -> float:
        """The most that automatic control moves the output in one unit of time."""
        return self._rate_limit

    @property
    def output(self) -> float:
        """The present output."""
        return self._x[LAST_OUTPUT]

    @property
    def automatic(self) -> bool:
        """False in manual."""
        return self._mode != _MANUAL

    def _coefficients(self, pid: "PID", dt: float) -> list[Any]:
        gains = pid.kp, pid.ki, pid.kd, pid.tf, pid.b, pid.c
        return coefficients(*gains, dt, self._limits, self._rate_limit)

    def __repr__(self) -> str:
        mode = "automatic" if self.automatic else "manual"
        return f"{self._pid} every {self._dt:g}, in {mode}, output {self.output:.4g}"
