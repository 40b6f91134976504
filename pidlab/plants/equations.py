"""Compile a user's differential equations, find their steady state and linearise them there."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled.tracing import Graph, follow_branches, traceable
from pidlab.compiled.translation import PythonSource, on_arrays, write_python
from pidlab.errors import InputError
from pidlab.plants.factors import Array

MAX_OPERATIONS = 5000
"""The longest calculation that is accepted. A longer one would take longer still to compile."""

_LEAST_SIZE = 0.01
"""A value counts as at least this share of its first guess, so that zero still has a scale."""

_NUDGE = 1e-5
"""The relative step of a central difference. Curvature spoils a larger, and rounding a smaller."""

# Newton's method. An error is a residual over the change that moving every value by its own size
# would make in it, so the tolerances do not depend on units.
_MAX_ITERATIONS = 100  # Bounds the time spent on a plant that has no steady state.
_CONVERGED = 1e-13  # Near rounding error: more iterations would gain nothing.
_AT_REST = 1e-9  # Looser, to accept a search that rounding stopped early.
_SINGULAR = 1e-9  # A direction this much weaker than the strongest, as an integrator's, is left.
_TINY = 1e-150  # Keeps an equation with no slope from dividing by zero.
_STEP_SHARES = 0.5 ** np.arange(20)  # The shares of a full step to try, longest first.


def evaluate(rates: Any, output: Any, x: Array, u: Any, values: dict[str, Any]) -> list[Any]:
    """The derivatives and then the output, by the user's own functions."""
    returned = rates(x.copy(), u, **values)
    derivatives = np.hstack([*np.array(returned, object, ndmin=1)])
    if returned is None or np.size(derivatives) != len(x):
        raise InputError(f"it must return {len(x)} derivative(s), one for each entry of state")
    return [*derivatives, np.ravel(output(x.copy(), values))[0]]


def reader(output: Any, wrap: Callable[[Any], Any] = lambda f: f) -> Callable[..., Any]:
    """Read a state by its index, or call `output` with the parameters that it names."""
    if not callable(output):
        return lambda x, values: x[output]
    named = list(inspect.signature(output).parameters)[1:]
    return lambda x, values: wrap(output)(x, **{n: values[n] for n in named if n in values})


class Equations(NamedTuple):
    """A translated model. A *point* has rows for the states and then the input.

    Its parameters `q` have rows for the user's, and then the input and output at rest.
    """

    source: PythonSource
    sizes: Array
    """The least size of each row of a point, which sets the scale where its value is zero."""

    @classmethod
    def translate(cls, rates: Any, output: Any, names: list[str], guess: Array) -> "Equations":
        """Trace the user's functions, whose parameters have these `names`. `guess` is a point."""
        graph, states = Graph(MAX_OPERATIONS), len(guess) - 1
        q = [graph.input(f"q[{i}]", fixed=True) for i in range(len(names) + 2)]
        *parameters, input_at_rest, output_at_rest = q
        x = np.array([graph.input(f"x[{i}]") for i in range(states)], object)
        input_change: Any = graph.input("v[0]")
        u = input_change + input_at_rest
        values = dict(zip(names, parameters, strict=True))
        *derivatives, y = follow_branches(
            graph, lambda: evaluate(traceable(rates), reader(output, traceable), x, u, values)
        )
        functions = {("p", "x", "v", "dx"): derivatives, ("p", "x", "y"): [y - output_at_rest]}
        sizes = _LEAST_SIZE * np.where(guess, abs(guess), 1.0)
        return cls(write_python(graph, functions), sizes[:, None])

    def constants(self, q: list[Any]) -> list[Any]:
        """The rows of parameters that the translated functions read."""
        return list(on_arrays(self.source.constants)(q))

    def __call__(self, p: list[Any], point: Array) -> Array:
        """Rows of the derivatives, and then the output."""
        found, (rates, measure) = np.empty_like(point), self.source.functions
        on_arrays(rates)(p, point, point[-1:], found)
        on_arrays(measure)(p, point, found[-1:])
        return found

    def slopes(self, p: list[Any], point: Array) -> Array:
        """The matrices [[A, B], [C, 0]] for each plant, by central differences."""
        steps = _NUDGE * np.maximum(abs(point), self.sizes)
        nudges = np.eye(len(point))[:, :, None] * steps
        with np.errstate(all="ignore"):
            change = self(p, point[:, None] + nudges) - self(p, point[:, None] - nudges)
        return np.asarray((change / (2 * steps)).transpose(2, 0, 1))

    def rest(self, p: list[Any], point: Array, level: float | None) -> tuple[Array, Array]:
        """The steady states near `point` by Newton's method, and which plants have one.

        With a `level` the input is solved for, so that the output rests there.
        """
        states = len(point) - 1
        rows = states if level is None else states + 1  # As many equations as unknowns.
        target = np.append(np.zeros(states), level or 0.0)[:rows, None]
        point, plants = point.copy(), np.arange(point.shape[1])
        # A square root has no slope at zero, which is a likely guess.
        no_slope = ~np.isfinite(self.slopes(p, point)).all(axis=(1, 2))
        point[:rows] += np.where(no_slope, self.sizes[:rows], 0.0)
        for _ in range(_MAX_ITERATIONS):
            sizes = np.maximum(abs(point), self.sizes)
            slopes = np.nan_to_num(self.slopes(p, point)[:, :rows], posinf=0, neginf=0)
            slopes *= sizes.T[:, None]
            scales = abs(slopes).sum(axis=2).T + _TINY
            with np.errstate(all="ignore"):
                errors = (self(p, point)[:rows] - target) / scales
                if not (abs(errors) > _CONVERGED).any():
                    break
                inverse = np.linalg.pinv(slopes[:, :, :rows] / scales.T[:, :, None], _SINGULAR)
                full_step = np.zeros_like(point)
                full_step[:rows] = -np.einsum("pij,jp->ip", inverse, errors) * sizes[:rows]
                trials = point[:, None] + full_step[:, None] * _STEP_SHARES[:, None]
                trial_errors = (self(p, trials)[:rows] - target[:, None]) / scales[:, None]
                better = (trial_errors**2).sum(axis=0) < (errors**2).sum(axis=0)
            if not better.any():
                break
            longest_better = trials[:, better.argmax(axis=0), plants]
            point = np.where(better.any(axis=0), longest_better, point)
        return point, (abs(errors) < _AT_REST).all(axis=0)
