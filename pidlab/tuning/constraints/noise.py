"""The noise gain: how far a controller's output moves for each unit of sensor noise."""

from collections.abc import Callable

import numpy as np

from pidlab.compiled import Array
from pidlab.controllers.gains import Gains
from pidlab.controllers.law import backward_difference, transfer
from pidlab.tuning.problem import Problem

_ANGLES = np.concatenate([np.geomspace(1e-6, 0.3, 120)[:-1], np.linspace(0.3, np.pi, 40)])
"""Frequencies in radians a sample: on a log scale where a loop works, then evenly to the end."""


def noise_gain(loop: Problem, controller: int) -> Callable[[Gains], Array]:
    """From candidates to the noise gain of their `controller`, which holds `loop`."""
    if (dt := loop.sample_time) is None:
        # Continuous white noise has no finite size, so the gain at high frequency stands in.
        def at_high_frequency(gains: Gains) -> Array:
            derivative = abs(gains.kd) / np.maximum(gains.tf, 1e-300)
            return np.asarray((abs(gains.kp) + derivative)[:, controller])

        return at_high_frequency

    # White noise is spread evenly over the angles, by the trapezoidal rule. A log may show more.
    w, variances = _ANGLES / dt, np.gradient(_ANGLES) / np.pi
    variances[[0, -1]] /= 2
    if evidence := loop.evidence:
        w = np.append(w, evidence.noise_frequencies)
        variances = np.append(variances, evidence.noise_variances)
    plant = loop.model.factors.delayed(loop.hold_delay).response(w)[0]
    s = backward_difference(1j * w, dt)

    def in_closed_loop(gains: Gains) -> Array:
        kp, ki, kd, tf, _, _ = gains.table[:, controller].T[..., None]
        control = transfer(kp, ki, kd, tf, s)
        power = abs(control / (1 + control * plant)) ** 2
        return np.asarray(np.sqrt(power @ variances))

    return in_closed_loop
