"""Open a system's loops at the measurements, to get the loop gain L whose margins matter.

One loop has one *opening*. A cascade has its outer loop's, with the inner loop closed, and its
inner loop's. Interacting loops have a matrix L of all together, and each loop's with the others
in manual. The sensitivity is S = (I + L)^-1, and I + L is the *return difference*.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, singledispatch
from typing import Any, TypeAlias

import numpy as np

from pidlab.analysis.sampled import responder
from pidlab.compiled import Array
from pidlab.controllers.gains import Gains
from pidlab.controllers.law import backward_difference, transfer
from pidlab.plants import Cascade, Factors, System, TransferMatrix

Combine: TypeAlias = Callable[[list[Array], Gains, Array], Array]
"""Forms L from the plants' responses, the gains, and the values of s that the controllers see."""


@dataclass(frozen=True, eq=False)
class Opening:
    """A square loop gain L for a batch of systems, under the controllers listed in `loops`.

    Attributes:
        plants: The batches of plants that `combine` needs.
        unstable_poles: For each system, how many poles L has in the right half-plane.
        in_manual: Whether this is a loop as it runs when the others are in manual.
        encloses: The name of an opening that is closed inside this one.
    """

    name: str
    plants: list[Factors]
    combine: Combine
    unstable_poles: Array
    loops: list[int]
    sample_time: float | None
    in_manual: bool = False
    encloses: str | None = None

    @property
    def size(self) -> int:
        return len(self.unstable_poles)

    @property
    def simple(self) -> bool:
        """Whether L is one continuous PID times one plant, which compiled code can sweep."""
        return self.sample_time is None and len(self.plants) == 1

    def take(self, which: Any) -> "Opening":
        """The same for some of the systems."""
        plants = [part.take(which) for part in self.plants]
        return replace(self, plants=plants, unstable_poles=self.unstable_poles[which])

    @cached_property
    def _responders(self) -> list[Callable[[Array], Array]]:
        return [responder(part, self.sample_time) for part in self.plants]

    def return_difference(self, s: Array) -> Callable[[Gains], Array]:
        """From gains to I + L at `s`, of shape (systems, candidates, frequencies, loops, loops)."""
        responses = [respond(s)[:, None] for respond in self._responders]
        seen = s if self.sample_time is None else backward_difference(s, self.sample_time)
        return lambda gains: self.combine(responses, gains, seen) + np.eye(len(self.loops))


@singledispatch
def openings(system: System, plants: list[Factors], sample_time: float | None) -> list[Opening]:
    """Every opening of `system`, for the batch whose parts are `plants`. The whole comes first."""
    return [_alone(system, plants, sample_time, 0)]


@openings.register
def _of_cascade(system: Cascade, plants: list[Factors], sample_time: float | None) -> list[Opening]:
    outer, inner = (_alone(system, plants, sample_time, loop) for loop in (0, 1))
    both = plants[0].in_series(plants[1])
    return [replace(outer, plants=[both, plants[1]], combine=_outer, encloses=inner.name), inner]


@openings.register
def _of_matrix(
    system: TransferMatrix, plants: list[Factors], sample_time: float | None
) -> list[Opening]:
    loops = list(range(system.setpoints))
    each = [_alone(system, plants, sample_time, loop) for loop in loops]
    unstable = np.sum([opening.unstable_poles for opening in each], axis=0)
    whole = Opening("All loops", plants, partial(_matrix, system), unstable, loops, sample_time)
    return [whole, *(replace(one, name=f"{one.name} alone", in_manual=True) for one in each)]


def _alone(system: System, plants: list[Factors], sample_time: float | None, loop: int) -> Opening:
    plant = plants[system.loop_parts[loop]]
    unstable = (plant.poles.real > 0).sum(axis=1)
    return Opening(system.names[loop], [plant], partial(_one, loop), unstable, [loop], sample_time)


def _feedback(gains: Gains, loop: int, s: Array) -> Array:
    """A controller's response to its measurement, of shape (candidates, frequencies)."""
    kp, ki, kd, tf, _, _ = gains.table[:, loop].T[..., None]
    return np.asarray(transfer(kp, ki, kd, tf, s))


def _following(gains: Gains, loop: int, s: Array) -> Array:
    """Its response to its set-point."""
    kp, ki, kd, tf, b, c = gains.table[:, loop].T[..., None]
    return np.asarray(transfer(b * kp, ki, c * kd, tf, s))


def _one(loop: int, responses: list[Array], gains: Gains, s: Array) -> Array:
    return np.asarray(responses[0] * _feedback(gains, loop, s))[..., None, None]


def _outer(responses: list[Array], gains: Gains, s: Array) -> Array:
    both, inner = responses
    closed_inner = both * _following(gains, 1, s) / (1 + inner * _feedback(gains, 1, s))
    return np.asarray(closed_inner * _feedback(gains, 0, s))[..., None, None]


def _matrix(system: System, responses: list[Array], gains: Gains, s: Array) -> Array:
    scales, loops = system.scales, system.setpoints
    feedback = [_feedback(gains, loop, s) for loop in range(loops)]
    found = np.zeros((len(responses[0]), len(gains), len(s), loops, loops), complex)
    for (i, j), response in zip(system.routes, responses, strict=True):
        found[..., i, j] = response * feedback[j] * (scales[j] / scales[i])
    return found
