"""The set of plants that a log allows, which has tighter limits on Ms than an assumed range."""

from pidlab.plants.plant_set import PlantSet

SET_MS, SET_OVER_NOMINAL = 2.0, 1.25
"""Any of these plants may be the real one, so each must be robust: the textbooks' upper end for Ms,
or this many times the limit on the best fit, if that is higher."""


class LoggedPlants(PlantSet):
    """The best fit to a log, and the plants that outline all that the log cannot rule out."""

    def usual_ms_limit(self, max_ms: float) -> float:
        return max(SET_MS, SET_OVER_NOMINAL * max_ms)
