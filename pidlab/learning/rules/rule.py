"""`Rule`: a trained network that gives PID gains. Using, saving and loading it need no torch."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from pidlab.errors import InputError, one_of, positive
from pidlab.learning.rules.checks import Untrained, checked, state_of
from pidlab.learning.rules.description import described, is_plain, rebuilt
from pidlab.learning.rules.encoding import COST, Encoding, actions_for, decoded, encoded, restored
from pidlab.learning.rules.family import FORM, MAX_MS, Family
from pidlab.learning.rules.gap import Excess, Gap
from pidlab.learning.rules.network import Network, best_actions, direct_gains, outputs_for
from pidlab.learning.rules.reward import cost_for
from pidlab.plants import Array
from pidlab.tuning.method import Method
from pidlab.tuning.notes import design_notes
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning
from pidlab.tuning.robust.single_loop import held_to_simulation
from pidlab.tuning.stochastic import stochastic
from pidlab.weights_file import Weights, open_weights, save_weights

RULE_KINDS = ("neural", "q")
_FILE_KIND = "tuning rule"

_TOLERANCE = 1e-5
"""Where the search of a Q-network stops. Its single precision resolves little less."""

_WIDEST_LAYER = 1e6  # Only a damaged file claims more.


@dataclass(frozen=True, repr=False, eq=False)
class Rule:
    """A network that tunes any class of its `family`. `train_rule` makes one.

    With `method` "neural" (optimize then train) the network gives the gains. With "q" (train
    then optimize) it predicts the cost of any gains, and a small search finds the cheapest.
    `gap` is how far it fell short of the optimiser on held-out classes.
    """

    family: Family
    method: str
    code: Encoding
    network: Network
    relative_cost: bool = True
    gap: Gap | None = None

    def tune(self, plant: Any, **options: Any) -> Tuning:
        """`pidlab.tune` by this rule, with the family's objective, structure and risk."""
        aim, usual_max_ms = self.family.aim, self.family.states()[MAX_MS]
        trained: dict[str, Any] = {
            "objective": aim.objective,
            "structure": aim.structure,
            "risk": aim.risk,
        }
        given = {name: value for name, value in options.items() if value is not None}
        problem = Problem.of(plant, **trained | {"max_ms": usual_max_ms} | given)
        return Method("rule", self)(problem)

    def __call__(self, problem: Problem) -> Tuning:
        """A checked answer, or else the optimiser's with a note that says why."""
        if problem.structure_is_open:
            problem = replace(problem, structure=self.family.aim.structure, structure_is_open=False)
        try:
            state = state_of(self.family, problem)
            pid, lowered = checked(self.family, problem, abs(self.gains(state)))
        except Untrained as reason:
            return passed_on(problem, f"The {self.method} rule {reason}")
        notes = design_notes(problem) if self.family.limits_ms else ()
        if share := 100 * lowered:
            notes += (
                f"The network's gains were lowered by up to {share:.2g} % to pass the check.",
            )
        cost = float(self.predicted_cost(state, pid.gains)) if self.method == "q" else None
        result = Tuning(pid, self.method, problem, notes, cost)
        return held_to_simulation(result) if problem.needs_simulation or result.sampled else result

    def raw(self, **columns: Any) -> Array:
        """Unchecked (kp, ki, kd, tf) for numbers or arrays named as in `Family.states`.

        Classes outside the family get NaN.
        """
        states = self.family.states(**columns)
        return np.where(
            self.family.inside(states).all(-1, keepdims=True), self.gains(states), np.nan
        )

    def gains(self, states: Array) -> Array:
        """Unchecked (kp, ki, kd, tf) for one state or rows of them, in range or not."""
        rows = self._rows(states)
        if self.method == "neural":
            found = direct_gains(self._packed, rows)
        else:
            inputs, sizes = encoded(self.code, rows)
            forms, signs = rows[:, FORM].astype(int), self._packed[-1]
            boxes = self.code.box.take(forms, axis=0, mode="clip")
            found = decoded(self.code, best_actions(self.network, inputs, boxes, _TOLERANCE), sizes)
            found[:, :3] *= signs.take(forms[:, None], mode="clip")
            if self.family.gain_column >= 0:
                found[:, :3] *= np.sign(rows[:, [self.family.gain_column]])
        return found if states.ndim == 2 else found.reshape(*states.shape[:-1], 4)

    def predicted_cost(self, states: Array, gains: Any = None) -> Array:
        """What a "q" rule expects `gains` (kp, ki, kd, ...) to cost; by default, its own.

        It learnt mostly near the optimum, so trust it less the further `gains` are from there.
        """
        if self.method != "q":
            raise InputError('Only a "q" rule predicts costs.')
        given = abs(np.atleast_2d(self.gains(states) if gains is None else gains))
        given = given.reshape(-1, given.shape[-1])
        count = max(len(given), len(self._rows(states)))
        rows, given = (np.resize(a, (count, a.shape[1])) for a in (self._rows(states), given))
        inputs, sizes = encoded(self.code, rows)
        inputs = np.column_stack([inputs, actions_for(self.code, rows, given)])
        costs = cost_for(
            outputs_for(self.network, inputs)[:, 0], sizes[:, COST], self.relative_cost
        )
        return costs.reshape(np.broadcast_shapes(states.shape[:-1], np.shape(gains)[:-1]))

    def _rows(self, states: Array) -> Array:
        if getattr(states, "shape", ())[-1:] != self.family.low.shape:
            raise InputError(f"A state is an array of: {', '.join(self.family.columns)}.")
        return states.reshape(-1, states.shape[-1])

    @cached_property
    def _packed(self) -> tuple[Any, ...]:
        """Everything `direct_gains` needs, ending in each form's sign at a positive gain."""
        family, signs = self.family, []
        for form in range(len(family.plants)):
            state = family.reduced(family.high)
            signs.append(family.problem(np.array([*state[:FORM], form, state[MAX_MS]])).sign)
        return (*self.code, *self.network, np.array(signs))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a safetensors file. An existing one is replaced whole or not at all."""
        network = self.network._asdict()
        arrays = self.code._asdict() | {name: network.pop(name) for name in ("weights", "widths")}
        metadata = {
            "family": described(self.family),
            "method": self.method,
            "relative_cost": self.relative_cost,
            "gap": astuple(self.gap) if self.gap else None,
        }
        save_weights(path, _FILE_KIND, arrays, metadata | network)

    @classmethod
    def load(cls, path: str | PathLike[str], family: Family | None = None) -> "Rule":
        """Read a rule that `save` wrote.

        A file holds no code. If the plant or the cost is a function of yours, give `family` again.
        """
        with open_weights(path, _FILE_KIND) as file:
            recorded = file.metadata["family"]
            plain = is_plain(recorded)
        if family is None and not plain:
            raise InputError(
                f"{path} was trained for a plant or a cost that is your own code, which the file "
                "does not hold. Give the family again, as in Rule.load(path, family)."
            )
        if family is not None and described(family) != recorded:
            raise InputError(f"{path} was trained for another family.")
        with open_weights(path, _FILE_KIND) as file:
            data, family = file.metadata, family or rebuilt(recorded)
            method = one_of("method", data["method"], RULE_KINDS)
            code, gap = restored(file, family), data["gap"]
            if gap:
                raw, checked = (Excess(*map(float, part)) for part in gap[1:3])
                gap = Gap(int(gap[0]), raw, checked, *map(float, gap[3:]))
            network = _network(file, len(code.mix), len(family.free), method == "q")
            return cls(family, method, code, network, bool(data["relative_cost"]), gap)

    def __repr__(self) -> str:
        shape = " x ".join(map(str, self.network.widths))
        lines = [f'A "{self.method}" rule, {shape}', self.family, self.gap]
        return "\n".join(str(line) for line in lines if line)


def passed_on(problem: Problem, reason: str) -> Tuning:
    """The optimiser's answer, with the reason that it was asked."""
    result = stochastic(problem)
    return replace(result, notes=(f"{reason}, so the optimiser answered.", *result.notes))


def _network(file: Weights, inputs: int, actions: int, searched: bool) -> Network:
    """Compiled code does not check its indices, so the shapes must be right."""
    widths, data = file.array("widths", None).astype(np.int64), file.metadata
    ends = widths[0] == inputs + actions * searched and (searched or widths[-1] == actions)
    if len(widths) < 2 or not ends or widths.min() < 1 or widths.max() > _WIDEST_LAYER:
        raise ValueError(f"layers of widths {widths.tolist()} do not fit the family")
    weights = file.array("weights", int((widths[:-1] + 1) @ widths[1:])).astype(np.float32)
    rounding = positive("rounding", data["rounding"])
    return Network(weights, widths, bool(data["smooth"]), float(data["price"]), rounding)
