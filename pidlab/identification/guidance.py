"""What the best fit and the set of plants tell the first-order summary."""

import math

import numpy as np

from pidlab.compiled import Array
from pidlab.identification.candidate import Candidate
from pidlab.identification.explaining import Explanation
from pidlab.identification.first_order.search import Form
from pidlab.identification.first_order.summary import Guidance
from pidlab.identification.hypothesis import DELAY, LEAD, Start, Valve
from pidlab.identification.models import lags_of
from pidlab.identification.selection import MARGIN

_SHORTEST_LAG = 0.1  # of the longest one, however much of it a lead cancels


def guidance_of(found: Explanation, upsets: Array) -> Guidance:
    """`upsets` has a row for what the start, the drift and each load add to the measurement."""
    best, points = found.best, found.fitter.points
    integrating = best.hypothesis.shape.integrating
    scanned = found.guesses[Form(integrating, at_rest=True)]
    starts = [np.append(_by_half_rule(best), scanned[2:])]  # Any second input's times follow.
    if not best.hypothesis.conditions:
        starts.append(scanned)
    # Upsets that were found behind another valve do not belong to a linear summary.
    removable = found.upset and best.hypothesis.valve == Valve.LINEAR
    total = points.pv_range * upsets.sum(axis=0) if removable else None
    return Guidance(integrating, best.gain, starts, total, _doubts(found), points.gap)


def _by_half_rule(best: Candidate) -> list[float]:
    """Skogestad's lag and delay, with a lead taken off the lag."""
    x, (lag, *shorter) = best.parameters, lags_of(best)
    half = sum(shorter) / 2
    return [
        max(lag + half - max(x[LEAD], 0.0), _SHORTEST_LAG * lag),
        max(x[DELAY] + half - min(x[LEAD], 0.0), 0.0),
    ]


def _doubts(found: Explanation) -> Array:
    """An upset can pass for part of the response, which the summary's own errors do not show."""
    best = found.best.hypothesis
    if not found.upset and best.start == Start.AT_REST:
        return np.zeros(3)
    alike = [
        edge
        for edge in found.edges
        if edge.hypothesis.shape == best.shape and edge.hypothesis.valve == best.valve
    ]
    table = np.array([(e.gain, sum(lags_of(e)), e.parameters[DELAY]) for e in alike])
    furthest = abs(table - table[0]).max(axis=0) / [abs(table[0, 0]), table[0, 1], 1.0]
    # The edges lie at the margin, but the interval must also reach a fit that starts from rest.
    return np.asarray(furthest / (math.sqrt(MARGIN) if best.start == Start.AT_REST else 2))
