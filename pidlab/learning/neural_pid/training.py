"""Train a neural PID that generalises: start from the best fixed PID, on ever fresh episodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pidlab.analysis.poles import frozen_unstable
from pidlab.controllers import PID
from pidlab.controllers.neural.controller import MAX_HIDDEN, MAX_LOOPS, NeuralPID
from pidlab.controllers.neural.law import GAINS, SCHEDULED, SMOOTHING, summed_law
from pidlab.errors import InfeasibleError, InputError, non_negative, whole
from pidlab.learning.neural_pid.coding import coding, fixed_law
from pidlab.learning.neural_pid.scoring import Scores, cell_costs, score
from pidlab.learning.neural_pid.search import TRAINING, VALIDATION, evolve, retune, unstable_at_rest
from pidlab.learning.neural_pid.task import CELLS, Episodes, Task
from pidlab.plants import Array

POPULATION, CHECKPOINTS, POLE_SAMPLES = 32, 16, 64
FIRST_SPREAD, FINAL_SPREAD = 0.15, 0.07
"""How far candidates stray. A smaller final spread finds networks that fail now and then."""

CHATTER = np.array([0.02, 0.0, 0.02, 0.0])
"""The least price of effort in each cell. Without noise, a busy actuator means a limit cycle."""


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
    gained = 0.15 * np.log1p(np.maximum(-excess, 0) / 0.15)
    return np.asarray((np.maximum(excess, 0) - gained + 8 * np.maximum(excess + 0.03, 0)).mean(0))


def scheduled_gains(task: Task, samples: Array) -> Array:
    """Each loop's (kp, ki, kd, tf), from samples that include `gain_rows` rows of state."""
    gains = samples[..., task.loops + 1 + GAINS :].reshape(*samples.shape[:-1], -1, SCHEDULED)
    tf = task.dt / gains[..., SMOOTHING:] - task.dt
    return np.concatenate([gains[..., :SMOOTHING], tf], axis=-1)


def gain_rows(task: Task) -> int:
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
    code = coding(task, fixed, task.training(4, (TRAINING, seed)), hidden, seed)
    gains = [[pid.gains for pid in pids] for pids in (fixed, *rivals)]
    others = summed_law(gains, task.dt, task.limits, output=task.output)
    effort, growth = np.maximum(task.effort, CHATTER), 1e-5 / task.dt
    best = cell_costs(score(task, others, validation), effort).argmin(axis=1)[:, None]

    def judge(points: Array, trial: Episodes) -> tuple[Array, Scores]:
        stride = max(trial.steps // POLE_SAMPLES, 1) if stability else 0
        scores = score(task, code.law(points), trial, stride, gain_rows(task))
        rival = np.take_along_axis(cell_costs(score(task, others, trial), effort), best, axis=1)
        costs = regret(cell_costs(scores, effort) - rival)
        if stability:
            along = scheduled_gains(task, scores.samples), scores.samples[..., 0], growth
            costs += stability * frozen_unstable(task.uncertain.plant, *along).mean(axis=(0, 2))
        return costs, scores

    def cost(points: Array, generation: int) -> Array:
        progress(generation)
        return judge(points, task.training(episodes, (TRAINING, seed, generation)))[0]

    start = np.zeros(code.size)
    search = evolve(cost, start, FIRST_SPREAD, generations, POPULATION, seed, FINAL_SPREAD)
    means = np.array([start, *search])
    # Averaging neighbouring generations removes the jitter that fresh episodes leave in the mean.
    ends = np.unique(np.linspace(0, generations, CHECKPOINTS).round().astype(int))
    points = np.array([means[end - end // 25 : end + 1].mean(axis=0) for end in ends])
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


def _baseline(task: Task, fixed: tuple[PID, ...], validation: Episodes) -> Scores:
    """Score the fixed PID, and refuse one that would not be safe to fall back to."""
    if len(fixed) != task.loops or not all(isinstance(pid, PID) for pid in fixed):
        raise InputError(f"fixed needs a PID for each of {task.loops} output(s), not {fixed!r}.")
    scores = score(task, fixed_law(task, fixed), validation)
    if np.mean(scores.fell | np.isinf(scores.rmse)) > 0.25 or unstable_at_rest(
        task, [pid.gains for pid in fixed]
    ):
        raise InfeasibleError(
            f"The fixed {' and '.join(map(str, fixed))} does not hold this plant, so the network "
            "has nowhere to start. Pass a better one as fixed=, or try wider limits, a smaller "
            "load or a shorter dt."
        )
    return scores


def _covered(task: Task, law: Any, episodes: Episodes) -> Array:
    """The set-points and readings that the controller met and survived, with a margin."""
    scores = score(task, law, episodes, stride=1 + episodes.steps // 4000)
    outputs = scores.samples[~scores.fell & np.isfinite(scores.rmse)][..., : task.loops]
    wanted = task.setpoint_ranges
    low = np.minimum(outputs.min(axis=(0, 1)), wanted[:, 0])
    high = np.maximum(outputs.max(axis=(0, 1)), wanted[:, 1])
    margin = np.outer(high - low, [-1, 1])
    noise = np.outer(task.noise, [-5, 5])
    return np.hstack([wanted + 0.02 * margin, np.column_stack([low, high]) + 0.1 * margin + noise])
