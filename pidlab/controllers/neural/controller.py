"""A PID whose gains a small network sets at every sample."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from pidlab.controllers.law import Law
from pidlab.controllers.limits import checked_limits
from pidlab.controllers.neural.law import (
    KD,
    KI,
    KP,
    LOOP_SETTINGS,
    REACH,
    SCHEDULED,
    SHARED_SETTINGS,
    feature_count,
    summed_law,
)
from pidlab.controllers.neural.realtime import RealtimeNeuralPID
from pidlab.controllers.pid import PID
from pidlab.errors import finite, one_of, positive, whole
from pidlab.plants import Array
from pidlab.weights_file import SHIPPED, open_weights, save_weights

PRETRAINED = ("two_tank", "pendulum", "delay", "convection")
MAX_LOOPS, MAX_HIDDEN = 4, 32
"""The most measured outputs and neurons. A larger law takes longer to compile, run and train."""

_KIND = "neural PID"


def network_shapes(loops: int, hidden: int) -> dict[str, tuple[int, ...]]:
    """The network's arrays, in the order in which the law reads them. Biases are last columns."""
    return {
        "shared": (SHARED_SETTINGS,),
        "settings": (loops, LOOP_SETTINGS),
        "hidden": (hidden, feature_count(loops) + 1),
        "output": (loops * SCHEDULED, hidden + 1),
    }


@dataclass(frozen=True, eq=False, repr=False)
class NeuralPID:
    """A trained controller. Get one from `pretrained`, `load` or `pidlab.train_neural_pid`.

    Attributes:
        fixed: The fixed PID of each loop. The network moves its gains, and it takes over alone
            when a set-point or measurement leaves `covered`.
        dt: The sample time. The network knows no other.
        limits: The lowest and highest output.
        output: The output at the start of a training episode.
        covered: For each loop, the lowest and highest set-point, then measurement, of training.
        network: The weights and the scales of their inputs and outputs.
        improvement: For each kind of validation episode, the share by which the network lowered
            the fixed PID's error.

    >>> loop = NeuralPID.pretrained("convection").realtime()
    >>> loop.update(setpoint=0.0, measurement=0.0)
    0.0
    """

    fixed: tuple[PID, ...]
    dt: float
    limits: tuple[float, float]
    output: float
    covered: Array
    network: dict[str, Array]
    improvement: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def pretrained(name: str) -> "NeuralPID":
        """The controller for the benchmark "two_tank", "pendulum", "delay" or "convection"."""
        name = one_of("pretrained controller", name, PRETRAINED)
        return NeuralPID.load(SHIPPED / f"neural_pid_{name}.safetensors")

    @staticmethod
    def load(path: str | PathLike[str]) -> "NeuralPID":
        """Read a file that `save` wrote."""
        with open_weights(path, _KIND) as file:
            gains, metadata = file.array("fixed", None, 6), file.metadata
            loops = whole("The number of loops", len(gains), 1, MAX_LOOPS)
            hidden = whole("The number of neurons", len(file.arrays["hidden"]), 1, MAX_HIDDEN)
            shapes = network_shapes(loops, hidden)
            return NeuralPID(
                tuple(PID(*row) for row in gains),
                positive("dt", metadata["dt"]),
                checked_limits([finite("A limit", limit) for limit in metadata["limits"]]),
                finite("output", metadata["output"]),
                file.array("covered", loops, 4),
                {name: file.array(name, *shape) for name, shape in shapes.items()},
                {str(episode): float(share) for episode, share in metadata["improvement"].items()},
            )

    def save(self, path: str | PathLike[str]) -> None:
        """Write a safetensors file."""
        arrays = {"fixed": self._gains, "covered": self.covered, **self.network}
        metadata = {name: getattr(self, name) for name in ("dt", "limits", "output", "improvement")}
        save_weights(path, _KIND, arrays, metadata)

    @property
    def loops(self) -> int:
        """The number of measured outputs, each with its own PID."""
        return len(self.fixed)

    @property
    def hidden(self) -> int:
        """The number of hidden neurons."""
        return len(self.network["hidden"])

    @property
    def gain_bounds(self) -> Array:
        """Bounds on the (kp, ki, kd) that the network can set: shape (2, loops, 3)."""
        columns = [KP, KI, KD]
        fixed, units = self._gains[:, columns], self.network["settings"][:, columns]
        reach = REACH * np.abs(units)
        return np.array([fixed - reach, fixed + reach])

    def law(self) -> Law:
        """The controller in the form that the rollout runs."""
        order = network_shapes(self.loops, self.hidden)
        network = np.concatenate([self.network[name].ravel() for name in order])
        options: dict[str, Any] = {"output": self.output, "covered": self.covered}
        return summed_law(
            self._gains, self.dt, self.limits, network=network, hidden=self.hidden, **options
        )

    def realtime(self, output: float | None = None) -> RealtimeNeuralPID:
        """Start the controller, from the actuator's present `output`. Update it every `dt`."""
        return RealtimeNeuralPID(self, self.output if output is None else output)

    def to_c(self, name: str = "neural_pid") -> str:
        """The `realtime` controller as one C99 source file, whose names begin with `name`."""
        from pidlab.controllers.export.neural import neural_c_source

        return neural_c_source(self, name)

    @property
    def _gains(self) -> Array:
        return np.array([pid.gains for pid in self.fixed])

    def __repr__(self) -> str:
        lines = [
            f"Neural PID with {self.hidden} hidden neurons, every {self.dt:g}, "
            f"output from {self.limits[0]:g} to {self.limits[1]:g}"
        ]
        for pid, ranges in zip(self.fixed, self.covered, strict=True):
            lines.append(f"  falls back to {pid}")
            lines.append(
                "    outside set-points {:.3g} to {:.3g} or readings {:.3g} to {:.3g}".format(
                    *ranges
                )
            )
        if self.improvement:
            changes = ", ".join(
                f"{episode} {-share:+.0%}" for episode, share in self.improvement.items()
            )
            lines.append(f"  error against that PID, in validation: {changes}")
        return "\n".join(lines)
