"""McClement et al.'s stochastic program as they solved it: the extensive form, in Pyomo.

Every signal of every scenario at every step is a variable, and the loop's equations are the
constraints. Nothing here uses the rollout, so this is an independent check of the compiled solver.
"""

from typing import Any

import numpy as np
from scipy.signal import zpk2ss

from pidlab.controllers import PID
from pidlab.errors import InputError
from pidlab.plants import Array, Factors
from pidlab.solvers.ipopt import pyo, solve
from pidlab.tuning.equation10.optimiser import first_guess
from pidlab.tuning.equation10.program import DT, Program
from pidlab.tuning.objective import Equation10
from pidlab.tuning.problem import Problem
from pidlab.tuning.result import Tuning

MAX_VARIABLES = 650_000
"""About 3 GB, and a few minutes."""

GAINS = ("kp", "ki", "kd")

# The start satisfies every constraint, so Ipopt should not first push it away from the bounds.
IPOPT_OPTIONS = {"mu_init": 1e-5, "bound_push": 1e-8, "bound_frac": 1e-8, "max_iter": 300}


def pyomo(problem: Problem) -> Tuning:
    """Minimise the mean of equation 10 with Ipopt."""
    if not isinstance(problem.objective, Equation10):
        raise InputError(
            'The Pyomo model states only equation 10 of the paper. Add objective="ise" '
            '(--objective ise), or use method="stochastic" for gains with robust margins.'
        )
    if problem.risk.level:
        raise InputError('The Pyomo model minimises the mean. For a tail, use method="stochastic".')
    program = Program.of(problem)
    start = first_guess(problem, program)
    model = extensive_form(program, start)

    def minimise(weights: Array, _: Array) -> Array:
        model.weight.store_values(dict(enumerate(weights.tolist())))
        solve(model, **IPOPT_OPTIONS)
        return np.array([model.gain[name].value for name in GAINS])

    return Tuning(PID(*problem.sign * program.solve(minimise, start)), "pyomo", problem)


def extensive_form(program: Program, start: Array) -> Any:
    """One controller shared by every scenario, with all signals set to their values at `start`."""
    count = program.plants.size
    variables = count * program.steps * (program.plants.poles.shape[1] + 2)
    if variables > MAX_VARIABLES:
        raise InputError(
            f"{count:,} scenarios of {program.steps:,} steps make {variables:,} variables, and the "
            f'limit for Pyomo is {MAX_VARIABLES:,}. Use fewer scenarios, or method="stochastic".'
        )
    model = pyo.ConcreteModel()
    model.gain = pyo.Var(GAINS, within=pyo.NonNegativeReals)
    for name, value, upper in zip(GAINS, start.tolist(), program.upper.tolist(), strict=True):
        model.gain[name].value = value
        model.gain[name].setub(upper if upper < 1e20 else None)
        model.gain[name].fixed = upper == 0

    model.weight = pyo.Param(range(count), initialize=program.weights().tolist(), mutable=True)
    model.scenario = pyo.Block(range(count))
    for s, block in model.scenario.items():
        scenario(block, model.gain, program.plants.take([s]), program.steps)
    model.expected_cost = pyo.Objective(
        expr=sum(model.weight[s] * block.cost for s, block in model.scenario.items())
    )
    return model


def scenario(block: Any, gain: Any, plant: Factors, steps: int) -> None:
    """One plant's response to a unit step in the set-point, and its cost."""
    a, b, c = _state_space(plant)
    back, share = divmod(float(plant.delay[0]) / DT, 1)
    block.signals, block.equations = pyo.VarList(), pyo.ConstraintList()

    def signal(expression: Any) -> Any:
        """A new variable, constrained to equal `expression`."""
        variable = block.signals.add()
        variable.set_value(pyo.value(expression), skip_validation=True)
        block.equations.add(variable == expression)
        return variable

    x, integral, last_error, terms = [0.0] * len(a), 0.0, 1.0, []
    u: dict[float, Any] = {}
    for k in range(steps):
        error = 1 - _dot(c, x)
        integral = signal(integral + DT * error)
        slope = (error - last_error) / DT
        u[k] = signal(gain["kp"] * error + gain["ki"] * integral + gain["kd"] * slope)
        terms += [error**2, (u[k] - u.get(k - 1, 0.0)) ** 2]
        delayed = (1 - share) * u.get(k - back, 0.0) + share * u.get(k - back - 1, 0.0)
        x = [signal(x[i] + DT * (_dot(a[i], x) + b[i] * delayed)) for i in range(len(x))]
        last_error = error
    block.cost = pyo.Expression(expr=DT * pyo.quicksum(terms))


def _dot(row: list[float], x: list[Any]) -> Any:
    return sum(weight * value for weight, value in zip(row, x, strict=True) if weight)


def _state_space(plant: Factors) -> tuple[Any, Any, Any]:
    """x' = a x + b v and y = c x, in the form whose first state is the output, for good scaling."""
    a, b, c, _ = zpk2ss(plant.zeros[0], plant.poles[0], plant.gain[0])
    return a.T.real.tolist(), c[0].real.tolist(), b[:, 0].tolist()
