"""What an optimised tuning guarantees, checked apart from how the gains were found."""

import math
from functools import cached_property

import numpy as np

from pidlab.analysis import analyze
from pidlab.analysis.sweep import sensitivity_peaks
from pidlab.controllers import PID
from pidlab.plants import Array, Factors
from pidlab.simulation.continuous import step_response
from pidlab.simulation.time_scales import pace
from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import Problem

OVERSHOOT_MARGIN = 0.005
"""The share of the limit on overshoot that is left unused, to cover errors of simulation."""

_MAX_STEPS = 1_000_000


class Promises:
    """The limits of a problem other than "ise", on plants flipped to a positive gain.

    `plants` starts with `nominals` plants that must meet `max_ms`: the nominal plant with any
    delay that the design adds, and also without. The rest cover the range. Gains are arrays
    (kp, ki, kd, tf), all positive. With `digital`, `robust` and `kept` also hold Ms to its limits
    on the true digital loop, where the sample time is not negligible.
    """

    def __init__(self, problem: Problem, digital: bool = True) -> None:
        self._digital = digital and bool(problem.sample_time)
        self.problem, self.objective = problem, problem.objective or Objective()
        parts = [problem.model.factors]
        if not problem.plant.certain:
            parts.append(problem.model.factor(problem.plant.cover()))
        extras = (problem.extra_delay, 0.0) if problem.extra_delay else (0.0,)
        self.plants = _joined([part.delayed(extra) for part in parts for extra in extras])
        self.plants = self.plants.times(problem.sign)
        self.nominals = len(extras)
        self.limits = np.full(self.plants.size, problem.range_ms)
        self.limits[: self.nominals] = problem.max_ms
        self._responses: tuple[bytes, list[Array]] = (b"", [])
        self._peaks: tuple[bytes, Array] = (b"", self.limits)
        self._work = 20.0 * _MAX_STEPS

    def peaks(self, gains: Array) -> Array:
        """Each plant's Ms as a share of its limit."""
        if self._peaks[0] != gains.tobytes():
            self._peaks = gains.tobytes(), sensitivity_peaks(self.plants, gains) / self.limits
        return self._peaks[1]

    def robust(self, gains: Array) -> bool:
        """Whether every limit on Ms holds."""
        return bool(self.peaks(gains).max() <= 1) and (not self._digital or self._sampled_ms(gains))

    def _sampled_ms(self, gains: Array) -> bool:
        problem = self.problem
        kp, ki, kd = problem.sign * gains[:3]
        if not problem.sampled(pid := PID(kp, ki, kd, gains[3])):
            return True
        found = analyze(problem.plant, pid, sample_time=problem.sample_time)
        return bool(found.ms <= problem.max_ms and found.worst_ms <= problem.range_ms)

    def kept(self, gains: Array) -> bool:
        """Whether every limit holds."""
        return bool(
            self.noise(gains[None])[0] <= 1 and self.robust(gains) and self.overshoot(gains) <= 1
        )

    def noise(self, gains: Array) -> Array:
        """For rows of gains, the noise gain as a share of its limit."""
        if self.objective.max_noise_gain is None:
            return np.zeros(len(gains))
        kp, ki, kd, tf = gains.T[:4, :, None]
        if (dt := self.problem.sample_time) is None:
            found = (kp + kd / np.maximum(tf, 1e-300))[:, 0]
        else:
            # White noise through the digital controller, in closed loop, up to half the rate.
            angles, plant = self._sampled
            rate = (1 - np.exp(-1j * angles)) / dt
            control = kp + ki / rate + kd * rate / (tf * rate + 1)
            found = np.sqrt(np.trapezoid(abs(control / (1 + control * plant)) ** 2, angles) / np.pi)
        return np.asarray(found / self.objective.max_noise_gain)

    @cached_property
    def _sampled(self) -> tuple[Array, Array]:
        angles = np.concatenate([np.geomspace(1e-6, 0.3, 120)[:-1], np.linspace(0.3, np.pi, 40)])
        assert self.problem.sample_time is not None
        return angles, self.plants.take([0]).response(angles / self.problem.sample_time)[0]

    def overshoot(self, gains: Array) -> float:
        """The nominal overshoot as a share of its limit, at the lowest weight b on offer."""
        limit = self.objective.max_overshoot
        if limit is None or not self.problem.integral:
            return 0.0
        weight = gains[0] if self.objective.step == "setpoint" else 0.0
        peak = max(
            (base + weight * load if weight else base).max() for base, load in self._steps(gains)
        )
        return float(100 * (peak - 1) / (limit * (1 - OVERSHOOT_MARGIN)))

    def finish(self, gains: Array) -> PID:
        """The controller with its sign, and the largest weight b that respects the overshoot."""
        limit, weight = self.objective.max_overshoot, 1.0
        if limit is not None and self.problem.integral and self.objective.step == "load":
            ceiling = 1 + limit * (1 - OVERSHOOT_MARGIN) / 100
            for base, load in self._steps(gains):
                # Where the load response is above zero, it may use up the room that is left.
                weight = 1 / max(1 / weight, gains[0] * (load / (ceiling - base + 1e-300)).max())
        kp, ki, kd = self.problem.sign * gains[:3]
        return PID(kp, ki, kd, gains[3], b=max(math.floor(1000 * weight) / 1000, 0.0))

    def _steps(self, gains: Array) -> list[Array]:
        """For each nominal plant, the responses to a set-point step with b = 0 and to a load.

        The response at any other b is the first plus b kp times the second.
        """
        if self._responses[0] != gains.tobytes():
            pid = PID(gains[0], gains[1], gains[2], gains[3], b=0.0)
            plants = (self.plants.take([i]) for i in range(self.nominals))
            self._responses = gains.tobytes(), [self._settled(plant, pid) for plant in plants]
        return self._responses[1]

    def _settled(self, plant: Factors, pid: PID) -> Array:
        """Samples of the step responses, far enough to hold their peak.

        A loop that does not settle within the work allowed counts as overshooting without end.
        """
        fast, slow, sharp = pace(plant, pid)
        if sharp < fast / 5:
            # Echoes need very short steps, unless a rough look finds the limit far off at any b.
            rough = step_response(
                plant, pid, 6 * slow, min(math.ceil(20 * slow / sharp), 20_000), 1.0
            )[1]
            peak = 100 * (max(rough[0].max(), (rough[0] + pid.kp * rough[1]).max()) - 1)
            if peak < (self.objective.max_overshoot or 0.0) - 3 and _still(rough):
                return rough
        horizon, spacing, parts = 6 * slow, max(0.05 * sharp, slow / 12_500), []
        while (steps := horizon / min(spacing, 0.3 * fast)) < min(_MAX_STEPS, self._work):
            self._work -= steps if steps > _MAX_STEPS / 20 else 0
            samples = min(max(math.ceil(steps / 2) + 1, 300), 20_000)
            parts.append(y := step_response(plant, pid, horizon, samples, spacing / sharp)[1])
            if _still(y):
                return y if len(parts) == 1 else np.concatenate(parts, axis=1)
            horizon, spacing = 4 * horizon, 4 * spacing
        return np.full((2, 1), 1e9)


def _still(responses: Array) -> bool:
    """Whether the last quarter of the set-point's response stays within 2 % of it."""
    return bool(np.abs(responses[0, responses.shape[1] * 3 // 4 :] - 1).max() < 0.02)


def _joined(parts: list[Factors]) -> Factors:
    """Join batches, giving a plant that lacks a root of the others a very fast one."""
    if len(parts) == 1:
        return parts[0]
    counts = [max(part[kind].shape[1] for part in parts) for kind in (0, 1)]
    for i, part in enumerate(parts):
        missing = counts[0] - part.zeros.shape[1], counts[1] - part.poles.shape[1]
        if any(missing):
            rate = 1e9 * part.rates().max(initial=1.0)
            zeros, poles = (
                np.column_stack([np.full((part.size, n), -rate), roots])
                for n, roots in zip(missing, part, strict=False)
            )
            parts[i] = Factors(
                zeros, poles, part.gain * rate ** (missing[1] - missing[0]), part.delay
            )
    return Factors.join(*parts)
