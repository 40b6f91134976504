"""Gain, phase and delay margins: how much a loop can change before it turns unstable."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pidlab.analysis.openings import Opening
from pidlab.analysis.sweep import sweep
from pidlab.analysis.winding import contour, inverse, nyquist_frequency, troughs
from pidlab.compiled import Array
from pidlab.controllers.gains import Gains
from pidlab.plants import Factors
from pidlab.simulation.time_scales import TimeScales

_SUBDIVISIONS = 4
"""The grid that finds Ms is made this much finer, so that two crossings cannot share a gap."""

_BISECTIONS = 30
_ON_AXIS = 1e-3  # The phase, in radians, within which L counts as real.

_UNBOUNDED = 1e6
"""A loop gain above this is an integrator's on its way to infinity, and crosses nothing."""


class Margins(NamedTuple):
    """The fields of `Analysis` that have these names."""

    mt: float
    gain_margin: float
    lower_gain_margin: float
    phase_margin: float
    delay_margin: float
    crossovers: tuple[float, ...]


class _Crossings(NamedTuple):
    """Where a Nyquist curve crosses the unit circle and the negative real axis."""

    frequencies: list[float]
    phases: list[float]
    inside: float
    """The largest size below one at which it crosses the axis, or zero."""
    outside: float
    """The smallest size above one, or infinity."""
    at_infinity: float = 0.0


def swept_margins(plant: Factors, gains: Array) -> tuple[float, Margins]:
    """Ms and the margins of one continuous PID on the first plant, from one compiled sweep."""
    stable, (ms, mt, inside, outside), limit, frequencies, phases = sweep(*plant, gains)
    crossings = _Crossings(frequencies.tolist(), phases.tolist(), inside, outside, limit)
    return ms if stable else math.inf, _margins(stable, mt, crossings)


def margins_of_each_loop(
    each: Sequence[Opening], gains: Gains, scales: TimeScales, stable: bool
) -> Margins:
    """The least margins over the loops, each broken in turn while the others stay closed."""
    closed = [opening for opening in each if not opening.in_manual]
    contours = [contour(opening, gains, scales, spare=math.inf) for opening in closed]
    w = np.unique(
        np.concatenate([s.imag[(s.real < s.imag) & (s.imag <= end)] for s, end, _ in contours])
    )
    fine = np.arange(_SUBDIVISIONS * (len(w) - 1) + 1) / _SUBDIVISIONS
    w = np.interp(fine, np.arange(len(w)), w)

    def differences(at: Array) -> dict[str, Array]:
        return {opening.name: opening.return_difference(1j * at)(gains)[0, 0] for opening in closed}

    def loop_gains(at: Array) -> Array:
        found, columns = differences(at), []
        for name, difference in found.items():
            own = 1 / inverse(difference).diagonal(0, 1, 2)
            # Breaking an inner loop also breaks the loop around it.
            for outer in (opening for opening in closed if opening.encloses == name):
                own = own * found[outer.name][:, 0]
            columns.append(own - 1)
        return np.hstack(columns).T

    with np.errstate(all="ignore"):
        ends_on_axis = w[-1] >= nyquist_frequency(closed[0]) * (1 - 1e-9)
        crossings = [
            _crossings(w, values, lambda at, loop=loop: loop_gains(at)[loop], ends_on_axis)  # type: ignore[misc]
            for loop, values in enumerate(loop_gains(w))
        ]
        mt = max(_complementary_peak(w, matrices) for matrices in differences(w).values())
    return _margins(stable, mt, _nearest(crossings))


def _complementary_peak(w: Array, difference: Array) -> float:
    complementary = np.nan_to_num(np.eye(difference.shape[-1]) - inverse(difference))
    sizes = np.linalg.norm(complementary, 2, axis=(1, 2))
    return float(1 / troughs(w, 1 / (sizes + 1e-100)).min())


def _crossings(
    w: Array, values: Array, loop_gain: Callable[[Array], Array], ends_on_axis: bool
) -> _Crossings:
    """The crossings of a curve that has `values` at the frequencies `w`."""

    def where_it_changes(side: Callable[[Array], Array]) -> tuple[Array, Array]:
        gaps = np.flatnonzero(np.diff(side(values)))
        low, high, first = w[gaps], w[gaps + 1], side(values[gaps])
        for _ in range(_BISECTIONS if len(gaps) else 0):
            middle = (low + high) / 2
            before = side(loop_gain(middle)) == first
            low, high = np.where(before, middle, low), np.where(before, high, middle)
        return low, loop_gain(low) if len(gaps) else values[:0]

    frequencies, on_circle = where_it_changes(lambda found: abs(found) > 1)
    _, on_axis = where_it_changes(lambda found: found.imag > 0)
    on_axis = np.concatenate([on_axis, values[[0, -1]]])
    sizes = -on_axis.real[abs(on_axis.imag) < -_ON_AXIS * on_axis.real]
    inside = sizes[sizes < 1].max(initial=0.0)
    outside = sizes[(sizes >= 1) & (sizes < _UNBOUNDED)].min(initial=math.inf)
    beyond = 0.0 if ends_on_axis else float(abs(values[-1]))
    phases = np.angle(-on_circle) - math.pi
    return _Crossings(frequencies.tolist(), phases.tolist(), float(inside), float(outside), beyond)


def _nearest(loops: Sequence[_Crossings]) -> _Crossings:
    """Several loops' crossings as one curve's, with those of the axis that are nearest to -1."""
    return _Crossings(
        [w for loop in loops for w in loop.frequencies],
        [phase for loop in loops for phase in loop.phases],
        max(loop.inside for loop in loops),
        min(loop.outside for loop in loops),
        max(abs(loop.at_infinity) for loop in loops),
    )


def _margins(stable: bool, mt: float, crossings: _Crossings) -> Margins:
    crossovers, phases, inside, outside, at_infinity = crossings
    spare, rising = [phase + math.pi for phase in phases], tuple(sorted(crossovers))
    if not stable:
        angle = -abs(math.degrees(min(spare, default=math.inf)))
        return Margins(math.inf, 1 / outside, 1 / outside, angle, 0.0, rising)
    angle = min((abs(math.remainder(lag, math.tau)) for lag in spare), default=math.inf)
    delays = [lag % math.tau / w for lag, w in zip(spare, crossovers, strict=True)]
    # A gain that is still above one at high frequency cannot take any delay at all.
    if abs(at_infinity) >= 1:
        delays.append(0.0)
    upper = 1 / inside if inside else math.inf
    delay = min(delays, default=math.inf)
    return Margins(mt, upper, 1 / outside, math.degrees(angle), delay, rising)
