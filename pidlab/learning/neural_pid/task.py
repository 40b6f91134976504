"""Describe what a neural PID must do, and draw simulated episodes to train and score it in."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pidlab.errors import InputError, finite, non_negative, positive
from pidlab.plants import Array, Dynamics, Uncertain, as_uncertain
from pidlab.simulation.rollout import signals

CELLS = ("clean", "noise", "disturbance", "both")
"""The four conditions in which every controller is scored: the cells of Günther's Table 1."""

MIN_SAMPLES, MAX_SAMPLES = 20, 100_000
"""In one episode. Fewer show too little of a response, and more take too much memory and time."""

# The size of the validation set, in each cell. A larger one chooses more surely, and more slowly.
_VALIDATION_SAMPLES = 1e6
_VALIDATION_EPISODES = 128

# How varied episodes differ from the task's own, as factors. Wider ranges make a network that
# generalises further, and gains less on the task itself.
_LOUDEST_NOISE = 1.3
_START_FACTORS, _LENGTH_FACTORS, _LOAD_FACTORS = (0.5, 1.2), (0.8, 1.2), (0.75, 1.25)
# Before those factors, a disturbance is cut to these shares of the episode, so that it ends in it.
_LATEST_START, _LONGEST_LENGTH = 0.4, 0.3


def is_noisy(cell: int) -> bool:
    """Whether the sensors have noise in the cell at this position of `CELLS`."""
    return CELLS[cell] in ("noise", "both")


def is_disturbed(cell: int) -> bool:
    """Whether the disturbance acts in the cell at this position of `CELLS`."""
    return CELLS[cell] in ("disturbance", "both")


def each_cell(count: int) -> Array:
    """The position of each of `CELLS` in turn, `count` times over."""
    return np.arange(len(CELLS)).repeat(count)


@dataclass(frozen=True)
class Aprbs:
    """A set-point that jumps to a uniform random level after 1 to 10 tenths of `longest_hold`.

    The name stands for amplitude-modulated pseudo-random binary signal.
    """

    low: float
    high: float
    longest_hold: float

    def __post_init__(self) -> None:
        positive("longest_hold", self.longest_hold)
        if not finite("The lowest set-point", self.low) < finite("The highest", self.high):
            raise InputError(f"Give set-points as (low, high), not ({self.low}, {self.high}).")

    def draw(self, rng: np.random.Generator, steps: int, dt: float) -> Array:
        tenth = max(round(self.longest_hold / dt / 10), 1)
        count = steps // tenth + 1
        holds = rng.integers(1, 11, count)
        levels = rng.uniform(self.low, self.high, count)
        level_in_each_tenth = levels.repeat(holds)[:count]
        return level_in_each_tenth.repeat(tenth)[:steps]


@dataclass(frozen=True)
class Disturbance:
    """From `start`, for `length`, the plant's `input` receives `gate * control + load`.

    Training gives the load either sign if `either_way`.
    """

    start: float
    length: float
    load: float = 0.0
    gate: float = 1.0
    input: int = 0
    either_way: bool = True

    def __post_init__(self) -> None:
        non_negative("The disturbance's start", self.start)
        non_negative("The disturbance's length", self.length)
        finite("load", self.load)
        finite("gate", self.gate)


def count_outputs(plant: Any, dt: float) -> int:
    """How many outputs of `plant` are measured."""
    nominal = as_uncertain(plant).plant
    return nominal.dynamics(nominal.alone(), positive("dt", dt)).outputs


class Episodes(NamedTuple):
    """A plant and its signals for each episode."""

    plant: Dynamics
    drive: Array

    @property
    def steps(self) -> int:
        return int(self.drive.shape[1])


@dataclass(frozen=True)
class Task:
    """Hold a plant's outputs at their set-points with its first input.

    Attributes:
        plant: Any plant, or an uncertain one, which each episode draws afresh.
        dt: The sample time.
        duration: The length of a scored episode.
        limits: The lowest and highest control.
        setpoints: For each measured output, a number or an `Aprbs`.
        noise: For each measured output, the sensor's standard deviation in the noisy cells.
        disturbance: What happens in the disturbed cells.
        output: The control at the start.
        practice: The length of a training episode, if shorter than `duration`.
        spread: The share by which training varies each starting state.
        strength: The share by which training varies the actuator's effect.
        symmetric: Whether training also starts from the mirror image of that state.
        effort: What moving the actuator costs. At 2, moves of 5 % of its span at every sample
            count as much as 10 % more error.
        fallen: The error in the last output beyond which the plant has fallen over.
    """

    plant: Any
    dt: float
    duration: float
    limits: tuple[float, float]
    setpoints: tuple[float | Aprbs, ...]
    noise: tuple[float, ...]
    disturbance: Disturbance
    output: float = 0.0
    practice: float | None = None
    spread: float = 0.0
    strength: float = 0.0
    symmetric: bool = False
    effort: float = 0.0
    fallen: float = math.inf

    def __post_init__(self) -> None:
        samples = positive("duration", self.duration) / positive("dt", self.dt)
        if not MIN_SAMPLES <= samples <= MAX_SAMPLES:
            raise InputError(
                f"An episode needs {MIN_SAMPLES} to {MAX_SAMPLES:,} samples, and duration / dt is "
                f"{samples:,.0f}. Change one of them."
            )
        low, high = (finite("Each limit", limit) for limit in self.limits)
        if not low <= finite("output", self.output) <= high:
            raise InputError(
                f"The starting output {self.output:g} is outside the limits ({low:g}, {high:g}). "
                "Pass output=, the control that holds the plant at its start."
            )
        outputs = count_outputs(self.plant, self.dt)
        if not len(self.setpoints) == len(self.noise) == outputs:
            raise InputError(
                f"The plant has {outputs} output(s), with {len(self.setpoints)} set-point(s) and "
                f"{len(self.noise)} noise level(s). Give one of each for every output."
            )
        non_negative("effort", self.effort)
        for level in self.noise:
            non_negative("noise", level)

    @property
    def uncertain(self) -> Uncertain:
        return as_uncertain(self.plant)

    @property
    def loops(self) -> int:
        return len(self.setpoints)

    @property
    def tracking(self) -> Array:
        """Whether each loop's set-point moves."""
        return np.array([isinstance(setpoint, Aprbs) for setpoint in self.setpoints])

    @property
    def setpoint_ranges(self) -> Array:
        """The lowest and highest set-point of each loop."""
        pairs = [(s.low, s.high) if isinstance(s, Aprbs) else (s, s) for s in self.setpoints]
        return np.array(pairs, dtype=float)

    def episodes(
        self,
        cells: Any,
        seed: Any,
        *,
        varied: bool = False,
        duration: float | None = None,
        reveal: bool = False,
    ) -> Episodes:
        """One episode for each of `cells`, given as positions in `CELLS`.

        A seed gives the same set-points in every cell. `varied` episodes, for training and
        validation, also draw the start, the noise's level, and the disturbance's time, length and
        size. `reveal` shows a benchmark plant's hidden states to the controller.
        """
        rng, noise_rng, variety = np.random.default_rng(seed).spawn(3)
        steps, count = round((duration or self.duration) / self.dt), len(cells)
        drawn = self.uncertain.draw(count, int(rng.integers(2**62)), "random")
        options: dict[str, Any] = {"reveal": True} if reveal else {}
        plant = self.uncertain.plant.dynamics(drawn, self.dt, **options)
        state = np.broadcast_to(plant.state, (count, plant.state.shape[1]))
        if varied:
            state = state * (1 + self.spread * variety.uniform(-1, 1, state.shape))
            state *= variety.choice([1, -1 if self.symmetric else 1], (count, 1))
        drive = signals(plant, steps, count)
        for episode, cell in zip(drive, cells, strict=True):
            for j, wanted in enumerate(self.setpoints):
                episode[:, j] = (
                    wanted.draw(rng, steps, self.dt) if isinstance(wanted, Aprbs) else wanted
                )
            if is_noisy(cell):
                level = _LOUDEST_NOISE * math.sqrt(variety.random()) if varied else 1.0
                noise = noise_rng.standard_normal((steps, self.loops)) * self.noise * level
                episode[:, plant.outputs : plant.outputs + self.loops] = noise
            if is_disturbed(cell):
                self._disturb(episode[:, 2 * plant.outputs :], variety if varied else None)
        if varied and self.strength:
            first_gate = drive[..., -plant.inputs]
            first_gate *= 1 + self.strength * variety.uniform(-1, 1, (count, 1))
        return Episodes(plant._replace(state=state), drive)

    def training(self, count: int, seed: Any) -> Episodes:
        """Short varied episodes, `count` for each cell in turn."""
        return self.episodes(each_cell(count), seed, varied=True, duration=self.practice)

    def validation(self, seed: Any) -> Episodes:
        """Varied episodes at full length, and many of them, to choose between controllers."""
        count = min(round(_VALIDATION_SAMPLES * self.dt / self.duration), _VALIDATION_EPISODES)
        return self.episodes(each_cell(count), seed, varied=True)

    def _disturb(self, channels: Array, variety: np.random.Generator | None) -> None:
        """Write the disturbance into `channels`: each input's load, then each input's gate."""
        upset, steps, inputs = self.disturbance, len(channels), channels.shape[1] // 2
        start, length, load = upset.start / self.dt, upset.length / self.dt, upset.load
        if variety is not None:
            start = min(start, _LATEST_START * steps) * variety.uniform(*_START_FACTORS)
            length = min(length, _LONGEST_LENGTH * steps) * variety.uniform(*_LENGTH_FACTORS)
            signs = [1, -1 if upset.either_way else 1]
            load *= variety.uniform(*_LOAD_FACTORS) * variety.choice(signs)
        during = channels[round(start) : round(start) + round(length)]
        during[:, upset.input], during[:, inputs + upset.input] = load, upset.gate
