"""`ODE`: a nonlinear plant, from differential equations that the user writes in Python."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidlab.compiled.translation import as_step
from pidlab.errors import InputError, finite, whole
from pidlab.plants.base import Scenarios
from pidlab.plants.dynamics import Dynamics, Scheme
from pidlab.plants.equations import Equations, evaluate, reader
from pidlab.plants.factors import Array
from pidlab.plants.named import NamedPlant, stacked
from pidlab.plants.runge_kutta import runge_kutta
from pidlab.plants.transfer import MAX_ORDER, TransferFunction, state_space_polynomials

MAX_SUBSTEPS = 200
"""In one step of the loop. A plant that needs more is too stiff to tune in reasonable time."""

_SUBSTEPS_PER_LAG = 2
"""In the fastest time constant. Runge-Kutta is then well inside its limit of stability, 0.36."""

_SLOPE_ERROR = 1e-8
"""The relative error to allow for in a linearisation, which comes from central differences."""

_SAME_ANSWER = 1e-9
"""A translation differs from the user's function by rounding, far below this share of its terms."""


@dataclass(frozen=True, init=False, repr=False, eq=False)
class ODE(NamedPlant):
    """A plant given by `rates(x, u, **parameters)`, which returns the derivatives of `x`.

    The function is plain Python, and is compiled. It may use arithmetic, `if`, NumPy arrays and
    the usual functions of `math` and NumPy. Other variables that it reads are taken as they are
    now.

    The plant starts at rest at an *operating point*. Give the `input` there or, as `setpoint`,
    the output; `state` is a guess at the rest. Steps, limits and responses are all **changes
    from that point**. Margins are those of the linearisation, and costs those of the equations.

    Args:
        output: The index of the state that is measured, or a function of `x` and of any of the
            parameters.
        delay: Dead time at the input.
        parameters: Any may be `Uncertain`. Every draw rests at the same output.

    >>> def tank(x, u, area, valve):
    ...     return [(u - valve * x[0] ** 0.5) / area]
    >>> ODE(tank, state=[1], input=1, area=10, valve=0.5)
    ODE(tank, area=10, valve=0.5, delay=0) at rest with input 1 and output 4
    """

    state: tuple[float, ...]
    input: float
    setpoint: float
    _equations: Equations

    nonlinear = True

    def __init__(
        self,
        rates: Callable[..., Any],
        /,
        state: Any,
        *,
        input: float | None = None,
        setpoint: float | None = None,
        output: int | Callable[..., Any] = 0,
        delay: float = 0.0,
        **parameters: float,
    ) -> None:
        guess = [
            finite("Each entry of state", value) for value in np.ravel(np.array(state, object))
        ]
        states = whole("The number of states", len(guess), 1, MAX_ORDER)
        if not callable(output):
            whole("output, the index of the measured state,", output, -states, states - 1)
        point = np.array([*guess, 0.0 if input is None else finite("input", input)])
        level = None if setpoint is None else finite("setpoint", setpoint)
        self._adopt(rates, signals=2, delay=delay, given=parameters)
        try:
            equations = Equations.translate(rates, output, list(self._own(self.values)), point)
        except Exception as error:
            raise InputError(
                f"{self.name} cannot be compiled: {error}. Write it as a function of (x, u) and "
                "named parameters, with arithmetic, if, and functions of math or NumPy such as "
                "sqrt, exp, tanh, clip and interp."
            ) from error
        vars(self).update(_equations=equations, state=guess, input=point[-1], setpoint=level)
        self._move_to_rest()
        self._check_translation(output)

    @staticmethod
    def _own(values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name != "delay"}

    def _set(self, values: dict[str, Any]) -> None:
        super()._set(values)
        if hasattr(self, "_equations"):
            self._move_to_rest()

    def _constants(self, scenarios: Scenarios, input_: Any = 0.0, level: float = 0.0) -> list[Any]:
        own = [scenarios[name] for name in self._own(self.values)]
        return self._equations.constants([*own, input_, level])

    def _rest(self, scenarios: Scenarios) -> tuple[Array, Array]:
        """Each plant's operating point, and its matrices [[A, B], [C, 0]] there."""
        p = self._constants(scenarios)
        start = np.tile([*self.state, self.input], (len(scenarios["delay"]), 1)).T
        point, found = self._equations.rest(p, start, self.setpoint)
        slopes = self._equations.slopes(p, point)
        if not (found := found & np.isfinite(slopes).all(axis=(1, 2))).all():
            level = self.setpoint
            held = f"input {self.input:g}" if level is None else f"output {level:g}"
            values = [f"{n}={v[found.argmin()]:.4g}" for n, v in self._own(scenarios).items()]
            raise InputError(
                f"{self.name} has no smooth steady state near state={np.round(self.state, 6)} "
                f"with {', '.join([held, *values])}. Give a better guess as state, or another "
                "operating point as input= or setpoint=."
            )
        return point, slopes

    def _move_to_rest(self) -> None:
        point = self._rest(self.alone())[0]
        level = self._equations(self._constants(self.alone()), point)[-1, 0]
        *state, input_ = point[:, 0].tolist()
        vars(self).update(state=tuple(state), input=input_, setpoint=float(level))

    def _check_translation(self, output: Any) -> None:
        """Hold the translation to the function itself, a little way from rest."""
        point = np.array([*self.state, self.input])[:, None]
        point += self._equations.sizes * np.linspace(0.01, 0.02, len(point))[:, None]
        ours = self._equations(self._constants(self.alone()), point)[:, 0]
        own = self._own(self.values)
        theirs = evaluate(self.function, reader(output), point[:-1, 0], point[-1, 0], own)
        _, (slopes,) = self._rest(self.alone())
        rounding = _SAME_ANSWER * abs(slopes) @ abs(point[:, 0])
        if (abs(ours - np.array(theirs, float)) > rounding).any():
            raise InputError(
                f"{self.name} cannot be compiled: it does not give the same answer twice. "
                "It must depend on nothing but its arguments. For noise, use simulate(noise=)."
            )

    def polynomials(self, **values: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        pairs = []
        for slopes in self._rest(values)[1]:
            a, b, c = slopes[:-1, :-1], slopes[:-1, -1:], slopes[-1:, :-1]
            pairs.append(state_space_polynomials(a, b, c, 0.0, _SLOPE_ERROR))
        if not all(num.any() for num, _ in pairs):
            raise InputError(
                f"At its operating point, the input of {self.name} has no effect on the output. "
                "Choose another output or another operating point."
            )
        return stacked(pairs)

    def linearised(self) -> TransferFunction:
        """The plant for small changes about its operating point."""
        num, den = map(np.ravel, self.polynomials(**self.alone()))
        return TransferFunction(num.tolist(), den.tolist(), self.values["delay"])

    def dynamics(self, scenarios: Scenarios, dt: float, scheme: Scheme = "hold") -> Dynamics:
        point, slopes = self._rest(scenarios)
        fastest = abs(np.linalg.eigvals(slopes[:, :-1, :-1])).max()
        substeps = max(math.ceil(_SUBSTEPS_PER_LAG * fastest * dt), 1)
        if substeps > MAX_SUBSTEPS:
            raise InputError(
                f"{self.name} is too stiff: it has a time constant of {1 / fastest:.3g}, and the "
                f"loop moves in steps of {dt:.3g}. Replace that fast state by its steady value."
            )
        constants = self._constants(scenarios, point[-1], self.setpoint)
        *columns, _ = np.broadcast_arrays(*constants, point[0])  # A value for each plant.
        rates, measure = map(as_step, self._equations.source.functions)
        # Holding the input over a step already delays it by half of one.
        delay = scenarios["delay"][:, None] - (dt / 2 if scheme == "continuous" else 0.0)
        return runge_kutta(
            rates,
            np.column_stack(columns),
            point[:-1].T,
            dt,
            measure=measure,
            substeps=substeps,
            delay=delay if delay.any() else None,
        )

    def __repr__(self) -> str:
        rest = f"input {self.input:.4g} and output {self.setpoint:.4g}"
        return f"{super().__repr__()} at rest with {rest}"
