"""Tune interacting loops all together, each with its own PID."""

import numpy as np

from pidlab.controllers.gains import PIDs
from pidlab.errors import InfeasibleError
from pidlab.plants import TransferMatrix
from pidlab.plants.system import join
from pidlab.tuning.backends.simulated_steps import SimulatedSteps
from pidlab.tuning.problem import Problem
from pidlab.tuning.robust.continuous import linear_optimum
from pidlab.tuning.robust.simulated import SimulatedSearch

_SINGULAR = 1e-6
"""Niederlinski's index is one for loops that do not interact. Below this it is zero."""


def tune_matrix(problem: Problem) -> tuple[PIDs, SimulatedSteps]:
    """Search from the gains that are best for each loop alone."""
    assert isinstance(problem.system, TransferMatrix)
    _check_pairing(problem.system)
    search = SimulatedSearch(problem, tuple(map(linear_optimum, problem.loops)))
    return search.optimise(), search.backend.steps


def _check_pairing(matrix: TransferMatrix) -> None:
    gains = matrix.static_gains(join(matrix.alone(), matrix.cover()))
    niederlinski, *in_range = np.linalg.det(gains / gains.diagonal(0, 1, 2)[:, None]).real
    if abs(niederlinski) < _SINGULAR:
        raise InfeasibleError(
            "In the long run the inputs move the outputs in the same proportions, so no "
            "controller can hold all the set-points: the matrix of static gains is singular."
        )
    if min(np.multiply(in_range, niederlinski)) <= 0:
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
