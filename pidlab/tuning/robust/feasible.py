"""Find gains that keep every promise, or show that there are none."""

from collections.abc import Callable

import numpy as np

from pidlab.analysis.sweep import sensitivity_peaks
from pidlab.errors import InfeasibleError
from pidlab.plants import Array
from pidlab.tuning.constraints import Promises
from pidlab.tuning.costs import step_costs
from pidlab.tuning.robust.guesses import candidates, ladder

LONGEST_FILTER = 20.0
"""How many times its usual length the derivative filter may grow, to meet a limit on noise."""

_FINALISTS = 6


def classical_start(promises: Promises, passes: Callable[[Array], bool]) -> Array | None:
    """A classical rule, detuned until it `passes` and is quiet enough, if one fits the plant."""
    for gains in ladder(promises.plants, promises.problem.structure):
        gains = _quietened(promises, gains)
        if promises.noise(gains[None])[0] <= 1 and passes(gains):
            return gains
    return None


def feasible_starts(promises: Promises) -> list[Array]:
    """One start from a classical rule or, where none fits, a few unlike ones from a wide search."""
    problem = promises.problem
    if (start := classical_start(promises, promises.kept)) is not None:
        return [start]
    nominal = promises.plants.take([0])
    options = candidates(nominal, problem.structure, 10.0)
    found: list[Array] = []
    misses = []
    for gains in options:
        gains = _quietened(promises, gains)
        peak = sensitivity_peaks(nominal, gains)[0] / problem.max_ms
        if peak <= 1 and promises.kept(gains):
            found.append(gains)
            if len(found) == _FINALISTS:
                break
        elif peak < np.inf:
            misses.append((peak, gains))
    if not found:
        return [_least_violation(promises, [g for _, g in sorted(misses, key=lambda m: m[0])])]
    if problem.integral:
        found.sort(key=lambda gains: float(step_costs(problem, nominal, gains)[0, 0]))
    shapes = np.log(np.maximum(found, 1e-300))
    return [found[0], found[int(np.abs(shapes - shapes[0]).sum(axis=1).argmax())]][: len(found)]


def _quietened(promises: Promises, gains: Array) -> Array:
    loud = gains[2] > 0 and promises.noise(gains[None])[0] > 1
    return gains * [1, 1, 1, LONGEST_FILTER / 4] if loud else gains


def _least_violation(promises: Promises, stable: list[Array]) -> Array:
    """Drive the worst limit down from the most promising starts. Raise if it stays broken."""
    from scipy.optimize import minimize

    problem = promises.problem

    def violation(gains: Array) -> float:
        worst = max(promises.peaks(gains).max(), promises.noise(gains[None])[0])
        # Overshoot is costly to find, so it only counts once the rest is close.
        if worst < 1.2:
            return float(max(worst, min(max(promises.overshoot(gains), 0.0) ** 0.05, 1.2)))
        return float(min(worst, 1e9))

    def moved(start: Array, x: Array) -> Array:
        kp, ki, kd = np.exp(np.clip(x, -15, 15))
        return np.asarray(start * [kp, ki, kd, kd / kp])

    def stop_when_met(intermediate_result: object) -> None:
        if intermediate_result.fun < 0.995:  # type: ignore[attr-defined]
            raise StopIteration

    starts = sorted(stable[:: max(len(stable) // 300, 1)], key=lambda g: promises.peaks(g).max())
    ends = []
    for start in starts[:3]:
        options = {"initial_simplex": 0.4 * np.eye(4, 3, -1), "maxfev": 400, "xatol": 3e-3}
        end = minimize(
            lambda x, start=start: violation(moved(start, x)),
            np.zeros(3),
            method="Nelder-Mead",
            options=options,
            callback=stop_when_met,
        )
        ends.append(moved(start, end.x))
        if promises.kept(ends[-1]):
            return ends[-1]
    name = problem.structure.upper()
    if not ends:
        raise InfeasibleError(
            f"No {name} controller was found that stabilises this plant. An unstable pole that is "
            "fast beside the delay, or near an inverse response, leaves a plant unstabilisable."
        )
    best = min(ends, key=violation)
    peaks = promises.peaks(best) * promises.limits
    nominal, worst = peaks[: promises.nominals].max(), peaks.max()
    if worst == np.inf:
        raise InfeasibleError(
            f"No {name} controller was found that stabilises every plant in the range. "
            "Narrow the uncertainty with a better test."
        )
    reached = [f"Ms {nominal:.3g} (limit {problem.max_ms:g})"]
    if not problem.plant.certain:
        reached.append(f"Ms {worst:.3g} in the range (limit {problem.range_ms:g})")
    if (limit := promises.objective.max_overshoot) and 1 < promises.overshoot(best) < 1e6:
        reached.append(f"{promises.overshoot(best) * limit:.3g} % overshoot (limit {limit:g})")
    if (limit := promises.objective.max_noise_gain) and promises.noise(best[None])[0] > 1:
        reached.append(
            f"noise gain {promises.noise(best[None])[0] * limit:.3g} (limit {limit:.3g})"
        )
    raise InfeasibleError(
        f"No {name} controller meets the limits on this plant. The nearest has "
        f"{', '.join(reached)}. Relax the limit that is broken, such as max_ms"
        f"{'' if problem.derivative else ', or allow a derivative term'}."
    )
