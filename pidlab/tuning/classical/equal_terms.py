"""Compare a classical rule with the optimiser on equal terms: at the same limits."""

from dataclasses import replace

import numpy as np

from pidlab.controllers import PID
from pidlab.tuning.back_off import back_off, overall_gain
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.objective import Equation10, Objective
from pidlab.tuning.result import Tuning

_SCALES = np.geomspace(240, 0.01, 90)
"""From far above a cautious rule's gain to far below a bold one's, in steps of 12 %."""

_FINE_SCALES = 24  # Between two of those, which ends within half a per cent of the limit.


def at_the_limits(result: Tuning[PID]) -> Tuning[PID]:
    """A rule's controller with its overall gain as high as the limits on Ms and noise allow.

    Rules aim at different values of Ms, and a bolder one would otherwise look better. They are
    spared the limit on overshoot. Where no gain meets the limits, the controller is unchanged.
    """
    objective = result.problem.objective
    objective = Objective() if isinstance(objective, Equation10) else objective
    met = Constraints.of(
        replace(result.problem, objective=replace(objective, max_overshoot=None))
    ).met
    if (rough := back_off((result.pid,), met, overall_gain(_SCALES))) is None:
        return result
    above = min(_SCALES[0] / _SCALES[1], _SCALES[0] * result.pid.kp / rough[0].kp)
    (pid,) = back_off(rough, met, overall_gain(np.geomspace(above, 1, _FINE_SCALES))) or rough
    note = f"The rule's gain is scaled by {pid.kp / result.pid.kp:.3g}."
    return replace(result, pid=pid, notes=(note,))
