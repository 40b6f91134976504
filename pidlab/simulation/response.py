"""What `simulate` returns: the signals of a loop, and the scores that sum them up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pidlab.plants import Array, System
from pidlab.simulation.wiring import wiring_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Response:
    """The true output `y` and the control `u` at times `t`, under `setpoint` and `load`.

    `y` and `u` have one row for each sampled plant if the plant is uncertain, and are flat
    otherwise. Scores are then arrays too.
    """

    t: Array
    y: Array
    u: Array
    setpoint: Array
    load: Array

    @property
    def error(self) -> Array:
        return np.asarray(self.setpoint - self.y)

    @property
    def iae(self) -> Any:
        """The integral of the absolute error."""
        return np.trapezoid(np.abs(self.error), self.t)

    @property
    def ise(self) -> Any:
        """The integral of the squared error."""
        return np.trapezoid(self.error**2, self.t)

    @property
    def itae(self) -> Any:
        """The integral of the absolute error times the time."""
        return np.trapezoid(self.t * np.abs(self.error), self.t)

    @property
    def travel(self) -> Any:
        """How far the control moves in all, with its first jump from rest."""
        return np.abs(np.diff(self.u, prepend=0.0)).sum(axis=-1)

    def to_frame(self) -> "pd.DataFrame":
        """One row for each time, and for each `scenario` if there are several."""
        import pandas as pd

        columns = {name: getattr(self, name) for name in ("t", "setpoint", "load", "y", "u")}
        if self.y.ndim > 1:
            columns = {"scenario": np.arange(len(self.y))[:, None], **columns}
        return pd.DataFrame(
            {name: np.broadcast_to(value, self.y.shape).ravel() for name, value in columns.items()}
        )

    def plot(self) -> "Figure":
        """Draw the output above the control."""
        from pidlab.views.signals import plot_response

        return plot_response(self)

    def __repr__(self) -> str:
        plants = f"{len(self.y)} plants, mean " if self.y.ndim > 1 else ""
        return f"Response({self.t[-1]:.4g} time units, {plants}IAE {np.mean(self.iae):.4g})"


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    """A `Response` for each of several loops, by position or by name.

    Scores add up the first `held` loops, whose set-points were given: a cascade's outer loop.
    """

    loops: dict[str, Response]
    held: int

    def __getitem__(self, which: int | str) -> Response:
        return self.loops[which] if isinstance(which, str) else list(self)[which]

    def __iter__(self) -> Iterator[Response]:
        return iter(self.loops.values())

    def __len__(self) -> int:
        return len(self.loops)

    @property
    def t(self) -> Array:
        return self[0].t

    @property
    def iae(self) -> Any:
        return sum(run.iae for run in list(self)[: self.held])

    @property
    def ise(self) -> Any:
        return sum(run.ise for run in list(self)[: self.held])

    @property
    def itae(self) -> Any:
        return sum(run.itae for run in list(self)[: self.held])

    @property
    def travel(self) -> Any:
        """How far the actuators move in all."""
        return sum(run.travel for run in list(self)[-self.held :])

    def to_frame(self) -> "pd.DataFrame":
        """The loops' tables one after another, with each one's name in the column `loop`."""
        import pandas as pd

        frames = {name: run.to_frame() for name, run in self.loops.items()}
        return pd.concat(frames, names=["loop"]).reset_index("loop").reset_index(drop=True)

    def plot(self) -> "Figure":
        """Draw each loop's output above its control."""
        from pidlab.views.signals import plot_response

        return plot_response(self)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {run!r}" for name, run in self.loops.items())


def responses(
    system: System, t: Array, y: Array, u: Array, setpoints: Array, loads: Array
) -> Response | Responses:
    """Name the signals of a system. Each array's last two axes are (loops, samples)."""
    wanted = wiring_of(system).setpoints(setpoints, u)
    loops = {
        name: Response(t, y[..., i, :], u[..., i, :], wanted[i], loads[load])
        for i, (name, load) in enumerate(zip(system.names, system.load_inputs, strict=False))
    }
    return Responses(loops, system.setpoints) if len(loops) > 1 else loops[system.names[0]]
