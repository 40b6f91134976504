"""Guess the time constant and the delay on a grid, so that no wrong delay can trap the fit.

The record is averaged onto an even grid. A delay only shifts the response, so for each of a few
time constants one set of cross-correlations scores every delay at once.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from pidlab.identification.first_order.regression import Record
from pidlab.identification.first_order.response import respond
from pidlab.logs.log import Moves

CELLS = 8192  # in the grid at most; more resolve a quicker process in a long log, and take longer
_LONGEST_DELAY = 0.85  # of the time after the first move, which leaves some response to score
_LONG_DELAY_PENALTY = 0.02  # the share added to the cost of the longest delay
_LOG_TAU_STEP = 0.7  # Each time constant that is tried is about twice the last.

_QUICK_SHARE = 1 / 200  # of a long record: a lag and a delay below this may slip through its grid
_STRETCH_SHARE = 1 / 16  # of such a record, which is then scanned on a finer grid
_EXPLAINED = 0.5  # of that stretch's variance, for its guess to be believed


class Form(NamedTuple):
    """Whether the process ramps or settles, and whether it was at rest when the log began."""

    integrating: bool
    at_rest: bool


def averaged(moves: Moves, edges: np.ndarray) -> Moves:
    """Replace an input that moves many times in each cell by its mean over the cell."""
    if moves.times.size <= edges.size:
        return moves
    times = np.append(moves.times, max(edges[-1], moves.times[-1]))
    area = np.append(0.0, np.cumsum(moves.levels * np.diff(times)))
    return Moves(edges[:-1].copy(), np.diff(np.interp(edges, times, area)) / np.diff(edges))


def first_guesses(record: Record, longest_delay: float) -> dict[Form, np.ndarray]:
    """Return the best tau and delay of each input, for each form of model."""
    found, settling = _scan(record, longest_delay), Form(integrating=False, at_rest=True)
    moves = record.inputs[0]
    sizes = np.abs(moves.sizes)
    quick = found[settling][1][:2].sum() < _QUICK_SHARE * record.t[-1]
    busy = sizes.size > CELLS / 4 and sizes.mean() > 0.2 * np.ptp(moves.levels)
    if record.t.size >= 2 * CELLS and (quick or busy):
        stretch = _stretch(record, moves.times[sizes.argmax()])
        if all(part.times.size for part in stretch.inputs):
            closer = _scan(stretch, longest_delay)
            if closer[settling][0] < (1 - _EXPLAINED) * (stretch.y @ stretch.y):
                found = closer
    return {form: times for form, (_, times) in found.items()}


def _stretch(record: Record, time: float) -> Record:
    """A part of a long record that begins a little before `time`."""
    rows = max(int(record.t.size * _STRETCH_SHARE), CELLS)
    first = np.clip(np.searchsorted(record.t, time) - rows // 8, 0, record.t.size - rows)
    t, y, inputs = record.t[first : first + rows], record.y[first : first + rows], []
    for whole in record.inputs:
        start, end = np.searchsorted(whole.times, t[[0, -1]])
        before = whole.levels[start - 1] if start else 0.0
        inputs.append(Moves(whole.times[start:end] - t[0], whole.levels[start:end] - before))
    return Record(t - t[0], y - y.mean(), tuple(inputs), record.sample_time)


def _start_term(t: np.ndarray, tau: float, integrating: bool) -> np.ndarray:
    """What the process does by itself if it was not at rest: it drifts, or it settles."""
    return t - t[0] if integrating else np.exp(np.maximum((t[0] - t) / tau, -100.0))


def _scan(record: Record, longest_delay: float) -> dict[Form, tuple[float, np.ndarray]]:
    """Return the least squared error on the grid, and its times."""
    width = max(record.sample_time, record.t[-1] / (CELLS - 1))
    cell = np.rint(record.t / width).astype(np.intp)
    weight, total = np.bincount(cell).astype(float), np.bincount(cell, record.y)
    grid = np.arange(weight.size) * width
    inputs = [averaged(moves, np.append(grid, grid[-1] + width)) for moves in record.inputs]
    delays = int(min(_LONGEST_DELAY * record.observed, longest_delay) / width) + 1
    size = fft.next_fast_len(grid.size + delays, real=True)
    root = np.sqrt(weight)
    y = total / np.maximum(root, 1.0)
    weight_spectrum = fft.rfft(weight, size)
    # A periodic input fits almost as well half a period later; the shortest delay wins a tie.
    preference = 1 + _LONG_DELAY_PENALTY * np.arange(delays) / delays
    tau_count = int(np.log(6 * grid.size) / _LOG_TAU_STEP) + 2
    taus = np.geomspace(width / 2, 3 * record.observed, tau_count)

    total_squares = record.y @ record.y
    best: dict[Form, tuple[float, np.ndarray]] = {}
    out = np.empty((len(inputs), 3, grid.size))
    for integrating in (False, True):
        for tau in taus[:-3:2] if integrating else taus:
            for moves, rows in zip(inputs, out, strict=True):
                respond(grid, moves.times, moves.levels, tau, 0.0, integrating, rows)
            others = np.vstack(
                [np.ones_like(grid), out[1:, 0], _start_term(grid, tau, integrating)]
            )
            known = np.linalg.qr((others * root).T)[0].T
            spectrum = fft.rfft(out[0, 0], size).conj()
            cross = fft.irfft(fft.rfft(np.vstack([known, y]) * root, size) * spectrum, size)
            power = fft.irfft(weight_spectrum * fft.rfft(out[0, 0] ** 2, size).conj(), size)
            for at_rest in (True, False):
                used = len(known) - 1 if at_rest else len(known)  # The last is the start's term.
                shared, explained = cross[:used, :delays], known[:used] @ y
                spread = np.maximum(power[:delays] - (shared**2).sum(axis=0), 1e-9 * power[0])
                match = cross[-1, :delays] - explained @ shared
                cost = total_squares - explained @ explained - match**2 / (spread + 1e-300)
                cost = np.abs(cost) * preference
                shift, form = int(cost.argmin()), Form(integrating, at_rest)
                if form not in best or cost[shift] < best[form][0]:
                    times = [tau, shift * width] + [tau, 0.0] * (len(inputs) - 1)
                    best[form] = cost[shift], np.array(times)
    return best
