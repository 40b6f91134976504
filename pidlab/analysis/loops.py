"""Stability and robustness of several loops at once, or of a digital loop."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pidlab.analysis.openings import cuts
from pidlab.analysis.winding import peaks
from pidlab.errors import positive
from pidlab.plants import Array
from pidlab.plants.system import Batch, Network, Single, size, take
from pidlab.simulation.closed_loop import controller_gains, loop_pace

_LEADERS = 4


@dataclass(frozen=True, repr=False, eq=False)
class LoopsAnalysis:
    """How far a structure is from instability, with exact delays and exact sampling.

    `peaks` holds the peak of the sensitivity of the whole, and then of each loop that can run
    with the others in manual. For interacting loops it is the largest singular value of S. In a
    cascade, the outer loop's is taken with the inner loop closed. An unstable loop's is infinite.
    """

    network: Network
    gains: Array = field(compare=False)
    sample_time: float | None = None

    @classmethod
    def of(cls, plant: Any, controllers: Any, sample_time: float | None) -> "LoopsAnalysis":
        network = plant if isinstance(plant, Network) else Single(plant)
        sample_time = None if sample_time is None else positive("sample_time", sample_time)
        return cls(network, controller_gains(network, controllers)[0], sample_time)

    def over(self, batch: Batch) -> dict[str, Array]:
        """`peaks` for each network of `batch`."""
        found = cuts(self.network, self.network.factor(batch), self.sample_time)
        pace = loop_pace(self.network, self.gains)
        each = {name: peaks(cut, self.gains, pace) for name, cut in found.items()}
        if "Inner" in each:
            each["Outer"][each["Inner"] == math.inf] = math.inf
        return each

    @cached_property
    def peaks(self) -> dict[str, float]:
        return {name: float(found[0]) for name, found in self.over(self.network.alone()).items()}

    @property
    def ms(self) -> float:
        """The peak of the whole: in a cascade, the higher of the two."""
        first, *rest = self.peaks.values()
        return max(first, *rest) if self.network.wiring == "cascade" else first

    @property
    def stable(self) -> bool:
        return self.ms < math.inf

    @cached_property
    def worst_corner(self) -> tuple[float, Batch]:
        """The highest of all `peaks` in the range, and the network that has it.

        Of very many corners a sample is checked, and from its worst few the search climbs on by
        changing one part at a time.
        """
        corners, rows = self.network.corners()
        changes = [(k, i) for k, part in enumerate(corners) for i in range(size([part]))]
        seen: dict[tuple[int, ...], float] = {}
        waiting = list(map(tuple, rows.tolist()))
        while waiting:
            found = np.max([*self.over(take(corners, np.transpose(waiting))).values()], axis=0)
            seen |= zip(waiting, found.tolist(), strict=True)
            leaders = sorted(seen, key=seen.__getitem__, reverse=True)[:_LEADERS]
            near = {(*row[:k], i, *row[k + 1 :]) for row in leaders for k, i in changes}
            waiting = sorted(near - seen.keys()) if seen[leaders[0]] < math.inf else []
        return seen[leaders[0]], take(corners, np.transpose(leaders[:1]))

    @property
    def worst_ms(self) -> float:
        """The highest of all `peaks` over the range: infinite if any loop there is unstable."""
        return max(*self.peaks.values(), 0.0 if self.network.certain else self.worst_corner[0])

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("stable", "ms", "worst_ms", "peaks")}

    def __repr__(self) -> str:
        if not self.stable:
            return "UNSTABLE"
        each = [
            f"{name.lower()} {f'{peak:.2f}' if peak < math.inf else 'UNSTABLE'}"
            for name, peak in self.peaks.items()
        ]
        return f"stable: Ms {self.ms:.2f}" + (f" ({', '.join(each)})" if each[1:] else "")
