"""First guesses at a single loop's gains, for an optimiser to start from."""

import math
from collections.abc import Iterator

import numpy as np

from pidlab.controllers import PID
from pidlab.controllers.gains import FILTER_RATIO, Gains
from pidlab.errors import InputError
from pidlab.plants import Factors
from pidlab.tuning.classical.amigo import amigo
from pidlab.tuning.classical.reduction import half_rule
from pidlab.tuning.classical.simc import simc
from pidlab.tuning.problem import Problem

_STRETCHES = [1.5**n for n in range(9)]
"""A rule is detuned by showing it a delay that is longer by each of these factors."""

# Integral and derivative times, as multiples of the inverse of the crossover frequency.
_INTEGRAL_TIMES = (0.02, 0.1, 0.25, 0.6, 1.5, 3, 6, 15, 60)
_DERIVATIVE_TIMES = (0.003, 0.03, 0.12, 0.3, 0.6, 1.2, 2.5, 6)

_SPEEDS_IN_A_DECADE, _MOST_SPEEDS = 8, 120
_HALF_TURN = 3.0  # No loop crosses over where its delay alone lags by this many radians.
_ABOVE, _BELOW = 30, 300  # How far past the plant's corner frequencies a crossover is tried.


def detuned_rules(problem: Problem, plant: Factors) -> Iterator[PID]:
    """A classical rule's gains, ever more detuned. Empty if no rule fits the plant."""
    try:
        model = half_rule(plant, 2 if problem.derivative and not plant.poles.all() else 1)
    except InputError:
        return
    for stretch in _STRETCHES if model.delay else ():
        # The search multiplies each gain, so a derivative must not start at zero.
        if model.integrating:
            kc, ti, td = simc(model, "pid", (2 * stretch - 0.5) * model.delay)
            td = max(td, 0.3 * model.delay)
        else:
            slower = model._replace(delay=stretch * model.delay)
            kc, ti, td = amigo(slower, "pid" if problem.derivative else "pi", None)
            kc, td = kc / stretch**0.3, max(td, 1e-4 * model.delay)
        ti, td = ti if problem.integral else math.inf, td if problem.derivative else 0.0
        yield PID(kc, kc / ti, kc * td, td / FILTER_RATIO, problem.lowest_weight)


def wide_scan(problem: Problem, plant: Factors, max_ms: float) -> Gains:
    """Gains of every shape and speed that keep `max_ms` at their crossover, the fastest first."""
    plant, corners = plant.times(problem.sign), plant.corner_frequencies()
    corners = corners if len(corners) else np.ones(1)
    high = _HALF_TURN / plant.delay[0] if plant.delay[0] else _ABOVE * corners.max()
    low = min(corners.min(), high) / _BELOW
    count = int(min(_SPEEDS_IN_A_DECADE * np.log10(high / low), _MOST_SPEEDS))
    speeds = np.geomspace(low, high, count)
    integral = _INTEGRAL_TIMES if problem.integral else (np.inf,)
    derivative = _DERIVATIVE_TIMES if problem.derivative else (0.0,)
    which, ti, td = (a.ravel() for a in np.meshgrid(range(count), integral, derivative))
    shape = 1 - 1j / ti + 1j * td / (1 + 1j * td / FILTER_RATIO)
    loop, w = shape * plant.response(speeds)[0, which], speeds[which]
    crossing = Gains.from_ideal(1 / abs(loop), ti / w, td / w)
    found = [crossing.take(abs(1 + loop / abs(loop)) > 1 / max_ms)]
    if not problem.integral:
        # Without an integral, the loop gain need not reach one at all.
        found += [found[0].scaled(kp=share, kd=share) for share in (0.3, 0.05, 1e-3)]
    if (plant.poles.real < 0).all():
        # A stable plant always takes gains that are small beside its largest response.
        kp = np.geomspace(0.3, 1e-3, 6) / abs(plant.response(np.append(speeds, corners))).max()
        reset = 1 / corners.min() if problem.integral else np.inf
        found.append(Gains.from_ideal(kp, reset, 0.01 / high if problem.derivative else 0.0))
    gains = Gains.join(*found)
    gains = gains.take(np.isfinite(gains.table).all(axis=(1, 2)))
    speed = (gains.ki if problem.integral else gains.kp)[:, 0]
    return problem.signed(gains.take(np.argsort(-speed, kind="stable")).of_controller(0))
