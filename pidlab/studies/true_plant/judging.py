"""How gains do on the true plant, as a digital loop, and the best gains that it allows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pidlab.analysis import analyze
from pidlab.api import tune
from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.plants import PlantSet, TransferFunction
from pidlab.studies.true_plant.responses import closed_loop
from pidlab.studies.true_plant.sensor import Sensor
from pidlab.studies.true_plant.site_tests import SPAN, SiteTest
from pidlab.tuning.objective import Objective

MAX_MS = 1.6
MAX_OUTPUT_NOISE = 0.01 * SPAN
"""The limits of the default tuning from a log, which the best PID has too."""

_TAIL = 1e-3  # A response has settled when its second half adds no more than this share.
_FIRST_HORIZON = 20  # in response times; most loops have settled by half of it
_MOST_SAMPLES = 2**21  # This bounds the memory, at a few hundred MB.
_NOISE_TOLERANCE = 0.02  # Within this share of the limit, the IAE hardly changes.
_NOISE_ROUNDS = 5


class Outcome(NamedTuple):
    """Over the tested local gains: the highest `ms` and `output_noise`, and the mean `iae`.

    The IAE follows a load of 1 % at the plant's input. The output's noise is a standard
    deviation, in per cent. All three are infinite unless the loop is stable.
    """

    stable: bool
    right_sign: bool
    ms: float
    iae: float
    output_noise: float


def judge(test: SiteTest, pid: PID) -> Outcome:
    """Run `pid` at the test's true sample time, on each of its true plants. Slack is left out."""
    dt, horizon = test.sample_time, _FIRST_HORIZON * test.plant.response_time
    right_sign = (pid.ki or pid.kp) * test.plant.sign > 0
    analyses = [analyze(plant, pid, sample_time=dt) for plant in test.plants]
    if not all(analysis.stable for analysis in analyses):
        return Outcome(False, right_sign, math.inf, math.inf, math.inf)
    return Outcome(
        stable=True,
        right_sign=right_sign,
        ms=max(float(analysis.ms) for analysis in analyses),
        iae=float(np.mean([load_iae(plant, pid, dt, horizon) for plant in test.plants])),
        output_noise=_highest_noise(test, pid),
    )


def best_pid(test: SiteTest) -> PID:
    """The PID with the least load IAE that keeps the limits on every true plant of `test`."""
    highest, *others = test.plants
    plants = PlantSet(highest, others, max_ms=MAX_MS) if others else highest
    limit = MAX_OUTPUT_NOISE / test.noise
    # The tuner's limit is for white noise. For any other, it is scaled until the true one is met.
    for _ in range(_NOISE_ROUNDS):
        pid = tune(
            plants,
            objective=Objective(max_noise_gain=limit),
            structure="pid",
            max_ms=MAX_MS,
            sample_time=test.sample_time,
        ).pid
        used = _highest_noise(test, pid) / MAX_OUTPUT_NOISE
        white_gain = _highest_noise(test, pid, Sensor(1.0))
        binds = white_gain > (1 - _NOISE_TOLERANCE) * limit
        if used < 1 + _NOISE_TOLERANCE and (used > 1 - _NOISE_TOLERANCE or not binds):
            break
        limit = white_gain / used
    return pid


def load_iae(plant: TransferFunction, pid: PID, dt: float, horizon: float) -> float:
    """The IAE of a stable loop after a unit load. `horizon` grows until the loop has settled."""
    if not pid.ki:
        return math.inf

    def errors(count: int) -> Array:
        return np.abs(closed_loop(plant, pid, dt, load=np.ones(count)).measurement)

    # The signed error always sums to 1/ki, which covers a loop too slow to be run to its end.
    return max(dt * _settled_sum(errors, horizon / dt), 1 / abs(pid.ki))


def output_noise(
    plant: TransferFunction, pid: PID, dt: float, sensor: Sensor, horizon: float
) -> float:
    """The standard deviation of a stable loop's output, from its response to a pulse of noise."""

    def power(count: int) -> Array:
        pulse = np.eye(1, count)[0]
        output = closed_loop(plant, pid, dt, noise=pulse).output
        return np.asarray(sensor.coloured(output) ** 2 + (sensor.rounding * output) ** 2)

    return math.sqrt(_settled_sum(power, horizon / dt))


def _highest_noise(test: SiteTest, pid: PID, sensor: Sensor | None = None) -> float:
    sensor, horizon = sensor or test.sensor, _FIRST_HORIZON * test.plant.response_time
    return max(output_noise(plant, pid, test.sample_time, sensor, horizon) for plant in test.plants)


def _settled_sum(terms: Callable[[int], Array], samples: float) -> float:
    count = math.ceil(samples)
    while True:
        values = terms(count)
        if values[count // 2 :].sum() <= _TAIL * values.sum() or 2 * count > _MOST_SAMPLES:
            return float(values.sum())
        count *= 2
