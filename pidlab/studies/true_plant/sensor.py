"""What spoils a measurement: noise, a coarse converter and drift."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from pidlab.compiled import Array
from pidlab.studies.true_plant.plants import log_uniform

# Each is the response to one step, divided by the size of the fault. A good test needs 20.
_OVER_USUAL_NOISE, _OVER_HIGH_NOISE = (25, 500), (5, 25)
_OVER_RESOLUTION = (10, 150)
_OVER_DRIFT = (12, 150)

_FILTER_ROWS = (0.7, 5.0)  # A transmitter's damping, as a time constant in rows of the log.


@dataclass(frozen=True)
class Sensor:
    """Normal noise of a standard `deviation`, then rounding to a `resolution`, unless that is 0.

    `correlation` is that of the noise from one sample of the controller to the next.
    """

    deviation: float
    correlation: float = 0.0
    resolution: float = 0.0

    @property
    def rounding(self) -> float:
        """The standard deviation of the rounding error, taken as uniform and white."""
        return self.resolution / math.sqrt(12)

    @property
    def noise(self) -> float:
        """The standard deviation of noise and rounding together."""
        return math.hypot(self.deviation, self.rounding)

    def coloured(self, white: Array) -> Array:
        """This sensor's noise, from white noise of unit variance."""
        scale = self.deviation * math.sqrt(1 - self.correlation**2)
        return np.asarray(lfilter([scale], [1, -self.correlation], white))

    def draw(self, rng: Generator, count: int) -> Array:
        white = rng.standard_normal(count)
        white[0] /= math.sqrt(1 - self.correlation**2)  # The filter has been running for long.
        return self.coloured(white)

    def rounded(self, values: Array) -> Array:
        return np.round(values / self.resolution) * self.resolution if self.resolution else values


HEATER_SENSOR = Sensor(0.043, resolution=0.3223)
"""The `tclab` simulator's, in °C."""


def random_sensor(
    rng: Generator, conditions: frozenset[str], response: float, stride: int
) -> Sensor:
    """A sensor for a `response` of that size, which is logged at every `stride`-th sample."""
    ratio = log_uniform(rng, *(_OVER_HIGH_NOISE if "noisy" in conditions else _OVER_USUAL_NOISE))
    correlation = math.exp(-1 / (stride * log_uniform(rng, *_FILTER_ROWS)))
    resolution = float(f"{response / log_uniform(rng, *_OVER_RESOLUTION):.1g}")
    return Sensor(
        response / ratio,
        correlation if "filtered noise" in conditions else 0.0,
        resolution if "quantised" in conditions else 0.0,
    )


def random_drift(rng: Generator, response: float, count: int) -> Array:
    """A steady creep, a random walk, or a slow swing of at most one and a half cycles."""
    elapsed = np.linspace(0, 1, count)
    shapes = (
        elapsed * rng.choice([-1, 1]),
        np.cumsum(rng.standard_normal(count)),
        np.sin(2 * np.pi * (rng.uniform(0.3, 1.5) * elapsed + rng.random())),
    )
    drift = shapes[rng.integers(len(shapes))]
    return np.asarray((drift - drift[0]) / drift.std() * response / log_uniform(rng, *_OVER_DRIFT))
