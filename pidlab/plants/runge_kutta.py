"""Simulate ordinary differential equations in compiled code, by the Runge-Kutta method."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from pidlab.compiled import Rows, clip, scratch, shared, step
from pidlab.plants.dynamics import Dynamics, first_state

Step: TypeAlias = Callable[..., None]


@step
def _no_clamp(p: Rows, x: Rows) -> None:
    pass


def runge_kutta(
    rates: Step,
    parameters: Any,
    state: Any,
    dt: float,
    *,
    measure: Step = first_state,
    inputs: int = 1,
    outputs: int = 1,
    substeps: int = 1,
    clamp: Step = _no_clamp,
    delay: Any = None,
    earlier_input: Any = 0.0,
) -> Dynamics:
    """Dynamics that move by `dt`, with the inputs held, in `substeps` fourth-order steps.

    Three step functions describe the plant. `rates(p, x, v, dx)` writes the derivatives `dx` of
    the state `x` under the inputs `v`. `measure(p, x, y)` writes the outputs. `clamp(p, x)`
    corrects the state after each substep, for a floor or an end stop. Only a new function or a
    new count of states, inputs or outputs compiles again.

    `parameters` and the starting `state` have one row for each plant, or one for all. `delay` is
    a time, and `earlier_input` what the plant receives until it has passed. Both broadcast to
    (plants, inputs).
    """
    parameters, state = np.atleast_2d(parameters), np.atleast_2d(state)
    late, earlier = np.atleast_2d(0.0 if delay is None else delay, earlier_input)
    count, states = max(len(parameters), len(late), len(earlier)), state.shape[1]
    delays = np.broadcast_to(late / dt, (count, inputs))
    table = np.hstack(
        [
            np.broadcast_to([dt / substeps, substeps], (count, 2)),
            delays,
            np.broadcast_to(earlier, (count, inputs)),
            np.broadcast_to(parameters, (count, parameters.shape[1])),
        ]
    )
    delayed = delay is not None
    functions = _build(rates, measure, clamp, states, inputs, delayed)
    # A delayed plant counts its steps in one more row of state.
    start = np.pad(state.astype(float), ((0, 0), (0, int(delayed))))
    sources = tuple(range(inputs)) if delayed else ()
    return Dynamics(*functions, table, start, delays.copy(), sources, inputs, outputs)


@cache
def _build(
    rates: Step, measure: Step, clamp: Step, states: int, inputs: int, delayed: bool
) -> tuple[Step, Step]:
    """The step functions that read and advance a plant, from its row `p` of the table."""
    # That row holds a substep's length and their count, each input's delay in steps, each earlier
    # input, and then the plant's own parameters.
    delays, earlier, own = 2, 2 + inputs, 2 + 2 * inputs

    @step
    def read(p: Rows, x: Rows, y: Rows) -> None:
        measure(p[own:], x, y)

    @step
    def advance(p: Rows, x: Rows, v: Rows) -> None:
        h, held = p[0], scratch(inputs)
        for i in range(inputs):
            held[i] = v[i]
            if delayed:
                still_waiting = clip(p[delays + i] - x[states], 0.0, 1.0)
                held[i] += p[earlier + i] * still_waiting
        if delayed:
            x[states] += 1.0
        trial, slope, total = scratch(states), scratch(states), scratch(states)
        for _ in range(shared(p[1])):
            for i in range(states):
                trial[i], total[i] = x[i], 0.0
            for stage in range(4):
                rates(p[own:], trial, held, slope)
                weight = 2.0 if 0 < stage < 3 else 1.0
                reach = h * (0.5 if stage < 2 else 1.0)
                for i in range(states):
                    total[i] += weight * slope[i]
                    trial[i] = x[i] + reach * slope[i]
            for i in range(states):
                x[i] += h * (1 / 6) * total[i]
            clamp(p[own:], x)

    return read, advance
