"""What tuning minimises, and the table of objectives that have a name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from pidlab.errors import InputError, lookup, non_negative, one_of, positive
from pidlab.simulation.observers import ERRORS

USUAL_OVERSHOOT = 10.0
"""In per cent. In trials, this limit cost at most 2 % of the IAE after a load."""


@dataclass(frozen=True)
class Objective:
    """A cost to minimise within the limits on Ms. The defaults are the "robust" objective.

    The cost is the integrated `error` ("iae", "ise" or "itae") after a unit `step` in the
    "load" or the "setpoint", plus `move_penalty` times the distance that the control travels.
    `max_overshoot` is in per cent, on the nominal plant. `max_noise_gain` limits the control's
    standard deviation per unit of sensor noise or, with no sample time, the controller's gain
    at high frequency.

    `cost` replaces the error and the penalty by your own function of the step's `Response`, such
    as ``lambda run: run.iae + 0.1 * abs(run.u).max()``. It need not be smooth. `horizon` fixes
    the length of that response.
    """

    error: str = "iae"
    step: str = "load"
    move_penalty: float = 0.0
    max_overshoot: float | None = USUAL_OVERSHOOT
    max_noise_gain: float | None = None
    cost: Callable[[Any], float] | None = None
    horizon: float | None = None

    usual_draws: ClassVar[int] = 32  # The limits on Ms keep the cost from varying wildly.

    def __post_init__(self) -> None:
        object.__setattr__(self, "error", one_of("error", self.error, ERRORS))
        object.__setattr__(self, "step", one_of("step", self.step, ("load", "setpoint")))
        object.__setattr__(self, "move_penalty", non_negative("move_penalty", self.move_penalty))
        if self.cost is not None and not callable(self.cost):
            raise InputError(f"cost must be a function of a Response, not {self.cost!r}.")
        if self.cost and (self.move_penalty or self.error != "iae"):
            raise InputError("cost replaces error and move_penalty. Put those in the function.")
        for name in ("max_overshoot", "max_noise_gain", "horizon"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, positive(name, getattr(self, name)))

    @property
    def label(self) -> str:
        """What the cost is, as a table's heading."""
        if self.cost:
            return f"Your cost of a {self.step} step"
        travel = f" + {self.move_penalty:g} × travel" if self.move_penalty else ""
        return f"{self.error.upper()}{travel} after a {self.step} step"


@dataclass(frozen=True)
class Equation10(Objective):
    """McClement et al.'s cost, the objective "ise". `pidlab.tuning.equation10` defines it.

    It has no limit on Ms, overshoot or noise. Its one constraint is that the range stays stable.
    """

    error: str = "ise"
    step: str = "setpoint"
    max_overshoot: float | None = None

    usual_draws: ClassVar[int] = 128  # With thin margins, a few plants decide the mean.

    @property
    def label(self) -> str:
        return "Cost (equation 10)"


OBJECTIVES: dict[str, Objective] = {
    "robust": Objective(),
    "ise": Equation10(),
    "iae": Objective("iae"),
    "itae": Objective("itae"),
}
"""The objectives that `tune`, a `Family`, a fleet and the command line know by name."""


def as_objective(given: Any) -> Objective:
    """Accept an `Objective`, the name of one, or the user's cost of a set-point step."""
    if isinstance(given, str):
        given = lookup("objective", given, OBJECTIVES)
    if isinstance(given, Objective):
        return given
    if callable(given):
        return Objective(step="setpoint", max_overshoot=None, cost=given)
    raise InputError(
        f"Unknown objective {given!r}. Give an Objective, a function of a Response, or one of: "
        f"{', '.join(OBJECTIVES)}."
    )
