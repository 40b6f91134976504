"""Solve a Pyomo model with the Ipopt inside the casadi wheel, so that pip installs everything."""

from typing import Any

import numpy as np
from scipy.sparse import csc_matrix

from pidlab.errors import InputError, require

casadi = require("casadi", "pyomo")
pyo = require("pyomo.environ", "pyomo")
_standard_form = require("pyomo.repn", "pyomo").generate_standard_repn

_QUIET = {"print_level": 0, "sb": "yes"}


class SolverError(InputError):
    """Ipopt stopped short of an optimum."""


def solve(model: Any, **options: Any) -> int:
    """Minimise `model` from its variables' values, and leave the optimum in them.

    The objective and the constraints may be at most quadratic. `options` are Ipopt's own.
    Returns the number of iterations.
    """
    variables = [v for v in model.component_data_objects(pyo.Var) if not v.fixed]
    constraints = list(model.component_data_objects(pyo.Constraint, active=True))
    (objective,) = model.component_data_objects(pyo.Objective, active=True)
    x = casadi.MX.sym("x", len(variables))
    place = {id(variable): i for i, variable in enumerate(variables)}
    problem = {
        "x": x,
        "f": int(objective.sense) * _to_casadi([objective.expr], x, place),
        "g": _to_casadi([constraint.body for constraint in constraints], x, place),
    }
    settings = {"ipopt": _QUIET | options, "print_time": False, "show_eval_warnings": False}
    solver = casadi.nlpsol("pyomo", "ipopt", problem, settings)
    low, high = _bounds(variables)
    least, most = _bounds(constraints)
    start = [variable.value or 0.0 for variable in variables]
    found = solver(x0=start, lbx=low, ubx=high, lbg=least, ubg=most)["x"].full().ravel()
    outcome = solver.stats()
    if outcome["return_status"] == "NonIpopt_Exception_Thrown":
        raise KeyboardInterrupt  # casadi catches Ctrl-C and reports it so.
    if not outcome["success"]:
        raise SolverError(
            f"Ipopt found no optimum: {outcome['return_status'].replace('_', ' ').lower()} after "
            f'{outcome["iter_count"]} iterations. Try method="stochastic".'
        )
    for variable, value in zip(variables, np.clip(found, low, high).tolist(), strict=True):
        variable.set_value(value, skip_validation=True)
    return int(outcome["iter_count"])


def _bounds(parts: list[Any]) -> tuple[list[float], list[float]]:
    low, high = [part.lb for part in parts], [part.ub for part in parts]
    return [-np.inf if b is None else b for b in low], [np.inf if b is None else b for b in high]


def _to_casadi(expressions: list[Any], x: Any, place: dict[int, int]) -> Any:
    """The expressions as one sparse matrix times the terms (x, 1, products of two x)."""
    size = len(place)
    products: dict[tuple[int, int], int] = {}
    rows: list[int] = []
    columns: list[int] = []
    values: list[float] = []
    for row, expression in enumerate(expressions):
        form = _standard_form(expression, quadratic=True)
        if form.nonlinear_expr is not None:
            raise InputError(f"Only quadratic models are supported, not {form.nonlinear_expr}.")
        pairs = [(place[id(a)], place[id(b)]) for a, b in form.quadratic_vars]
        columns += [place[id(variable)] for variable in form.linear_vars] + [size]
        columns += [products.setdefault(pair, size + 1 + len(products)) for pair in pairs]
        values += [*form.linear_coefs, form.constant, *form.quadratic_coefs]
        rows += [row] * (len(columns) - len(rows))
    shape = len(expressions), size + 1 + len(products)
    matrix = csc_matrix((values, (rows, columns)), shape, dtype=float)
    matrix.eliminate_zeros()
    terms = [x, 1]
    if products:
        terms.append(x[[i for i, _ in products]] * x[[j for _, j in products]])
    return casadi.densify(casadi.DM(matrix) @ casadi.vertcat(*terms))
