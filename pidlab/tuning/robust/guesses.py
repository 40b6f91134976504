"""First guesses for an optimiser."""

from collections.abc import Iterator

import numpy as np

from pidlab.controllers.gains import FILTER_RATIO
from pidlab.errors import InputError
from pidlab.plants import Array, Factors
from pidlab.tuning.classical.reduction import half_rule
from pidlab.tuning.classical.rules import amigo, parallel, simc

# Integral and derivative times, as multiples of the inverse of the crossover frequency.
_INTEGRAL_TIMES = (0.02, 0.1, 0.25, 0.6, 1.5, 3, 6, 15, 60)
_DERIVATIVE_TIMES = (0.003, 0.03, 0.12, 0.3, 0.6, 1.2, 2.5, 6)


def ladder(plant: Factors, structure: str) -> Iterator[Array]:
    """A classical rule's (kp, ki, kd, tf), ever more detuned. Empty if no rule fits the plant."""
    try:
        model = half_rule(plant, 2 if "d" in structure and not plant.poles.all() else 1)
    except InputError:
        return
    for stretch in (1.5**n for n in range(9 if model.delay else 0)):
        if model.integrating:
            kc, ti, td = simc(model, "pid", (2 * stretch - 0.5) * model.delay)
            td = max(td, 0.3 * model.delay)
        else:
            rule = "pid" if "d" in structure else "pi"
            kc, ti, td = amigo(model._replace(delay=stretch * model.delay), rule, None)
            kc, td = kc / stretch**0.3, max(td, 1e-4 * model.delay)
        yield parallel(
            kc, ti if "i" in structure else np.inf, td * ("d" in structure), FILTER_RATIO
        )


def candidates(plant: Factors, structure: str, max_ms: float) -> Array:
    """Rows of (kp, ki, kd, tf) of every shape and speed that have a phase margin, fastest first."""
    rates = plant.rates() if len(plant.rates()) else np.ones(1)
    high = 3 / plant.delay[0] if plant.delay[0] else 30 * rates.max()
    low = min(rates.min(), high) / 300
    speeds = np.geomspace(low, high, int(min(8 * np.log10(high / low), 120)))
    integral = _INTEGRAL_TIMES if "i" in structure else (np.inf,)
    derivative = _DERIVATIVE_TIMES if "d" in structure else (0.0,)
    which, ti, td = (a.ravel() for a in np.meshgrid(range(len(speeds)), integral, derivative))
    w = speeds[which]
    shape = 1 - 1j / ti + 1j * td / (1 + 1j * td / FILTER_RATIO)
    loop = shape * plant.response(speeds)[0, which]
    rows = parallel(1 / abs(loop), ti / w, td / w, FILTER_RATIO).T
    rows = rows[abs(1 + loop / abs(loop)) > 1 / max_ms]
    if "i" not in structure and len(rows):
        # Without an integral, the loop gain need not reach one at all.
        rows = np.concatenate([rows * [cut, 0, cut, 1] for cut in (1, 0.3, 0.05, 1e-3)])
    if (plant.poles.real < 0).all():
        # A stable plant always takes gains that are small beside its largest response.
        kp = np.geomspace(0.3, 1e-3, 6) / abs(plant.response(np.append(speeds, rates))).max()
        reset = 1 / rates.min() if "i" in structure else np.inf
        lead = np.full(len(kp), 0.01 / high * ("d" in structure))
        rows = np.concatenate([rows, parallel(kp, reset, lead, FILTER_RATIO).T])
    rows = rows[np.isfinite(rows).all(axis=1)]
    return np.asarray(rows[np.argsort(-rows[:, int("i" in structure)], kind="stable")])
