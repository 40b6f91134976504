"""The 133 plants of Åström and Hägglund's AMIGO test batch, tuned on equal terms.

The list comes from a public transcription and has not been checked against their paper.
"""

import numpy as np
import pandas as pd

from pidlab.api import tune
from pidlab.plants import TransferFunction
from pidlab.tuning.classical.equal_terms import at_the_limits

_LAGS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.3, 1.5, 2, 4, 6, 8, 10, 20, 50, 100, 200, 500)
_DELAYS = (0.01, 0.02, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
RULES = ("amigo", "simc-optimised")


def _lags(*times: float) -> list[float]:
    return list(np.poly([-time for time in times])[::-1])


def plants() -> dict[str, TransferFunction]:
    """The batch, by family and parameter."""
    tf, tenths = TransferFunction, [n / 10 for n in range(1, 12)]
    return {
        **{f"P1 T={t}": tf([1], _lags(t), 1) for t in (*_LAGS, 1000)},
        **{f"P2 T={t}": tf([1], _lags(t, t), 1) for t in (0.01, *_LAGS)},
        **{
            f"P3 T={t}": tf([1], _lags(1, t, t))
            for t in (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 2, 5, 10)
        },
        **{f"P4 n={n}": tf([1], _lags(*[1] * n)) for n in range(3, 9)},
        **{f"P5 a={a}": tf([1], _lags(1, a, a**2, a**3)) for a in tenths[:9]},
        **{f"P6 L={d}": tf([1], [1 - d, 1, 0], d) for d in _DELAYS},
        **{f"P7 T={t} L={d}": tf([t], _lags(t, 1 - d), d) for t in (1, 2, 5, 10) for d in _DELAYS},
        **{f"P8 a={a}": tf([-a, 1], _lags(1, 1, 1)) for a in tenths},
        **{
            f"P9 T={t}": tf([1], list(np.convolve([1, 1], [t * t, 1.4 * t, 1])))
            for t in tenths[:10]
        },
    }


def amigo_batch(max_ms: float = 1.6) -> pd.DataFrame:
    """For each plant: the optimiser's Ms and load IAE, and each rule's IAE within the same limits.

    Every controller has the same derivative filter.
    """
    rows = {}
    for name, plant in plants().items():
        ours = tune(plant, max_ms=max_ms)
        rows[name] = {"ms": ours.analysis.ms, "stochastic": ours.cost}
        for rule in RULES:
            rows[name][rule] = at_the_limits(tune(plant, rule, max_ms=max_ms)).cost
    return pd.DataFrame.from_dict(rows, orient="index")
