"""Tune interacting loops, a cascade or feedforward."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pidlab.controllers import PID
from pidlab.controllers.loops import LeadLag
from pidlab.errors import InfeasibleError, InputError
from pidlab.plants import Array, Factors
from pidlab.plants.system import Network, TransferMatrix, join
from pidlab.simulation.closed_loop import Rig
from pidlab.simulation.time_scales import pace
from pidlab.tuning.design import Design
from pidlab.tuning.loops_result import LoopsTuning
from pidlab.tuning.objective import Objective
from pidlab.tuning.problem import Problem
from pidlab.tuning.stochastic import design_notes, stochastic
from pidlab.tuning.trial import Trial

MAX_LEAD = 10.0
"""The most that a feedforward block's lead may be, in lags: its gain for noise and for steps."""


def tune_network(network: Network, request: Problem, structure: str | Sequence[str]) -> LoopsTuning:
    """Tune `network` as `request` asks, with one `structure` or one for each PID."""
    count = len(network.own)
    if isinstance(structure, str):
        # An inner loop is fast and noisy, and seldom gains from a derivative.
        structure = [structure, "pi"] if network.wiring == "cascade" else [structure] * count
    if not np.iterable(structure) or len(structure) != count:
        raise InputError(f"Give one structure, or one for each of the {count} PID controllers.")
    loops = [
        replace(request, plant=network.parts[k], structure=own)
        for k, own in zip(network.own, structure, strict=True)
    ]
    if not all(loop.integral for loop in loops[: len(network.scales)]):
        raise InputError('A loop that holds a set-point here needs the structure "pi" or "pid".')
    rig = Rig.of(network, request.sample_time, request.limits, request.rate_limit)
    tuner = {"parallel": _decentralised, "cascade": _cascade, "feedforward": _feedforward}
    return tuner[network.wiring](rig, loops)


def _assumptions(rig: Rig, loops: Sequence[Problem]) -> tuple[str, ...]:
    named = zip(rig.network.names, loops, strict=False)
    return tuple(f"{name}: {design_notes(loop)[0]}" for name, loop in named if loop.assumed_delay)


def _decentralised(rig: Rig, loops: list[Problem]) -> LoopsTuning:
    """All loops together, from each one's own optimum."""
    assert isinstance(rig.network, TransferMatrix)
    _check_pairing(rig.network)
    design = Design(rig, loops, [loop.assumed_delay for loop in loops])
    return LoopsTuning(tuple(design.optimise()), design.trial, _assumptions(rig, loops))


def _check_pairing(matrix: TransferMatrix) -> None:
    gains = matrix.static_gains(join(matrix.alone(), matrix.cover()))
    niederlinski, *spread = np.linalg.det(gains / gains.diagonal(0, 1, 2)[:, None]).real
    if abs(niederlinski) < 1e-6:
        raise InfeasibleError(
            "In the long run the inputs move the outputs in the same proportions, so no "
            "controller can hold all the set-points: the matrix of static gains is singular."
        )
    if min(np.multiply(spread, niederlinski)) <= 0:
        raise InfeasibleError(
            "The matrix of static gains turns singular within the range, so no controller with "
            "integrals is stable on all of it. Narrow the gains' uncertainty with a better test."
        )
    relative = np.diag(matrix.relative_gains)
    unstable = any((model.factors.poles.real > 0).any() for model in matrix.models)
    if not unstable and min(niederlinski, relative.min()) < 0:
        raise InfeasibleError(
            f"This pairing cannot be made safe: its relative gains are {relative.round(2)} and "
            f"its Niederlinski index is {niederlinski:.3g}. With a negative one, the loops are "
            "unstable together or when one is in manual. Reorder the columns, so that the "
            "diagonal of relative_gains is positive and near one."
        )


def _plain(loop: Problem) -> Problem:
    """A loop that is to reject small loads, whatever the structure around it is asked to do."""
    assert loop.objective is not None
    objective = Objective(max_noise_gain=loop.objective.max_noise_gain)
    return replace(
        loop, objective=objective, limits=None, rate_limit=None, load=None, setpoint=None
    )


def _cascade(rig: Rig, loops: list[Problem]) -> LoopsTuning:
    """The inner loop first, since it also runs alone; then the outer on the closed inner loop."""
    outer, inner = loops
    pid = replace(stochastic(_plain(inner)).pid, b=1.0)
    plant = inner.model.factors.delayed(inner.extra_delay)
    lag = float(plant.delay[0] + pace(plant, pid).fast / 2)
    # For a first guess, the closed inner loop is a delay.
    guess = replace(outer, plant=outer.plant.delayed(lag))
    design = Design(rig, [guess], [0.0, inner.assumed_delay], [pid])
    return LoopsTuning(tuple(design.optimise()), design.trial, _assumptions(rig, [guess, inner]))


def _feedforward(rig: Rig, loops: list[Problem]) -> LoopsTuning:
    """The feedback as if it were alone; then the lead-lag, which cannot affect stability."""
    from scipy.optimize import minimize

    (loop,) = loops
    (gain, lag, delay), (effect, spread, warning) = (
        _summary(m.factors) for m in rig.network.models
    )
    ratio = effect / gain
    load = loop.load and (loop.load[0] * ratio,)
    alone = replace(loop, limits=rig.limits[0], rate_limit=rig.rates[0], load=load)
    feedback = stochastic(alone if rig.limited else loop)
    pid, unit = feedback.pid, pace(loop.model.factors, feedback.pid).fast

    def block(x: Array) -> LeadLag:
        slower = unit * (0.05 + x[0] ** 2)
        return LeadLag(-ratio, min(unit * x[1] ** 2, MAX_LEAD * slower), slower, unit * x[2] ** 2)

    def gains(x: Array) -> Array:
        return np.array([pid.gains, block(x).gains])

    # The ideal block, with what it cannot anticipate taken out of its lag.
    shortfall = max(delay - warning, 0.0)
    ideal = [max(spread - shortfall, lag / MAX_LEAD), lag, max(warning - delay, 0.0)]
    start = np.sqrt(np.maximum(ideal, 0) / unit)
    assert loop.objective is not None
    problem = replace(loop, objective=replace(loop.objective, step="load"))
    trial = Trial(rig, problem, gains(start))
    # Without the block the upset lasts longest, which sets the horizon.
    costs = trial.costs(trial.draws(), np.array([pid.gains, 0 * pid.gains]), 0.04)

    def cost(x: Array) -> float:
        return float(loop.risk(costs(gains(x)[None], block(x).delay))[0])

    simplex = start + np.eye(4, 3, -1) * (0.2 + 0.2 * start)
    options = {"initial_simplex": simplex, "xatol": 3e-3, "fatol": math.inf, "maxfev": 400}
    best = minimize(cost, start, method="Nelder-Mead", options=options).x
    blocks: tuple[PID | LeadLag, ...] = pid, block(np.where(abs(best) < 0.01, 0.0, best))
    return LoopsTuning(blocks, trial, _assumptions(rig, loops))


def _summary(plant: Factors) -> tuple[float, float, float]:
    """The static gain, the sum of the lags less that of the leads, and the delay."""
    zeros, poles = plant.zeros[0], plant.poles[plant.poles != 0]
    gain = (plant.gain[0] * np.prod(-zeros) / np.prod(-poles)).real
    return float(gain), float(((1 / zeros).sum() - (1 / poles).sum()).real), float(plant.delay[0])
