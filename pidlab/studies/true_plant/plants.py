"""Random plants of many shapes, of either sign and in any units."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, reduce

import numpy as np
from numpy.random import Generator

from pidlab.compiled import Array
from pidlab.plants import TransferFunction
from pidlab.studies import batch

TIME_SCALES = (1.0, 3000.0)
"""In seconds: from a flow loop to a large vessel."""

GAINS = (0.01, 100.0)
"""In units of the measurement for each per cent of output."""

NEGATIVE_SHARE = 0.3  # Coolers and outlet valves are the minority.

HEATER = TransferFunction(
    [200 / 5720, 200 / 5720 * 0.06], np.polymul(np.poly([-0.05, -0.07]), [140, 1]).tolist()
)
"""The `tclab` simulator's equations: two coupled heaters, and a sensor that lags the first."""


@dataclass(frozen=True)
class TruePlant:
    """A plant, and the name of its kind."""

    kind: str
    model: TransferFunction

    @property
    def integrating(self) -> bool:
        return self.model.den[-1] == 0

    @property
    def sign(self) -> float:
        """The direction in which the measurement ends up moving when the output rises."""
        return math.copysign(1.0, self.model.gain)

    @property
    def poles(self) -> Array:
        """All but an integrator's."""
        return np.roots(np.trim_zeros(self.model.den, "b")) / self.model.tau

    @property
    def response_time(self) -> float:
        """The delay plus 1/|p| for each pole p that is not zero."""
        return self.model.delay + float(np.sum(1 / abs(self.poles)))

    @property
    def time_constant(self) -> float:
        """The sum of 1/|p| over the poles p, which for lags in series is the sum of the lags.

        An integrating plant may have no lag at all. Its time constant is the time by which its
        ramp trails the step: the lags, the delay, and the time of any inverse response.
        """
        if not self.integrating:
            return float(np.sum(1 / abs(self.poles)))
        zeros = np.roots(self.model.num) / self.model.tau
        return self.response_time + float(np.sum(1 / abs(zeros[zeros.real > 0])))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _lags(*times: float) -> list[float]:
    return list(reduce(np.convolve, ([time, 1.0] for time in times), np.ones(1)))


def _first_order(rng: Generator) -> TransferFunction:
    return TransferFunction([1], _lags(1), log_uniform(rng, 0.03, 1))


def _two_lags(rng: Generator) -> TransferFunction:
    return TransferFunction([1], _lags(1, log_uniform(rng, 0.08, 1)), log_uniform(rng, 0.02, 0.6))


def _three_lags(rng: Generator) -> TransferFunction:
    lags = _lags(1, log_uniform(rng, 0.2, 1), log_uniform(rng, 0.05, 1))
    return TransferFunction([1], lags, log_uniform(rng, 0.02, 0.6))


def _delay_dominant(rng: Generator) -> TransferFunction:
    return TransferFunction([1], _lags(1, rng.uniform(0.02, 0.5)), log_uniform(rng, 1.5, 8))


def _ringing(rng: Generator) -> TransferFunction:
    damping = rng.uniform(0.15, 0.7)
    return TransferFunction([1], [1, 2 * damping, 1], log_uniform(rng, 0.05, 1))


def _lead(rng: Generator) -> TransferFunction:
    lead, lag = log_uniform(rng, 0.35, 2), log_uniform(rng, 0.08, 0.25)
    return TransferFunction([lead, 1], _lags(1, lag), log_uniform(rng, 0.03, 0.3))


def _inverse_response(rng: Generator) -> TransferFunction:
    inverse, lag = log_uniform(rng, 0.2, 1.5), log_uniform(rng, 0.2, 1)
    return TransferFunction([-inverse, 1], _lags(1, lag), log_uniform(rng, 0.02, 0.4))


def _integrating(rng: Generator) -> TransferFunction:
    return TransferFunction([1], [1, 1, 0], log_uniform(rng, 0.1, 3))


def _integrating_inverse(rng: Generator) -> TransferFunction:
    inverse = log_uniform(rng, 0.7, 5)
    return TransferFunction([-inverse, 1], [1, 1, 0], log_uniform(rng, 0.05, 0.6))


@cache
def _batch() -> tuple[TransferFunction, ...]:
    return tuple(batch.plants().values())


def _from_batch(rng: Generator) -> TransferFunction:
    return _batch()[rng.integers(len(_batch()))]


KINDS: dict[str, tuple[float, Callable[[Generator], TransferFunction]]] = {
    "first order": (0.12, _first_order),
    "two lags": (0.15, _two_lags),
    "three lags": (0.10, _three_lags),
    "delay-dominant": (0.08, _delay_dominant),
    "ringing": (0.07, _ringing),
    "lead": (0.07, _lead),
    "inverse response": (0.07, _inverse_response),
    "integrating": (0.10, _integrating),
    "integrating, inverse response": (0.05, _integrating_inverse),
    "AMIGO batch": (0.15, _from_batch),
    "TCLab": (0.04, lambda rng: HEATER),
}
"""Each kind's share of the plants, and how to draw its shape."""


def random_plant(rng: Generator) -> TruePlant:
    """A plant of one of the `KINDS`. All but the TCLab get a random sign, gain and time scale."""
    kind = str(rng.choice(list(KINDS), p=[share for share, _ in KINDS.values()]))
    shape = TruePlant(kind, KINDS[kind][1](rng))
    if kind == "TCLab":
        return shape
    stretch = log_uniform(rng, *TIME_SCALES) / shape.response_time
    gain = log_uniform(rng, *GAINS) * (-1 if rng.random() < NEGATIVE_SHARE else 1)
    if shape.integrating:
        gain /= stretch
    model = replace(shape.model, gain=gain, tau=stretch, delay=shape.model.delay * stretch)
    return TruePlant(kind, model)
