"""Say what the user should know about a fit that is good enough to keep."""

import numpy as np

from pidlab.identification.choice import Estimate
from pidlab.identification.signals import moves_constantly
from pidlab.logs import Log

_SETTLING_TAUS = 3  # A lag has covered 95 % of its response by then.
_FEW_ROWS = 3  # A response that takes fewer cannot show a delay and then a curve.
# The residual is worth a caution above this many times the noise,
_RESIDUAL_OVER_NOISE = 3
_RESIDUAL_SHARE = 0.01  # and this share of the measurement's range, since a log may have no noise.


def cautions(log: Log, found: Estimate, observed: float, rms: float, noise: float) -> list[str]:
    """Return the notes for a fit. `observed` is the time from the first move to the end."""
    form, (_, tau, delay) = found.regression.form, found.values
    notes = []
    if not form.at_rest:
        notes.append("The process was not at rest when the log began; the fit allows for that.")
    if form.integrating:
        notes.append(
            "The model is integrating: the measurement ramps. Within this log, a very slow lag "
            "would look the same, and would need much the same gains."
        )
    elif observed - delay < _SETTLING_TAUS * tau:
        notes.append(
            "The log ends before the response settles. A longer test would pin down the gain."
        )
    if tau + delay < _FEW_ROWS * log.sample_time:
        notes.append(
            "The response takes only a few rows. Sample faster to tell the lag from the delay."
        )
    if moves_constantly(log):
        notes.append(
            "The input moves in most rows. If the loop was in automatic, feedback can bias the "
            "fit: confirm it with a step in manual."
        )
    if rms > _RESIDUAL_OVER_NOISE * noise and rms > _RESIDUAL_SHARE * np.ptp(log.pv):
        notes.append(
            "The residual is well above the sensor noise: the process is disturbed, nonlinear or "
            "of higher order. The intervals are wider for it."
        )
    return notes
