"""One loop that is digital, limited or nonlinear, or has a cost of the user's own."""

from typing import Any

import numpy as np

from pidlab.analysis.openings import Cut
from pidlab.controllers import PID
from pidlab.plants import Array
from pidlab.tuning.design import Design
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.optimiser import linear_measures
from pidlab.tuning.robust.search import Local, Measured
from pidlab.tuning.trial import single_rig


class SingleDesign(Design):
    """One loop, which also keeps every promise of its linear, continuous form."""

    def __init__(self, problem: Problem, start: Array | None = None) -> None:
        super().__init__(single_rig(problem), [problem], [problem.assumed_delay], start=start)

    def _cuts(self) -> list[tuple[Cut, Array]]:
        return super()._cuts() if self.rig.sample_time else []

    def _shares(self, gains: Array, which: Any) -> Array:
        each, nominals = self.alone[0].peaks(gains), self.alone[0].nominals
        spread = each[nominals:].reshape(nominals, -1).max(axis=0)
        found = np.append(each[:nominals].max(), spread)[which]
        return np.maximum(found, super()._shares(gains, which)) if self.cuts else found

    def overshoot(self, gains: Array) -> float:
        return max(self.alone[0].overshoot(gains), super().overshoot(gains))

    def near(self, centre: Array, watched: list[int]) -> Local:
        promises, nominals = self.alone[0], self.alone[0].nominals
        count = promises.plants.size // nominals - 1
        spread = [nominals + k * count + i - 1 for i in watched[1:] for k in range(nominals)]
        linear = linear_measures(promises, None, centre, [*range(nominals), *spread])
        actual = super().near(centre, watched)

        def measure(gains: Array) -> Measured:
            ours, more = actual(gains), linear(gains)
            apart = np.hstack(
                [ours.distances, more.distances.reshape(len(watched), -1, len(gains))]
            )
            return Measured(ours.cost, apart, np.vstack([ours.overshoots, more.overshoots]))

        return measure

    def finish(self, gains: Array, highest: float = 1.0) -> list[PID]:
        return super().finish(gains, self.alone[0].finish(gains).b)
