"""Find gains for one continuous loop that meet every constraint, or say why there are none."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pidlab.analysis.sweep import sensitivity_peaks
from pidlab.compiled import Array
from pidlab.controllers import PID
from pidlab.controllers.gains import TF, Gains, PIDs
from pidlab.errors import InfeasibleError
from pidlab.plants import Factors
from pidlab.tuning.constraints import Constraints
from pidlab.tuning.problem import HIGHEST_MS, Problem
from pidlab.tuning.robust.guesses import detuned_rules, wide_scan
from pidlab.tuning.robust.variables import LONGEST_FILTER

_FINALISTS = 6
"""The scan stops once so many of its gains meet the constraints, since each check is slow."""

_QUIETER = LONGEST_FILTER / 4
"""How much a noisy start's filter is lengthened: well on the way, with room to go further."""

# Where no gains of the scan pass, so many are ranked, and the best few are improved by a simplex.
_RANKED, _ATTEMPTS = 300, 3
_SIMPLEX = {"initial_simplex": 0.4 * np.eye(4, 3, -1), "maxfev": 400, "xatol": 3e-3}

_CLOSE = 1.2
"""Overshoot is slow to find, so it only counts once the other shares are below this."""

_MET = 0.995  # Clear of the limits, so that the search that follows has room to move.


def classical_start(constraints: Constraints, passes: Callable[[PIDs], bool]) -> PIDs | None:
    """A classical rule, detuned until it `passes` and is quiet enough, if one fits the plant."""
    problem = constraints.problem
    for pid in detuned_rules(problem, _nominal(problem)):
        pids = _quietened(constraints, pid)
        if constraints.noise_share(pids) <= 1 and passes(pids):
            return pids
    return None


def feasible_starts(constraints: Constraints) -> list[PIDs]:
    """One start from a classical rule or, where none fits, two unlike ones from a wide scan."""
    _check_signs(constraints.problem)
    if (start := classical_start(constraints, constraints.met)) is not None:
        return [start]
    problem, plant = constraints.problem, _nominal(constraints.problem)
    found: list[PIDs] = []
    misses: list[tuple[float, Array]] = []
    for row in wide_scan(problem, plant, HIGHEST_MS).of_controller(0):
        if problem.objective.max_noise_gain is not None:
            row = _quietened(constraints, PID(*row))[0].gains
        ms = sensitivity_peaks(plant, row)[0]
        if ms <= problem.max_ms and constraints.met(pids := (PID(*row),)):
            found.append(pids)
            if len(found) == _FINALISTS:
                break
        elif ms < math.inf:
            misses.append((ms, row))
    if not found:
        stable = [row for _, row in sorted(misses, key=lambda miss: miss[0])]
        sample = stable[:: max(len(stable) // _RANKED, 1)]
        return [_least_violation(constraints, [(PID(*row),) for row in sample])]
    found.sort(key=constraints.backends[0].cost)
    logs = np.log(np.maximum([abs(pid.gains[: TF + 1]) for (pid,) in found], 1e-300))
    most_unlike = found[int(np.abs(logs - logs[0]).sum(axis=1).argmax())]
    return [found[0], most_unlike][: len(found)]


def infeasible(constraints: Constraints, nearest: PIDs) -> InfeasibleError:
    """The error that says how near the constraints a search came."""
    problem = constraints.problem
    name = problem.structure.upper()
    if constraints.ms.shares(nearest).max() == math.inf:
        return InfeasibleError(
            f"No {name} controller was found that stabilises every plant in the range. "
            "Narrow the uncertainty with a better test."
        )
    return InfeasibleError(
        f"No {name} controller meets the limits on this plant. The nearest has "
        f"{constraints.shortfall(nearest)}. Relax the limit that is broken, such as max_ms"
        f"{'' if problem.derivative else ', or allow a derivative term'}."
    )


def _check_signs(problem: Problem) -> None:
    plants = problem.uncertainty.factor(problem.uncertainty.cover())
    if problem.integral and (contrary := int((plants.direction != problem.sign).sum())):
        raise InfeasibleError(
            f"No controller with an integral stabilises every plant in the range: the gain of "
            f"{contrary} of them has the other sign. Settle the sign with a better test."
        )


def _nominal(problem: Problem) -> Factors:
    return problem.model.factors.delayed(problem.design_delay)


def _quietened(constraints: Constraints, pid: PID) -> PIDs:
    too_loud = pid.kd and constraints.noise_share((pid,)) > 1
    return (replace(pid, tf=_QUIETER * pid.tf) if too_loud else pid,)


def _least_violation(constraints: Constraints, stable: list[PIDs]) -> PIDs:
    """Drive the worst share of a limit down from the best starts. Raise if it stays broken."""
    from scipy.optimize import minimize

    def violation(pids: PIDs) -> float:
        worst = max(constraints.ms.shares(pids).max(), constraints.noise_share(pids))
        if worst >= _CLOSE:
            return float(min(worst, 1e9))
        # Overshoot varies far more than Ms does, and this power puts it on a like scale.
        overshoot = max(constraints.overshoot_share(pids), 0.0) ** 0.05
        return float(max(worst, min(overshoot, _CLOSE)))

    def moved(start: PIDs, logs: Array) -> PIDs:
        kp, ki, kd = np.exp(np.clip(logs, -15, 15))
        return Gains.of(start).scaled(kp, ki, kd, tf=kd / kp)[0]

    def stop_when_met(intermediate_result: Any) -> None:
        if intermediate_result.fun < _MET:
            raise StopIteration

    ends = []
    for start in sorted(stable, key=lambda pids: constraints.ms.shares(pids).max())[:_ATTEMPTS]:
        end = minimize(
            lambda logs, start=start: violation(moved(start, logs)),
            np.zeros(3),
            method="Nelder-Mead",
            options=_SIMPLEX,
            callback=stop_when_met,
        )
        ends.append(moved(start, end.x))
        if constraints.met(ends[-1]):
            return ends[-1]
    if not ends:
        raise InfeasibleError(
            f"No {constraints.problem.structure.upper()} controller was found that stabilises this "
            "plant. An unstable pole that is fast beside the delay, or near an inverse response, "
            "leaves a plant unstabilisable."
        )
    raise infeasible(constraints, min(ends, key=violation))
