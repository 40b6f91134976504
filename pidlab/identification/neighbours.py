"""The hypotheses that are one change away from a fitted one, each with a place to start from."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from pidlab.compiled import Array
from pidlab.identification import hypothesis as slots
from pidlab.identification.candidate import Candidate, Fitter
from pidlab.identification.hypothesis import (
    DELAY,
    LAG,
    LEAD,
    SECOND,
    THIRD,
    Hypothesis,
    Shape,
    Start,
    Valve,
)
from pidlab.identification.models import lags_of

_LOAD_TIMES, _LOADS_FOLLOWED = 30, 3  # Times tried along the log, and those that a fit then moves.
_PLAIN_LAGS, _QUICKEST = 4, 100  # So many lags are tried, from a test this many times as long.
_MUCH_SLACK = 0.8  # Of the most that there could be. Less would not have led a fit astray.
_SOME_SLACK = 0.1  # Of the output's range: a start from which the fit can go either way.


def other_shapes(
    fitter: Fitter, best: Candidate, shapes: Sequence[Shape]
) -> Iterator[tuple[Hypothesis, Array]]:
    """Every shape under the same conditions. Some have several starts, for their many valleys."""
    known, x, row = best.hypothesis.shape, best.parameters, fitter.points.sample_time
    lags, delay, lead = lags_of(best), x[DELAY], x[LEAD]
    for shape in shapes:
        hypothesis, own = best.hypothesis._replace(shape=shape), list(lags)
        if shape.integrating and not known.integrating:
            own = own[1:] or [max(delay / 2, row)]
            # An integrator that is not at rest drifts.
            drifting = hypothesis.drifting or hypothesis.start != Start.AT_REST
            hypothesis = hypothesis._replace(start=Start.AT_REST, drifting=drifting)
        elif known.integrating and not shape.integrating:
            own = [2 * fitter.points.observed, *own]
        if shape.integrating == known.integrating and min(shape.lags, known.lags) > 1:
            start = x.copy()  # It keeps a part that rings.
            start[LEAD] = lead if shape.zero else 0.0
            if shape.lags > known.lags:
                start[THIRD] = math.log(third := max(delay / 3, row / 2))
                start[DELAY] -= third
            elif shape.lags < known.lags:
                start[DELAY] += math.exp(x[THIRD])
            yield hypothesis, start
        for times in _rearranged(own, delay, lead, shape, row):
            yield hypothesis, _parameters(x, *times)


def _rearranged(
    lags: list[float], delay: float, lead: float, shape: Shape, row: float
) -> Iterator[tuple[list[float], float, float]]:
    """Lags, a delay and a lead in `shape`, with about the same sum as those given."""
    if lead > 0 and not shape.zero and len(lags) > 1:
        cancelled = min(lags, key=lambda lag: abs(math.log(lag / lead)))
        lags = [lag for i, lag in enumerate(lags) if i != lags.index(cancelled)]
    delay += sum(lags[shape.lags :]) - (0.0 if shape.zero else min(lead, 0.0))
    lags, slowest = lags[: shape.lags], lags[0]
    missing = shape.lags - len(lags)
    taken = max(delay / (missing + 1), row / 2)
    split, rest = lags + [taken * 0.8**n for n in range(missing)], delay - missing * taken
    if not shape.zero:
        yield split, rest, 0.0
        if shape.lags == 2 and missing:
            yield [slowest / 2, slowest / 2.1], delay / 2, 0.0
    elif lead:
        yield split, rest, lead
        if lead > slowest:
            # No search gets from a large overshoot to an inverse response: the gain would be zero.
            yield [2 * slowest, slowest / 2, taken][: shape.lags], rest, -2 * slowest
    else:
        # An inverse response in place of the delay, and a lead that nearly cancels a lag.
        yield split, rest / 2, -max(delay, row) / 2
        yield [2 * slowest, slowest / 3, taken][: shape.lags], rest, slowest


def _parameters(x: Array, lags: list[float], delay: float, lead: float) -> Array:
    start, pair = x.copy(), sum(lags[:2])
    start[LAG], start[DELAY], start[LEAD] = math.log(pair), delay, lead
    if len(lags) > 1:
        start[SECOND] = math.log(lags[0] * lags[1] / pair)
    if len(lags) > 2:
        start[THIRD] = math.log(lags[2])
    return start


def other_conditions(
    fitter: Fitter, best: Candidate, known_start: bool, upset: bool
) -> Iterator[tuple[Hypothesis, Array]]:
    """The same shape with one condition added, changed or taken away. Loads need an `upset`."""
    now, x, points = best.hypothesis, best.parameters, fitter.points
    inputs = fitter.points.inputs_for(now)
    sizes = np.diff(inputs.levels, prepend=0.0)
    yield now._replace(drifting=not now.drifting), x
    if not known_start:
        yield from ((now._replace(start=start), x) for start in Start)
    valves = [Valve.LINEAR, Valve.CURVED] if len(inputs.knots) > 2 else [Valve.LINEAR]
    if sizes.min() < 0 < sizes.max():
        valves += [valve for valve in Valve if valve.has_slack]
        # An output that jitters would ratchet away under a gain for each direction.
        valves += [Valve.DIRECTIONAL] if len(sizes) <= 2 * len(points.step_times) else []
    with_slack = x.copy()
    with_slack[slots.SLACK] = x[slots.SLACK] or _SOME_SLACK
    yield from ((now._replace(valve=valve), with_slack) for valve in valves)
    if 1 < len(sizes) <= slots.MAX_SHIFTS + 1 and np.diff(inputs.times).min() > 2 * points.gap:
        yield now._replace(shifted=not now.shifted), x
    if now.loads:
        yield now._replace(loads=now.loads - 1), x
    if now.loads < slots.MAX_LOADS and upset:
        yield _one_more_load(fitter, now, x)


def simpler_conditions(hypothesis: Hypothesis) -> Iterator[Hypothesis]:
    """`hypothesis` with a linear valve, and with one load fewer."""
    if hypothesis.valve != Valve.LINEAR:
        yield hypothesis._replace(valve=Valve.LINEAR)
    if hypothesis.loads:
        yield hypothesis._replace(loads=hypothesis.loads - 1)


def plain_with_a_fault(
    fitter: Fitter, shapes: Sequence[Shape]
) -> Iterator[tuple[Hypothesis, Array]]:
    """First-order plants from quick to slow, each with its likeliest load, or with slack."""
    points = fitter.points
    for shape in (shape for shape in shapes if shape.lags == 1 and not shape.zero):
        plain = Hypothesis(shape, drifting=shape.integrating)
        for lag in np.geomspace(points.observed / _QUICKEST, points.observed / 3, _PLAIN_LAGS):
            x = _parameters(np.zeros(slots.PARAMETERS), [lag], lag / 4, 0.0)
            x[slots.OTHER_LAG], x[slots.SLACK] = (
                x[LAG],
                _MUCH_SLACK * fitter.space.widest_slack(plain),
            )
            yield _one_more_load(fitter, plain, x)
            if x[slots.SLACK] > 0:
                yield from ((plain._replace(valve=v), x) for v in Valve if v.has_slack)


def _one_more_load(fitter: Fitter, hypothesis: Hypothesis, x: Array) -> tuple[Hypothesis, Array]:
    """A further load, at the time at which it explains the most."""
    loaded, t = hypothesis._replace(loads=hypothesis.loads + 1), fitter.points.t
    starts = np.tile(x, (_LOAD_TIMES, 1))
    starts[:, slots.LOAD_TIMES + hypothesis.loads] = np.linspace(t[0], t[-1], _LOAD_TIMES + 2)[1:-1]
    likeliest = sorted(starts, key=lambda start: fitter.misfit(loaded, start))[:_LOADS_FOLLOWED]
    tried = (fitter.fit(loaded, start, steps=2) for start in likeliest)
    return loaded, min(tried, key=lambda candidate: candidate.score).parameters
