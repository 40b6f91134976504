"""Train a neural PID: a small network that sets a PID's gains at every sample.

`task` says what the controller must do and draws *episodes* of it, which `scoring` simulates.
`search` finds the best fixed PID, `coding` lays out the networks around it, and `training` searches
among them. `own_plant` does all that in one call. `paper` is the method of Günther et al. instead.
"""

from pidlab.learning.neural_pid.own_plant import train_neural_pid
from pidlab.learning.neural_pid.task import CELLS, Aprbs, Disturbance, Task
from pidlab.learning.neural_pid.training import Training, train

__all__ = ["CELLS", "Aprbs", "Disturbance", "Task", "Training", "train", "train_neural_pid"]
