"""Simulate one episode of a benchmark, and keep its signals and gains for plotting."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pidlab.analysis.poles import frozen_poles, frozen_unstable
from pidlab.controllers import Law
from pidlab.controllers.neural.controller import NeuralPID
from pidlab.controllers.neural.law import summed_law
from pidlab.errors import non_negative, one_of
from pidlab.learning.neural_pid import CELLS, Disturbance, Task
from pidlab.learning.neural_pid.scoring import score
from pidlab.learning.neural_pid.search import TEST
from pidlab.learning.neural_pid.task import is_disturbed
from pidlab.learning.neural_pid.training import gain_rows, scheduled_gains
from pidlab.plants import Array
from pidlab.studies.guenther.contenders import shipped
from pidlab.studies.guenther.model_based import sees_every_state
from pidlab.studies.guenther.tasks import benchmark


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One episode. `setpoint` and the true `y` have a column for each output.

    `gains` has shape (samples, loops, 3 or 4), for (kp, ki, kd) and any filter time. It is empty
    for a model-based controller. `disturbed` is when the disturbance starts and stops, if it acts.
    """

    task: Task
    t: Array
    setpoint: Array
    y: Array
    u: Array
    gains: Array
    rmse: float
    fell: bool
    disturbed: tuple[float, float] | None

    @property
    def outcome(self) -> float | str:
        """The RMSE, or what went wrong."""
        return "diverged" if np.isinf(self.rmse) else "fell" if self.fell else self.rmse

    @property
    def final_error(self) -> float:
        """The largest error in the last tenth of the run."""
        return float(np.abs(self.setpoint - self.y)[-len(self.t) // 10 :].max())

    @cached_property
    def poles(self) -> Array:
        """The frozen closed-loop poles at every sample, the rightmost first."""
        return frozen_poles(self.task.plant, self.gains, self.y[:, 0])

    @cached_property
    def unstable(self) -> Array:
        """Whether any of those poles is unstable, at every sample."""
        return frozen_unstable(self.task.plant, self.gains, self.y[:, 0])

    def __repr__(self) -> str:
        outcome = self.outcome
        return f"Run({outcome if isinstance(outcome, str) else f'RMSE {outcome:.3g}'})"


def run(
    name: str,
    controller: str | NeuralPID = "neural-pid",
    cell: str = "disturbance",
    *,
    size: float = 1.0,
    seed: int = 0,
    task: Task | None = None,
) -> Run:
    """Run one of `CONTROLLERS`, or any neural PID, through a test episode of a benchmark.

    `size` scales the disturbance's load or, where it has none, its length. `task` replaces the
    benchmark's, to try the same controller on another plant.
    """
    task = task or benchmark(name).task
    upset, size = task.disturbance, non_negative("size", size)
    if upset.load:
        upset = replace(upset, load=size * upset.load)
    else:
        upset = replace(upset, length=size * upset.length)
    if isinstance(controller, NeuralPID):
        law, kind = controller.law(), "neural-pid"
    else:
        law, kind = shipped(name).law(controller), controller.lower()
    position = CELLS.index(one_of("cell", cell, CELLS))
    return _record(replace(task, disturbance=upset), law, kind, position, seed)


def open_loop(name: str, control: float = 0.0, duration: float = 20.0, nudge: float = 0.0) -> Run:
    """The plant with no controller, under a constant `control`, from its start plus `nudge`."""
    task = benchmark(name).task
    task = replace(task, duration=duration, disturbance=Disturbance(0, duration, control))
    idle = summed_law(np.zeros((task.loops, 6)), task.dt, task.limits)
    return _record(task, idle, "printed-pid", CELLS.index("disturbance"), 0, nudge)


def _record(task: Task, law: Law, kind: str, cell: int, seed: int, nudge: float = 0.0) -> Run:
    modelled, loops = kind.endswith("model-based"), task.loops
    episode = task.episodes([cell], (TEST, seed), reveal=modelled and sees_every_state(task))
    episode = episode._replace(plant=episode.plant._replace(state=episode.plant.state + nudge))

    # The paper's network keeps each loop's three gains first in its state. Ours has a layout of its
    # own, which the fixed PIDs share, and a model-based controller has no gains.
    plain_gains = 3 if kind == "paper-neural-pid" else 0
    scheduled = not (modelled or plain_gains)
    states = gain_rows(task) if scheduled else plain_gains * loops
    scores = score(task, law, episode, stride=1, states=states)
    samples = scores.samples[0, 0]
    if scheduled:
        gains = scheduled_gains(task, samples)
    else:
        gains = samples[:, loops + 1 :].reshape(len(samples), loops, plain_gains)
    upset = task.disturbance
    return Run(
        task,
        t=np.arange(len(samples)) * task.dt,
        setpoint=episode.drive[0, :, :loops],
        y=samples[:, :loops],
        u=samples[:, loops],
        gains=gains,
        rmse=scores.rmse.item(),
        fell=scores.fell.item(),
        disturbed=(upset.start, upset.start + upset.length) if is_disturbed(cell) else None,
    )
