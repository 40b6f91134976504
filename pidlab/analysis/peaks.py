"""Ms, the peak of the sensitivity, at any opening of any system. It is infinite where unstable."""

import math

import numpy as np

from pidlab.analysis.openings import Opening, openings
from pidlab.analysis.sweep import sensitivity_peaks
from pidlab.analysis.winding import winding_peaks
from pidlab.compiled import Array
from pidlab.controllers.gains import Controllers, Gains
from pidlab.plants import System
from pidlab.plants.system import Batch
from pidlab.simulation.time_scales import system_time_scales


def peaks_at(opening: Opening, system: System, controllers: Controllers) -> Array:
    """Ms on each system of the opening's batch, by the quickest sweep that applies."""
    if opening.simple:
        return sensitivity_peaks(opening.plants[0], controllers[opening.loops[0]].gains)
    return winding_peaks(opening, Gains.of(controllers), system_time_scales(system, controllers))


def all_peaks(
    system: System, batch: Batch, controllers: Controllers, sample_time: float | None
) -> dict[str, Array]:
    """Ms on each system of `batch`, for every opening by name."""
    each = openings(system, system.factor(batch), sample_time)
    found = {opening.name: peaks_at(opening, system, controllers) for opening in each}
    for opening in each:
        if opening.encloses:
            inside = found[opening.encloses]
            found[opening.name] = np.where(inside < math.inf, found[opening.name], math.inf)
    return found
