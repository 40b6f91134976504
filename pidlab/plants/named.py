"""Plants that the user writes as a function of named parameters: `LinearModel`."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pidlab.errors import InputError, finite
from pidlab.plants.base import LinearPlant, Scenarios
from pidlab.plants.factors import Factors
from pidlab.plants.fopdt import duration
from pidlab.plants.transfer import TransferFunction
from pidlab.plants.uncertain import as_plant


@dataclass(frozen=True, init=False, repr=False, eq=False)
class NamedPlant(LinearPlant):
    """A plant whose parameters are the named arguments of `function`, and a `delay`."""

    function: Callable[..., Any]
    values: dict[str, float]

    __eq__, __hash__ = object.__eq__, object.__hash__

    def _adopt(self, function: Any, signals: int, delay: float, given: dict[str, Any]) -> None:
        """Keep `function`, whose arguments after the first `signals` are parameters."""
        if not callable(function):
            raise InputError(f"Expected a Python function, not {type(function).__name__}.")
        vars(self).update(function=function, values={})
        arguments = list(inspect.signature(function).parameters.values())[signals:]
        defaults = {a.name: a.default for a in arguments if type(a.default) in (int, float)}
        if any(a.name == "delay" for a in arguments):
            raise InputError(
                f"The dead time is not an argument of {self.name}. Remove it there, and give it "
                f"as {type(self).__name__}(..., delay=)."
            )
        self._set(defaults | given | {"delay": delay})

    def _set(self, values: dict[str, Any]) -> None:
        checked = {name: finite(name, value) for name, value in values.items()}
        vars(self).update(values=checked | {"delay": duration("delay", values["delay"])})
        vars(self).pop("factors", None)

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def parameters(self) -> dict[str, float]:
        return dict(self.values)

    def replace(self, **values: Any) -> Self:
        if unknown := values.keys() - self.values.keys():
            raise InputError(
                f"There is no parameter {min(unknown)!r}. Choose from: {', '.join(self.values)}."
            )
        changed = copy.copy(self)
        changed._set(self.values | values)
        return changed

    def to_dict(self) -> dict[str, Any]:
        return {"function": self.name, **self.values}

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.4g}" for name, value in self.values.items())
        return f"{type(self).__name__}({self.name}, {values})"


class LinearModel(NamedPlant):
    """Any linear plant, as a function of named parameters that `Uncertain` can then spread.

    The function returns the pair (num, den), another plant or a python-control system.
    `delay` adds to any delay of what it returns.

    >>> from pidlab import Uncertain
    >>> def spring(mass, friction, stiffness):
    ...     return [1], [mass, friction, stiffness]
    >>> Uncertain(LinearModel(spring, mass=2, friction=1, stiffness=5), mass=0.1)
    Uncertain(LinearModel(spring, mass=2, friction=1, stiffness=5, delay=0), mass 1.6 to 2.4)
    """

    def __init__(
        self, function: Callable[..., Any], /, *, delay: float = 0.0, **parameters: float
    ) -> None:
        self._adopt(function, signals=0, delay=delay, given=parameters)

    def _set(self, values: dict[str, Any]) -> None:
        super()._set(values)
        self.factor(self.alone())

    def _built(self, values: dict[str, float]) -> LinearPlant:
        try:
            found = self.function(**values)
        except (TypeError, ValueError, ArithmeticError) as error:
            raise InputError(f"{self.name} failed with {values}: {error}") from error
        if isinstance(found, tuple | list) and len(found) == 2:
            return TransferFunction(*found)
        plant = as_plant(found)
        if not isinstance(plant, LinearPlant) or plant.nonlinear:
            raise InputError(f"{self.name} must return a linear plant, not {plant!r}.")
        return plant

    def _plants(self, values: Scenarios) -> list[LinearPlant]:
        own = {name: column.tolist() for name, column in values.items() if name != "delay"}
        rows = range(len(values["delay"]))
        return [self._built({name: column[i] for name, column in own.items()}) for i in rows]

    def polynomials(self, **values: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        return stacked([plant.polynomials_of(plant.parameters) for plant in self._plants(values)])

    def factor(self, scenarios: Scenarios) -> Factors:
        delays = [plant.parameters["delay"] for plant in self._plants(scenarios)]
        return super().factor(scenarios)._replace(delay=scenarios["delay"] + delays)


def stacked(pairs: Sequence[tuple[Any, Any]]) -> tuple[Sequence[Any], Sequence[Any]]:
    """Many plants' (num, den) as one pair, in which each coefficient is an array."""
    num, den = (np.zeros((max(len(pair[k]) for pair in pairs), len(pairs))) for k in (0, 1))
    for i, (top, bottom) in enumerate(pairs):
        num[-len(top) :, i], den[-len(bottom) :, i] = top, bottom
    return list(num), list(den)
