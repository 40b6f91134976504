"""Train a neural PID for a task, starting from the best fixed PID, on ever fresh episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pidlab.analysis.poles import frozen_unstable
from pidlab.controllers import PID, Law
from pidlab.controllers.neural.controller import MAX_HIDDEN, MAX_LOOPS, NeuralPID
from pidlab.controllers.neural.law import GAINS, SCHEDULED, SMOOTHING, summed_law
from pidlab.errors import InfeasibleError, InputError, non_negative, whole
from pidlab.learning.neural_pid.coding import coding, fixed_law
from pidlab.learning.neural_pid.scoring import Scores, cell_costs, score
from pidlab.learning.neural_pid.search import TRAINING, VALIDATION, evolve, retune, unstable_at_rest
from pidlab.learning.neural_pid.task import CELLS, Episodes, Task
from pidlab.plants import Array

# More of each of these makes the search surer, and slower.
POPULATION = 32  # Candidates in a generation.
CHECKPOINTS = 16  # Stages of the search that are compared in validation.
POLE_SAMPLES = 64  # Instants of an episode at which the regulariser checks the poles.
_SCALING_EPISODES = 4  # In each cell, to take the network's scales from.
_COVERAGE_SAMPLES = 4000  # Instants of an episode that are searched for its extreme readings.

FIRST_SPREAD, FINAL_SPREAD = 0.15, 0.07
"""How far candidates stray. A smaller final spread finds networks that fail now and then."""

CHATTER = np.array([0.02, 0.0, 0.02, 0.0])
"""The least price of effort in each cell. Without noise, a busy actuator means a limit cycle."""

# The shape of `regret`, in log error. A stricter one spreads the wins, at some cost to their mean.
_WINNING_MARGIN, _EXTRA_WEIGHT_UNTIL_WON, _DIMINISHING_SCALE = 0.03, 8, 0.15

_AVERAGED_PART = 25
"""A checkpoint averages the last 25th of the means so far, to remove the episodes' jitter."""

_TOLERATED_GROWTH = 1e-5
"""Per sample. A frozen pole this slow grows at most e-fold in the longest episode."""

_MOST_FAILURES = 0.25
"""The share of validation episodes, some of them harsh, that the fixed PID may lose."""

# How far the trusted range reaches beyond what validation met. Within a wider one the network is
# handed over less often, and meets more that it never saw.
_SETPOINT_MARGIN, _READING_MARGIN = 0.02, 0.1  # Shares of the readings' range.
_NOISE_MARGIN = 5  # Standard deviations.


@dataclass(frozen=True, eq=False)
class Training:
    """The chosen controller, and each checkpoint's validation error over the fixed PID's."""

    controller: NeuralPID
    generations: Array
    ratios: Array


def regret(excess: Array) -> Array:
    """One cost from each cell's log error over its rival's, such that no cell is given up.

    Until a cell is won by 3 % it counts nine times over, and large wins count less and less.
    """
    lost = np.maximum(excess, 0)
    gained = _DIMINISHING_SCALE * np.log1p(np.maximum(-excess, 0) / _DIMINISHING_SCALE)
    short_of_winning = np.maximum(excess + _WINNING_MARGIN, 0)
    return np.asarray((lost - gained + _EXTRA_WEIGHT_UNTIL_WON * short_of_winning).mean(axis=0))


def scheduled_gains(task: Task, samples: Array) -> Array:
    """Each loop's (kp, ki, kd, tf), from samples that include `gain_rows` rows of state."""
    state = samples[..., task.loops + 1 :]  # After the outputs and the control.
    gains = state[..., GAINS:].reshape(*samples.shape[:-1], -1, SCHEDULED)
    tf = task.dt / gains[..., SMOOTHING:] - task.dt
    return np.concatenate([gains[..., :SMOOTHING], tf], axis=-1)


def gain_rows(task: Task) -> int:
    """How many rows of the controller's state `score` must keep for `scheduled_gains`."""
    return GAINS + SCHEDULED * task.loops


def train(
    task: Task,
    *,
    fixed: PID | Sequence[PID] | None = None,
    rivals: Sequence[Sequence[PID]] = (),
    generations: int = 500,
    episodes: int = 4,
    hidden: int = 6,
    stability: float = 0.0,
    seed: int = 0,
    progress: Callable[[int], object] = lambda generation: None,
) -> Training:
    """Search for the network by CMA-ES, and choose among its checkpoints on validation episodes.

    Args:
        fixed: The PIDs to start from and fall back to. By default `retune` finds them.
        rivals: Other PIDs. In each cell the network is pressed to beat the best of them all.
        episodes: How many fresh episodes of each cell a generation meets.
        stability: The price of the share of time in which a frozen pole is unstable.
        progress: Called after each generation.
    """
    generations = whole("generations", generations, 1, 100_000)
    episodes, hidden = whole("episodes", episodes, 1, 64), whole("hidden", hidden, 1, MAX_HIDDEN)
    stability, seed = non_negative("stability", stability), whole("seed", seed, 0, 2**31)
    whole("The number of outputs", task.loops, 1, MAX_LOOPS)
    if stability:
        frozen_unstable(task.uncertain.plant, np.ones((task.loops, 3)))  # Refuse before searching.
    fixed = (fixed,) if isinstance(fixed, PID) else tuple(fixed or retune(task, rivals, seed=seed))
    validation = task.validation((VALIDATION, seed))
    baseline = _baseline(task, fixed, validation)
    code = coding(task, fixed, task.training(_SCALING_EPISODES, (TRAINING, seed)), hidden, seed)
    rival_gains = [[pid.gains for pid in pids] for pids in (fixed, *rivals)]
    rival_law = summed_law(rival_gains, task.dt, task.limits, output=task.output)
    effort = np.maximum(task.effort, CHATTER)
    best_rival = cell_costs(score(task, rival_law, validation), effort).argmin(axis=1)[:, None]

    def judge(points: Array, batch: Episodes) -> tuple[Array, Scores]:
        stride = max(batch.steps // POLE_SAMPLES, 1) if stability else 0
        scores = score(task, code.law(points), batch, stride, gain_rows(task))
        rival_costs = cell_costs(score(task, rival_law, batch), effort)
        to_beat = np.take_along_axis(rival_costs, best_rival, axis=1)
        costs = regret(cell_costs(scores, effort) - to_beat)
        if stability:
            costs += stability * _share_unstable(task, scores.samples)
        return costs, scores

    def cost(points: Array, generation: int) -> Array:
        progress(generation)
        return judge(points, task.training(episodes, (TRAINING, seed, generation)))[0]

    start = np.zeros(code.size)
    search = evolve(cost, start, FIRST_SPREAD, generations, POPULATION, seed, FINAL_SPREAD)
    means = np.array([start, *search])
    ends = np.unique(np.linspace(0, generations, CHECKPOINTS).round().astype(int))
    points = np.array([means[end - end // _AVERAGED_PART : end + 1].mean(axis=0) for end in ends])
    costs, scores = judge(points, validation)
    chosen = int(np.argmin(costs))
    ratios = np.exp(cell_costs(scores, 0.0) - cell_costs(baseline, 0.0)).T
    controller = NeuralPID(
        fixed,
        task.dt,
        (float(task.limits[0]), float(task.limits[1])),
        float(task.output),
        _covered(task, code.law(points[chosen][None]), validation),
        code.arrays(points[chosen]),
        dict(zip(CELLS, (1 - ratios[chosen]).tolist(), strict=True)),
    )
    return Training(controller, ends, ratios)


def _share_unstable(task: Task, samples: Array) -> Array:
    """For each controller, the share of instants whose gains would be unstable if they stayed."""
    gains, levels = scheduled_gains(task, samples), samples[..., 0]
    unstable = frozen_unstable(task.uncertain.plant, gains, levels, _TOLERATED_GROWTH / task.dt)
    return np.asarray(unstable.mean(axis=(0, 2)))


def _baseline(task: Task, fixed: tuple[PID, ...], validation: Episodes) -> Scores:
    """Score the fixed PID, and refuse one that would not be safe to fall back to."""
    if len(fixed) != task.loops or not all(isinstance(pid, PID) for pid in fixed):
        raise InputError(f"fixed needs a PID for each of {task.loops} output(s), not {fixed!r}.")
    scores = score(task, fixed_law(task, fixed), validation)
    failures = np.mean(scores.fell | np.isinf(scores.rmse))
    if failures > _MOST_FAILURES or unstable_at_rest(task, [pid.gains for pid in fixed]):
        raise InfeasibleError(
            f"The fixed {' and '.join(map(str, fixed))} does not hold this plant, so the network "
            "has nowhere to start. Pass a better one as fixed=, or try wider limits, a smaller "
            "load or a shorter dt."
        )
    return scores


def _covered(task: Task, law: Law, episodes: Episodes) -> Array:
    """The set-points and readings that the controller met and survived, with a margin."""
    scores = score(task, law, episodes, stride=1 + episodes.steps // _COVERAGE_SAMPLES)
    survived = ~scores.fell & np.isfinite(scores.rmse)
    outputs = scores.samples[survived][..., : task.loops]
    wanted = task.setpoint_ranges
    low = np.minimum(outputs.min(axis=(0, 1)), wanted[:, 0])
    high = np.maximum(outputs.max(axis=(0, 1)), wanted[:, 1])
    outwards = np.outer(high - low, [-1, 1])
    noise = np.outer(task.noise, [-_NOISE_MARGIN, _NOISE_MARGIN])
    setpoints = wanted + _SETPOINT_MARGIN * outwards
    readings = np.column_stack([low, high]) + _READING_MARGIN * outwards + noise
    return np.hstack([setpoints, readings])
