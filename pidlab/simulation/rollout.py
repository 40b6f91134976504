"""Step many closed loops through time at once. This *rollout* runs every simulation in pidlab.

A *lane* is one plant under one controller in one episode. Lanes advance in blocks of `WIDTH`,
each block from start to finish while its few rows of state stay in the processor's nearest cache.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pidlab.compiled import WIDTH, kernel, scratch, step
from pidlab.compiled.vectors import as_rows, everywhere, gather
from pidlab.controllers import Law
from pidlab.errors import InputError
from pidlab.plants import Array, Dynamics

MAX_STEPS = 10_000_000

_WINDOW = 32
"""Steps between two checks of whether a block has settled. Checking at every step is slower."""


class Observer(NamedTuple):
    """What a rollout keeps.

    `watch(p, out, k, r, y, u, x)` updates `rows` rows of `out`, which start at zero, from the
    set-points, true outputs, controls and controller state at step `k`. To let settled lanes
    stop early, row 0 must be a running sum that never falls.
    """

    watch: Callable[..., None]
    rows: int
    parameters: Array = np.zeros((1, 1))


def signals(plant: Dynamics, steps: int = 1, episodes: int = 1, **given: Any) -> Array:
    """What drives the loop, as an array of shape (episodes, steps, channels).

    `setpoint` and `noise` have a channel for each output; `load` and `gate` for each input.
    The plant receives `gate * control + load`. Each is broadcast to (episodes, steps, its
    channels). With one step, the set-point and load are constant and the others unused.
    """
    table = np.empty((episodes, steps, 2 * (plant.outputs + plant.inputs)))
    start = 0
    for name in ("setpoint", "noise", "load", "gate"):
        width = plant.outputs if name in ("setpoint", "noise") else plant.inputs
        table[..., start : start + width] = given.pop(name, float(name == "gate"))
        start += width
    assert not given, f"unknown signals: {list(given)}"
    return table


def pairings(plants: int, controllers: int = 1, episodes: int = 1) -> Array:
    """Every combination, as rows (plant, controller, episode) of indices.

    Results reshape to (episodes, plants, controllers).
    """
    lanes = np.empty((3, episodes, plants, controllers), np.intp)
    lanes[0], lanes[1] = np.arange(plants)[:, None], np.arange(controllers)
    lanes[2] = np.arange(episodes)[:, None, None]
    return lanes.reshape(3, -1)


def rollout(
    plant: Dynamics,
    law: Law,
    observer: Observer,
    drive: Array,
    lanes: Array,
    steps: int,
    tolerance: float = 0.0,
) -> Array:
    """Run the closed loops that `lanes` lists and return the observer's rows, (lanes, rows).

    With a `tolerance`, a block stops once the observer's first row would grow by less than that
    share if it kept its present rate to the end.
    """
    check_steps(steps)
    counts = [max(len(part.parameters), len(part.state)) for part in (plant, law)] + [len(drive)]
    assert lanes.min() >= 0 and (lanes.max(axis=1) < counts).all(), "no such lane"
    assert drive.shape[1] == 1 or drive.shape[1] >= steps, "the signals end too soon"
    run = _compiled(specialise(plant, law, observer, varying=drive.shape[1] > 1))
    out = run(
        *arrays(plant, law, observer, drive),
        np.ascontiguousarray(lanes, dtype=np.intp),
        int(steps),
        float(tolerance),
        observer.rows,
    )
    if len(out) == 1:
        return np.asarray(out[0].T[: lanes.shape[1]])
    return np.asarray(out.transpose(0, 2, 1).reshape(-1, observer.rows)[: lanes.shape[1]])


def check_steps(steps: float) -> None:
    if steps > MAX_STEPS:
        raise InputError(
            f"That horizon needs {steps:,.0f} steps, and the limit is {MAX_STEPS:,}. "
            "Use a shorter horizon or a longer step."
        )


def arrays(plant: Dynamics, law: Law, observer: Observer, drive: Array) -> tuple[Array, ...]:
    """The first seven arguments of a specialised rollout."""
    parts = plant.parameters, plant.state, plant.delays, law.parameters, law.state
    return tuple(np.ascontiguousarray(a, dtype=float) for a in (*parts, observer.parameters, drive))


def specialise(
    plant: Dynamics, law: Law, observer: Observer, *, varying: bool = False, group: int = 1
) -> Callable[..., Array]:
    """The rollout for these step functions, as a step that other compiled code can call.

    `group=4` says that each four neighbouring lanes share a plant, and so a delay.
    """
    functions = plant.measure, plant.advance, law.act, observer.watch
    return _build(*functions, plant.sources, plant.inputs, plant.outputs, varying, group)


_compiled = cache(kernel)


@step
def _fill(block: Array, table: Array, members: Array) -> None:
    """Give each lane its member's row of `table`, or the only row."""
    for lane in range(WIDTH):
        member = min(members[lane], len(table) - 1)
        for row in range(table.shape[1]):
            block[row, lane] = table[member, row]


@cache
def _build(
    measure: Any,
    advance: Any,
    act: Any,
    watch: Any,
    sources: tuple[int, ...],
    inputs: int,
    outputs: int,
    varying: bool,
    group: int,
) -> Callable[..., Array]:
    lines, channels = len(sources), 2 * (inputs + outputs)
    feeds = sources or (0,)

    @step
    def run(
        plant_parameters: Array,
        plant_state: Array,
        delays: Array,
        law_parameters: Array,
        law_state: Array,
        watch_parameters: Array,
        drive: Array,
        lanes: Array,
        steps: int,
        tolerance: float,
        rows: int,
    ) -> Array:
        count = lanes.shape[1]
        out = np.zeros((-(-count // WIDTH), rows, WIDTH))
        # One allocation holds a block's parameters and states, one table after another. These
        # are the rows at which each begins; the last holds what each delay has beyond whole steps.
        plant_x = plant_parameters.shape[1]
        law_p = plant_x + plant_state.shape[1]
        law_x = law_p + law_parameters.shape[1]
        watch_p = law_x + law_state.shape[1]
        fractions = watch_p + watch_parameters.shape[1]
        work = np.empty((fractions + lines, WIDTH))
        longest = 0.0
        for member in range(len(delays)):
            for line in range(lines):
                longest = max(longest, min(delays[member, line], steps))
        size = 1
        while size < longest + 1:
            size *= 2
        ring = np.empty((lines * size, WIDTH))
        members = np.empty((3, WIDTH), np.intp)
        offsets = np.empty((lines + 1, WIDTH), np.intp)
        starts = offsets[lines]

        for block in range(len(out)):
            for lane in range(WIDTH):
                index = block * WIDTH + lane
                index = index if index < count else count - group + lane % group
                for part in range(3):
                    members[part, lane] = lanes[part, index]
                starts[lane] = members[2, lane] * drive.shape[1] * channels
                for line in range(lines):
                    delay = min(delays[min(members[0, lane], len(delays) - 1), line], steps)
                    back = max(math.floor(delay), 0)
                    offsets[line, lane] = lane - back * WIDTH
                    work[fractions + line, lane] = delay - back
            _fill(work, plant_parameters, members[0])
            _fill(work[plant_x:], plant_state, members[0])
            _fill(work[law_p:], law_parameters, members[1])
            _fill(work[law_x:], law_state, members[1])
            _fill(work[watch_p:], watch_parameters, members[0])
            ring[:] = 0.0

            # These are bare pointers; the next block's use of the arrays keeps them alive.
            p, past, kept = as_rows(work), as_rows(ring), as_rows(out[block])
            r, y, seen = scratch(channels), scratch(outputs), scratch(outputs)
            u, v, late, older = scratch(inputs), scratch(inputs), scratch(lines), scratch(lines)
            for channel in range(channels):
                r[channel] = gather(drive, starts, channel, -1, 1)
            noise, load, gate = r[outputs:], r[2 * outputs :], r[2 * outputs + inputs :]
            earlier = kept[0]
            for k in range(steps):
                if varying:
                    for channel in range(channels):
                        r[channel] = gather(drive, starts, k * channels + channel, -1, 1)
                measure(p, p[plant_x:], y)
                for i in range(outputs):
                    seen[i] = y[i] + noise[i] if varying else y[i]
                act(p[law_p:], p[law_x:], k, r, seen, u)
                watch(p[watch_p:], kept, k, r, y, u, p[law_x:])
                for i in range(inputs):
                    v[i] = (gate[i] * u[i] if varying else u[i]) + load[i]
                # A delay between two samples is interpolated linearly.
                for line in range(lines):
                    past[line * size + (k & (size - 1))] = v[feeds[line]]
                    newer = gather(
                        ring[line * size :], offsets[line], k * WIDTH, size * WIDTH - 1, group
                    )
                    late[line] = newer + p[fractions + line] * (older[line] - newer)
                    older[line] = newer
                advance(p, p[plant_x:], late if lines else v)
                if tolerance > 0 and k % _WINDOW == _WINDOW - 1:
                    total = kept[0]
                    ahead = (total - earlier) * ((steps - k) / _WINDOW)
                    if everywhere((ahead < tolerance * total) | ~(total < 1e300)):
                        break
                    earlier = total
        return out

    return run
