import numpy as np
import pytest
from scipy.optimize import minimize

import pidlab as pl
from pidlab import FOPDT, Uncertain
from pidlab.solvers.least_squares import DampingSchedule, levenberg_marquardt
from pidlab.tuning import Problem, equation10
from pidlab.tuning.objective import Equation10
from tests import reference


def table_1(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        gain, tau, delay = 10 ** rng.uniform(-1, 1), rng.uniform(1, 10), 10 ** rng.uniform(-2, 1)
        spreads = dict(zip(("gain", "tau", "delay"), rng.uniform(0, 0.5, 3), strict=True))
        yield Uncertain(FOPDT(gain, tau, delay, rng.random() < 0.5), **spreads)


@pytest.mark.parametrize(
    ("plant", "gains", "cost"),
    [
        (FOPDT(1, 5, 5), (0.5, 0.05, 0.1), 10.9560913),
        (FOPDT(1, 5, 5, integrating=True), (0.05, 0, 0.1), 16.5666768),
    ],
)
def test_known_costs(plant, gains, cost):
    assert equation10.costs(plant.factors, gains, equation10.horizon(plant))[0, 0] == pytest.approx(
        cost, rel=2e-7
    )


@pytest.mark.parametrize("plant", [FOPDT(2, 3, 0.04), FOPDT(0.3, 1.5, 1.234, integrating=True)])
def test_a_delay_between_samples_is_interpolated(plant):
    gains, steps = (0.4, 0.02, 0.3), equation10.horizon(plant)
    errors, moves = reference.euler_errors(plant, gains, steps)
    expected = 0.1 * (errors @ errors + moves @ moves)
    assert equation10.costs(plant.factors, gains, steps)[0, 0] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("plant", "gains", "cost"),
    [
        (FOPDT(1, 5, 5), (1.2494, 0.14291, 2.2783), 6.77707),
        (FOPDT(-1, 5, 1, integrating=True), (-1.5227, -0.0015, -3.6987), 2.88341),
        (Uncertain(FOPDT(1, 5, 5), gain=0.1, tau=0.1, delay=0.1), (1.215, 0.1425, 2.29), 6.861),
    ],
)
def test_known_optima(plant, gains, cost):
    result = pl.tune(plant, objective="ise")
    assert result.cost == pytest.approx(cost, rel=1e-4)
    assert result.pid.gains[:3] == pytest.approx(gains, rel=0.01, abs=1e-4)


def test_table_1_is_within_a_per_cent_of_the_best_stable_gains_on_fresh_draws():
    gaps = []
    for plant in table_1(30):
        result = pl.tune(plant, objective="ise")
        problem, start = result.problem, result.pid.gains[:3]
        program, draws = equation10.Program.of(problem), problem.fresh_draws(256)[0]
        scale = np.maximum(start, np.array([1, 1e-3, 0.1]) * start[0])

        def cost(x, problem=problem, program=program, draws=draws, scale=scale):
            gains = abs(x) * scale
            return (
                equation10.fresh_costs(problem, gains, draws).mean()
                if program.holds(gains)
                else 1e99
            )

        best = minimize(cost, start / scale, method="Nelder-Mead", options={"maxfev": 100})
        gaps.append(cost(start / scale) / best.fun - 1)
    assert np.mean(gaps) < 0.01


def test_every_corner_is_stable_when_stepped_and_in_continuous_time():
    for plant in table_1(20):
        pid = pl.tune(plant, objective="ise").pid
        for corner in plant.corners():
            assert pl.analyze(corner, pid).stable
            errors = np.abs(reference.euler_errors(corner, pid.gains[:3], 20_000)[0])
            assert errors[-5000:].max() <= errors[:5000].max()


def test_the_stability_check_of_the_stepped_loop_finds_the_true_limit():
    for plant in (FOPDT(1, 1, 0.03), FOPDT(1, 2, 0.55), FOPDT(1, 1, 0.2, integrating=True)):
        program, shape = (
            equation10.Program.of(Problem(Uncertain(plant), Equation10())),
            np.array([1, 0.2, 0.01]),
        )
        limit = program.nearest_stable(100 * shape, 0.5 * shape)
        for factor, grows in ((0.99, False), (1.03, True)):
            errors = np.abs(reference.euler_errors(plant, factor * limit, 3000)[0])
            assert (errors[-300:].max() > errors[:300].max()) == grows


@pytest.mark.parametrize(
    ("structure", "zero"), [("pi", ["kd"]), ("pd", ["ki"]), ("p", ["ki", "kd"])]
)
def test_a_smaller_structure_leaves_terms_out_and_costs_more(structure, zero):
    plant = FOPDT(1, 5, 5)
    result = pl.tune(plant, objective="ise", structure=structure)
    assert [name for name in ("kp", "ki", "kd") if not getattr(result.pid, name)] == zero
    assert result.cost > pl.tune(plant, objective="ise").cost


def test_plain_draws_fit_their_own_sample_and_depend_on_the_seed():
    plant = Uncertain(FOPDT(1, 5, 5), gain=0.4, tau=0.4, delay=0.4)
    paper = {"objective": "ise", "sampling": "random", "scenarios": 100}
    first, second = pl.tune(plant, **paper), pl.tune(plant, seed=1, **paper)
    assert first.pid == pl.tune(plant, **paper).pid != second.pid
    own = equation10.fresh_costs(
        first.problem, [first.pid.gains, second.pid.gains], first.problem.draws()[0]
    )
    assert own[:, 0].mean() < own[:, 1].mean()


@pytest.mark.parametrize(
    "plant",
    [
        Uncertain(FOPDT(6.351, 6.156, 0.418), gain=0.093, tau=0.461, delay=0.037),
        Uncertain(FOPDT(5.375, 9.59, 0.336, integrating=True), gain=0.16, tau=0.411, delay=0.429),
    ],
)
def test_one_touchy_plant_among_plain_draws_does_not_stall_the_search(plant):
    guarded = pl.tune(plant, objective="ise").pid.gains
    for seed in range(60):
        result = pl.tune(plant, objective="ise", sampling="random", scenarios=100, seed=seed)
        own = equation10.fresh_costs(
            result.problem, [result.pid.gains, guarded], result.problem.draws()[0]
        )
        assert own[:, 0].mean() <= 1.001 * own[:, 1].mean()


@pytest.mark.parametrize("plant", [FOPDT(1, 1e6, 1), FOPDT(1, 0.01, 1), FOPDT(1, 0, 1)])
def test_a_plant_that_the_fixed_step_cannot_hold_is_refused(plant):
    with pytest.raises(pl.InputError, match="robust"):
        pl.tune(plant, objective="ise")


def test_the_optimiser_runs_in_plain_python_and_respects_bounds():
    def rosenbrock(x, _):
        r, j = np.array([10 * (x[1] - x[0] ** 2), 1 - x[0]]), np.array([[-20 * x[0], 10], [-1, 0]])
        return r @ r, j.T @ r, j.T @ j

    minimise, start, schedule = (
        levenberg_marquardt(rosenbrock),
        np.array([-1.2, 1]),
        DampingSchedule(evaluations=300),
    )
    assert minimise(start, np.full(2, -9.0), np.full(2, 9.0), None, schedule)[0] == pytest.approx(
        [1, 1]
    )
    bounded = minimise(start, np.full(2, -9.0), np.array([0.5, 9]), None, schedule)[0]
    assert bounded == pytest.approx([0.5, 0.25], abs=1e-3)
