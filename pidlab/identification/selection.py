"""Find every hypothesis that a log cannot rule out.

The search fits the neighbours of the best hypothesis so far, takes a new model of the noise from
what the best of them leaves, and goes on until no neighbour is better.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from pidlab.compiled import Array
from pidlab.identification.candidate import Candidate, Fitter
from pidlab.identification.hypothesis import Hypothesis, Shape
from pidlab.identification.neighbours import other_conditions, other_shapes

MARGIN = 10.0
"""A plant is ruled out once it scores this much worse than the best: odds of about 150 to 1.

For one parameter, that is 3.2 standard errors."""

_ROUNDS = 8

_WORTH_REFITTING = 100.0
"""Under a new model of the noise, hypotheses that scored worse by more stay out of the running."""

_QUICK_STEPS = 12
"""A start that has not come near the best by then is in another valley, and is left there."""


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
        ranked = sorted(self.candidates.values(), key=lambda candidate: candidate.score)
        return [each for each in ranked if each.score <= ranked[0].score + MARGIN]

    def search(self, seeds: Iterable[tuple[Hypothesis, Array]]) -> None:
        # Until there is a fit, the noise is white and as large as the measurement's own steps.
        white = float(np.mean(np.diff(self.fitter.points.y) ** 2))
        self.fitter.use(self.fitter.noise._replace(white=white))
        seeds = list(seeds)
        self._try(seeds)
        self._renew_noise(seeds)
        explored: set[Hypothesis] = set()
        for _ in range(_ROUNDS):
            if (best := self.best).hypothesis in explored:
                break
            explored.add(best.hypothesis)
            self._try(other_shapes(self.fitter, best, self._shapes))
            conditions = other_conditions(self.fitter, self.best, self._known_start)
            self._try(pair for pair in conditions if pair[0] != self.best.hypothesis)
            if self.best.score < best.score - 1:
                self._renew_noise()

    def _try(self, starts: Iterable[tuple[Hypothesis, Array]]) -> None:
        lowest = self.best.score if self.candidates else math.inf
        for hypothesis, start in starts:
            found = self.fitter.fit(hypothesis, start, steps=_QUICK_STEPS)
            known = self.candidates.get(hypothesis)
            if math.isfinite(found.score) and (known is None or found.score < known.score):
                if found.score < lowest + _WORTH_REFITTING:
                    found = self.fitter.fit(hypothesis, found.parameters)
                self.candidates[hypothesis], lowest = found, min(lowest, found.score)

    def _renew_noise(self, always: Iterable[tuple[Hypothesis, Array]] = ()) -> None:
        best = self.best
        self.fitter.use(self.fitter.noise_left_by(best)[0])
        close = [c for c in self.candidates.values() if c.score < best.score + _WORTH_REFITTING]
        self.candidates = {c.hypothesis: self.fitter.fit(c.hypothesis, c.parameters) for c in close}
        self._try(always)
