"""Overshoot, rise time and settling time: what a step response looks like, in numbers."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import numpy as np

from pidlab.analysis.stability import stable
from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.controllers.gains import Controllers
from pidlab.plants import Factors, System, as_system
from pidlab.simulation.closed_loop import ClosedLoop, Steps, controllers_for
from pidlab.simulation.continuous import settling_horizon, step_response
from pidlab.simulation.settling import settling

BAND = 0.02
"""The usual settling band, as a share of the final value."""

_SAMPLES, _FINENESS = 4000, 0.02  # Enough to give each metric to three figures.
_LENGTHENINGS = 8
_NO_CONTROL = PID(0.0)


@dataclass(frozen=True)
class StepMetrics:
    """The response to a unit step.

    `overshoot` and `undershoot` are in per cent of the final value. `rise_time` runs from 10 to
    90 % of it, and `settling_time` ends when the output stays within 2 %. A response that never
    settles has an infinite settling time, and NaN for what cannot be measured.
    """

    final_value: float
    overshoot: float
    undershoot: float
    rise_time: float
    settling_time: float

    @staticmethod
    def unstable() -> "StepMetrics":
        """The metrics of a response that grows without end."""
        return StepMetrics(math.nan, math.nan, math.nan, math.nan, math.inf)


class StepResponse(NamedTuple):
    """An output after a unit step: where it ends, about when, and how to simulate it."""

    final_value: float
    horizon: float
    over: Callable[[float], tuple[Array, Array]]
    """From a horizon to the times and the output."""


def step_metrics(plant: Any, pid: PID | Controllers | None = None) -> StepMetrics:
    """Measure a unit step in the set-point of a loop or, with no `pid`, into the plant itself.

    >>> from pidlab import TransferFunction
    >>> print(f"{step_metrics(TransferFunction([1], [1, 1, 1])).overshoot:.1f} %")
    16.3 %
    """
    system = as_system(plant)
    controllers = controllers_for(system, _NO_CONTROL if pid is None else pid)
    factors = system.models[0].factors
    if len(system.loop_parts) == 1 and not stable(factors, controllers[0].gains)[0]:
        return StepMetrics.unstable()
    if pid is None:
        return _measured(_continuous(factors, None))
    return setpoint_metrics(system, controllers, None)


def setpoint_metrics(
    system: System, controllers: Controllers, sample_time: float | None
) -> StepMetrics:
    """The worst of each metric, over a step in each set-point of a stable system."""
    each = map(_measured, setpoint_responses(system, controllers, sample_time))
    finals, *others = zip(*map(astuple, each), strict=True)
    furthest = max(finals, key=lambda final: abs(final - 1))
    return StepMetrics(furthest, *(float(np.max(values)) for values in others))


def setpoint_responses(
    system: System, controllers: Controllers, sample_time: float | None
) -> list[StepResponse]:
    """Each output's response to a step in its own set-point, on the linearised nominal system."""
    pids = [pid for pid in controllers if isinstance(pid, PID)]
    if sample_time is None and len(pids) == 1:
        return [_continuous(system.models[0].factors, pids[0])]
    loop = ClosedLoop.of(system.linearised(), sample_time)
    return [_simulated(loop, controllers, output) for output in range(system.setpoints)]


def _continuous(plant: Factors, pid: PID | None) -> StepResponse:
    control, row = (_NO_CONTROL, 1) if pid is None else (pid, 0)

    def over(horizon: float) -> tuple[Array, Array]:
        t, y = step_response(plant, control, horizon, _SAMPLES, _FINENESS)
        return t, y[row]

    return StepResponse(_final_value(plant, pid), settling_horizon(plant, control), over)


def _final_value(plant: Factors, pid: PID | None) -> float:
    gain = float(plant.static_gain[0])
    if pid is None:
        return gain
    if pid.ki:
        return 1.0
    return pid.b if plant.integrators[0] else pid.b * pid.kp * gain / (1 + pid.kp * gain)


def _simulated(loop: ClosedLoop, controllers: Controllers, output: int) -> StepResponse:
    system = loop.system
    steps = Steps(np.eye(system.setpoints)[[output]], np.zeros((1, system.inputs)))

    def over(horizon: float) -> tuple[Array, Array]:
        grid = loop.time_grid(controllers, horizon, _FINENESS)
        y = loop.outputs(system.alone(), controllers, steps, grid)[0, 0, output]
        return np.arange(len(y)) * grid.dt, y

    horizon = settling(loop, system.alone(), controllers, steps).time
    pid = controllers[output]
    has_integral = isinstance(pid, PID) and pid.ki
    return StepResponse(1.0 if has_integral else float(over(4 * horizon)[1][-1]), horizon, over)


def _measured(response: StepResponse) -> StepMetrics:
    final, horizon = response.final_value, 2 * response.horizon
    if final == 0:
        return StepMetrics(0.0, math.nan, math.nan, math.nan, math.nan)
    for _ in range(_LENGTHENINGS):
        t, y = response.over(horizon)
        share = y / final
        if np.abs(share[len(t) * 3 // 4 :] - 1).max() < BAND / 4:
            break
        horizon *= 4
    if not np.isfinite(share).all():
        return StepMetrics.unstable()
    outside = np.flatnonzero(np.abs(share - 1) > BAND)[-1]
    settling_time = math.inf
    if outside < len(t) - 1:
        settling_time = _passing(t, np.abs(share - 1), outside + 1, BAND)
    start, end = (_passing(t, share, int(np.argmax(share >= level)), level) for level in (0.1, 0.9))
    overshoot, undershoot = max(float(share.max()) - 1, 0.0), max(0.0, -float(share.min()))
    return StepMetrics(final, 100 * overshoot, 100 * undershoot, end - start, settling_time)


def _passing(t: Array, values: Array, index: int, level: float) -> float:
    """When `values` passes `level`, between the sample `index` and the one before."""
    if index == 0:
        return math.nan
    share = (level - values[index - 1]) / (values[index] - values[index - 1])
    return float(t[index - 1] + share * (t[index] - t[index - 1]))
