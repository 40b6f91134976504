"""Find every hypothesis that a log cannot rule out.

The search fits the neighbours of the best hypothesis so far, takes a new model of the noise from
what the best of them leaves, and goes on until no neighbour is better.

A drift can hide any fault of a fit, and the search then sees no reason to mend it. So where it ends
with a drift, a second search first tries to explain the log with none.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from pidlab.compiled import Array
from pidlab.identification.candidate import Candidate, Fitter
from pidlab.identification.hypothesis import Hypothesis, Shape
from pidlab.identification.neighbours import (
    other_conditions,
    other_shapes,
    plain_with_a_fault,
    simpler_conditions,
)

Starts = Iterable[tuple[Hypothesis, Array]]

MARGIN = 10.0
"""A plant is ruled out once it scores this much worse than the best: odds of about 150 to 1.

For one parameter, that is 3.2 standard errors."""

VISIBLE_ERROR = 0.005
"""The RMS error, as a share of the measurement's range, at which a plot begins to show a misfit.

Our shapes miss real plants by that much, so a smaller error is no reason to look for a load."""

_TRACE = 4.0
"""A fault of the valve or a load has left a trace if it lowers the misfit by this: two standard
errors. Without one it is only conceivable, as slack always is, and has no place in the set."""

_ROUNDS, _PROGRESS = 8, 1.0  # The search ends with a round that gains less in score.
_ROUNDS_WITHOUT_DRIFT = 3  # Further ones would only pile up conditions to mimic a real drift.

_WORTH_REFITTING = 100.0
"""Under a new model of the noise, hypotheses that scored worse by more stay out of the running."""

_QUICK_STEPS = 12
"""A start that has not come near the best by then is in another valley, and is left there."""

_HIDING_DRIFT = 0.1  # of the white noise's variance. A smaller drift can hide little.


class Selection:
    """The best candidate found for each hypothesis, scored under `fitter`'s model of the noise."""

    def __init__(self, fitter: Fitter, shapes: Sequence[Shape], known_start: bool) -> None:
        self.fitter, self._shapes, self._known_start = fitter, shapes, known_start
        self.candidates: dict[Hypothesis, Candidate] = {}

    @property
    def best(self) -> Candidate:
        return min(self.candidates.values(), key=lambda candidate: candidate.score)

    @property
    def survivors(self) -> list[Candidate]:
        """Those within the margin, the best first."""
        best, *others = sorted(self.candidates.values(), key=lambda candidate: candidate.score)
        close = [each for each in others if each.score <= best.score + MARGIN]
        return [best, *(each for each in close if not _only_conceivable(each, best))]

    def search(self, seeds: Starts) -> None:
        """The first of the `seeds` is the plainest: one lag, from rest."""
        seeds = list(seeds)
        self._begin(seeds, may_drift=True)
        self._climb(may_drift=True)
        if self.fitter.noise.drift > _HIDING_DRIFT * self.fitter.noise.white:
            self._search_without_drift(seeds)
        # A condition that was taken on early may only be making up for the shape of that time.
        best = self.best
        for hypothesis in simpler_conditions(best.hypothesis):
            simpler = self.fitter.fit(hypothesis, best.parameters)
            self._try(other_shapes(self.fitter, simpler, self._shapes))
        if self.best.hypothesis != best.hypothesis:
            self._renew_noise(may_drift=True)
            self._climb(may_drift=True)

    def _search_without_drift(self, seeds: list[tuple[Hypothesis, Array]]) -> None:
        """Search again, and keep the likelier of the two ends, each with its own noise."""
        fitter = self.fitter
        ends = [(fitter.deviance(self.best), fitter.noise, self.candidates)]
        self._begin(seeds, may_drift=False)
        if fitter.automatic:
            # Feedback answers a load or slack, which can lead a fit without them far astray.
            self._try(plain_with_a_fault(fitter, self._shapes))
            self._renew_noise(may_drift=False)
        self._climb(may_drift=False)
        self._renew_noise(may_drift=True)
        self._climb(may_drift=True)
        ends.append((fitter.deviance(self.best), fitter.noise, self.candidates))
        (_, noise, self.candidates), (_, _, others) = sorted(ends, key=lambda end: end[0])
        fitter.use(noise)
        rival = min(others.values(), key=lambda candidate: candidate.score)
        self._try([(rival.hypothesis, rival.parameters)])

    def _begin(self, seeds: list[tuple[Hypothesis, Array]], may_drift: bool) -> None:
        # Until there is a fit, the noise is white and as large as the measurement's own steps.
        white = float(np.mean(np.diff(self.fitter.points.y) ** 2))
        self.fitter.use(self.fitter.noise._replace(white=white, drift=0.0))
        self.candidates = {}
        self._try(seeds)
        self._renew_noise(may_drift)
        self._try(seeds)
        # A drift or a start can make up for a missing lag. So the plain seed gets every shape.
        hypothesis, start = seeds[0]
        if self.best.hypothesis != hypothesis:
            self._try(other_shapes(self.fitter, self.fitter.fit(hypothesis, start), self._shapes))

    def _climb(self, may_drift: bool) -> None:
        for _ in range(_ROUNDS if may_drift else _ROUNDS_WITHOUT_DRIFT):
            best = self.best
            self._try(other_shapes(self.fitter, best, self._shapes))
            slow = bool(self.fitter.noise.drift) or not may_drift
            upset = slow and self.fitter.residual(self.best).std() > VISIBLE_ERROR
            conditions = other_conditions(self.fitter, self.best, self._known_start, upset)
            self._try(pair for pair in conditions if pair[0] != self.best.hypothesis)
            if self.best.score > best.score - _PROGRESS:
                break
            self._renew_noise(may_drift)

    def _try(self, starts: Starts) -> None:
        lowest = self.best.score if self.candidates else math.inf
        for hypothesis, start in starts:
            found = self.fitter.fit(hypothesis, start, steps=_QUICK_STEPS)
            known = self.candidates.get(hypothesis)
            if math.isfinite(found.score) and (known is None or found.score < known.score):
                if found.score < lowest + _WORTH_REFITTING:
                    found = self.fitter.fit(hypothesis, found.parameters)
                self.candidates[hypothesis], lowest = found, min(lowest, found.score)

    def _renew_noise(self, may_drift: bool) -> None:
        best, fitter = self.best, self.fitter
        fitter.use(fitter.noise_left_by(best)[0] if may_drift else fitter.as_white_noise(best))
        close = [c for c in self.candidates.values() if c.score < best.score + _WORTH_REFITTING]
        self.candidates = {c.hypothesis: fitter.fit(c.hypothesis, c.parameters) for c in close}


def _only_conceivable(candidate: Candidate, best: Candidate) -> bool:
    own, known = candidate.hypothesis, best.hypothesis
    adds_a_fault = own.loads > known.loads or bool(own.valve and not known.valve)
    return adds_a_fault and candidate.misfit > best.misfit - _TRACE
