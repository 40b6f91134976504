"""What tuned gains must satisfy, checked apart from how they were found."""

from pidlab.tuning.constraints.statement import Constraints

__all__ = ["Constraints"]
