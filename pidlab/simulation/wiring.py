"""How the controllers of each kind of system are connected to its signals in the rollout."""

from collections.abc import Callable

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.law import LAST_OUTPUT, STATES
from pidlab.controllers.loops import in_cascade, side_by_side, with_feedforward
from pidlab.plants import Cascade, Feedforward, System


class Wiring:
    """Each controller has its own set-point, measurement and actuator.

    The last two axes of every signal are (controllers, samples).
    """

    recorded_states = 0
    """How many rows of the controllers' state `controls` needs."""

    def act(self, controllers: int) -> Callable[..., None]:
        """The step function that runs all the controllers."""
        return side_by_side(controllers)

    def controls(self, inputs: Array, states: Array) -> Array:
        """Each controller's output, from what the rollout recorded."""
        return inputs

    def setpoints(self, given: Array, controls: Array) -> list[Array]:
        """Each feedback controller's set-point, from those `given` from outside."""
        return list(given)

    def first_controls(self, jumps: Array, setpoints: Array, load: float, limits: Array) -> Array:
        """The controls just after time zero.

        Each controller's output `jumps` so far for a unit step in its set-point. `load` is what a
        feedforward block sees at once, and `limits` has a row (low, high) for each controller.
        """
        return np.clip(jumps * setpoints, *limits.T)


class CascadeWiring(Wiring):
    """The outer controller's output is no input of the plant, but the inner one's set-point."""

    recorded_states = STATES

    def act(self, controllers: int) -> Callable[..., None]:
        return in_cascade

    def controls(self, inputs: Array, states: Array) -> Array:
        return np.stack([states[..., LAST_OUTPUT, :], inputs[..., 1, :]], axis=-2)

    def setpoints(self, given: Array, controls: Array) -> list[Array]:
        return [given[0], controls[..., 0, :]]

    def first_controls(self, jumps: Array, setpoints: Array, load: float, limits: Array) -> Array:
        outer = np.clip(jumps[0] * setpoints[0], *limits[0])
        return np.array([outer, np.clip(jumps[1] * outer, *limits[1])])


class FeedforwardWiring(Wiring):
    """The block's output is added to the PID's."""

    def act(self, controllers: int) -> Callable[..., None]:
        return with_feedforward

    def first_controls(self, jumps: Array, setpoints: Array, load: float, limits: Array) -> Array:
        return np.clip([jumps @ [setpoints[0], load], 0.0], *limits.T)


_WIRINGS: dict[type[System], Wiring] = {Cascade: CascadeWiring(), Feedforward: FeedforwardWiring()}


def wiring_of(system: System) -> Wiring:
    return next((found for kind, found in _WIRINGS.items() if isinstance(system, kind)), Wiring())
