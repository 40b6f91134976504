"""The base classes of every plant: a model of the process, with named parameters."""

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache, cached_property
from numbers import Real
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from pidlab.compiled import Array
from pidlab.errors import InputError, finite, non_negative
from pidlab.plants.dynamics import Dynamics, Scheme, discretise
from pidlab.plants.factors import Factors

Scenarios: TypeAlias = dict[str, Array]
"""A batch of plants of one kind: for every named parameter, its value in each plant."""


@dataclasses.dataclass(frozen=True)
class Plant(ABC):
    """A process model with named parameters, any of which may be uncertain."""

    @property
    def parameters(self) -> dict[str, float]:
        """The fields that hold a number. One declared as `int` is a count, and cannot vary."""
        found = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, float):
                found[field.name] = value
            elif isinstance(value, Real) and not isinstance(value, bool) and not _is_count(field):
                found[field.name] = float(value)
        return found

    def replace(self, **values: Any) -> Self:
        """The same plant with some parameters changed."""
        return dataclasses.replace(self, **values)

    def to_dict(self) -> dict[str, Any]:
        """The plant as plain data."""
        return dataclasses.asdict(self)

    def alone(self) -> Scenarios:
        """This plant as a batch of one."""
        return {name: np.array([value]) for name, value in self.parameters.items()}

    def at_rest(self) -> "LinearPlant":
        """The plant about a steady state, as `tune`, `analyze` and `simulate` need it."""
        raise InputError(f"This needs a linear plant or an ODE, not {type(self).__name__}.")

    @abstractmethod
    def dynamics(self, scenarios: Scenarios, dt: float, scheme: Scheme = "hold") -> Dynamics:
        """The plants of `scenarios`, ready for the rollout."""


@dataclasses.dataclass(frozen=True)
class LinearPlant(Plant):
    """A rational transfer function followed by a dead time, the parameter named `delay`.

    A plant without that field has a delay of zero, until `replace` gives it one.
    """

    nonlinear: ClassVar[bool] = False
    """Whether that is only the linearisation of what `dynamics` simulates."""

    def __post_init__(self) -> None:
        for name, value in self.parameters.items():
            finite(name, value)
        non_negative("delay", getattr(self, "delay", 0.0))

    @abstractmethod
    def polynomials(self, **values: Any) -> tuple[Sequence[Any], Sequence[Any]]:
        """Numerator and denominator, highest power first, for parameters given as arrays.

        Name as arguments the fields that you need: `self` only holds their nominal values. The
        delay is not part of the polynomials.
        """

    @property
    def parameters(self) -> dict[str, float]:
        found = super().parameters
        found.setdefault("delay", float(getattr(self, "delay", 0.0)))
        return found

    def replace(self, **values: Any) -> Self:
        if "delay" in self.__dataclass_fields__:
            return super().replace(**values)
        delay = non_negative("delay", values.pop("delay", self.parameters["delay"]))
        changed = super().replace(**values)
        vars(changed).update(delay=delay)
        return changed

    def at_rest(self) -> "LinearPlant":
        return self

    def linearised(self) -> "LinearPlant":
        """The plant for small changes: itself, unless it is `nonlinear`."""
        return self

    def polynomials_of(self, scenarios: dict[str, Any]) -> tuple[Sequence[Any], Sequence[Any]]:
        """Call `polynomials` with the arguments that it names."""
        if (arguments := _named_arguments(type(self).polynomials)) is None:
            return self.polynomials(**scenarios)
        kind, known = type(self).__name__, vars(self) | scenarios
        for name, argument in arguments.items():
            if name not in known and argument.default is argument.empty:
                raise InputError(
                    f"{kind}.polynomials takes {name!r}, which is not among the fields of this "
                    f"dataclass: {', '.join(self.parameters)}."
                )
        for name in scenarios.keys() - {"delay", *arguments}:
            # Reading it from `self` would pass off the nominal plant as the whole range.
            if np.any(scenarios[name] != getattr(self, name)):
                raise InputError(
                    f"{name} is uncertain, but {kind}.polynomials does not take it. "
                    f"Name it as an argument, in place of self.{name}."
                )
        found = self.polynomials(**{name: known[name] for name in arguments if name in known})
        if not isinstance(found, tuple | list | np.ndarray) or len(found) != 2:
            raise InputError(
                f"{kind}.polynomials must return the numerator and the denominator, as in "
                f"[gain], [tau, 1], not {found!r}."
            )
        return found

    def factor(self, scenarios: Scenarios) -> Factors:
        """The zeros, poles, gain and delay of each plant of `scenarios`."""
        return Factors.from_polynomials(*self.polynomials_of(scenarios), scenarios["delay"])

    @cached_property
    def factors(self) -> Factors:
        """This plant's zeros, poles, gain and delay, as a batch of one."""
        return self.factor(self.alone())

    def dynamics(self, scenarios: Scenarios, dt: float, scheme: Scheme = "hold") -> Dynamics:
        return discretise(self.factor(scenarios), dt, scheme)

    def frequency_response(self, frequencies: Any) -> Array:
        """The complex response at angular frequencies, with the exact delay."""
        return self.factors.response(np.atleast_1d(frequencies))[0]


def _is_count(field: dataclasses.Field[Any]) -> bool:
    return field.type in (int, "int", bool, "bool")


@cache
def _named_arguments(method: Any) -> dict[str, inspect.Parameter] | None:
    """A method's arguments after `self`, or None if it takes any, as `**values` does."""
    arguments = list(inspect.signature(method).parameters.values())[1:]
    if any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
        return None
    return {argument.name: argument for argument in arguments}
