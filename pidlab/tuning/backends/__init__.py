"""Two ways to measure how a loop answers a step, behind the one interface `Backend`."""

from pidlab.tuning.backends.base import Backend, StepMeasures
from pidlab.tuning.backends.continuous import ContinuousBackend
from pidlab.tuning.backends.simulated import SimulatedBackend

__all__ = ["Backend", "ContinuousBackend", "SimulatedBackend", "StepMeasures"]
