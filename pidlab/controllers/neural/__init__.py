"""PID controllers whose gains a neural network sets at every sample."""
