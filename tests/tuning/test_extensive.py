import subprocess
import sys

import pytest

import pidlab as pl
from pidlab.tuning import equation10

pytest.importorskip("pyomo")
pytest.importorskip("casadi")

from pidlab.solvers import ipopt
from pidlab.tuning.equation10 import extensive

pyo = ipopt.pyo
QUICK = pl.FOPDT(2, 0.8, 0.25)


@pytest.mark.parametrize(
    ("plant", "options"),
    [
        (pl.Uncertain(QUICK, gain=0.3, delay=0.3), {"scenarios": 2}),
        (pl.Uncertain(QUICK, tau=0.2), {"scenarios": 3, "sampling": "random", "structure": "pi"}),
        (pl.FOPDT(-0.5, 1, 0.33, integrating=True), {}),
        (pl.FOPDT(1, 1, 0), {"sample_time": 0.3}),
        (pl.TransferFunction([-0.3, 1], [0.25, 1, 1], 0.1), {}),
    ],
)
def test_ipopt_and_the_compiled_solver_find_the_same_cost(plant, options):
    theirs = pl.tune(plant, "pyomo", objective="ise", **options)
    ours = pl.tune(plant, objective="ise", **options)
    program = equation10.Program.of(ours.problem)
    gains = [ours.problem.sign * result.pid.gains for result in (theirs, ours)]
    costs = program.weights() @ equation10.costs(program.plants, gains, program.steps)
    assert costs[0] == pytest.approx(costs[1], rel=1e-3)
    assert theirs.method == "pyomo" and theirs.analysis.stable
    assert options.get("structure") != "pi" or theirs.pid.kd == 0


@pytest.mark.parametrize(
    ("integrating", "gains", "cost"),
    [(False, [0.5, 0.05, 0.1], 10.9560913), (True, [0.05, 0, 0.1], 16.5666768)],
)
def test_the_model_starts_feasible_at_the_known_cost(integrating, gains, cost):
    problem = pl.tune(pl.FOPDT(1, 5, 5, integrating), objective="ise").problem
    model = extensive.extensive_form(equation10.Program.of(problem), pl.PID(*gains).gains[:3])
    assert pyo.value(model.expected_cost) == pytest.approx(cost, rel=1e-7)
    assert max(abs(equation.slack()) for equation in model.scenario[0].equations.values()) < 1e-9


def test_a_failed_solve_is_an_error(monkeypatch):
    monkeypatch.setitem(extensive.IPOPT_OPTIONS, "max_iter", 1)
    with pytest.raises(ipopt.SolverError, match="maximum iterations"):
        pl.tune(QUICK, "pyomo", objective="ise")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, 'objective="ise"'),
        ({"objective": "ise", "risk": "cvar"}, "minimises the mean"),
        ({"objective": "ise", "scenarios": 5000}, "limit for Pyomo"),
    ],
)
def test_what_the_model_cannot_do_is_refused(options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.tune(pl.Uncertain(QUICK, gain=0.1), "pyomo", **options)


def test_a_missing_extra_names_the_command():
    script = (
        "import sys; sys.modules['casadi'] = None; import pidlab as pl;"
        "pl.tune(pl.FOPDT(1, 1, 1), 'pyomo', objective='ise')"
    )
    stderr = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert 'pip install ".[pyomo]"' in stderr.splitlines()[-1]


def test_the_adapter_solves_a_closed_form_and_refuses_what_it_cannot():
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(initialize=0.1), pyo.Var(bounds=(None, 0.6))
    model.disc = pyo.Constraint(expr=model.x**2 + model.y**2 <= 1)
    model.total = pyo.Objective(expr=model.x + model.y, sense=pyo.maximize)
    ipopt.solve(model)
    assert (model.x.value, model.y.value) == pytest.approx((0.8, 0.6), abs=1e-6)
    model.far = pyo.Constraint(expr=model.x >= 2)
    with pytest.raises(ipopt.SolverError, match="infeasible"):
        ipopt.solve(model)
    model.wave = pyo.Constraint(expr=pyo.sin(model.x) == 0)
    with pytest.raises(pl.InputError, match="quadratic"):
        ipopt.solve(model)
