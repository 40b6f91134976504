"""Hold a textbook formula to the plants that a log allows: lower its gains, or refuse."""

from dataclasses import replace

import numpy as np

from pidlab.controllers import PID
from pidlab.errors import InfeasibleError
from pidlab.tuning.back_off import DETUNING, back_off, overall_gain
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.result import Tuning

_LOWER_GAINS = overall_gain(0.95 ** np.arange(1, 91))
"""In steps of 5 %, down to a hundredth. Below that, little is left of the rule."""

_SLOWER_LOOPS = np.array([[share, share**2, share, 1.0] for share in _LOWER_GAINS[:, 0]])
"""The integral time grows as the gain falls. An integrating loop would otherwise ring slowly."""


def held_to_the_log(result: Tuning[PID]) -> Tuning[PID]:
    """`result` if it keeps the limits on Ms and noise, or else the first lower gains that do.

    A formula sees only the first-order summary, and can be unstable on the plant behind it. Rules
    are spared the limit on overshoot.
    """
    problem, textbook = result.problem, result.pid
    unlimited = replace(problem.objective, max_overshoot=None)
    constraints = Constraints.of(replace(problem, objective=unlimited))
    if result.safe and constraints.noise_share((textbook,)) <= 1:
        return result

    worst, fault = result.peaks[1], "pass on too much noise"
    if worst == np.inf:
        fault = "are unstable on a plant that the log allows"
    elif not result.safe:
        fault = f"give an Ms of {result.peaks[0]:.2f} on the best fit and {worst:.2f} at worst"
    reason = (
        f"The rule's own gains (kp {textbook.kp:.4g}, ki {textbook.ki:.4g}, "
        f"kd {textbook.kd:.4g}) {fault}"
    )
    for retreats in (_LOWER_GAINS, _SLOWER_LOOPS, DETUNING):
        if found := back_off((textbook,), constraints.met, retreats):
            notes = (*result.notes, f"{reason}, so they were lowered.")
            if (lowered := replace(result, pid=found[0], notes=notes, by_formula=False)).safe:
                return lowered
    raise InfeasibleError(
        f"{reason}, and lowering them does not keep the limits. Use the default method, which "
        "tunes for more than the first-order summary."
    )
