"""Check our simulation against the paper's: Dormand-Prince, restarted at every sample."""

from dataclasses import replace

import numpy as np

from pidlab.controllers import Law
from pidlab.learning.neural_pid import Task
from pidlab.learning.neural_pid.scoring import score
from pidlab.plants import Array
from pidlab.studies.guenther.contenders import shipped


def dormand_prince(task: Task, law: Law, setpoints: Array, tolerance: float = 1e-9) -> Array:
    """The outputs of a benchmark plant's clean loop, from `solve_ivp` and plain Python."""
    from scipy.integrate import solve_ivp

    equations, constants = task.plant.equations(), list(task.plant.parameters.values())
    state, memory, inputs = np.array(task.plant.start), law.state[0].copy(), np.zeros(2)

    def rates(_: float, x: Array) -> Array:
        slopes = np.empty_like(x)
        equations["rates"](constants, x, inputs, slopes)
        return slopes

    outputs = np.empty_like(setpoints)
    for k, wanted in enumerate(setpoints):
        outputs[k] = state[: task.loops]
        law.act(law.parameters[0], memory, k, wanted, outputs[k], inputs)
        state = solve_ivp(rates, (0, task.dt), state, rtol=tolerance, atol=tolerance).y[:, -1]
        if "clamp" in equations:
            equations["clamp"](constants, state)
    return outputs


def integrator_gap(name: str, duration: float = 3.0) -> float:
    """The largest gap from Dormand-Prince under the printed PID, as a share of the peak."""
    contenders = shipped(name)
    task, law = replace(contenders.task, duration=duration), contenders.law("printed-pid")
    episode = task.episodes([0], 0)
    ours = score(task, law, episode, stride=1).samples[0, 0, :, : task.loops]
    theirs = dormand_prince(task, law, episode.drive[0, :, : task.loops])
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())
