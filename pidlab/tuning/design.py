"""The promises and the search for loops that only a `Trial` can score."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pidlab.analysis.loops import LoopsAnalysis
from pidlab.analysis.openings import Cut, cuts
from pidlab.analysis.winding import contour, distances, peaks, troughs
from pidlab.controllers import PID
from pidlab.errors import InfeasibleError, InputError
from pidlab.plants import Array
from pidlab.plants.system import Batch, join
from pidlab.simulation.closed_loop import Rig, loop_pace
from pidlab.tuning.constraints import OVERSHOOT_MARGIN, Promises
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.optimiser import optimise_robust
from pidlab.tuning.robust.search import Local, Measured, Search, descend, free_gains
from pidlab.tuning.trial import Trial

_BANDS = 10
_SCANNED = 256
_WEIGHTS = np.linspace(0, 1, 201)


class Design:
    """Tunes one controller of `rig` for each of `loops`, which describe them taken alone.

    Any further controllers are `fixed`. `extras` is a delay to design for at each input. Gains
    are the positive (kp, ki, kd, tf) of each loop in a row, and plant 0 is the nominal one.
    """

    nominals = 1

    def __init__(
        self,
        rig: Rig,
        loops: Sequence[Problem],
        extras: Sequence[float],
        fixed: Sequence[PID] = (),
        start: Array | None = None,
    ) -> None:
        network, self.rig, self.loops, self.fixed = rig.network, rig, loops, fixed
        self.alone = [Promises(loop, digital=False) for loop in loops]
        self.free = np.concatenate([4 * i + free_gains(loop) for i, loop in enumerate(loops)])
        self.start = np.concatenate([*map(_linear_optimum, loops)]) if start is None else start
        self.free = self.free[self.start[self.free] > 0]
        self.objective, self.extras = self.alone[0].objective, extras
        self.batch = network.alone() if network.certain else join(network.alone(), network.cover())
        self.cuts = self._cuts()
        self.trial = Trial(rig, loops[0], self.signed(self._stable_start()))
        self.objective, self.drawn = self.trial.objective, self._delayed(self.trial.draws())
        self.smooth, self.integral = not self.objective.cost, loops[0].integral
        self._peaks: tuple[bytes, Array] = (b"", np.zeros(0))

    def _delayed(self, batch: Batch) -> Batch:
        pairs = zip(batch, self.rig.network.routes, strict=True)
        return [part | {"delay": part["delay"] + self.extras[route[1]]} for part, route in pairs]

    def _cuts(self) -> list[tuple[Cut, Array]]:
        """Every cut whose Ms is limited, with its limit on each plant."""
        network, problem, found = self.rig.network, self.loops[0], []
        for batch in [self.batch] + [self._delayed(self.batch)] * any(self.extras):
            each = cuts(network, network.factor(batch), self.rig.sample_time)
            for i, cut in enumerate(list(each.values())[: 1 if self.fixed else None]):
                limits = np.full(len(cut.unstable), problem.range_ms)
                limits[0] = problem.range_ms if i else problem.max_ms
                found.append((cut, limits))
        return found

    def signed(self, gains: Array, weight: Array | None = None) -> Array:
        """Gains as the rig takes them. The weight b defaults to the lowest on offer."""
        own = gains.reshape(*gains.shape[:-1], -1, 4)
        table = np.zeros((*own.shape[:-2], len(self.loops) + len(self.fixed), 6))
        free = table[..., : len(self.loops), :]
        free[..., :4] = own * [[loop.sign] * 3 + [1] for loop in self.loops]
        lowest = self.objective.step == "setpoint" or not self.loops[0].integral
        free[..., 4] = lowest if weight is None else weight
        for i, pid in enumerate(self.fixed, len(self.loops)):
            table[..., i, :] = pid.gains
        return table

    def peaks(self, gains: Array) -> Array:
        """Each plant's highest Ms as a share of its limit."""
        if self._peaks[0] != gains.tobytes():
            self._peaks = gains.tobytes(), self._shares(gains, slice(None))
        return self._peaks[1]

    def _shares(self, gains: Array, which: Any) -> Array:
        signed = self.signed(gains)
        pace = loop_pace(self.rig.network, signed)
        found = [peaks(cut.take(which), signed, pace) / top[which] for cut, top in self.cuts]
        return np.asarray(np.max(found, axis=0))

    def noise(self, gains: Array) -> Array:
        """The loudest controller's noise gain as a share of its limit, for rows of gains."""
        each = [alone.noise(gains[:, 4 * i : 4 * i + 4]) for i, alone in enumerate(self.alone)]
        return np.asarray(np.max(each, axis=0))

    def _ceiling(self) -> float:
        limit = self.objective.max_overshoot if self.integral else None
        return math.inf if limit is None else limit * (1 - OVERSHOOT_MARGIN)

    def overshoot(self, gains: Array) -> float:
        """The highest nominal overshoot as a share of its limit, at the lowest weight on offer."""
        if self._ceiling() == math.inf:
            return 0.0
        signed = self.signed(gains)
        return float(self.trial.overshoots(signed, 0.03)(signed[None]).max() / self._ceiling())

    def settles(self, gains: Array, weight: Array | None = None) -> bool:
        """Whether the steps die out over the whole range. On a linear loop, stability says so."""
        if not (self.rig.nonlinear and self.integral):
            return True
        return self.trial.settles(self.batch, self.signed(gains, weight))

    def kept(self, gains: Array) -> bool:
        """Whether every limit holds. The plants that were worst last time are asked first."""
        suspects = [0, *np.argsort(-self._peaks[1])[:3].tolist()]
        return bool(
            self.noise(gains[None])[0] <= 1
            and self._shares(gains, suspects).max() <= 1
            and self.overshoot(gains) <= 1
            and self.peaks(gains).max() <= 1
            and self.settles(gains)
        )

    def near(self, centre: Array, watched: list[int]) -> Local:
        signed, trial = self.signed(centre), self.trial
        bands = [self._bands(cut.take(watched), top[watched], signed) for cut, top in self.cuts]
        scored = self.integral or not self.smooth
        costs = trial.costs(self.drawn, signed) if scored else lambda g: 1 / abs(g[None, :, 0, 0])
        overshoots = trial.overshoots(signed) if self._ceiling() < math.inf else None
        scale = float(trial.problem.risk(costs(signed[None]))[0]) if not self.smooth else 1.0
        if not abs(scale) < 1e290:
            raise InputError("The cost must be a finite number, and is not on a well-tuned loop.")

        def measure(gains: Array) -> Measured:
            rows, nothing = self.signed(gains), np.zeros((len(watched), 0, len(gains)))
            cost = trial.problem.risk.terms(costs(rows))
            return Measured(
                np.log(cost) if self.smooth else np.arcsinh(cost / (abs(scale) or 1.0) * 10),
                np.hstack([nothing, *(band(rows) for band in bands)]),
                overshoots(rows) if overshoots else nothing[0],
            )

        return measure

    def _bands(self, cut: Cut, limits: Array, centre: Array) -> Callable[[Array], Array]:
        """The least singular value of I + L times its limit, in bands of frequency."""
        pace = loop_pace(self.rig.network, centre)
        s = contour(cut, centre, pace, spare=4.0)[0]
        s = s[s.imag > 0.01 / pace.slow]
        difference = cut.at(s)
        edges = np.searchsorted(s.imag, np.geomspace(0.5 / pace.slow, 6 / pace.fast, _BANDS))
        edges = np.unique([0, *edges[edges < len(s)]])

        def measure(gains: Array) -> Array:
            least = np.minimum.reduceat(troughs(s.imag, distances(difference(gains))), edges, -1)
            least = np.minimum(least * limits[:, None, None], 10.0)
            return np.asarray(least.swapaxes(1, 2))

        return measure

    def _ladder(self) -> Iterator[Array]:
        """The loops' own optima, ever more detuned: as in Luyben's method, and in other shapes."""
        yield self.start
        for factor in (1.02, 1.05, 1.12, *1.3 ** np.arange(1, 15)):
            for powers in ([1, 2, 1, 0], [0.5, 3, 0.5, 0], [0, 2, 0, 0]):
                yield self.start / np.tile(factor ** np.array(powers), len(self.loops))

    def _stable_start(self) -> Array:
        tried = []
        for gains in self._ladder():
            tried.append((self._shares(gains, slice(1))[0], gains))
            if tried[-1][0] <= 1:
                break
        share, gains = min(tried, key=lambda pair: pair[0])
        if share == math.inf:
            raise InfeasibleError("No controllers were found that stabilise these loops together.")
        return gains

    def backed_off(self) -> Array | None:
        """The least detuned form of the start that keeps every promise."""
        return next(filter(self.kept, self._ladder()), None)

    def _scanned(self) -> Array | None:
        """A second start from a wide scan, since a nonlinear loop's cost may have many valleys."""
        if not (self.rig.nonlinear and self.integral):
            return None
        logs = np.random.default_rng(0).uniform(-3, 0.3, (_SCANNED, len(self.start)))
        logs[:, 3::4] = logs[:, 2::4] - logs[:, ::4]
        options, alone = self.start * np.exp(logs), self._delayed(self.rig.network.alone())
        costs = self.trial.costs(alone, self.signed(self.start), 0.2, 5.0)(self.signed(options))
        return next(filter(self.kept, options[np.argsort(costs[0])[: _SCANNED // 4]]), None)

    def _tidied(self, gains: Array) -> Array:
        """Without a derivative term that the search was driving to zero, where that is allowed."""
        rows = gains.reshape(-1, 4).copy()
        fast = loop_pace(self.rig.network, self.signed(gains)).fast
        idle = (rows[:, 2] > 0) & (rows[:, 2] < 0.01 * fast * rows[:, 0])
        rows[idle, 2:] = 0.0
        return rows.ravel() if idle.any() and self.kept(rows.ravel()) else gains

    def _cost(self, gains: Array) -> float:
        signed = self.signed(gains)
        return float(self.trial.problem.risk(self.trial.costs(self.drawn, signed)(signed[None]))[0])

    def optimise(self) -> list[PID]:
        """The best controllers that keep the promises. Raises if none is found."""
        network = self.rig.network
        while True:
            self.start = self._best()
            self.free = self.free[self.start[self.free] > 0]
            if not network.searched:
                break
            found = LoopsAnalysis(network, self.signed(self.start), self.rig.sample_time)
            peak, corner = found.worst_corner
            if peak <= self.loops[0].range_ms * 1.0001:
                break
            self.batch = join(self.batch, corner)
            self.cuts, self._peaks = self._cuts(), (b"", self._peaks[1])
        return self.finish(self.start)

    def _best(self) -> Array:
        search = Search(self, self.near, self.free, not self.smooth)
        starts = [start for start in (self.backed_off(), self._scanned()) if start is not None]
        if ends := [descend(search, start) for start in starts]:
            return self._tidied(min(ends, key=self._cost) if ends[1:] else ends[0])
        best = descend(search, self._stable_start(), feasible=False)
        if self.kept(best):
            return best
        problem, shares = self.loops[0], self.peaks(best)
        broken = {
            f"Ms exceeds {problem.max_ms:g}": shares[0] > 1,
            f"Ms exceeds {problem.range_ms:g} in the range": shares[1:].max(initial=0) > 1,
            "the noise gain is too high": self.noise(best[None])[0] > 1,
            "a step never dies out (is it too large for the actuator?)": not self.settles(best),
        }
        reasons = [text for text, holds in broken.items() if holds] or ["it overshoots too far"]
        raise InfeasibleError(
            f"No {problem.structure.upper()} control was found that meets the limits. With the "
            f"nearest, {' and '.join(reasons)}. Relax that limit."
        )

    def finish(self, gains: Array, highest: float = 1.0) -> list[PID]:
        """The controllers, each with the largest weight b that respects the overshoot."""
        weights = np.ones(len(self.loops))
        if self.integral and self.objective.step == "load":
            offered = highest * _WEIGHTS
            weights *= highest
            if self._ceiling() < math.inf:
                rows = self.signed(np.tile(gains, (len(offered), 1)), offered[:, None])
                found = self.trial.overshoots(rows[0], 0.03)(rows)
                count = np.cumprod(found <= self._ceiling(), axis=1).sum(axis=1)
                weights = np.floor(1000 * offered[np.maximum(count - 1, 0)] + 1e-9) / 1000
            lower = (weights * share for share in (1, 0.5))
            weights = next((b for b in lower if self.settles(gains, b)), 0 * weights)
        return [PID(*row) for row in self.signed(gains, weights)]


def _linear_optimum(problem: Problem) -> Array:
    """A loop's best gains when it is alone, linear, continuous and unlimited."""
    assert problem.objective is not None
    plain = replace(problem.objective, cost=None, horizon=None)
    return abs(optimise_robust(replace(problem, objective=plain, scenarios=8)).gains[:4])
