"""Each objective and each condition, against an optimiser and a simulation of the tests' own."""

import math

import control
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.signal import lfilter

import pidlab as pl
from tests import reference

PLANT = pl.FOPDT(1.5, 6, 2)
MOTOR = pl.FOPDT(2, 3, 1.4)


def controller(x, b=1.0):
    kp, ki, *kd = np.exp(x)
    return pl.PID(kp, ki, *kd, *[d / kp / 10 for d in kd], b=b)


def lowest(cost, limits, start):
    """The least cost that COBYLA finds where every entry of `limits` is positive."""
    found = minimize(
        lambda x: math.log(cost(controller(x))),
        np.log(start),
        method="COBYLA",
        constraints={"type": "ineq", "fun": lambda x: limits(controller(x))},
        options={"rhobeg": 0.3, "tol": 3e-3, "maxiter": 120},
    )
    assert min(limits(controller(found.x))) > -5e-3
    return math.exp(found.fun)


def digital(plant, pid, dt):
    """The held plant and the controller's two paths, as polynomials in 1/z."""
    whole, part = divmod(plant.delay, dt)
    pole, early = math.exp(-dt / plant.tau), math.exp((part - dt) / plant.tau)
    num = plant.gain * np.array([0] * (int(whole) + 1) + [1 - early, early - pole])
    change = np.poly1d([-1, 1]) / dt
    lag = pid.tf * change + 1
    back = pid.kp * change * lag + pid.ki * lag + pid.kd * change * change
    forward = pid.b * pid.kp * change * lag + pid.ki * lag
    return np.poly1d(num[::-1]), np.poly1d([-pole, 1]), back, forward, change * lag


def sampled(plant, pid, dt, step="load", horizon=120):
    """Times, errors and controls of the digital loop."""
    num, den, back, forward, below = digital(plant, pid, dt)
    t, closed = np.arange(0, horizon, dt), (den * below + num * back).c[::-1]
    paths = (num * below, -num * back) if step == "load" else (num * forward, den * forward)
    y, u = (lfilter(path.c[::-1], closed, np.ones(len(t))) for path in paths)
    return t, (step == "setpoint") - y, u


def digital_ms(plant, pid, dt):
    num, den, back, _, below = digital(plant, pid, dt)
    closed, z = den * below + num * back, np.exp(1j * np.linspace(1e-4, np.pi, 4000))
    return abs((den * below)(z) / closed(z)).max() if abs(closed.r).min() > 1 else math.inf


def ms(pid, plant=PLANT):
    return 1 / abs(1 + reference.loop_response(plant, pid, np.geomspace(0.02, 20, 1500))).min()


def score(objective, pid, plant=PLANT, dt=0.01):
    t, e, u = sampled(plant.replace(delay=plant.delay - dt / 2), pid, dt, objective.step)
    error = {"iae": abs(e), "ise": e**2, "itae": t * abs(e)}[objective.error]
    return np.trapezoid(error, t) + objective.move_penalty * abs(np.diff(u, prepend=0)).sum()


def overshoot(pid, b, plant=PLANT, dt=0.01):
    weighted = pl.PID(*pid.gains[:4], b=b)
    return (
        -100 * sampled(plant.replace(delay=plant.delay - dt / 2), weighted, dt, "setpoint")[1].min()
    )


@pytest.mark.parametrize(
    "objective",
    [
        *(pl.Objective(e, s) for e in ("iae", "ise", "itae") for s in ("load", "setpoint")),
        pl.Objective(move_penalty=8),
        pl.Objective("ise", "setpoint", move_penalty=1),
        pl.Objective("ise", max_overshoot=1),
        pl.Objective("ise", "setpoint", max_overshoot=2),
    ],
    ids=lambda o: f"{o.error}-{o.step}-{o.move_penalty}-{o.max_overshoot}",
)
def test_no_independent_search_does_better(objective):
    result, b = pl.tune(PLANT, objective=objective), objective.step == "setpoint"
    best = lowest(
        lambda pid: score(objective, pid),
        lambda pid: [1.6 - ms(pid), (objective.max_overshoot - overshoot(pid, b)) / 20],
        [0.7, 0.15, 0.4],
    )
    assert score(objective, result.pid) <= 1.01 * best
    assert result.cost == pytest.approx(score(objective, result.pid), rel=0.01)
    assert ms(result.pid) <= 1.6
    assert overshoot(result.pid, result.pid.b) <= objective.max_overshoot + 0.1


def test_a_limit_on_noise_binds_and_the_longer_filter_pays():
    objective = pl.Objective(max_noise_gain=3)
    pid = pl.tune(PLANT, objective=objective).pid
    assert 2.95 < pid.kp + pid.kd / pid.tf <= 3
    assert score(objective, pid) < 0.9 * score(objective, pl.tune(PLANT, structure="pi").pid)


@pytest.mark.parametrize(("risk", "tail"), [("mean", 1.0), (0.8, 0.2), ("worst", 0.0)])
def test_each_risk_is_minimised(risk, tail):
    objective = pl.Objective(step="setpoint", max_overshoot=None)
    loose = pl.Uncertain(PLANT, samples={"gain": (gains := np.linspace(0.8, 2.0, 10))})

    def summary(pid):
        costs = sorted(score(objective, pid, PLANT.replace(gain=g), 0.05) for g in gains)
        return np.mean(costs[-max(round(10 * tail), 1) :])

    result = pl.tune(
        loose, objective=objective, structure="pi", risk=risk, max_ms=2.5, scenarios=256
    )
    limits = lambda pid: [2.5 - ms(pid), 3 - ms(pid, PLANT.replace(gain=2))]  # noqa: E731
    assert summary(result.pid) <= 1.01 * lowest(summary, limits, [0.7, 0.15])
    assert result.cost == pytest.approx(summary(result.pid), rel=0.02)


@pytest.mark.parametrize("objective", ["ise", pl.Objective(step="setpoint", max_overshoot=None)])
def test_cvar_lowers_the_tail_on_fresh_draws_and_the_mean_pays(objective):
    loose = pl.Uncertain(pl.FOPDT(1, 5, 2), gain=0.25, tau=0.1, delay=0.1)
    mean, cvar = (
        np.sort(pl.tune(loose, objective=objective, risk=risk, max_ms=2).costs)
        for risk in ("mean", "cvar")
    )
    assert cvar[-102:].mean() < 0.99 * mean[-102:].mean() and cvar.mean() > mean.mean()


def test_an_own_cost_reaches_the_built_in_optimum():
    own = pl.tune(PLANT, objective=lambda run: run.itae)
    built_in = pl.tune(PLANT, objective=pl.Objective("itae", "setpoint", max_overshoot=None))
    assert own.cost == pytest.approx(built_in.cost, rel=0.01) and own.safe


def test_an_own_cost_may_have_no_slope_and_any_sign():
    def settling(run):
        return run.t[abs(run.error) > 0.02].max() - 100

    result = pl.tune(PLANT, objective=settling, structure="pi")
    grid = [pl.PID(p, p / ti) for p in np.linspace(0.5, 1.2, 15) for ti in np.linspace(4.5, 8, 15)]
    runs = [sampled(PLANT, pid, 0.05, "setpoint") for pid in grid if ms(pid) <= 1.6]
    assert result.analysis.settling_time <= 1.01 * min(t[abs(e) > 0.02].max() for t, e, _ in runs)
    assert result.cost + 100 == pytest.approx(result.analysis.settling_time, rel=0.02)


@pytest.mark.parametrize("dt", [0.1, 1, 5])
@pytest.mark.parametrize("structure", ["pi", "pid"])
def test_constraints_and_cost_hold_on_the_digital_loop(dt, structure):
    result = pl.tune(MOTOR, structure=structure, sample_time=dt)
    found = digital_ms(MOTOR, result.pid, dt)
    assert found <= 1.6 and result.digital.ms == pytest.approx(found, rel=2e-4)
    assert max(found, result.analysis.ms) > 1.59 and result.safe
    _, errors, _ = sampled(MOTOR, result.pid, dt, "setpoint")
    assert errors.min() >= -0.1
    run = pl.simulate(MOTOR, result.pid, dt=dt, horizon=120)
    assert run.error[: len(errors)] == pytest.approx(errors, abs=2e-3)
    t, errors, _ = sampled(MOTOR, result.pid, dt, horizon=300)
    assert result.cost == pytest.approx(np.trapezoid(abs(errors), t), rel=0.02)


@pytest.mark.parametrize("gain", [0.5, 1.5, 2.5, 4])
def test_digital_stability_agrees_with_python_control(gain):
    num, den, pid = [-0.5, 1], [1, 2.4, 3, 1.2, 0.1], pl.PID(0.2 * gain, 0.01, 0.4, tf=0.3)
    z = control.tf([1, 0], [1], 0.8)
    rate = (1 - 1 / z) / 0.8
    loop = control.tf(num, den).sample(0.8) / z * (pid.kp + pid.ki / rate + 0.4 / (0.3 + 1 / rate))
    found = pl.analyze(pl.TransferFunction(num, den, 0.8), pid, sample_time=0.8)
    assert found.stable == (abs(control.feedback(loop).poles()).max() < 1)
    peak = 1 / abs(1 + loop(np.exp(1j * np.linspace(1e-2, np.pi, 20_000)))).min()
    assert not found.stable or found.ms == pytest.approx(peak, rel=1e-3)


def limited(pid, dt=0.1, **limits):
    loop, y, u, pole = pid.realtime(dt, **limits), [0.0], [0.0] * 20, math.exp(-dt / 6)
    for _ in range(700):
        u.append(loop.update(1, y[-1]))
        y.append(pole * y[-1] + 1.5 * (1 - pole) * u[-21])
    return np.array(y)


@pytest.mark.parametrize("limits", [{"limits": (-0.8, 0.8)}, {"rate_limit": 0.08}])
def test_limits_are_part_of_the_tuning(limits):
    objective = pl.Objective(step="setpoint", max_overshoot=5)
    ours = pl.tune(
        PLANT, objective=objective, structure="pi", setpoint=1, sample_time=0.1, **limits
    )
    iae = lambda pid: np.trapezoid(abs(1 - limited(pid, **limits)), dx=0.1)  # noqa: E731
    best = lowest(
        iae,
        lambda pid: [
            1.6 - ms(pid, PLANT.replace(delay=2.05)),
            5 * (1.05 - limited(pid, **limits).max()),
            (5 - overshoot(pid, 1, PLANT.replace(delay=2.05))) / 20,
        ],
        [0.7, 0.1],
    )
    assert limited(ours.pid, **limits).max() <= 1.05 and iae(ours.pid) <= 1.01 * best
    assert ours.cost == pytest.approx(iae(ours.pid), rel=0.01)


def test_tuning_for_a_slow_valve_beats_ignoring_it():
    level, slow = pl.FOPDT(1, 1, 1, integrating=True), {"rate_limit": 0.02, "load": 0.5}
    runs = [
        pl.simulate(level, result.pid, setpoint=0, horizon=2000, **slow)
        for result in (pl.tune(level, **slow), pl.tune(level))
    ]
    aware, unaware = (float(run.iae) for run in runs)
    assert abs(runs[0].y[-200:]).max() < 1e-3 and aware < 0.7 * unaware


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"limits": (-1, 1)}, "size of the step"),
        ({"limits": (0, 100), "load": 5}, "not inside the limits"),
        ({"limits": (-1, 1), "setpoint": 1.8}, "too large for the actuator|not inside"),
        ({"limits": (1, -1), "load": 1}, "lower limit"),
        ({"load": 0}, "cannot be zero"),
        ({"objective": "ise", "rate_limit": 1}, "equation 10"),
        ({"objective": lambda run: run.y}, "return one number"),
        ({"objective": lambda run: run.speed}, "AttributeError"),
        ({"objective": lambda run: math.nan}, "finite number"),
    ],
)
def test_bad_requests_are_explained(given, message):
    with pytest.raises(pl.InputError, match=message):
        pl.tune(PLANT, **given)


def test_a_worst_case_with_creases_is_followed_to_its_optimum():
    objective = pl.Objective("itae", "setpoint", max_overshoot=None)
    loose = pl.Uncertain(pl.FOPDT(1, 10, 4), gain=0.2, tau=0.1, delay=0.1)
    tuned = [pl.tune(loose, objective=objective, max_ms=2, risk=r).pid for r in ("worst", 0.9)]
    worst, cvar = (
        max(score(objective, pid, plant, 0.05) for plant in loose.corners()) for pid in tuned
    )
    assert worst < cvar


def test_a_networks_gains_are_held_to_the_digital_loop():
    eased, refused = (pl.tune(MOTOR, "neural", sample_time=dt) for dt in (0.2, 1))
    assert eased.method == "neural" and digital_ms(MOTOR, eased.pid, 0.2) <= 1.6
    assert digital_ms(MOTOR, refused.pid, 1) <= 1.6


@pytest.mark.parametrize("controller", ["series", "arduino"])
def test_a_faceplates_gains_are_held_to_the_digital_loop(controller):
    advice = pl.recommend(pl.tune(MOTOR, sample_time=1), controller)
    assert digital_ms(MOTOR, advice.settings.pid, 1) <= 1.6
