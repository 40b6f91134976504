"""The data behind the paper's figures and tables. `whose` is "paper" or "our"."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pidlab.controllers.law import pid_law
from pidlab.errors import one_of
from pidlab.learning.rules.gap import Excess
from pidlab.learning.rules.reward import reward
from pidlab.plants import Array
from pidlab.simulation.observers import recorder
from pidlab.simulation.rollout import pairings, rollout, signals
from pidlab.studies.mcclement.experiments import FAMILIES, NEURAL_STEPS, Q_OMISSIONS
from pidlab.studies.mcclement.results import Results, stored
from pidlab.tuning import equation10
from pidlab.tuning.classical.optimised_simc import optimised_simc
from pidlab.tuning.stochastic import stochastic

if TYPE_CHECKING:
    from pandas import DataFrame

RIVALS = {"simc": "simc", "stochastic": "optimiser", "neural": "neural", "q": "q"}
PIPE_SPREADS = (0.05, 0.15, 0.25)
"""Figure 7's levels of uncertainty, which are assumed."""

SURFACE_PLANTS = ((1.0, 5.0, 5.0), (0.5, 3.0, 1.0), (2.0, 8.0, 2.0))
"""Figure 9's (gain, tau, delay), which are assumed."""

LOST = 2.0
"""A tuning that costs this many times the best has lost control of some of its plants."""


def _frame(rows: dict, columns: list[str]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame.from_dict(rows, orient="index", columns=columns)


def sampling(results: Results | None = None) -> "DataFrame":
    """Table 1, measured on the classes that were labelled."""
    states = (results or stored())["labels/states"]
    ends = np.quantile(states, [0, 0.5, 1], axis=0).T
    names = [*FAMILIES["paper"].columns[:6], "integrating"]
    return _frame(dict(zip(names, ends, strict=True)), ["Lowest", "Median", "Highest"])


def optimal_gains(integrating: bool, results: Results | None = None) -> tuple[Array, Array]:
    """Figures 1 and 2: states as in equation 8, and the (kp, ki, kd) of the paper's program."""
    results = results or stored()
    chosen = results["labels/states"][:, -1] == integrating
    return results["labels/states"][chosen], results["labels/gains"][chosen]


def held_out_costs(whose: str, results: Results | None = None) -> dict[str, Array]:
    """Figure 5: each method's cost on each test class, by its name in `tune`.

    The paper's methods are scored on the draws that its optimiser saw, and ours on fresh ones.
    """
    results = results or stored()
    kind = "own" if one_of("whose", whose, FAMILIES) == "paper" else "fresh"
    return {method: results[f"{kind}/{whose} {name}"] for method, name in RIVALS.items()}


def excess(names: dict[str, str], results: Results | None = None) -> "DataFrame":
    """Cost above our optimiser's on fresh draws, in per cent, for stored rivals by their label."""
    results = results or stored()
    best, rows = results["fresh/our optimiser"], {}
    for label, name in names.items():
        costs = results[f"fresh/{name}"]
        found = [value if value < 1e4 else np.inf for value in Excess.of(costs, best)]
        rows[label] = [*found, 100 * (costs > LOST * best).mean()]
    return _frame(rows, ["Mean, %", "Median, %", "99th percentile, %", "Classes lost, %"])


def neural_changes(results: Results | None = None) -> "DataFrame":
    """What each of our changes to "optimize then train" buys, each on top of those above."""
    names = {"As in the paper": "paper neural"} | {name: name for name in NEURAL_STEPS}
    return excess(names | {"Three smooth layers (shipped)": "our neural"}, results)


def q_changes(results: Results | None = None) -> "DataFrame":
    """What "train then optimize" loses without each of our changes, on a tenth of its budget."""
    names = {name: name for name in Q_OMISSIONS}
    return excess(names | {"Without a network: typical sizes": "typical sizes"}, results)


@dataclass(frozen=True)
class Pipe:
    """One panel of Figure 7: gains, times, and a row of outputs for each plant drawn."""

    gains: Array
    t: Array
    y: Array


def pipe_flow(
    spread: float, whose: str = "our", draws: int = 500, results: Results | None = None
) -> dict[str, Pipe]:
    """Figure 7: each method's step responses at K = 1, tau = 5, L = 5, all equally uncertain."""
    family, rules = FAMILIES[one_of("whose", whose, FAMILIES)], (results or stored()).rules
    state = family.states(gain=1, tau=5, delay=5, spread=spread)
    problem = family.problem(state)
    gains = {"simc": optimised_simc(problem).pid.gains, "stochastic": stochastic(problem).pid.gains}
    gains |= {method: rules[f"{whose} {method}"].gains(state) for method in ("neural", "q")}
    table = np.array([[*row[:3], 0.0, 1.0, 0.0] for row in gains.values()])
    plants = problem.model.dynamics(problem.fresh_draws(draws)[0], equation10.DT, "euler")
    steps, stride, lanes = 801, 4, pairings(len(plants.parameters), len(table))
    law, drive = pid_law(table, equation10.DT), signals(plants, setpoint=1.0)
    y = rollout(plants, law, recorder(steps, stride), drive, lanes, steps)[:, ::2]
    t = np.arange(0, steps, stride) * equation10.DT
    return {name: Pipe(table[i, :3], t, y[i :: len(table)]) for i, name in enumerate(gains)}


@dataclass(frozen=True)
class Surface:
    """Equation 14 over a grid of (ki, kp) with kd = 0: the truth, and each network's belief."""

    kp: Array
    ki: Array
    rewards: dict[str, Array]

    def lowest(self, name: str) -> tuple[int, ...]:
        """Where on the grid a surface has its minimum."""
        values = self.rewards[name]
        return tuple(map(int, np.unravel_index(values.argmin(), values.shape)))

    def error(self, name: str) -> float:
        """A network's mean absolute error over the grid."""
        return float(abs(self.rewards[name] - self.rewards["true"]).mean())

    def regret(self, name: str) -> float:
        """The true value at a network's minimum, over the true minimum."""
        return float(self.rewards["true"][self.lowest(name)] / self.rewards["true"].min())


def surface(gain: float, tau: float, delay: float, results: Results | None = None) -> Surface:
    """Figure 9, for one self-regulating plant that is known exactly."""
    rules, family = (results or stored()).rules, FAMILIES["paper"]
    state = family.states(gain=gain, tau=tau, delay=delay)
    kp, ki = (np.linspace(0, top, 41) for top in rules["paper q"].code.box[0, 1, :2])
    gains = np.stack([*np.meshgrid(kp, ki), np.zeros((len(ki), len(kp)))], axis=-1)
    true = equation10.fresh_costs(family.problem(state), gains.reshape(-1, 3)).reshape(len(ki), -1)
    names = {"optimised data": "paper q", "uniform data": "paper uniform"}
    costs = {label: rules[name].predicted_cost(state, gains) for label, name in names.items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        rewards = {name: reward(c, kp, False) for name, c in ({"true": true} | costs).items()}
    return Surface(kp, ki, rewards)


def cross_validation(results: Results | None = None) -> "DataFrame":
    """The five-fold L1 loss of the paper's network, and with one thing changed at a time."""
    folds = (results or stored()).group("folds")
    rows = {name: [losses.mean(), losses.std(ddof=1)] for name, losses in folds.items()}
    return _frame(rows, ["Mean L1 loss", "Deviation over folds"])
