"""One tuning request, checked, as every method receives it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pidlab.controllers import PID
from pidlab.errors import InfeasibleError, InputError, finite, one_of, positive, whole
from pidlab.plants import Factors, LinearPlant, Scenarios, Uncertain
from pidlab.plants.sobol import FRESH_SEED
from pidlab.plants.uncertain import MAX_SCENARIOS, SAMPLINGS
from pidlab.simulation.closed_loop import NEGLIGIBLE
from pidlab.simulation.time_scales import pace
from pidlab.tuning.objective import Objective, Risk

STRUCTURES = ("pid", "pi", "pd", "p")
RANGE_MS = 3.0
"""The limit on Ms for every plant in the range, unless `max_ms` is higher still."""

ASSUMED_DELAY = 0.02
FRESH_DRAWS = 1024


@dataclass(frozen=True)
class Problem:
    """The arguments of `tune`. An `objective` of None is McClement's equation 10."""

    plant: Uncertain
    objective: Objective | None = field(default_factory=Objective)
    structure: str = "pid"
    max_ms: float = 1.6
    scenarios: int | None = None
    sampling: str = "sobol"
    risk: Risk = field(default_factory=Risk)
    seed: int = 0
    sample_time: float | None = None
    closed_loop_time: float | None = None
    limits: Any = None
    rate_limit: Any = None
    load: tuple[float, ...] | None = None
    setpoint: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "structure", one_of("structure", self.structure, STRUCTURES))
        object.__setattr__(self, "sampling", one_of("sampling", self.sampling, SAMPLINGS))
        object.__setattr__(self, "max_ms", finite("max_ms", self.max_ms))
        if not 1 < self.max_ms <= 10:
            raise InputError(
                f"max_ms must be above 1 and at most 10, not {self.max_ms:g}. No real loop has an "
                "Ms of 1 or less; 1.4 is cautious and 2 is aggressive."
            )
        whole("seed", self.seed, 0, 2**62)
        if self.scenarios is not None:
            whole("scenarios", self.scenarios, 1, MAX_SCENARIOS)
        for name in ("sample_time", "closed_loop_time"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, positive(name, getattr(self, name)))

    @property
    def model(self) -> LinearPlant:
        """The nominal plant."""
        if not isinstance(self.plant.plant, LinearPlant):
            raise InputError(f"This needs a linear plant, not {type(self.plant.plant).__name__}.")
        return self.plant.plant

    @property
    def bespoke(self) -> bool:
        """Whether the cost needs more than a unit step on a linear loop, and so a `Trial`."""
        objective = self.objective
        given = self.limits is not None or self.rate_limit is not None or self.load or self.setpoint
        return bool(
            objective and (given or objective.cost or objective.horizon or self.model.nonlinear)
        )

    @property
    def integral(self) -> bool:
        return "i" in self.structure

    @property
    def derivative(self) -> bool:
        return "d" in self.structure

    @property
    def range_ms(self) -> float:
        return max(RANGE_MS, self.max_ms)

    @cached_property
    def sign(self) -> float:
        """The sign of the gains."""
        sign = float(self.model.factors.direction[0])
        if sign == 0:
            raise InfeasibleError(
                "The plant has a zero at s = 0: no steady input moves its output, so no "
                "controller can hold a set-point."
            )
        return sign

    @cached_property
    def assumed_delay(self) -> float:
        """A delay to design for, where without any the gains would have no bound."""
        plant = self.model.factors
        bounded = plant.relative_degree > 1 + self.derivative or (plant.zeros.real > 0).any()
        if bounded or plant.delay[0] > 0 or self.sample_time:
            return 0.0
        poles = np.abs(plant.poles[plant.poles != 0])
        if not len(plant.rates()):
            raise InputError(
                "With neither a lag nor a delay, nothing limits the gains. "
                "Give the plant's delay, or the controller's sample time."
            )
        return float(ASSUMED_DELAY / (poles if len(poles) else plant.rates()).min())

    @property
    def extra_delay(self) -> float:
        """What the design adds to the plant's delay."""
        return self.sample_time / 2 if self.sample_time else self.assumed_delay

    def sampled(self, pid: PID) -> bool:
        """Whether, under `pid`, the sample time is too long to be taken as a mere delay."""
        dt = self.sample_time
        if not (dt and self.objective):
            return False
        return dt >= NEGLIGIBLE * pace(self.model.factors.delayed(dt / 2), pid).fast

    def factor(self, scenarios: Scenarios) -> Factors:
        """Plants as the design sees them."""
        return self.model.factor(scenarios).delayed(self.extra_delay)

    @property
    def draw_count(self) -> int:
        """How many plants to tune on. A tail needs more of them than a mean."""
        usual = 256 if self.risk.level else 128 if self.objective is None else 32
        return self.scenarios or usual

    def draws(self) -> Scenarios:
        """The plants to tune on."""
        return self._drawn(self.draw_count, self.seed, self.sampling)

    def fresh_draws(self, count: int = FRESH_DRAWS) -> Scenarios:
        """Plants that no tuning has seen, to score on."""
        return self._drawn(count, self.seed + FRESH_SEED, "sobol")

    def _drawn(self, count: int, seed: int, sampling: str) -> Scenarios:
        drawn = self.plant.draw(count, seed, sampling)
        if self.risk.level < 1:
            return drawn
        return {name: np.append(drawn[name], more) for name, more in self.plant.cover().items()}
