"""The loop gain of several loops at once, or of a digital one, cut at the measurements."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from pidlab.analysis.sampled import responder
from pidlab.plants import Array, Factors
from pidlab.plants.system import Network

Closure = Callable[[list[Array], Array, Array], Array]


class Cut:
    """A square loop gain L for a batch of networks, under the controllers listed in `loops`.

    `close` forms L from the responses of `plants` and from each controller's responses to its
    measurement and to its set-point. `unstable` counts L's poles in the right half-plane.
    """

    def __init__(
        self,
        plants: list[Factors],
        close: Closure,
        unstable: Array,
        loops: list[int],
        sample_time: float | None,
    ) -> None:
        self.plants, self.close, self.unstable = plants, close, unstable
        self.loops, self.sample_time = loops, sample_time

    def take(self, which: Any) -> "Cut":
        plants = [part.take(which) for part in self.plants]
        return Cut(plants, self.close, self.unstable[which], self.loops, self.sample_time)

    @cached_property
    def _responders(self) -> list[Callable[[Array], Array]]:
        return [responder(part, self.sample_time) for part in self.plants]

    def at(self, s: Array) -> Callable[[Array], Array]:
        """From gains (rows, controllers, 6) to I + L, (plants, rows, frequencies, n, n)."""
        responses = [respond(s)[:, None] for respond in self._responders]
        # The digital controller differences backwards.
        rate = (
            s if self.sample_time is None else -np.expm1(-s * self.sample_time) / self.sample_time
        )

        def difference(gains: Array) -> Array:
            kp, ki, kd, tf, b, c = gains.T[..., None]
            integral, derivative = ki / rate, kd * rate / (tf * rate + 1)
            paths = kp + integral + derivative, b * kp + integral + c * derivative
            return self.close(responses, *paths) + np.eye(len(self.loops))

        return difference


def cuts(network: Network, plants: list[Factors], sample_time: float | None) -> dict[str, Cut]:
    """The whole of a network first, and then each loop that can run with the others in manual."""

    def cut(parts: list[Factors], close: Closure, owners: list[int], loops: list[int]) -> Cut:
        unstable = sum((plants[k].poles.real > 0).sum(axis=1) for k in owners)
        return Cut(parts, close, np.asarray(unstable), loops, sample_time)

    alone = {
        network.names[i]: cut([plants[k]], partial(_one, i), [k], [i])
        for i, k in enumerate(network.own)
    }
    if network.wiring == "cascade":
        outer, inner = plants
        zeros, poles = (np.hstack(pair) for pair in zip(outer[:2], inner[:2], strict=True))
        both = Factors(zeros, poles, outer.gain * inner.gain, outer.delay + inner.delay)
        return alone | {"Outer": cut([both, inner], _outer, [0], [0])}
    if len(alone) == 1:
        return alone
    whole = cut(plants, partial(_matrix, network), network.own, list(range(len(alone))))
    return {"All loops": whole} | {f"{name} alone": found for name, found in alone.items()}


def _one(loop: int, responses: list[Array], feedback: Array, _: Array) -> Array:
    return np.asarray(responses[0] * feedback[loop])[..., None, None]


def _outer(responses: list[Array], feedback: Array, following: Array) -> Array:
    both, inner = responses
    return np.asarray(both * following[1] * feedback[0] / (1 + inner * feedback[1]))[
        ..., None, None
    ]


def _matrix(network: Network, responses: list[Array], feedback: Array, _: Array) -> Array:
    scales = network.scales
    found = np.zeros((len(responses[0]), *feedback.shape[1:], len(scales), len(scales)), complex)
    for (i, j), response in zip(network.routes, responses, strict=True):
        found[..., i, j] = response * feedback[j] * (scales[j] / scales[i])
    return found
