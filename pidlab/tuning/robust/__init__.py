"""The default optimiser: the lowest cost within limits on Ms, overshoot and noise."""
