"""The first-order summary of a log: one gain, one lag and one delay, by plain least squares."""
