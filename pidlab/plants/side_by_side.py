"""Join several plants into one that the rollout can step."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from pidlab.compiled import Rows, scratch, step
from pidlab.plants.dynamics import Dynamics


def side_by_side(parts: Sequence[Dynamics], routes: Sequence[tuple[int, int]]) -> Dynamics:
    """Join plants of one input and one output. `routes` holds the (output, input) of each."""
    if len(parts) == 1:
        return parts[0]
    outputs, sources = zip(*routes, strict=True)
    functions: tuple[Any, Any] = _clear(max(outputs) + 1), _rest
    for part, output in zip(parts[::-1], outputs[::-1], strict=True):
        widths = part.parameters.shape[1], part.state.shape[1]
        functions = _before(part.measure, part.advance, *widths, output, *functions)
    count = max(len(part.parameters) for part in parts)
    parameters, state, delays = (
        np.hstack([np.broadcast_to(table, (count, table.shape[1])) for table in tables])
        for tables in zip(*((p.parameters, p.state, p.delays) for p in parts), strict=True)
    )
    return Dynamics(
        *functions, parameters, state, delays, sources, max(sources) + 1, max(outputs) + 1
    )


@step
def _rest(p: Rows, x: Rows, v: Rows) -> None:
    pass


@cache
def _clear(outputs: int) -> Any:
    @step
    def clear(p: Rows, x: Rows, y: Rows) -> None:
        for i in range(outputs):
            y[i] = 0.0

    return clear


@cache
def _before(
    measure: Any, advance: Any, rows: int, states: int, output: int, read: Any, move: Any
) -> tuple[Any, Any]:
    """Put one plant in front of those that `read` and `move` already step."""

    @step
    def measure_all(p: Rows, x: Rows, y: Rows) -> None:
        read(p[rows:], x[states:], y)
        own = scratch(1)
        measure(p, x, own)
        y[output] += own[0]

    @step
    def advance_all(p: Rows, x: Rows, v: Rows) -> None:
        advance(p, x, v)
        move(p[rows:], x[states:], v[1:])

    return measure_all, advance_all
