"""McClement et al.'s own objective, the squared error and moves of their equation 10."""

from pidlab.tuning.equation10.program import (
    CORNER_WEIGHT,
    DT,
    Program,
    StableRange,
    costs,
    fresh_costs,
    horizon,
)

__all__ = ["CORNER_WEIGHT", "DT", "Program", "StableRange", "costs", "fresh_costs", "horizon"]
