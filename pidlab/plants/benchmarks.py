"""The nonlinear plants of Günther et al. Their fourth, the delay plant, is an `FOPDT`.

The paper prints the convection loop's equations and only cites the others, so their constants
are assumed. Time is in seconds.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from pidlab.compiled import Lane, Rows, clip, maximum, step, where
from pidlab.errors import InputError, positive
from pidlab.plants.base import Array, Plant, Scenarios
from pidlab.plants.dynamics import Dynamics, Scheme
from pidlab.plants.ode import ODE
from pidlab.plants.runge_kutta import runge_kutta

_LONGEST_STEP = 0.01  # s. At the paper's control interval, RK4 agrees with an adaptive solver.

_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(7)))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(7)))


@dataclass(frozen=True)
class BenchmarkPlant(Plant):
    """A plant with positive constants, whose sensors read its first `sensors` states."""

    start: ClassVar[tuple[float, ...]]
    sensors: ClassVar[int] = 1
    operating_level: ClassVar[float] = 0.0
    """The output about which `tune`, `analyze` and `simulate` take the plant."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, positive(name, value))

    @abstractmethod
    def equations(self) -> dict[str, Any]:
        """The step functions and counts that `runge_kutta` needs."""

    @abstractmethod
    def polynomials_about(self, level: Any = 0.0) -> tuple[Array, Array]:
        """Numerators, one for each sensor, and their denominator, about a steady output."""

    def at_rest(self) -> ODE:
        if self.sensors > 1:
            raise InputError(
                f"{type(self).__name__} has {self.sensors} sensors for one actuator, which one PID "
                "cannot use. train_neural_pid finds a PID for each sensor."
            )
        write_rates, states = self.equations()["rates"], len(self.start)

        def rates(x: Array, u: float, **parameters: float) -> list[float]:
            slopes = [0.0] * states
            write_rates(list(parameters.values()), x, [u], slopes)
            return slopes

        rates.__name__ = type(self).__name__
        guess = [self.operating_level] * states
        return ODE(rates, guess, setpoint=self.operating_level, **self.parameters)  # type: ignore[arg-type]

    def dynamics(
        self, scenarios: Scenarios, dt: float, scheme: Scheme = "hold", *, reveal: bool = False
    ) -> Dynamics:
        """With `reveal`, the hidden states follow the sensors' outputs, for model-based control."""
        outputs = len(self.start) if reveal else self.sensors
        return runge_kutta(
            parameters=np.column_stack([scenarios[name] for name in self.parameters]),
            state=self.start,
            dt=dt,
            measure=_first_states(outputs),
            outputs=outputs,
            substeps=math.ceil(dt / _LONGEST_STEP - 1e-9),
            **self.equations(),
        )


@cache
def _first_states(count: int) -> Callable[..., None]:
    @step
    def measure(p: Rows, x: Rows, y: Rows) -> None:
        for i in range(count):
            y[i] = x[i]

    return measure


@step
def _tank_rates(p: Rows, x: Rows, v: Rows, dx: Rows) -> None:
    lower, upper = p[1] * math.sqrt(maximum(x[0], 0.0)), p[1] * math.sqrt(maximum(x[1], 0.0))
    dx[0], dx[1] = upper - lower, p[0] * v[0] - upper


@step
def _tank_floors(p: Rows, x: Rows) -> None:
    x[0], x[1] = maximum(x[0], 0.0), maximum(x[1], 0.0)


@dataclass(frozen=True)
class TwoTanks(BenchmarkPlant):
    """A pump (V) feeds an upper tank, which drains into the measured lower one.

    The state is the lower and the upper level, in cm. Both start empty.
    """

    pump: float = 0.258
    drain: float = 0.508
    start = (0.0, 0.0)
    operating_level = 1.5  # The middle of the set-points in the paper's task.

    def equations(self) -> dict[str, Any]:
        return {"rates": _tank_rates, "clamp": _tank_floors}

    def polynomials_about(self, level: Any = 0.0) -> tuple[Array, Array]:
        # An empty tank drains infinitely fast, so a tenth of a millimetre stands in for it.
        rate = self.drain / (2 * np.sqrt(np.maximum(level, 0.01)))
        return (self.pump * rate)[..., None, None], np.stack([rate**0, 2 * rate, rate**2], -1)


@step
def sine_and_cosine(angle: Lane) -> tuple[Lane, Lane]:
    """Both to 1e-7, by polynomials in the half angle, which run on all lanes at once."""
    half = 0.5 * angle - math.pi * math.floor(angle * (0.5 / math.pi) + 0.5)
    square = half * half
    sine = cosine = 0.0 * half
    for n in range(len(_SINE)):
        sine, cosine = sine * square + _SINE[n], cosine * square + _COSINE[n]
    sine = sine * half
    return 2 * sine * cosine, 1 - 2 * sine * sine


@step
def _pendulum_rates(p: Rows, x: Rows, v: Rows, dx: Rows) -> None:
    cart, bob, length, gravity = p[0], p[1], p[2], p[3]
    sine, cosine = sine_and_cosine(x[1])
    pull = v[1] * sine + bob * (length * x[3] * x[3] - gravity * cosine)
    acceleration = (v[0] + pull * sine) / (cart + bob * sine * sine)
    # A cart that is pressed against a stop stays there.
    pressed = (abs(x[0]) >= p[4]) & (x[0] * acceleration > 0) & (x[2] == 0)
    acceleration = where(pressed, 0.0, acceleration)
    dx[0], dx[1], dx[2] = x[2], x[3], acceleration
    dx[3] = (bob * (gravity * sine - acceleration * cosine) + v[1] * cosine) / (bob * length)


@step
def _pendulum_stops(p: Rows, x: Rows) -> None:
    lost = where((abs(x[0]) >= p[4]) & (x[0] * x[2] > 0), x[2], 0.0)
    x[0] = clip(x[0], -p[4], p[4])
    x[2] -= lost
    x[3] += lost * sine_and_cosine(x[1])[1] / p[2]


@dataclass(frozen=True)
class Pendulum(BenchmarkPlant):
    """An inverted pendulum on a cart, with inelastic stops at `track` metres either side.

    The state is the position (m), the angle from upright (rad) and their rates; the first two
    are measured. The inputs are the forces (N) on the cart and, sideways, on the bob.
    """

    cart: float = 1.0
    bob: float = 0.1
    length: float = 0.3
    gravity: float = 9.8
    track: float = 0.5
    start = (0.0, 0.13, 0.0, 0.0)
    sensors = 2

    def equations(self) -> dict[str, Any]:
        return {"rates": _pendulum_rates, "clamp": _pendulum_stops, "inputs": 2}

    def polynomials_about(self, level: Any = 0.0) -> tuple[Array, Array]:
        inertia, weight = self.cart * self.length, (self.cart + self.bob) * self.gravity
        numerators = [[self.length, 0, -self.gravity], [-1, 0, 0]]
        return np.array(numerators), np.array([inertia, 0, -weight, 0, 0])

    def state_space(self) -> tuple[Array, Array]:
        """The matrices A and B about the upright position, for the force on the cart."""
        a = np.eye(4, k=2)
        a[2:, 1] = np.array([-self.bob, (self.cart + self.bob) / self.length]) * self.gravity
        a[2:, 1] /= self.cart
        return a, np.array([[0], [0], [1], [-1 / self.length]]) / self.cart


@step
def _convection_rates(p: Rows, x: Rows, v: Rows, dx: Rows) -> None:
    dx[0] = p[0] * (x[1] - x[0])
    dx[1] = x[0] - x[1] - x[2] * (x[0] + p[1])
    dx[2] = x[0] * x[1] + p[1] * (x[0] + x[1]) - x[2] - v[0]


@dataclass(frozen=True)
class Convection(BenchmarkPlant):
    """A heated ring of fluid, chaotic without control: the paper's equation 4.

    The state is the measured flow and two temperature differences, each less its steady value.
    """

    prandtl: float = 10.0
    beta: float = 6.0
    start = (5.0, 5.0, 5.0)

    def equations(self) -> dict[str, Any]:
        return {"rates": _convection_rates}

    def polynomials_about(self, level: Any = 0.0) -> tuple[Array, Array]:
        p, square = self.prandtl, self.beta**2
        return np.array([[p * self.beta]]), np.array([1, p + 2, p + 1 + square, 2 * p * square])
