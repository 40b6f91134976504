"""Linear plants as zeros, poles, gain and delay: the form that all linear code works on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import Array


class Factors(NamedTuple):
    """A batch of plants `gain * prod(s - zeros) / prod(s - poles) * exp(-delay s)`.

    `zeros` and `poles` are complex, with one row for each plant.
    """

    zeros: Array
    poles: Array
    gain: Array
    delay: Array

    @classmethod
    def from_polynomials(cls, num: Sequence[Any], den: Sequence[Any], delay: Array) -> "Factors":
        """Factor polynomials whose coefficients, highest power first, are numbers or arrays."""
        zeros, top = _roots(num, len(delay))
        poles, bottom = _roots(den, len(delay))
        return cls(zeros, poles, top / bottom, np.array(delay, dtype=float))

    @classmethod
    def join(cls, *batches: "Factors") -> "Factors":
        """Put batches of plants of the same order one after another."""
        return cls(*(np.concatenate(parts) for parts in zip(*batches, strict=True)))

    @property
    def size(self) -> int:
        return len(self.gain)

    @property
    def relative_degree(self) -> int:
        return int(self.poles.shape[1] - self.zeros.shape[1])

    @property
    def direction(self) -> Array:
        """The sign that a stabilising integral gain has on each plant."""
        return np.sign(self.gain * (-self.zeros).prod(axis=1).real)

    def take(self, which: Any) -> "Factors":
        """Select plants by a slice, a mask or a list of indices."""
        which = np.array(which) if isinstance(which, list) else which
        return Factors(*[np.ascontiguousarray(part[which]) for part in self])

    def times(self, factor: Any) -> "Factors":
        return Factors(self.zeros, self.poles, self.gain * factor, self.delay)

    def delayed(self, extra: float) -> "Factors":
        return Factors(self.zeros, self.poles, self.gain, self.delay + extra) if extra else self

    def rates(self) -> Array:
        """The first plant's own frequencies: its non-zero roots and the inverse of its delay."""
        delay = [1 / self.delay[0]] if self.delay[0] > 0 else []
        found = np.abs(np.concatenate([self.zeros[0], self.poles[0], delay]))
        return found[found > 0]

    def response(self, frequencies: Array) -> Array:
        """The complex response at angular frequencies, of shape (plants, frequencies)."""
        s = 1j * np.asarray(frequencies)
        value = self.gain[:, None] * np.exp(-self.delay[:, None] * s)
        for pole in self.poles.T:
            value /= s - pole[:, None]
        for zero in self.zeros.T:
            value *= s - zero[:, None]
        return value


def distinct(rows: Array) -> Array:
    """Only the first row if all are alike, as when just the gain and the delay are uncertain."""
    return rows[:1] if (rows == rows[0]).all() else rows


def _roots(coefficients: Sequence[Any], count: int) -> tuple[Array, Array]:
    """The roots and the leading coefficient of a batch of polynomials."""
    table = np.empty((len(coefficients), count))
    for row, coefficient in zip(table, coefficients, strict=True):
        row[:] = coefficient
    used = np.nonzero(table.any(axis=1))[0].tolist()
    roots = np.zeros((count, len(table) - 1 - used[0]), dtype=complex)
    table = table[used[0] : used[-1] + 1]
    # A lag that vanishes in only some of the plants becomes a very fast one there.
    lead = table[0] if table[0].all() else np.where(table[0], table[0], 1e-9 * table[0].mean())
    order = len(table) - 1
    if order == 1:
        roots[:, 0] = -table[1] / lead
    elif order > 1:
        monic = distinct((table[1:] / lead).T)
        companion = np.tile(np.eye(order, k=-1), (len(monic), 1, 1))
        companion[:, 0] = -monic
        found = np.linalg.eigvals(companion)
        # Rounding must not move an undamped mode off the imaginary axis.
        roots[:, :order] = found - np.where(abs(found.real) < 1e-12 * abs(found), found.real, 0)
    return roots, lead
