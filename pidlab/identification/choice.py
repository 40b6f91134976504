"""Fit each form of model (settling or ramping, from rest or not), and keep the best supported."""

from dataclasses import dataclass, replace

import numpy as np

from pidlab.errors import InputError
from pidlab.identification.regression import Form, Record, Regression, polish, solve
from pidlab.identification.search import CELLS, averaged, first_guesses
from pidlab.identification.spread import Spectrum
from pidlab.logs.log import Moves

# Forms are compared on a sample of a long record, and only the winner is refined on all of it.
# Larger numbers are more exact, and slower.
_WORKING_ROWS = 6000
_ROWS_NEAR_MOVE = 1000  # of those, just after the largest move
_FULL_PASSES = 6

# A start that is not at rest needs a term of this many standard errors,
_CLEAR_START = 4
_MIN_IMPROVEMENT = 1.1  # which divides the cost by this,
_DECISIVE_IMPROVEMENT = 3  # or else by this, whatever its error. Lower values mistake drift for it.
_POSSIBLE_START = 2  # standard errors, from which the term widens the intervals


@dataclass(frozen=True, eq=False)
class Estimate:
    """A fitted form with the standard errors of its gain, tau and delay."""

    regression: Regression
    errors: np.ndarray
    lag_error: float  # of tau + delay, which is often known much better than either
    start_score: float  # the start's term, in standard errors
    evidence: float  # that the input does anything; see `Spectrum.evidence`

    @classmethod
    def of(cls, regression: Regression) -> "Estimate":
        spectrum = Spectrum(regression)
        matrix, n = spectrum.covariance(), regression.linear.size
        errors = np.sqrt(np.abs(np.diag(matrix))) + 1e-150
        score = 0.0 if regression.form.at_rest else abs(regression.linear[-1]) / errors[n - 1]
        lag_error = np.sqrt(abs(matrix[n : n + 2, n : n + 2].sum()))
        return cls(
            regression, errors[[0, n, n + 1]], float(lag_error), float(score), spectrum.evidence()
        )

    @property
    def values(self) -> np.ndarray:
        """Gain, tau and delay."""
        return np.array([self.regression.linear[0], *self.regression.times[:2]])


def _thinned(record: Record) -> Record:
    """Keep rows from all along the record, and more of them just after the largest move."""
    rows = record.t.size
    if rows <= _WORKING_ROWS:
        return record
    moves = record.inputs[0]
    largest = moves.times[np.abs(np.diff(moves.levels, prepend=0.0)).argmax()]
    near = (
        np.searchsorted(record.t, largest) + np.geomspace(1, rows, _ROWS_NEAR_MOVE).astype(int) - 1
    )
    evenly_spaced = np.linspace(0, rows - 1, _WORKING_ROWS - _ROWS_NEAR_MOVE).astype(int)
    keep = np.union1d(evenly_spaced, near[near < rows])
    edges = np.linspace(0.0, record.t[-1], 4 * CELLS)
    inputs = tuple(averaged(moves, edges) for moves in record.inputs)
    return replace(record, t=record.t[keep], y=record.y[keep], inputs=inputs)


def _fast_times(record: Record, guess: np.ndarray) -> np.ndarray | None:
    """Fit a stretch of a long record whose process may be too quick for the search's grid."""
    moves, cell = record.inputs[0], record.t[-1] / CELLS
    sizes = np.abs(np.diff(moves.levels, prepend=0.0))
    quick = guess[0] < 2 * cell and guess[1] < record.t[-1] / 200
    busy = sizes.size > CELLS / 4 and sizes.mean() > 0.2 * np.ptp(moves.levels)
    if record.t.size < 2 * CELLS or not (quick or busy):
        return None
    rows = max(record.t.size // 16, CELLS)
    first = np.searchsorted(record.t, moves.times[sizes.argmax()]) - rows // 8
    first = np.clip(first, 0, record.t.size - rows)
    t, y = record.t[first : first + rows], record.y[first : first + rows]
    inputs = []
    for whole in record.inputs:
        a, b = np.searchsorted(whole.times, t[[0, -1]])
        before = whole.levels[a - 1] if a else 0.0
        inputs.append(Moves(whole.times[a:b] - t[0], whole.levels[a:b] - before))
    if not all(part.times.size for part in inputs):
        return None
    stretch = Record(t - t[0], y - y.mean(), tuple(inputs), record.sample_time)
    found = estimate(stretch, integrating=False, at_rest=True)
    is_fast = found.values[1:].sum() < stretch.observed / 10 and found.evidence > 50
    return found.regression.times if is_fast else None


def _descend(record: Record, form: Form, guess: np.ndarray) -> Regression:
    """Polish a guess. The cost has a kink at each whole sample of delay, so try either side."""
    best = polish(record, form, guess)
    if best.times[0] < 20 * record.sample_time:
        for side in (-0.7, 0.7):
            times = best.times.copy()
            times[0] = max(times[0], record.sample_time / 2)
            times[1] += side * record.sample_time
            best = min(
                best, polish(record, form, times, 12), key=lambda regression: regression.cost
            )
    return best


def _choose_start(regressions: list[Regression]) -> tuple[Estimate, np.ndarray]:
    """Take the start as at rest unless the data insist. Return the doubt that this leaves."""
    rest = Estimate.of(regressions[0])
    if len(regressions) == 1 or regressions[1].cost >= regressions[0].cost:
        return rest, np.zeros(3)
    moving = Estimate.of(regressions[1])
    improvement = regressions[0].cost / regressions[1].cost
    is_clear = moving.start_score > _CLEAR_START and improvement > _MIN_IMPROVEMENT
    if is_clear or improvement > _DECISIVE_IMPROVEMENT:
        return moving, np.zeros(3)
    if moving.start_score > _POSSIBLE_START:
        return rest, np.abs(moving.values - rest.values) / 2
    return rest, np.zeros(3)


def estimate(record: Record, integrating: bool | None, at_rest: bool) -> Estimate:
    """Fit the record. With `integrating` None, the data choose; `at_rest` rules out a drift."""
    guesses, working = first_guesses(record), _thinned(record)
    settling = Form(integrating=False, at_rest=True)
    if not integrating and (times := _fast_times(record, guesses[settling])) is not None:
        return Estimate.of(polish(record, settling, times, _FULL_PASSES))
    found = {}
    for kind in (False,) if integrating is False else (False, True):
        forms = [Form(kind, rest) for rest in ((True,) if at_rest else (True, False))]
        found[kind] = _choose_start([_descend(working, form, guesses[form]) for form in forms])
    if integrating is None:
        integrating = _integrates(found[False][0], found[True][0], working)
    elif integrating and _settles(found[False][0], found[True][0], record.observed):
        raise InputError(
            "The measurement settles after each move, so an integrating model does not fit it. "
            "Leave out integrating=True (--integrating)."
        )
    chosen, doubt = found[integrating]
    if not integrating:  # A steady drift from another cause passes for part of the response.
        n = chosen.regression.linear.size
        doubt = np.hypot(doubt, _try_term(chosen.regression, working.t)[[0, n, n + 1]] / 2)
    if working is not record:
        chosen = Estimate.of(
            polish(record, chosen.regression.form, chosen.regression.times, _FULL_PASSES)
        )
    return replace(chosen, errors=np.hypot(chosen.errors, doubt))


def _settles(settling: Estimate, ramping: Estimate, observed: float) -> bool:
    """Say whether the record shows the response settle, and a ramp fits it much worse."""
    return bool(
        settling.values[1] < observed / 3 and ramping.regression.cost > 2 * settling.regression.cost
    )


def _integrates(settling: Estimate, ramping: Estimate, record: Record) -> bool:
    """Say whether the record shows a ramp, and is long enough to have shown it bend."""
    tau, observed = settling.values[1], record.observed
    if ramping.values[1:].sum() > observed / 4 or _leaks(ramping.regression, record.t):
        return False
    ratio = ramping.regression.cost / settling.regression.cost
    if ratio < 0.5 or tau < observed / 4:
        return ratio < 0.5
    if ramping.regression.form.at_rest and not settling.regression.form.at_rest:
        ratio /= 1.15  # The settling model had one more term to fit with.
    bend, error = observed / tau, observed * settling.errors[1] / tau**2
    if ratio <= 1:
        return bool(error < 0.5 or ratio < 0.67)
    return bool(bend < max(0.1, 2 * error) and bend + 2 * error < 1)


def _leaks(regression: Regression, t: np.ndarray) -> bool:
    """Say whether a ramp is really the start of a slow second-order response.

    To first order, a leak at the rate 1/T subtracts the response's own integral over T.
    """
    response = regression.linear[0] * regression.basis[0]
    leak = -np.cumsum(response * np.diff(t, prepend=t[0]))
    return bool(_try_term(regression, leak)[-1] * np.ptp(leak) > 0.1 * np.ptp(response))


def _try_term(regression: Regression, term: np.ndarray) -> np.ndarray:
    """Return how one more term would change the parameters, or zeros unless it halves the cost."""
    terms, residual = np.vstack([regression.mixing @ regression.basis, term]), regression.residual()
    step = solve(terms @ terms.T, terms @ residual)
    new_cost = np.sum((residual - step @ terms) ** 2)
    return step if new_cost < regression.cost / 2 else np.zeros_like(step)
