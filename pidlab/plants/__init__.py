"""Models of the process to be controlled, and of how well it is known."""

from pidlab.compiled import Array
from pidlab.plants.base import LinearPlant, Plant, Scenarios
from pidlab.plants.cascade import Cascade
from pidlab.plants.dynamics import Dynamics
from pidlab.plants.factors import Factors
from pidlab.plants.feedforward import Feedforward
from pidlab.plants.fopdt import FOPDT
from pidlab.plants.matrix import TransferMatrix
from pidlab.plants.plant_set import PlantSet
from pidlab.plants.spreads import Normal
from pidlab.plants.system import SingleLoop, System, as_system
from pidlab.plants.transfer import TransferFunction
from pidlab.plants.uncertain import Uncertain, as_uncertain
from pidlab.plants.uncertainty_set import UncertaintySet

__all__ = [
    "FOPDT",
    "Array",
    "Cascade",
    "Dynamics",
    "Factors",
    "Feedforward",
    "LinearPlant",
    "Normal",
    "Plant",
    "PlantSet",
    "Scenarios",
    "SingleLoop",
    "System",
    "TransferFunction",
    "TransferMatrix",
    "Uncertain",
    "UncertaintySet",
    "as_system",
    "as_uncertain",
]
