"""Run several controllers as one: side by side, in cascade, or with a feedforward block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pidlab.compiled import Rows, shared, step
from pidlab.controllers.law import (
    INTEGRAL,
    LAST_OUTPUT,
    PARAMETERS,
    STATES,
    Law,
    limited_output,
)
from pidlab.errors import InputError, finite, non_negative
from pidlab.plants import Array


@dataclass(frozen=True)
class LeadLag:
    r"""A feedforward block. Its output is added to the PID's, before the actuator's limits.

    .. math:: u_\mathrm{ff} = K \frac{T_\mathrm{lead} s + 1}{T_\mathrm{lag} s + 1} e^{-Ls} d

    >>> print(LeadLag(gain=-0.5, lead=10, lag=4, delay=1))
    LeadLag(gain=-0.5, lead=10, lag=4, delay=1)
    """

    gain: float
    lead: float = 0.0
    lag: float = 0.0
    delay: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "gain", finite("gain", self.gain))
        for name in ("lead", "lag", "delay"):
            object.__setattr__(self, name, non_negative(name, getattr(self, name)))
        if self.lead and not self.lag:
            raise InputError("A lead needs a lag, or a step would ask for an infinite output.")

    @property
    def gains(self) -> Array:
        """The block without its delay, as the (kp, ki, kd, tf, b, c) of a filtered PD."""
        return np.array([self.gain, 0.0, self.gain * (self.lead - self.lag), self.lag, 1.0, 1.0])

    def __str__(self) -> str:
        return f"LeadLag({', '.join(f'{name}={v:.4g}' for name, v in vars(self).items())})"


def joined(act: Callable[..., None], laws: Sequence[Law], hold: int) -> Law:
    """Join one PID law for each controller by `act`. They take a sample every `hold` steps."""
    if len(laws) == 1 and hold == 1:
        return laws[0]
    holds = np.full(len(laws[0].parameters), hold)
    table = np.column_stack([holds, *(law.parameters for law in laws)])
    return Law(act, table, np.zeros((1, STATES * len(laws))))


@cache
def side_by_side(loops: int) -> Callable[..., None]:
    """Controller i holds output i with input i. Row 0 of the parameters is the `hold`."""

    @step
    def act(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
        if k % shared(p[0]) == 0:
            for i in range(loops):
                u[i] = limited_output(p[1 + i * PARAMETERS :], x[i * STATES :], r[i], y[i])

    return act


@step
def in_cascade(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    """The outer plant's input is the inner plant's output, which passes through here."""
    if k % shared(p[0]) == 0:
        wanted = limited_output(p[1:], x, r[0], y[0])
        u[1] = limited_output(p[1 + PARAMETERS :], x[STATES:], wanted, y[1])
    u[0] = y[1]


@step
def with_feedforward(p: Rows, x: Rows, k: int, r: Rows, y: Rows, u: Rows) -> None:
    """The second set-point is the measured load, already delayed."""
    if k % shared(p[0]) == 0:
        before = x[STATES + LAST_OUTPUT]
        # By way of the integral, so that anti-windup sees the sum.
        change = limited_output(p[1 + PARAMETERS :], x[STATES:], r[1], y[1]) - before
        x[INTEGRAL] += change
        u[0] = limited_output(p[1:], x, r[0], y[0])
