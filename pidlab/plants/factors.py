"""Linear plants as zeros, poles, gain and delay: the form that all linear code works on."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from pidlab.compiled import Array, step
from pidlab.errors import InputError

_VANISHING_LAG = 1e-9
"""A lag that is zero in only some plants of a batch becomes this share of the others' there."""

_ROUNDING = 1e-12
"""A root's real part below this share of its size is rounding: the mode is undamped."""


class Factors(NamedTuple):
    """A batch of plants `gain * prod(s - zeros) / prod(s - poles) * exp(-delay s)`.

    `zeros` and `poles` are complex, with one row for each plant. All plants have the same order;
    `MixedFactors` lifts that.
    """

    zeros: Array
    poles: Array
    gain: Array
    delay: Array

    @staticmethod
    def from_polynomials(num: Sequence[Any], den: Sequence[Any], delay: Array) -> "Factors":
        """Factor polynomials whose coefficients, highest power first, are numbers or arrays."""
        if not delay.min() >= 0:
            raise InputError(f"delay cannot be negative, and is {delay.min():g}.")
        zeros, num_lead = _roots("numerator", num, len(delay))
        poles, den_lead = _roots("denominator", den, len(delay))
        if zeros.shape[1] > poles.shape[1]:
            raise InputError(
                f"The plant is improper: it has {zeros.shape[1]} zero(s) and only "
                f"{poles.shape[1]} pole(s). No physical plant is; add the missing lag."
            )
        return Factors(zeros, poles, num_lead / den_lead, np.array(delay, dtype=float))

    @staticmethod
    def join(*batches: "Factors") -> "Factors":
        """Put batches of plants of any order one after another."""
        zeros, poles, gains, delays = zip(*batches, strict=True)
        kinds = {(type(batch), batch.zeros.shape[1], batch.poles.shape[1]) for batch in batches}
        if len(kinds) == 1:
            return type(batches[0])(*map(np.concatenate, (zeros, poles, gains, delays)))
        return MixedFactors(
            _stacked(zeros), _stacked(poles), np.concatenate(gains), np.concatenate(delays)
        )

    @property
    def size(self) -> int:
        return len(self.gain)

    @property
    def relative_degree(self) -> int:
        """Poles less zeros. Where the plants differ, the lowest."""
        return int(self.poles.shape[1] - self.zeros.shape[1])

    @property
    def integrators(self) -> Array:
        """How many poles each plant has at s = 0."""
        return np.asarray((self.poles == 0).sum(axis=1))

    @property
    def static_gain(self) -> Array:
        """Each plant's gain at s = 0 with its integrators left out: then the rate of its ramp."""
        lags = (self.poles == 0) - self.poles
        return np.asarray(self.gain * (self._product(-self.zeros) / self._product(lags)).real)

    @property
    def net_lag(self) -> Array:
        """The sum of each plant's time constants, less the sum of its leads."""
        lags, leads = (
            np.nansum(-1 / np.where(r == 0, np.inf, r), 1) for r in (self.poles, self.zeros)
        )
        return np.asarray((lags - leads).real)

    @property
    def direction(self) -> Array:
        """The sign that a stabilising integral gain has on each plant."""
        return np.sign(self.gain * self._product(-self.zeros).real)

    def _product(self, factors: Array) -> Array:
        return np.multiply.reduce(factors, axis=1)

    def take(self, which: Any) -> "Factors":
        """Select plants by a slice, a mask or a list of indices."""
        which = np.array(which) if isinstance(which, list) else which
        return Factors(*[np.ascontiguousarray(part[which]) for part in self])

    def by_order(self) -> Iterator[tuple[Any, "Factors"]]:
        """The rows that share an order, and those plants as a batch of their own."""
        yield slice(None), self

    def times(self, factor: Any) -> Self:
        return type(self)(self.zeros, self.poles, self.gain * factor, self.delay)

    def delayed(self, extra: float) -> Self:
        return type(self)(self.zeros, self.poles, self.gain, self.delay + extra) if extra else self

    def in_series(self, other: "Factors") -> "Factors":
        """Each plant followed by the plant in the same row of `other`."""
        zeros, poles = np.hstack([self.zeros, other.zeros]), np.hstack([self.poles, other.poles])
        gain, delay = self.gain * other.gain, self.delay + other.delay
        if MixedFactors in (type(self), type(other)):
            return MixedFactors(np.sort(zeros), np.sort(poles), gain, delay)  # NaN sorts last.
        return Factors(zeros, poles, gain, delay)

    def corner_frequencies(self) -> Array:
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


class MixedFactors(Factors):
    """Plants of different orders. A plant with fewer roots has NaN in the last columns."""

    @property
    def relative_degree(self) -> int:
        return int((_counts(self.poles) - _counts(self.zeros)).min())

    def _product(self, factors: Array) -> Array:
        return np.asarray(np.nanprod(factors, axis=1))

    def take(self, which: Any) -> Factors:
        zeros, poles, gain, delay = super().take(which)
        zeros, poles = (roots[:, : _counts(roots).max()].copy() for roots in (zeros, poles))
        still_mixed = np.isnan(zeros).any() or np.isnan(poles).any()
        return (MixedFactors if still_mixed else Factors)(zeros, poles, gain, delay)

    def by_order(self) -> Iterator[tuple[Any, Factors]]:
        orders = _counts(self.zeros) + 1j * _counts(self.poles)
        for order in np.unique(orders):
            rows = np.flatnonzero(orders == order)
            yield rows, self.take(rows)

    def response(self, frequencies: Array) -> Array:
        value = np.empty((self.size, len(frequencies)), complex)
        for rows, alike in self.by_order():
            value[rows] = alike.response(frequencies)
        return value


@step
def present(roots: Array) -> Array:
    """One plant's row of roots, without the NaN that pad it in `MixedFactors`."""
    count = len(roots)
    while count and math.isnan(roots[count - 1].real):
        count -= 1
    return roots[:count]


def distinct(rows: Array) -> Array:
    """Only the first row if all are alike, as when just the gain and the delay are uncertain."""
    return rows[:1] if (rows == rows[0]).all() else rows


def _counts(roots: Array) -> Array:
    return np.asarray((~np.isnan(roots)).sum(axis=1))


def _stacked(tables: Sequence[Array]) -> Array:
    """Tables of roots one under another, padded with NaN to the widest."""
    stacked = np.full((sum(map(len, tables)), max(t.shape[1] for t in tables)), np.nan, complex)
    start = 0
    for table in tables:
        stacked[start : start + len(table), : table.shape[1]] = table
        start += len(table)
    return stacked


def _roots(name: str, coefficients: Sequence[Any], count: int) -> tuple[Array, Array]:
    """The roots and the leading coefficient of a batch of polynomials."""
    table = np.empty((len(coefficients), count))
    for row, coefficient in zip(table, coefficients, strict=True):
        row[:] = coefficient
    used = np.nonzero(table.any(axis=1))[0].tolist()
    if not used:
        raise InputError(f"The plant's {name} is zero, so there is nothing to control.")
    # Zeros at the end of a polynomial are roots at s = 0, and these stay exact.
    roots = np.zeros((count, len(table) - 1 - used[0]), dtype=complex)
    table = table[used[0] : used[-1] + 1]
    lead = table[0]
    if not lead.all():
        lead = np.where(lead, lead, _VANISHING_LAG * lead.mean())
    order = len(table) - 1
    if order == 1:
        roots[:, 0] = -table[1] / lead
    elif order > 1:
        monic = distinct((table[1:] / lead).T)
        companion = np.tile(np.eye(order, k=-1), (len(monic), 1, 1))
        companion[:, 0] = -monic
        found = np.linalg.eigvals(companion)
        undamped = abs(found.real) < _ROUNDING * abs(found)
        roots[:, :order] = found - np.where(undamped, found.real, 0)
    return roots, lead
