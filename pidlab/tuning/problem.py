"""One request to `tune`, checked, in the form in which every method receives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Controllers, Gains
from pidlab.errors import InfeasibleError, InputError, finite, one_of, positive, whole
from pidlab.plants import Factors, LinearPlant, Scenarios, System, UncertaintySet, as_system
from pidlab.plants.sobol import FRESH_SEED
from pidlab.plants.system import Batch, join
from pidlab.plants.uncertain import MAX_SCENARIOS, SAMPLINGS, at_rest
from pidlab.plants.uncertainty_set import RANGE_MS
from pidlab.simulation.closed_loop import NEGLIGIBLE_SAMPLE_TIME, ClosedLoop
from pidlab.simulation.time_scales import time_scales
from pidlab.tuning.evidence import Evidence
from pidlab.tuning.objective import Equation10, Objective, as_objective
from pidlab.tuning.risk import Risk

STRUCTURES = ("pid", "pi", "pd", "p")

HIGHEST_MS = 10.0
"""A limit above this is a slip: such a loop turns unstable on a gain error of 11 %."""

ASSUMED_DELAY = 0.02
"""The delay to design for, as a share of the dominant time constant, where gains have no bound."""

FRESH_DRAWS = 1024
_TAIL_DRAWS = 256  # The worst tenth is then 25 plants.


@dataclass(frozen=True)
class Problem:
    """The arguments of `tune`. Of several loops, `structure` is the first one's.

    A fit brings its `evidence`. If the user then names no structure, `structure_is_open` lets a
    method do without the derivative.
    """

    plant: UncertaintySet | System
    objective: Objective = field(default_factory=Objective)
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
    other_structures: tuple[str, ...] = ()
    evidence: Evidence | None = None
    structure_is_open: bool = False

    @classmethod
    def of(
        cls,
        plant: Any,
        *,
        objective: Any = "robust",
        structure: str | Sequence[str] | None = None,
        risk: Any = "mean",
        sample_time: float | None = None,
        mv_span: float | None = None,
        load: Any = None,
        setpoint: Any = None,
        **options: Any,
    ) -> Self:
        """Read the arguments as users give them. A fit brings its sample time and its noise."""
        objective = as_objective(objective)
        mv_span = None if mv_span is None else positive("mv_span", mv_span)
        evidence = plant.evidence(mv_span) if hasattr(plant, "evidence") else None
        has_limits = not isinstance(objective, Equation10)
        if evidence and has_limits and objective.max_noise_gain is None:
            objective = replace(objective, max_noise_gain=evidence.max_noise_gain)
        if sample_time is None:
            sample_time = getattr(plant, "sample_time", None)
        plant = plant if isinstance(plant, System) else at_rest(plant)
        first, *others = _structures(plant, "pid" if structure is None else structure)
        return cls(
            plant,
            objective,
            first,
            risk=Risk.parse(risk),
            sample_time=sample_time,
            load=_sizes("load", load),
            setpoint=_sizes("setpoint", setpoint),
            other_structures=tuple(others),
            evidence=evidence,
            structure_is_open=bool(structure is None and evidence and has_limits),
            **options,
        )

    def __post_init__(self) -> None:
        object.__setattr__(self, "structure", one_of("structure", self.structure, STRUCTURES))
        object.__setattr__(self, "sampling", one_of("sampling", self.sampling, SAMPLINGS))
        object.__setattr__(self, "max_ms", finite("max_ms", self.max_ms))
        if not 1 < self.max_ms <= HIGHEST_MS:
            raise InputError(
                f"max_ms must be above 1 and at most {HIGHEST_MS:g}, not {self.max_ms:g}. No real "
                "loop has an Ms of 1 or less; 1.4 is cautious and 2 is aggressive."
            )
        whole("seed", self.seed, 0, 2**62)
        if self.scenarios is not None:
            whole("scenarios", self.scenarios, 1, MAX_SCENARIOS)
        for name in ("sample_time", "closed_loop_time"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, positive(name, getattr(self, name)))
        if isinstance(self.objective, Equation10) and (self.multiloop or self._sized):
            raise InputError(
                '"ise" is McClement\'s equation 10: a unit step on one loop with no limits. '
                'For a squared error here, use objective=Objective("ise", step="setpoint").'
            )

    # The plant

    @property
    def multiloop(self) -> bool:
        """Whether the plant needs more than one controller."""
        return isinstance(self.plant, System)

    @cached_property
    def system(self) -> System:
        return as_system(self.plant)

    @property
    def uncertainty(self) -> UncertaintySet:
        """The plant of a single loop, with its range."""
        if isinstance(self.plant, System):
            raise InputError(f"This needs a single loop, not a {type(self.plant).__name__}.")
        return self.plant

    @property
    def model(self) -> LinearPlant:
        """The nominal plant of a single loop."""
        return self.uncertainty.model

    @property
    def summary(self) -> UncertaintySet:
        """The plant as the classical and neural rules see it: of a log, its first-order summary."""
        return self.evidence.summary if self.evidence else self.uncertainty

    @cached_property
    def loops(self) -> tuple["Problem", ...]:
        """The same request for each feedback loop, as if it were alone."""
        if not self.multiloop:
            return (self,)
        structures = (self.structure, *self.other_structures)
        return tuple(
            replace(self, plant=self.system.parts[part], structure=own, other_structures=())
            for part, own in zip(self.system.loop_parts, structures, strict=True)
        )

    @cached_property
    def sign(self) -> float:
        """The sign of a single loop's gains."""
        sign = float(self.model.factors.direction[0])
        if sign == 0:
            raise InfeasibleError(
                "The plant has a zero at s = 0: no steady input moves its output, so no "
                "controller can hold a set-point."
            )
        return sign

    # The controller

    @property
    def integral(self) -> bool:
        return "i" in self.structure

    @property
    def derivative(self) -> bool:
        return "d" in self.structure

    def without_derivative(self) -> Self:
        first, *others = (name.rstrip("d") for name in (self.structure, *self.other_structures))
        return replace(self, structure=first, other_structures=tuple(others))

    @property
    def lowest_weight(self) -> float:
        """The set-point weight b during a search. It is raised afterwards, as far as it can be."""
        return 1.0 if self.objective.step == "setpoint" or not self.integral else 0.0

    def signed(self, sizes: Array) -> Gains:
        """A single loop's candidates, from rows of (kp, ki, kd, tf) that have no sign."""
        kp, ki, kd, tf = np.atleast_2d(sizes).T[:4]
        sign = self.sign
        return Gains.single_loop(sign * kp, sign * ki, sign * kd, tf, self.lowest_weight)

    @cached_property
    def closed_loop(self) -> ClosedLoop:
        return ClosedLoop.of(self.system, self.sample_time, self.limits, self.rate_limit)

    # What the loop is like

    @property
    def _sized(self) -> bool:
        given = self.limits, self.rate_limit, self.load, self.setpoint
        return any(value is not None for value in given)

    @property
    def needs_simulation(self) -> bool:
        """Whether the cost is more than that of a unit step on one linear, continuous loop."""
        if isinstance(self.objective, Equation10):
            return False
        own_cost = self.objective.cost or self.objective.horizon
        return bool(self.multiloop or self._sized or own_cost or self.model.nonlinear)

    def is_digital(self, controllers: Controllers) -> bool:
        """Whether, under `controllers`, the sample time is too long to be taken as a mere delay."""
        if not self.sample_time or isinstance(self.objective, Equation10):
            return False
        if self.multiloop:
            return True
        (pid,) = Gains.of(controllers)[0]
        fast = time_scales(self.model.factors.delayed(self.hold_delay), pid).fast
        return self.sample_time >= NEGLIGIBLE_SAMPLE_TIME * fast

    @property
    def hold_delay(self) -> float:
        """Holding the output from one sample to the next delays it by half a sample."""
        return (self.sample_time or 0.0) / 2

    @cached_property
    def assumed_delay(self) -> float:
        """A delay to design a single loop for, where without any the gains would have no bound."""
        plant = self.model.factors
        bounded = plant.relative_degree > 1 + self.derivative or (plant.zeros.real > 0).any()
        if bounded or plant.delay[0] > 0 or self.sample_time:
            return 0.0
        poles, corners = np.abs(plant.poles[plant.poles != 0]), plant.corner_frequencies()
        if not len(corners):
            raise InputError(
                "With neither a lag nor a delay, nothing limits the gains. "
                "Give the plant's delay, or the controller's sample time."
            )
        return float(ASSUMED_DELAY / (poles if len(poles) else corners).min())

    @cached_property
    def assumed_delays(self) -> list[float]:
        """That delay for each part of the system: the delay of the actuator that drives it."""
        actuators = self.system.actuators
        return [
            self.loops[source].assumed_delay if source in actuators else 0.0
            for _, source in self.system.routes
        ]

    @property
    def design_delay(self) -> float:
        """What a design that takes a single loop as continuous adds to the plant's delay."""
        return self.hold_delay or self.assumed_delay

    def factor(self, scenarios: Scenarios) -> Factors:
        """A single loop's plants as such a design sees them."""
        return self.uncertainty.factor(scenarios).delayed(self.design_delay)

    # The range

    @property
    def range_ms(self) -> float:
        """The usual limit on Ms in a range, which also holds for a loop with others in manual."""
        return max(RANGE_MS, self.max_ms)

    def ms_limits(self, batch: Batch) -> Array:
        """The limit on Ms for each plant of the range in `batch`."""
        return self.system.ms_limits(batch, self.max_ms)

    def draws(self) -> Batch:
        """The plants to tune on. A tail needs more of them than a mean."""
        usual = _TAIL_DRAWS if self.risk.level else self.objective.usual_draws
        return self._drawn(self.scenarios or usual, self.seed, self.sampling)

    def fresh_draws(self, count: int = FRESH_DRAWS) -> Batch:
        """Plants that no tuning has seen, to score on."""
        return self._drawn(count, self.seed + FRESH_SEED, "sobol")

    def _drawn(self, count: int, seed: int, sampling: str) -> Batch:
        drawn = self.system.draw(count, seed, sampling)
        return join(drawn, self.system.cover()) if self.risk.level == 1 else drawn


def _structures(plant: UncertaintySet | System, given: Any) -> list[str]:
    """A structure for each feedback loop."""
    if not isinstance(plant, System):
        return [given]
    count, held = len(plant.loop_parts), plant.setpoints
    if isinstance(given, str):
        # An inner loop is fast and noisy, and seldom gains from a derivative.
        given = [given] * held + ["pi"] * (count - held)
    if not np.iterable(given) or len(given := list(given)) != count:
        raise InputError(f"Give one structure, or one for each of the {count} PID controllers.")
    structures = [one_of("structure", name, STRUCTURES) for name in given]
    if not all("i" in name for name in structures[:held]):
        raise InputError('A loop that holds a set-point here needs the structure "pi" or "pid".')
    return structures


def _sizes(name: str, given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    sizes = tuple(finite(name, size) for size in np.ravel(np.array(given, object)))
    if not sizes or not all(sizes):
        raise InputError(f"{name} is the size of a step to tune for, and cannot be zero.")
    return sizes
