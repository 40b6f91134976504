"""Train a Q-network, which predicts the cost of any gains on any plant of a family.

This is McClement et al.'s "train then optimize": section 3.2 and Algorithm 1. An *episode* is one
simulation of some gains on one class of plant.

One departure: the paper takes a gradient step after every episode. Here episodes are played in
rounds, each followed by its share of the steps, and there are fewer steps than episodes.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pidlab.analysis.sweep import sensitivity_peaks
from pidlab.controllers.gains import Gains
from pidlab.errors import non_negative, positive, whole
from pidlab.learning.rules.costs import Labels, costs_of, each_class
from pidlab.learning.rules.encoding import COST, actions_for, decoded, encoded, fit_encoding
from pidlab.learning.rules.family import FORM, MAX_CLASSES, Family
from pidlab.learning.rules.fitting import Learner, Recipe
from pidlab.learning.rules.network import Network, best_actions
from pidlab.learning.rules.reward import flattened, reward
from pidlab.learning.rules.rule import Rule
from pidlab.parallel import run_jobs
from pidlab.plants import Array, Factors
from pidlab.tuning import equation10
from pidlab.tuning.backends.continuous_costs import ContinuousCosts
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.problem import Problem

_CORNER_SCALE, _FAST_SCALE = 5.0, 6.0
"""They bring the two limits of equation 10 to about the size of the network's other output."""

_CAUTION = 3.0
"""Past a limit of "ise" lies instability, so a network should rather see one too soon."""

_GROUPS, _DRAWS = 8, 16
"""The most outputs that the range's corners get, and the plants that an episode is scored on."""

_LENIENT, _STRICT = {"price": 8.0, "rounding": 0.002}, {"price": 25.0, "rounding": 0.001}
"""Training is lenient about limits, so that episodes fall on both sides of them. Use is strict."""

_TOLERANCE = 1e-3
"""The search for an episode's action can be rough, since noise is added to what it finds."""

_PAST_LIMIT_DISCOUNT = 4
"""Past a limit the cost hardly matters: an error in it counts 1 / (1 + this times the excess)."""

_LEAST_GAIN = 1e-3
"""As a share of the typical gain. A term of zero would change the controller's structure."""

_UNSTABLE_COST = 1e200  # Finite, with room to be summed.

_LOWEST_FAST_GAIN = 0.7
"""A loop gain at high frequency below this is far from one, and need not be learnt."""


@dataclass(frozen=True)
class QRecipe(Recipe):
    """A `Recipe` and the settings of Algorithm 1. The defaults are ours.

    Args:
        episodes: How many pairs of a class and gains are simulated, over so many `rounds`.
        tries: Episodes on each class that is drawn.
        explore: The share of episodes with gains from anywhere in the box. At 1 the network
            has no say in its data, which is the paper's ablation.
        noise: The deviation of the noise on the network's favourite action.
        tilt: Below 1, wide spreads, which are the hardest to learn, are drawn more often.
        relative_cost: Learn the log of the cost over its typical size, or else equation 14.
    """

    hidden: tuple[int, ...] = (96, 96, 96)
    steps: int = 30_000
    batch: int = 384
    rate: float = 0.004
    episodes: int = 100_000
    rounds: int = 100
    tries: int = 4
    explore: float = 0.05
    noise: float = 0.12
    tilt: float = 0.65
    relative_cost: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        tries, rounds = whole("tries", self.tries, 1, 64), whole("rounds", self.rounds, 1, 10**6)
        whole("episodes", self.episodes, tries * rounds, MAX_CLASSES)
        non_negative("noise", self.noise), positive("tilt", self.tilt)


OURS = QRecipe()
PAPER = QRecipe(
    hidden=(128, 128, 128),
    smooth=False,
    logs="none",
    scaled=False,
    loss="l2",
    steps=5_000,
    batch=1000,
    rate=0.001,
    anneal=False,
    penalty=1e-5,
    rounds=500,
    tries=1,
    noise=0.02,
    tilt=1.0,
    relative_cost=False,
)
"""Section 3.2. The layers and the use of Adam are assumed."""


def train_then_optimize(
    family: Family, pilot: Labels, recipe: QRecipe = OURS, seed: int = 0, progress: bool = False
) -> Rule:
    """Train a Q-network. As in the paper, solved classes (`pilot`) only say where to search."""
    code = fit_encoding(family, pilot, recipe.logs, recipe.scaled)
    tries, rng = recipe.tries, np.random.default_rng([seed, 1])
    states = family.sample(recipe.episodes // tries, seed)
    spreads = np.flatnonzero([name.endswith("_spread") for name in family.columns] * family.high)
    states[:, spreads] = (
        family.high[spreads] * (states[:, spreads] / family.high[spreads]) ** recipe.tilt
    )
    inputs, sizes = encoded(code, states)
    boxes, actions = code.box[states[:, FORM].astype(int)], len(family.free)
    typical = decoded(code, actions_for(code, states, sizes), sizes)
    episode = partial(_episode, family)
    outputs = episode(family.problem(pilot.states[0]), pilot.gains[:1], pilot.gains[0]).shape[1]
    learner = Learner(recipe, inputs.shape[1] + actions, outputs, seed)
    replay = np.empty((len(states), tries, inputs.shape[1] + actions))
    targets = np.empty((len(states), tries, outputs))

    caution = (0.0 if family.limits_ms else _CAUTION) * (np.arange(outputs) > 0)

    def network(penalty: dict[str, Any]) -> Network:
        if not family.limits_ms:
            return learner.network._replace(price=_CORNER_SCALE, rounding=1 / _CORNER_SCALE)
        return learner.network._replace(**penalty)

    def play(rows: Array) -> None:
        low, high = boxes[rows, :1], boxes[rows, 1:]
        tried = rng.uniform(low, high, (len(rows), tries, actions))
        greedy = rng.random((len(rows), tries, 1)) >= recipe.explore
        if greedy.any():
            best = best_actions(network(_LENIENT), inputs[rows], boxes[rows], _TOLERANCE)[:, None]
            # Several tries on one class spread out, from close by to twice the usual distance.
            noise = recipe.noise * np.arange(1, tries + 1)[:, None] / ((tries + 1) / 2)
            tried = np.where(greedy, np.maximum(rng.normal(best, noise, tried.shape), low), tried)
        gains = decoded(code, tried.reshape(-1, actions), sizes[rows].repeat(tries, axis=0))
        gains = gains.reshape(len(rows), tries, 4)
        found = each_class(episode, family, states[rows], gains, typical[rows], workers=1)
        found[..., 0] = reward(found[..., 0], sizes[rows, COST, None], recipe.relative_cost)
        replay[rows, :, :-actions], replay[rows, :, -actions:] = inputs[rows, None], tried
        targets[rows], end = found, rows[-1] + 1
        seen = targets[:end].reshape(-1, outputs)
        excess = np.maximum(seen[:, 1:], 0).max(axis=1, initial=0)[:, None]
        is_cost = np.arange(outputs) == 0
        importance = 1 / (1 + _PAST_LIMIT_DISCOUNT * (excess * is_cost))
        steps = recipe.steps * end // len(states) - learner.done
        learner.learn(replay[:end].reshape(len(seen), -1), seen, steps, importance, caution)

    rounds = np.array_split(np.arange(len(states)), recipe.rounds)
    run_jobs(play, rounds, workers=1, progress="Playing episodes" if progress else None)
    return Rule(family, "q", code, network(_STRICT), recipe.relative_cost)


def _episode(family: Family, problem: Problem, gains: Array, near: Array) -> Array:
    """For each row of gains, the cost and then how far each limit is exceeded.

    A cost with penalties has a crease along every limit, just where the optimum lies. A network
    learns the cost and the limits much better apart, as they are smooth.
    """
    uncertain = int(np.count_nonzero(family.high[len(family.names) : FORM]))
    if not family.limits_ms:
        return _equation10_episode(problem, gains, 2**uncertain)
    gains, objective = np.maximum(gains, _LEAST_GAIN * near), problem.objective
    nominal, corners = map(problem.factor, (problem.model.alone(), problem.uncertainty.grid()))
    signed = problem.signed(gains)
    groups = min(2**uncertain, _GROUPS)
    limits = [*_excess_gain(nominal, signed, problem.max_ms)]
    peaks = np.resize(_excess_gain(corners, signed, problem.range_ms), (2**uncertain, len(gains)))
    limits += [*peaks.reshape(groups, -1, len(gains)).max(axis=1)]
    if problem.integral and objective.max_overshoot:
        overshoots = ContinuousCosts(problem, nominal, problem.signed(near)[0][0])(signed)[1][0]
        limits.append((overshoots - objective.max_overshoot) / 100)
    if objective.max_noise_gain:
        limits.append(np.log(Constraints.of(problem).noise_shares(signed)))
    costs = costs_of(problem, gains, problem.uncertainty.draw(_DRAWS), near)
    return np.column_stack([costs, *flattened(np.array(limits))])


def _excess_gain(plants: Factors, gains: Gains, limit: float) -> Array:
    """About the log of the factor by which the gain is too high for a `limit` on Ms."""
    peaks = np.array([sensitivity_peaks(plants, row) for row in gains.of_controller(0)]).T
    # At the peak the loop gain is about 1 - 1 / Ms. The extra 0.2 keeps it above zero.
    return np.asarray(np.log((1.2 - 1 / peaks) / (1.2 - 1 / limit)))


def _equation10_episode(problem: Problem, gains: Array, count: int) -> Array:
    """The limits are what the range's `count` corners add to the cost, and `_fastest_gain`."""
    program = equation10.Program.of(problem)
    costs = np.fmin(equation10.costs(program.plants, gains, program.steps), _UNSTABLE_COST)
    cost = problem.risk(costs[: program.draws])
    if program.guarded is None:
        return cost[:, None]
    corners = costs[program.draws :] if program.plants.size > program.draws else costs
    share = np.log(equation10.CORNER_WEIGHT * count * corners.mean(axis=0) / cost) / _CORNER_SCALE
    fast = _FAST_SCALE * np.log(np.maximum(_fastest_gain(program, gains), _LOWEST_FAST_GAIN))
    return np.column_stack([cost, flattened(share), flattened(fast)])


def _fastest_gain(program: equation10.Program, gains: Array) -> Array:
    """The loop gain at high frequency, in continuous time or stepped, which must stay below one.

    The cost gives no warning of this limit: it is flat until the loop is violently unstable.
    """
    plants = program.plants
    s = -2 / equation10.DT  # Where Euler's method maps half the sampling rate.
    passed = np.maximum(1 + s * plants.delay, 0)
    undelayed = plants._replace(delay=0 * plants.delay)
    plant = abs(undelayed.response(np.array([-1j * s]))[:, 0]) * passed
    stepped = gains[:, :3] @ [1, -1 / s, -s] * plant.max()
    return np.asarray(np.maximum(stepped, gains[:, 2] / max(program.upper[2], 1e-300)))
