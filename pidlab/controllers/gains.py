"""The four numbers of a PID that decide its feedback, as an optimiser sees them."""

FILTER_RATIO = 10.0
"""The derivative time over the time constant of its filter: the textbooks' usual choice."""
