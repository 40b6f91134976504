"""PID controllers whose gains a neural network sets at every sample."""

from pidlab.controllers.neural.controller import NeuralPID

__all__ = ["NeuralPID"]
