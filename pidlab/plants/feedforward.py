"""A plant with a measured load, which a feedforward block answers before the output shows it."""

from typing import Any

from pidlab.errors import InputError
from pidlab.plants.dynamics import Dynamics, Scheme
from pidlab.plants.system import Batch, System, brief


class Feedforward(System):
    """A `plant` with a load that is measured, and reaches the output through `disturbance`.

    Its controller is a PID and a `LeadLag`, which acts on the load before the output shows it.
    """

    measured_load = 1

    def __init__(self, plant: Any, *, disturbance: Any) -> None:
        self._connect({(0, 0): plant, (0, 1): disturbance})
        if any(model.nonlinear for model in self.models):
            raise InputError("Feedforward needs linear plants. Give ode.linearised() instead.")
        process, path = (model.factors for model in self.models)
        unstable, lasting = (path.poles.real > 0).any(), path.direction[0] != 0
        if unstable or not lasting or path.integrators[0] != process.integrators[0]:
            raise InputError(
                "A lead-lag block cannot undo this disturbance. Its path must be stable and have "
                "a lasting effect, and must integrate if, and only if, the plant does."
            )

    @property
    def names(self) -> tuple[str, ...]:
        return "Feedback", "Feedforward"

    @property
    def part_names(self) -> tuple[str, ...]:
        return "model of the plant", "model of the measured load's effect"

    @property
    def load_inputs(self) -> list[int]:
        return [self.measured_load]

    def dynamics(self, batch: Batch, dt: float, scheme: Scheme) -> Dynamics:
        # An idle second output gives the measured load a set-point channel to arrive on.
        return super().dynamics(batch, dt, scheme)._replace(outputs=2)

    def __repr__(self) -> str:
        return f"Feedforward({brief(self.parts[0])}, disturbance={brief(self.parts[1])})"
