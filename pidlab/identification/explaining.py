"""From a clean log to the candidates that explain it: the steps of the search, in order."""

import math
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.errors import InputError
from pidlab.identification import hypothesis as slots
from pidlab.identification.candidate import Candidate, Fitter
from pidlab.identification.extremes import edge_candidates
from pidlab.identification.first_order.regression import Record
from pidlab.identification.first_order.search import Form, first_guesses
from pidlab.identification.first_response import first_response
from pidlab.identification.hypothesis import DELAY, LAG, SHAPES, Hypothesis, Shape, Start
from pidlab.identification.models import lags_of
from pidlab.identification.noise import row_to_row
from pidlab.identification.points import Points, points_of
from pidlab.identification.selection import MARGIN, VISIBLE_ERROR, Selection
from pidlab.identification.signals import moves_constantly, ramps_as_steps, row_gap
from pidlab.logs import Log

_SETTLED_LAGS = 3  # A lag has covered 95 % of its response by then.

_SEEN = 5.0
"""A start that is not at rest is seen if it moves the measurement by so many deviations of the
noise before the first response begins."""

_NEVER_SETTLES = 5  # A lag of so many times the test's length bends a ramp by under a tenth.


class Explanation(NamedTuple):
    """The candidates at the edge of what the log allows, of which the first is the best fit.

    `guesses` are first-order lags and delays from a scan of the whole log. `evident` is the best
    hypothesis, with only those upsets that plainly show in the log.
    """

    fitter: Fitter
    edges: list[Candidate]
    guesses: dict[Form, Array]
    evident: Hypothesis

    @property
    def upset(self) -> bool:
        return bool(self.evident.start or self.evident.drifting or self.evident.loads)

    @property
    def best(self) -> Candidate:
        return self.edges[0]


def explain(log: Log, record: Record, kept: Array, integrating: bool | None) -> Explanation:
    """Fit every shape to the rows `kept`. With `integrating` None, the data decide."""
    plain = first_response(log, row_to_row(log.pv))
    guesses = first_guesses(record, plain.longest_delay)
    lag, delay = guesses[Form(integrating=False, at_rest=True)][:2]
    points = points_of(log, kept, lag, delay, row_gap(log), ramps_as_steps(log))
    fitter = Fitter(points, plain, automatic=moves_constantly(log))
    selection = _searched(log, fitter, guesses, None if integrating else integrating)
    if integrating and not _chosen_best(selection).hypothesis.shape.integrating:
        if lags_of(selection.best)[0] < points.observed / _SETTLED_LAGS:
            raise InputError(
                "The measurement settles after each move, so an integrating model does not fit it. "
                "Leave out integrating=True (--integrating)."
            )
        selection = _searched(log, fitter, guesses, True)
    best = _chosen_best(selection)
    survivors = [best, *(each for each in selection.survivors if each is not best)]
    survivors += _at_rest_after_all(selection, best) + _sound_valve_after_all(selection, best)
    edges = edge_candidates(fitter, survivors)
    return Explanation(fitter, edges, guesses, _plain_upsets(fitter, best))


def _plain_upsets(fitter: Fitter, best: Candidate) -> Hypothesis:
    """`best`'s hypothesis without the upsets that the log's curve can do without.

    Small ones may only be making up for a shape that none of ours has.
    """
    by_least_squares, now = copy(fitter), best.hypothesis
    by_least_squares.use(fitter.as_white_noise(best))
    plain_misfit = VISIBLE_ERROR**2 * fitter.points.counts.sum() / by_least_squares.noise.white
    highest = by_least_squares.misfit(now, best.parameters) + plain_misfit
    for calm in ({"start": Start.AT_REST}, {"drifting": False}, {"loads": 0}):
        simpler = now._replace(**calm)
        if simpler != now and by_least_squares.fit(simpler, best.parameters).misfit < highest:
            now = simpler
    return now


def _searched(
    log: Log, fitter: Fitter, guesses: dict[Form, Array], integrating: bool | None
) -> Selection:
    shapes = [shape for shape in SHAPES if integrating in (None, shape.integrating)]
    selection = Selection(fitter, shapes, known_start=log.mv_before is not None)
    seeds = _seeds(fitter.points, guesses, log.mv_before is not None)
    selection.search(seed for seed in seeds if seed[0].shape in shapes)
    return selection


def _seeds(
    points: Points, guesses: dict[Form, Array], known_start: bool
) -> Iterator[tuple[Hypothesis, Array]]:
    """First-order hypotheses, from the scan's guesses and from the same lag with no delay."""
    for form, times in guesses.items():
        hypothesis = Hypothesis(Shape(1, False, form.integrating))
        if not form.at_rest and form.integrating:
            hypothesis = hypothesis._replace(drifting=True)
        elif not form.at_rest:
            hypothesis = hypothesis._replace(start=Start.AT_REST if known_start else Start.SETTLING)
        for delay in (times[1], 0.0):
            start = np.zeros(slots.PARAMETERS)
            start[[LAG, slots.OTHER_LAG]], start[DELAY] = math.log(times[0]), delay
            yield hypothesis, start
            if points.stepped is not None:
                yield hypothesis._replace(interpolated=True), start


def _chosen_best(selection: Selection) -> Candidate:
    """The best candidate. A lag that outlasts the test gives way to an integrator."""
    best, observed = selection.best, selection.fitter.points.observed
    if best.hypothesis.shape.integrating or (lag := lags_of(best)[0]) <= observed:
        return best
    endless = lag > _NEVER_SETTLES * observed
    rivals = selection.candidates.values() if endless else selection.survivors
    integrators = (each for each in rivals if each.hypothesis.shape.integrating)
    return min(integrators, key=lambda each: each.score, default=best)


def _at_rest_after_all(selection: Selection, best: Candidate) -> list[Candidate]:
    """The best fit from rest, if the start that beat it was inferred and never seen.

    Such a start may only be making up for a shape that none of ours has.
    """
    fitter, points = selection.fitter, selection.fitter.points
    if best.hypothesis.start == Start.AT_REST:
        return []
    response_begins = points.inputs_for(best.hypothesis).times[0] + best.parameters[DELAY]
    before = points.t[points.t <= response_begins]
    moved = np.ptp(best.weights @ fitter.responses(best, before)) if before.size else 0.0
    if moved > _SEEN * math.sqrt(fitter.noise.white):
        return []
    at_rest = fitter.fit(best.hypothesis._replace(start=Start.AT_REST), best.parameters)
    known = [c for c in selection.candidates.values() if c.hypothesis.start == Start.AT_REST]
    found = min([at_rest, *known], key=lambda candidate: candidate.score)
    return [found] if found.score > best.score + MARGIN else []


def _sound_valve_after_all(selection: Selection, best: Candidate) -> list[Candidate]:
    """The best fit with no slack, in automatic. There, slack can pass for a delay and a lag."""
    if not (selection.fitter.automatic and best.hypothesis.valve.has_slack):
        return []
    sound = (c for c in selection.candidates.values() if not c.hypothesis.valve.has_slack)
    found = min(sound, key=lambda candidate: candidate.score, default=best)
    return [found] if found.score > best.score + MARGIN and found.gain * best.gain > 0 else []
