"""The gains of many candidate controllers in one array, as optimisers and the rollout need them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.loops import LeadLag
from pidlab.controllers.pid import PID

FILTER_RATIO = 10.0
"""The derivative time over the time constant of its filter: the textbooks' usual choice."""

KP, KI, KD, TF, B, C = range(6)
"""The columns of `Gains.table`, which are the fields of `PID`."""

Controllers: TypeAlias = tuple[PID | LeadLag, ...]
"""All the controllers of one system, in the order of its `names`."""

PIDs: TypeAlias = tuple[PID, ...]
"""The feedback controllers of one system: for a single loop, one."""


@dataclass(frozen=True, eq=False)
class Gains:
    """*Candidates* for a system's controllers: a `table` of shape (candidates, controllers, 6).

    Gains carry their sign, as in `PID`. Indexing gives one candidate's PIDs. A feedforward block
    is in the table as a filtered PD, and all candidates share its `feedforward_delay`.

    >>> doubled = Gains.of([PID(2, 0.5)]).scaled(kp=np.array([1, 2]))
    >>> print(len(doubled), doubled[1][0])
    2 PID(kp=4, ki=0.5, kd=0, tf=0, b=1, c=0)
    """

    table: Array
    feedforward_delay: float = 0.0

    @staticmethod
    def of(controllers: Sequence[PID | LeadLag]) -> "Gains":
        """One candidate."""
        last = controllers[-1]
        delay = last.delay if isinstance(last, LeadLag) else 0.0
        return Gains(np.array([[controller.gains for controller in controllers]]), delay)

    @staticmethod
    def single_loop(kp: Any, ki: Any, kd: Any, tf: Any, b: Any = 1.0) -> "Gains":
        """A candidate for each entry of `kp`, with one controller."""
        table = np.zeros((np.size(kp), 1, 6))
        for column, values in enumerate((kp, ki, kd, tf, b)):
            table[:, 0, column] = values
        return Gains(table)

    @staticmethod
    def from_ideal(kc: Any, ti: Any, td: Any, b: Any = 1.0) -> "Gains":
        """The same from the ideal form, kc (1 + 1 / (ti s) + td s), with the usual filter."""
        return Gains.single_loop(kc, kc / ti, kc * td, td / FILTER_RATIO, b)

    @staticmethod
    def join(*batches: "Gains") -> "Gains":
        return Gains(np.concatenate([batch.table for batch in batches]))

    @property
    def kp(self) -> Array:
        """Of shape (candidates, controllers), as are `ki`, `kd` and `tf`."""
        return self.table[..., KP]

    @property
    def ki(self) -> Array:
        return self.table[..., KI]

    @property
    def kd(self) -> Array:
        return self.table[..., KD]

    @property
    def tf(self) -> Array:
        return self.table[..., TF]

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, candidate: int) -> PIDs:
        return tuple(PID(*row) for row in self.table[candidate].tolist())

    def __iter__(self) -> Iterator[PIDs]:
        return map(self.__getitem__, range(len(self)))

    def take(self, which: Any) -> "Gains":
        """Select candidates by a slice, a mask or indices."""
        return Gains(self.table[which], self.feedforward_delay)

    def of_controller(self, index: int) -> Array:
        """One controller's rows of (kp, ki, kd, tf, b, c), for compiled code."""
        return np.ascontiguousarray(self.table[:, index])

    def scaled(
        self, kp: Any = 1.0, ki: Any = 1.0, kd: Any = 1.0, tf: Any = 1.0, first: int | None = None
    ) -> "Gains":
        """Multiply the gains of every controller, or only of the `first` so many.

        A factor is a number, has an entry for each candidate, or is (candidates, controllers).
        """
        factors = [np.reshape(f, (-1, 1)) if np.ndim(f) < 2 else f for f in (kp, ki, kd, tf)]
        table = self._repeated(max(map(len, factors)))
        for column, factor in enumerate(factors):
            table[:, :first, column] *= factor
        return Gains(table, self.feedforward_delay)

    def with_weight(self, b: Any, first: int | None = None) -> "Gains":
        """The same with the set-point weight `b`, which is given as a factor of `scaled` is."""
        weights = np.reshape(b, (-1, 1)) if np.ndim(b) < 2 else b
        table = self._repeated(len(weights))
        table[:, :first, B] = weights
        return Gains(table, self.feedforward_delay)

    def _repeated(self, candidates: int) -> Array:
        """A copy of the table, in which a lone candidate becomes so many."""
        return self.table.repeat(candidates, axis=0) if len(self) == 1 else self.table.copy()
