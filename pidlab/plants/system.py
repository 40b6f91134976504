"""Plants made of several parts, for more than one controller."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from pidlab.errors import InputError, positive, whole
from pidlab.plants.bank import side_by_side
from pidlab.plants.base import LinearPlant, Scenarios
from pidlab.plants.dynamics import Dynamics, Scheme
from pidlab.plants.factors import Array, Factors
from pidlab.plants.uncertain import Uncertain, as_uncertain

Batch: TypeAlias = list[Scenarios]
"""Many networks of one kind: the scenarios of each part, all of the same length."""

MAX_LOOPS = 6
MAX_CORNERS = 300


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Network(ABC):
    """Parts that each lead from one input to one output, where they add up.

    `routes` holds each part's (output, input). A part may be anything that `tune` accepts, and
    uncertain parts vary independently. `scales` has an entry for each set-point.
    """

    parts: tuple[Uncertain, ...]
    routes: tuple[tuple[int, int], ...]
    scales: tuple[float, ...]
    sample_time: float | None
    """That of the slowest log, if parts are fits."""

    wiring: ClassVar[str] = "parallel"

    def _connect(self, parts: dict[tuple[int, int], Any], scales: Sequence[float] = (1.0,)) -> None:
        loose = tuple(as_uncertain(part) for part in parts.values())
        times = [getattr(part, "sample_time", None) or 0.0 for part in parts.values()]
        vars(self).update(
            parts=loose, routes=tuple(parts), scales=tuple(scales), sample_time=max(times) or None
        )
        for part in loose:
            if not isinstance(part.plant, LinearPlant):
                raise InputError(f"{type(part.plant).__name__} cannot be part of a loop here.")

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """What to call each controller."""

    @property
    def models(self) -> list[LinearPlant]:
        """The nominal plant of each part."""
        return [part.plant for part in self.parts if isinstance(part.plant, LinearPlant)]

    @property
    def own(self) -> list[int]:
        """For each feedback controller, the index of the part that it holds."""
        return [k for k, (output, source) in enumerate(self.routes) if output == source]

    @property
    def actuators(self) -> list[int]:
        """The controllers that move an actuator, each through the input of the same number."""
        return [1] if self.wiring == "cascade" else list(range(len(self.scales)))

    @property
    def certain(self) -> bool:
        return all(part.certain for part in self.parts)

    def alone(self) -> Batch:
        """The nominal network, as a batch of one."""
        return [model.alone() for model in self.models]

    def draw(self, count: int, seed: int = 0, sampling: str = "sobol") -> Batch:
        batch = [part.draw(count, seed, sampling) for part in self.parts]
        if self.certain or len(batch) == 1:
            return batch
        rng = np.random.default_rng(seed)
        return take(batch, [rng.permutation(count) % size([drawn]) for drawn in batch])

    def corners(self) -> tuple[Batch, Array]:
        """Each part's corners, and rows that combine them: all, or `MAX_CORNERS` at random."""
        batch = [part.grid() if len(self.parts) > 1 else part.cover() for part in self.parts]
        counts = [size([corners]) for corners in batch]
        if len(batch) == 1 or math.prod(counts) < MAX_CORNERS:
            return batch, np.array(list(itertools.product(*map(range, counts))))
        return batch, np.random.default_rng(0).integers(counts, size=(MAX_CORNERS, len(batch)))

    def cover(self) -> Batch:
        """The networks on which a promise about the whole range is checked."""
        batch, rows = self.corners()
        return take(batch, rows.T)

    @property
    def searched(self) -> bool:
        """Whether the range has too many corners to check them all."""
        return len(self.parts) > 1 and len(self.corners()[1]) == MAX_CORNERS

    def factor(self, batch: Batch) -> list[Factors]:
        return [model.factor(part) for model, part in zip(self.models, batch, strict=True)]

    def dynamics(self, batch: Batch, dt: float, scheme: Scheme) -> Dynamics:
        """The networks of `batch`, ready for the rollout."""
        each = zip(self.models, batch, self._schemes(scheme), strict=True)
        return side_by_side(
            [model.dynamics(part, dt, how) for model, part, how in each], self.routes
        )

    def _schemes(self, scheme: Scheme) -> list[Scheme]:
        return [scheme] * len(self.parts)


class Single(Network):
    """One plant under one controller."""

    def __init__(self, plant: Any) -> None:
        self._connect({(0, 0): plant})

    @property
    def names(self) -> tuple[str, ...]:
        return ("Loop",)


class TransferMatrix(Network):
    """Several loops that interact. Loop i holds output i with input i.

    `rows[i][j]` is the plant from input j to output i, with its own delay, or 0 for none.
    Errors are added across outputs, so give outputs in unlike units their `scales`: for each,
    the error that counts as one.

    >>> from pidlab import FOPDT
    >>> column = TransferMatrix([[FOPDT(12.8, 16.7, 1), FOPDT(-18.9, 21, 3)],
    ...                          [FOPDT(6.6, 10.9, 7), FOPDT(-19.4, 14.4, 3)]])
    >>> print(column.relative_gains.round(2))
    [[ 2.01 -1.01]
     [-1.01  2.01]]
    """

    def __init__(self, rows: Any, *, scales: Sequence[float] | None = None) -> None:
        if hasattr(rows, "ninputs"):
            rows = _elements(rows)
        if not (np.iterable(rows) and all(np.iterable(row) for row in rows)):
            raise InputError("Give the plants as a list of rows, one row for each output.")
        rows = [list(row) for row in rows]
        loops = whole("The number of outputs", len(rows), 2, MAX_LOOPS)
        if any(len(row) != loops for row in rows):
            raise InputError(
                f"With {loops} outputs, every row needs {loops} plants: one loop for each output."
            )
        scales = [1.0] * loops if scales is None else np.ravel(scales).tolist()
        if len(scales) != loops:
            raise InputError(f"scales needs {loops} numbers, one for each output.")
        parts = {
            (i, j): plant
            for i, row in enumerate(rows)
            for j, plant in enumerate(row)
            if not (plant is None or (isinstance(plant, int | float) and plant == 0))
        }
        if missing := [i + 1 for i in range(loops) if (i, i) not in parts]:
            raise InputError(
                f"Input {missing[0]} has no effect on output {missing[0]}, which it is to hold. "
                "Order the columns so that each loop's own plant is on the diagonal."
            )
        self._connect(parts, [positive("Each of scales", scale) for scale in scales])
        for (i, j), model in zip(self.routes, self.models, strict=True):
            if model.nonlinear or (i != j and (model.factors.poles.real > 0).any()):
                raise InputError(
                    f"The plant from input {j + 1} to output {i + 1} is not supported. Every "
                    "plant must be linear, and only those on the diagonal may be unstable."
                )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"Loop {i + 1}" for i in range(len(self.scales)))

    def static_gains(self, batch: Batch) -> Array:
        """Each matrix of `batch` at a frequency far below any of its own."""
        rates = np.concatenate([model.factors.rates() for model in self.models])
        found = np.zeros((size(batch), len(self.scales), len(self.scales)), complex)
        for (i, j), part in zip(self.routes, self.factor(batch), strict=True):
            found[:, i, j] = part.response(np.array([1e-9 * rates.min(initial=1.0)]))[:, 0]
        return found

    @property
    def relative_gains(self) -> Array:
        """Bristol's relative gain array. A diagonal near one means little interaction."""
        gains = self.static_gains(self.alone())[0]
        return np.asarray((gains * np.linalg.pinv(gains).T).real)

    def __repr__(self) -> str:
        parts = zip(self.routes, self.parts, strict=True)
        lines = [f"  output {i + 1} from input {j + 1}: {_brief(part)}" for (i, j), part in parts]
        return "\n".join([f"TransferMatrix of {len(self.scales)} loops", *lines])


class Cascade(Network):
    """A fast `inner` plant, such as a flow, whose output drives a slow `outer` one.

    Both outputs are measured. The outer controller moves the inner controller's set-point.
    Controllers, loads and responses are listed with the outer loop first.
    """

    wiring = "cascade"

    def __init__(self, *, outer: Any, inner: Any) -> None:
        self._connect({(0, 0): outer, (1, 1): inner})

    @property
    def names(self) -> tuple[str, ...]:
        return "Outer", "Inner"

    def _schemes(self, scheme: Scheme) -> list[Scheme]:
        return ["continuous", scheme]  # No hold lies between the two plants.

    def __repr__(self) -> str:
        return f"Cascade(outer={_brief(self.parts[0])}, inner={_brief(self.parts[1])})"


class Feedforward(Network):
    """A `plant` with a load that is measured, and reaches the output through `disturbance`.

    Its controller is a PID and a `LeadLag`, which acts on the load before the output shows it.
    """

    wiring = "feedforward"

    def __init__(self, plant: Any, *, disturbance: Any) -> None:
        self._connect({(0, 0): plant, (0, 1): disturbance})
        if any(model.nonlinear for model in self.models):
            raise InputError("Feedforward needs linear plants. Give ode.linearised() instead.")
        poles = [model.factors.poles[0] for model in self.models]
        unlike = (poles[1] == 0).sum() != (poles[0] == 0).sum()
        if (poles[1].real > 0).any() or unlike or not self.models[1].factors.direction[0]:
            raise InputError(
                "A lead-lag block cannot undo this disturbance. Its path must be stable and have "
                "a lasting effect, and must integrate if, and only if, the plant does."
            )

    @property
    def names(self) -> tuple[str, ...]:
        return "Feedback", "Feedforward"

    def dynamics(self, batch: Batch, dt: float, scheme: Scheme) -> Dynamics:
        # An idle second output gives the measured load a set-point channel to arrive on.
        return super().dynamics(batch, dt, scheme)._replace(outputs=2)

    def __repr__(self) -> str:
        return f"Feedforward({_brief(self.parts[0])}, disturbance={_brief(self.parts[1])})"


def size(batch: Batch) -> int:
    return len(batch[0]["delay"])


def take(batch: Batch, rows: Any) -> Batch:
    """From each part of `batch`, its own list of `rows`."""
    return [{n: v[own] for n, v in part.items()} for part, own in zip(batch, rows, strict=True)]


def join(*batches: Batch) -> Batch:
    return [
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for parts in zip(*batches, strict=True)
    ]


def _brief(part: Uncertain) -> str:
    return repr(part.plant if part.certain else part)


def _elements(system: Any) -> list[list[Any]]:
    """A python-control system's single-input, single-output parts."""
    rows = [[system[i, j] for j in range(system.ninputs)] for i in range(system.noutputs)]
    return [[part if part(0.1234 + 1j) else 0 for part in row] for row in rows]
