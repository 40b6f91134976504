"""Wood and Berry's distillation column, and Luyben's way of tuning its two loops."""

import numpy as np
from scipy.optimize import brentq

from pidlab.analysis import analyze
from pidlab.analysis.openings import openings
from pidlab.controllers import PID
from pidlab.controllers.gains import Gains
from pidlab.plants import FOPDT, TransferMatrix


def wood_berry() -> TransferMatrix:
    """Top and bottom composition against reflux and steam. Time is in minutes."""
    return TransferMatrix(
        [
            [FOPDT(12.8, 16.7, 1), FOPDT(-18.9, 21, 3)],
            [FOPDT(6.6, 10.9, 7), FOPDT(-19.4, 14.4, 3)],
        ]
    )


def blt(matrix: TransferMatrix) -> tuple[PID, ...]:
    """Biggest log modulus tuning, for stable plants with delay.

    Each loop gets Ziegler and Nichols' PI settings. All are then detuned by one factor, until
    the peak of |W / (1 + W)| is 2 dB for each loop, where W = det(I + GC) - 1.
    """
    ultimate = []
    for k in matrix.loop_parts:
        model = matrix.models[k]
        trial = 1e-3 / model.frequency_response(0.0)[0].real
        gain = trial * analyze(model, PID(trial)).gain_margin
        ultimate.append((gain, analyze(model, PID(gain)).crossovers[-1]))
    speeds = [speed for _, speed in ultimate]
    whole = openings(matrix, matrix.factor(matrix.alone()), None)[0]
    difference = whole.return_difference(
        1j * np.geomspace(min(speeds) / 100, 10 * max(speeds), 3000)
    )

    def detuned(by: float) -> tuple[PID, ...]:
        return tuple(PID.from_ideal(g / 2.2 / by, 2 * np.pi / w / 1.2 * by) for g, w in ultimate)

    def excess(by: float) -> float:
        determinant = np.linalg.det(difference(Gains.of(detuned(by))))
        return float(20 * np.log10(abs(1 - 1 / determinant).max()) - 2 * len(ultimate))

    return detuned(brentq(excess, 1.5, 20))
