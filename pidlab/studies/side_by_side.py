"""Both papers' methods on the same plants: the two of Günther et al. that are stable alone.

McClement's tuners see a first-order model with a spread of 15 % on each parameter, and give one
fixed PID. Günther's controllers were trained on the exact plant.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from pidlab.api import tune
from pidlab.controllers import Law
from pidlab.errors import one_of
from pidlab.learning.neural_pid import CELLS, Task
from pidlab.learning.neural_pid.coding import fixed_law
from pidlab.learning.neural_pid.scoring import score
from pidlab.learning.neural_pid.search import TEST
from pidlab.plants import FOPDT, Array, TransferFunction, Uncertain
from pidlab.plants.benchmarks import TwoTanks
from pidlab.studies.guenther import benchmark, shipped
from pidlab.tuning.classical.reduction import half_rule

PLANTS = ("delay", "two_tank")
TUNERS = ("stochastic", "neural", "q")
SPREAD, RUNS = 0.15, 16


def first_order(name: str) -> FOPDT:
    """The model that McClement's tuners get. The tanks are linearised at their mean set-point."""
    task = benchmark(one_of("plant", name, PLANTS)).task
    if not isinstance(task.plant, TwoTanks):
        return FOPDT(**task.plant.parameters)
    num, den = task.plant.polynomials_about(task.setpoint_ranges.mean())
    return FOPDT(*half_rule(TransferFunction(num[0].tolist(), den.tolist()).factors)[:3])


@cache
def laws(name: str) -> dict[str, Law]:
    """Each method's controller for one plant."""
    task, model = benchmark(name).task, first_order(name)
    loose = Uncertain(model, gain=SPREAD, tau=SPREAD, delay=SPREAD)
    found = {method: fixed_law(task, (tune(loose, method).pid,)) for method in TUNERS}
    return found | {key: shipped(name).law(key) for key in ("retuned-pid", "neural-pid")}


def _task(name: str, change: float) -> Task:
    """The task on a plant whose gain, and delay if it has one, are `change` times the model's."""
    task = benchmark(name).task
    names = ("gain", "delay") if name == "delay" else ("pump",)
    plant = task.plant.replace(**{n: change * task.plant.parameters[n] for n in names})
    return replace(task, plant=plant)


def scores(name: str, change: float = 1.0) -> pd.DataFrame:
    """For each method, the mean RMSE and the control's RMS with both noise and disturbance."""
    task, rows = _task(name, change), {}
    episodes = task.episodes([CELLS.index("both")] * RUNS, (TEST, 1))
    for method, law in laws(name).items():
        found = score(task, law, episodes)
        rows[method] = {"rmse": found.rmse.mean(), "control": found.control.mean()}
    return pd.DataFrame.from_dict(rows, orient="index")


def episode(name: str, change: float = 1.0) -> tuple[Array, Array, dict[str, Array]]:
    """Times, the set-point, and each method's output in one episode with noise."""
    task, stride = _task(name, change), 10
    one = task.episodes([CELLS.index("noise")], (TEST, 1))
    outputs = {
        m: score(task, law, one, stride).samples[0, 0, :, 0] for m, law in laws(name).items()
    }
    steps = np.minimum(np.arange(len(outputs["q"])) * stride, one.steps - 1)
    return steps * task.dt, one.drive[0, steps, 0], outputs
