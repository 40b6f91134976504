"""Find by simulation how long a loop takes to settle after a step, and whether it does."""

from typing import NamedTuple

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Controllers
from pidlab.plants.system import Batch
from pidlab.simulation.closed_loop import MAX_GRID_STEPS, ClosedLoop, Steps
from pidlab.simulation.time_scales import system_time_scales

_FIRST_HORIZON = 12
"""In units of the loop's slowest time. Most loops settle within it, and need a single run."""

_ATTEMPTS = 7
"""The horizon doubles each time. A loop that needs 64 times the first has no use in a plant."""

_FINENESS, _SAMPLES, _FEWEST_SAMPLES = 0.2, 400, 20  # A rough look is enough to choose a horizon.
_DIVERGED = 1e100

_QUIET_END = 0.3
"""The share of a run that must follow the transient, to show that it is really over."""

_BAND = 0.02
"""The usual settling band, as a share of the largest error."""


class Settling(NamedTuple):
    """A horizon that holds the transient, and whether the error is gone by then."""

    time: float
    settled: bool


def settling(
    loop: ClosedLoop, batch: Batch, controllers: Controllers, steps: Steps, share: float = 1e-3
) -> Settling:
    """When all but `share` of the transients is over, on the slowest plant and episode."""
    system = loop.system
    horizon = _FIRST_HORIZON * system_time_scales(system, controllers).slow
    scales = np.array(system.scales)
    for _ in range(_ATTEMPTS):
        grid = loop.time_grid(controllers, horizon, _FINENESS)
        stride = max(grid.steps // _SAMPLES, 1)
        y = loop.outputs(batch, controllers, steps, grid, stride)[:, :, : system.setpoints]
        if not (abs(y) < _DIVERGED).all():
            return Settling(horizon / 2, False)
        y, samples = y / scales[:, None], y.shape[-1]
        transient = abs(y - y[..., -1:]).sum(axis=2).cumsum(axis=-1)
        end = (transient < (1 - share) * transient[..., -1:]).sum(axis=-1).max() + 1
        if end < (1 - _QUIET_END) * samples or grid.steps > MAX_GRID_STEPS:
            error = abs(y - (steps.setpoints / scales)[:, None, :, None]).sum(axis=2)
            last_fifth = error[..., -max(samples // 5, 1) :]
            settled = (last_fifth.max(axis=-1) <= _BAND * error.max(axis=-1)).all()
            return Settling(float(max(end, _FEWEST_SAMPLES) * stride * grid.dt), bool(settled))
        if _limit_cycle(y):
            return Settling(horizon, False)
        horizon *= 2
    return Settling(horizon / 8, False)  # Long enough to show that it does not settle.


def _limit_cycle(y: Array) -> bool:
    """Whether any signal still swings to and fro in its last third, as widely as in the second."""
    _, earlier, later = np.array_split(y, 3, axis=-1)
    swing = np.ptp(later, axis=-1)
    undamped = swing > 0.9 * np.ptp(earlier, axis=-1)
    visible = swing > _BAND * abs(y).max(axis=(-1, -2))[..., None]
    # A drift covers its range once, and a cycle and a half covers it three times.
    to_and_fro = abs(np.diff(later)).sum(axis=-1) > 3 * swing
    return bool((undamped & visible & to_and_fro).any())
