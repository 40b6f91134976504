"""Plants wired together for one controller or for several: what every such system provides."""

import copy
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from pidlab.compiled import Array
from pidlab.plants.base import LinearPlant, Scenarios
from pidlab.plants.dynamics import Dynamics, Scheme
from pidlab.plants.factors import Factors
from pidlab.plants.side_by_side import side_by_side
from pidlab.plants.uncertain import Uncertain, at_rest
from pidlab.plants.uncertainty_set import UncertaintySet

Batch: TypeAlias = list[Scenarios]
"""Many systems of one kind: the scenarios of each part, all of the same length."""

MAX_CORNERS = 300
"""Corners multiply from part to part. Beyond this many, checking them all takes too long."""

_LEADERS = 4
"""From how many of the worst corners so far `worst_corners` climbs on. More are slower."""


@dataclass(frozen=True, init=False, repr=False, eq=False)
class System(ABC):
    """*Parts* that each lead from one input to one output, where they add up.

    A part may be anything that `tune` accepts, and uncertain parts vary independently. The
    controllers that are given a set-point come first.

    Attributes:
        routes: Each part's (output, input).
        scales: For each set-point, the error that counts as one.
        sample_time: That of the slowest log, if parts are fits.
    """

    parts: tuple[UncertaintySet, ...]
    routes: tuple[tuple[int, int], ...]
    scales: tuple[float, ...]
    sample_time: float | None

    chained: ClassVar[bool] = False
    """Whether one part's output is another's input."""

    measured_load: ClassVar[int | None] = None
    """The input that is a load which a feedforward block measures, if there is one."""

    def _connect(self, parts: dict[tuple[int, int], Any], scales: Sequence[float] = (1.0,)) -> None:
        sample_times = [getattr(part, "sample_time", None) or 0.0 for part in parts.values()]
        vars(self).update(
            parts=tuple(map(at_rest, parts.values())),
            routes=tuple(parts),
            scales=tuple(scales),
            sample_time=max(sample_times) or None,
        )

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """What to call each controller."""

    @property
    def part_names(self) -> tuple[str, ...]:
        """What to call each part's model in a sentence."""
        return tuple(
            f"model from input {source + 1} to output {output + 1}"
            for output, source in self.routes
        )

    @property
    def models(self) -> list[LinearPlant]:
        """The nominal plant of each part."""
        return [part.model for part in self.parts]

    @property
    def setpoints(self) -> int:
        """How many controllers are given a set-point from outside."""
        return len(self.scales)

    @property
    def loop_parts(self) -> list[int]:
        """For each feedback controller, the index of the part that it holds."""
        return [k for k, (output, source) in enumerate(self.routes) if output == source]

    @property
    def actuators(self) -> list[int]:
        """The controllers that move an actuator, each through the input of the same number."""
        return list(range(self.setpoints))

    @property
    def inputs(self) -> int:
        return 1 + max(source for _, source in self.routes)

    @property
    def load_inputs(self) -> list[int]:
        """For each feedback controller, the input at which its load enters."""
        return list(range(len(self.loop_parts)))

    @property
    def certain(self) -> bool:
        return all(part.certain for part in self.parts)

    def nominal(self) -> Self:
        """The same system with no uncertainty."""
        return self._of_models(self.models)

    def linearised(self) -> Self:
        """The nominal system, for small changes."""
        return self._of_models([model.linearised() for model in self.models])

    def _of_models(self, models: list[LinearPlant]) -> Self:
        changed = copy.copy(self)
        vars(changed).update(parts=tuple(map(Uncertain, models)))
        return changed

    def alone(self) -> Batch:
        """The nominal system, as a batch of one."""
        return [part.alone() for part in self.parts]

    def draw(self, count: int, seed: int = 0, sampling: str = "sobol") -> Batch:
        """Typical systems. Each part's draws are shuffled, so that the parts vary independently."""
        batch = [part.draw(count, seed, sampling) for part in self.parts]
        if self.certain or len(batch) == 1:
            return batch
        rng = np.random.default_rng(seed)
        return take(batch, [rng.permutation(count) % size([drawn]) for drawn in batch])

    def corners(self) -> tuple[Batch, Array]:
        """Each part's corners, and rows that combine them: all, or `MAX_CORNERS` at random."""
        batch = [part.grid() for part in self.parts]
        counts = [size([corners]) for corners in batch]
        if math.prod(counts) < MAX_CORNERS:
            return batch, np.array(list(itertools.product(*map(range, counts))))
        return batch, np.random.default_rng(0).integers(counts, size=(MAX_CORNERS, len(batch)))

    def cover(self) -> Batch:
        """The systems on which a constraint on the whole range is checked."""
        batch, rows = self.corners()
        return take(batch, rows.T)

    @property
    def searched(self) -> bool:
        """Whether the range has too many corners to check them all."""
        return len(self.corners()[1]) == MAX_CORNERS

    def worst_corners(self, measure: Callable[[Batch], Array]) -> tuple[Batch, Array]:
        """The systems tried in the search for the highest `measure`, and its value on each.

        Of very many corners a sample is tried, and from its worst few the search climbs on by
        changing one part at a time.
        """
        if not self.searched:
            return (cover := self.cover()), measure(cover)
        corners, rows = self.corners()
        changes = [(k, i) for k, part in enumerate(corners) for i in range(size([part]))]
        seen: dict[tuple[int, ...], float] = {}
        waiting = list(map(tuple, rows.tolist()))
        while waiting:
            found = measure(take(corners, np.transpose(waiting)))
            seen |= zip(waiting, found.tolist(), strict=True)
            leaders = sorted(seen, key=seen.__getitem__, reverse=True)[:_LEADERS]
            neighbours = {(*row[:k], i, *row[k + 1 :]) for row in leaders for k, i in changes}
            waiting = sorted(neighbours - seen.keys()) if seen[leaders[0]] < math.inf else []
        return take(corners, np.transpose(list(seen))), np.array(list(seen.values()))

    def ms_limits(self, batch: Batch, max_ms: float) -> Array:
        """The limit on Ms for each system of `batch`: the tightest of its parts' limits."""
        each = [part.ms_limits(own, max_ms) for part, own in zip(self.parts, batch, strict=True)]
        return np.asarray(np.min(each, axis=0))

    def factor(self, batch: Batch) -> list[Factors]:
        """The zeros, poles, gain and delay of each part."""
        return [part.factor(own) for part, own in zip(self.parts, batch, strict=True)]

    def dynamics(self, batch: Batch, dt: float, scheme: Scheme) -> Dynamics:
        """The systems of `batch`, ready for the rollout."""
        each = zip(self.parts, batch, self._schemes(scheme), strict=True)
        return side_by_side([part.dynamics(own, dt, how) for part, own, how in each], self.routes)

    def _schemes(self, scheme: Scheme) -> list[Scheme]:
        return [scheme] * len(self.parts)

    def to_dict(self) -> dict[str, Any]:
        """The nominal system as plain data. Outputs and inputs count from 1."""
        parts = [
            {"output": output + 1, "input": source + 1, "model": model.to_dict()}
            for (output, source), model in zip(self.routes, self.models, strict=True)
        ]
        return {"system": type(self).__name__, "parts": parts}


class SingleLoop(System):
    """One plant under one controller."""

    def __init__(self, plant: Any) -> None:
        vars(self).update(
            parts=(at_rest(plant),), routes=((0, 0),), scales=(1.0,), sample_time=None
        )

    @property
    def names(self) -> tuple[str, ...]:
        return ("Loop",)

    @property
    def part_names(self) -> tuple[str, ...]:
        return ("model",)

    def cover(self) -> Batch:
        return [self.parts[0].cover()]

    @property
    def searched(self) -> bool:
        return False


def as_system(plant: Any) -> System:
    """Accept a system, or anything that makes a single loop."""
    return plant if isinstance(plant, System) else SingleLoop(plant)


def size(batch: Batch) -> int:
    return len(batch[0]["delay"])


def take(batch: Batch, rows: Any) -> Batch:
    """From each part of `batch`, its own list of `rows`."""
    return [
        {name: values[own] for name, values in part.items()}
        for part, own in zip(batch, rows, strict=True)
    ]


def join(*batches: Batch) -> Batch:
    """Put batches of one kind of system one after another."""
    return [
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for parts in zip(*batches, strict=True)
    ]


def brief(part: UncertaintySet) -> str:
    """A part in a few words, for a system's own description."""
    return repr(part.plant if part.certain else part)
