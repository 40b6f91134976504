"""A seeded test as a site would run it: its log, and the truth behind that log."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.plants import TransferFunction
from pidlab.studies import heater
from pidlab.studies.true_plant.conditions import random_conditions
from pidlab.studies.true_plant.plan import Plan, random_plan
from pidlab.studies.true_plant.plants import TruePlant, log_uniform, random_plant
from pidlab.studies.true_plant.responses import closed_loop, open_loop
from pidlab.studies.true_plant.sensor import HEATER_SENSOR, Sensor, random_drift, random_sensor
from pidlab.studies.true_plant.sluggish import sluggish_pi
from pidlab.studies.true_plant.valve import through_valve

SPAN = 100.0
"""Of the controller's output, which is in per cent."""

GOOD_RESPONSE, GOOD_TIME_CONSTANTS, GOOD_ROWS = 20, 2, 10
"""They define a good test: see `SiteTest`."""

_STEPS = (4.0, 15.0)  # in per cent: enough to see, and little enough to be allowed
_HEATER_STEPS = (20, 50)  # in per cent, as in a class
_CLEARANCE = 10.0  # in per cent, between the output and either end of its span
_LOAD_SIZE = (0.3, 1.0)  # of a step
_LOAD_TIME = (0.2, 0.9)  # of the log's length
_READING = (2.0, 30.0)  # The measurement's level, in multiples of its excursion.


@dataclass(frozen=True, eq=False)
class SiteTest:
    """A `log` with the columns time (in seconds), OP, PV and, in automatic, SP.

    `plants` has the true plant at each tested local gain, the highest first. `sample_time` is the
    controller's, and `row_time` the log's.

    The test is `good` if, after at least one move, the response reaches 20 deviations and is
    shown for the delay and two time constants, and if a time constant has ten rows. A deviation
    counts noise, rounding and drift; `signal_to_noise` is the largest response in deviations.
    The time constant is the sum of 1/|p| over the poles p or, of an integrating plant, the time
    by which its ramp trails a step.
    """

    seed: int
    log: pd.DataFrame
    plant: TruePlant
    plants: tuple[TransferFunction, ...]
    sensor: Sensor
    sample_time: float
    row_time: float
    conditions: tuple[str, ...]
    signal_to_noise: float
    good: bool

    @property
    def kind(self) -> str:
        return self.plant.kind

    @property
    def noise(self) -> float:
        """The standard deviation of the sensor's noise and rounding."""
        return self.sensor.noise


class _Run(NamedTuple):
    """Columns at every sample. `clean` is the response to the logged moves and to nothing else."""

    columns: dict[str, Array]
    clean: Array
    sensor: Sensor
    drift: float = 0.0
    gains: tuple[float, ...] = (1.0,)


def random_test(seed: int) -> SiteTest:
    """The test that belongs to `seed`. Those on the TCLab need the `tclab` package."""
    rng = np.random.default_rng(seed)
    plant = random_plant(rng)
    conditions = random_conditions(rng, plant)
    if "automatic" in conditions:
        pid, pace = sluggish_pi(rng, plant)
        plan = random_plan(rng, plant, conditions, pace)
        run = _in_automatic(rng, plant, conditions, plan, pid)
    else:
        # An operator waits for ringing to die away.
        pace = max([plant.time_constant, *(-1 / plant.poles.real)])
        plan = random_plan(rng, plant, conditions, pace)
        on_heater = plant.kind == "TCLab"
        run = (
            _on_heater(rng, plant, plan) if on_heater else _in_manual(rng, plant, conditions, plan)
        )

    columns = {name: values[plan.rows] for name, values in run.columns.items()}
    time = np.round(np.arange(len(columns["OP"])) * plan.row_time, 9)
    ratios = _responses(run.clean, plan) / math.hypot(run.sensor.noise, run.drift)
    shown = np.array([hold.stop - hold.start for hold in plan.holds]) * plan.sample_time
    long_enough = shown >= plant.model.delay + GOOD_TIME_CONSTANTS * plant.time_constant
    dense_enough = plant.time_constant >= GOOD_ROWS * plan.row_time
    return SiteTest(
        seed=seed,
        log=pd.DataFrame({"time": time, **columns}),
        plant=plant,
        plants=tuple(replace(plant.model, gain=plant.model.gain * gain) for gain in run.gains),
        sensor=run.sensor,
        sample_time=plan.sample_time,
        row_time=plan.row_time,
        conditions=tuple(sorted(conditions)),
        signal_to_noise=float(ratios.max()),
        good=bool(dense_enough and np.any(long_enough & (ratios >= GOOD_RESPONSE))),
    )


def _responses(clean: Array, plan: Plan) -> Array:
    """How far the measurement gets from where it was, after each move."""
    return np.array([abs(clean[hold] - clean[hold.start]).max() for hold in plan.holds])


def _logged_moves(signal: Array, plan: Plan) -> Array:
    """`signal` without the move that came before the log."""
    return np.where(np.arange(len(signal)) < plan.start, 0.0, signal - signal[plan.start])


def _in_manual(rng: Generator, plant: TruePlant, conditions: frozenset[str], plan: Plan) -> _Run:
    step = round(log_uniform(rng, *_STEPS), 1)
    flow, gains = through_valve(rng, plan.levels, conditions)
    clean = open_loop(plant.model, plan.sample_time, step * _logged_moves(flow, plan))
    sensor, errors, drift = _faults(rng, conditions, plan, clean)
    measurement = open_loop(plant.model, plan.sample_time, step * (flow - flow[0])) + errors
    columns = _as_read(rng, sensor, step * plan.levels, measurement)
    return _Run(columns, clean, sensor, drift, gains)


def _in_automatic(
    rng: Generator, plant: TruePlant, conditions: frozenset[str], plan: Plan, pid: PID
) -> _Run:
    """The set-point's steps are sized to move the output as far as steps in manual would.

    The historian rounds the measurement, so the controller does not see that rounding.
    """
    step, loop = log_uniform(rng, *_STEPS), (plant.model, pid, plan.sample_time)
    unit = closed_loop(*loop, setpoint=_logged_moves(plan.levels, plan))
    size = float(f"{step * abs(plan.levels).max() / abs(unit.output).max():.2g}")
    clean = size * unit.measurement
    sensor, errors, drift = _faults(rng, conditions, plan, clean)
    setpoint, load = size * (plan.levels - plan.levels[0]), np.zeros(len(clean))
    if "load" in conditions:
        arrival = plan.start + round(rng.uniform(*_LOAD_TIME) * (len(load) - plan.start))
        load[arrival:] = step * rng.uniform(*_LOAD_SIZE) * rng.choice([-1, 1])
    output, measurement = closed_loop(*loop, setpoint=setpoint, load=load, noise=errors)
    return _Run(_as_read(rng, sensor, output, measurement, setpoint), clean, sensor, drift)


def _on_heater(rng: Generator, plant: TruePlant, plan: Plan) -> _Run:
    power = plan.levels * rng.integers(*_HEATER_STEPS)
    log = heater.run(lambda time, _: power[time], len(power), int(rng.integers(2**32)))
    columns = {"OP": power, "PV": log["temperature"].to_numpy()}
    return _Run(columns, open_loop(plant.model, plan.sample_time, power), HEATER_SENSOR)


def _faults(
    rng: Generator, conditions: frozenset[str], plan: Plan, clean: Array
) -> tuple[Sensor, Array, float]:
    """A sensor, its noise plus any drift, and the standard deviation of that drift in the log."""
    response = float(np.median(_responses(clean, plan)))
    sensor = random_sensor(rng, conditions, response, plan.stride)
    drift = random_drift(rng, response, len(clean)) * ("drifting" in conditions)
    return sensor, sensor.draw(rng, len(clean)) + drift, float(drift[plan.rows].std())


def _as_read(
    rng: Generator, sensor: Sensor, output: Array, measurement: Array, setpoint: Array | None = None
) -> dict[str, Array]:
    """The log's columns, from changes about an operating point at which the output has room."""
    lowest, highest = _CLEARANCE - output.min(), SPAN - _CLEARANCE - output.max()
    bias = round(lowest + rng.random() * (highest - lowest))
    level = float(f"{log_uniform(rng, *_READING) * abs(measurement).max():.2g}")
    columns = {"OP": bias + output, "PV": sensor.rounded(level + measurement)}
    return columns if setpoint is None else {**columns, "SP": level + setpoint}
