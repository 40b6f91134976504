from dataclasses import replace

import numpy as np
import pytest

import pidlab as pl
from pidlab.controllers.neural.gdnn import Gdnn
from pidlab.controllers.neural.law import summed_law
from pidlab.learning.neural_pid import Aprbs, Disturbance, Task, train
from pidlab.learning.neural_pid.paper import fit, jacobian
from pidlab.learning.neural_pid.scoring import score
from pidlab.studies.guenther import benchmark, shipped, stability

PLANT = pl.FOPDT(gain=-300, tau=40, delay=20)
OPTIONS = {"dt": 2, "duration": 900, "limits": (-1, 1), "setpoint": (0, 100)}


def test_an_aprbs_holds_uniform_levels_for_whole_tenths_of_the_longest_hold():
    signal = Aprbs(1, 3, longest_hold=5).draw(np.random.default_rng(0), 200_000, 0.05)
    holds = np.diff(np.flatnonzero(np.diff(signal)))
    assert set(holds) == set(range(10, 101, 10))
    assert (signal.min(), signal.mean(), signal.max()) == pytest.approx((1, 2, 3), abs=0.03)


def test_cells_share_their_set_points_and_the_noise_is_at_20_db():
    task = benchmark("delay").task
    clean, both = (task.episodes([cell] * 20, 5).drive for cell in (0, 3))
    assert np.array_equal(clean[..., 0], both[..., 0]) and not clean[..., 1:3].any()
    assert 10 * np.log10(np.mean(both[..., 0] ** 2) / both[..., 1].var()) == pytest.approx(20, 0.03)
    assert np.array_equal(np.flatnonzero(both[0, :, 2] == -5), np.arange(5000, 7500))


def test_a_loop_that_diverges_scores_infinity_and_not_nan():
    task = benchmark("delay").task
    law = summed_law([[1e30, 0, 0, 0, 1, 0]], task.dt, (-np.inf, np.inf))
    assert score(task, law, task.episodes([0], 0)).rmse.item() == np.inf


def test_each_episode_is_scored_on_its_own_plant():
    loose = pl.Uncertain(pl.FOPDT(1, 5, 1), gain=0.3)
    task = Task(loose, 0.5, 50, (-5, 5), (1.0,), (0.0,), Disturbance(0, 0))
    law = summed_law([[[kp, 0, 0, 0, 1, 0]] for kp in (0.5, 1)], task.dt, task.limits)
    final = score(task, law, task.episodes([0] * 3, 0), stride=1).samples[:, :, -1, 0]
    plant_gains = final / (1 - final) / [0.5, 1]  # A P controller settles at K kp / (1 + K kp).
    assert plant_gains[:, 0] == pytest.approx(plant_gains[:, 1], rel=1e-4)
    assert len(set(plant_gains[:, 0].round(3))) == 3


def test_scoring_leaves_later_simulations_of_the_same_size_as_they_were():
    plant, pid = pl.FOPDT(1, 5, 1), pl.PID(1, 0.2)
    task = Task(plant, 0.5, 50, (-5, 5), (1.0,), (0.0,), Disturbance(0, 0))

    def results():
        sampled = pl.tune(plant, structure="pi", sample_time=0.5)
        return pl.simulate(plant, pid).y.tolist(), pl.tune(plant).pid, sampled.pid

    before = results()
    for controllers in (1, 4):
        law = summed_law([[pid.gains]] * controllers, task.dt, task.limits)
        for episodes in (1, 2, 3):
            score(task, law, task.episodes([0] * episodes, 0))
            assert results() == before


def test_the_jacobian_matches_central_differences():
    task, network = benchmark("convection").task, shipped("convection").attempts[0].network
    episode, shifts = task.episodes([0], 0, duration=2), 1e-6 * np.eye(network.weights.size)
    laws = [network.law(task.dt, task.limits, network.weights + s * shifts) for s in (1, -1)]
    up, down = (score(task, law, episode, stride=1).samples[0, :, :, 0] for law in laws)
    expected = (up - down).T / 2e-6
    assert jacobian(task, network, episode)[1] == pytest.approx(expected, abs=1e-4 * expected.max())


def test_levenberg_marquardt_lowers_the_training_error():
    network = Gdnn.random(np.random.default_rng(3))
    history = fit(benchmark("two_tank").task, network, evaluations=25).history
    assert len(history) == 25 and history[-1] < 0.8 * history[0]


@pytest.fixture(scope="module")
def own():
    return pl.train_neural_pid(PLANT, **OPTIONS)


def test_a_plant_in_any_units_gets_a_stable_pid_and_a_network_that_improves_on_it(own):
    assert pl.analyze(PLANT, own.fixed[0]).ms < 3
    assert np.mean(list(own.improvement.values())) > 0.005
    loop, y, pipe = own.realtime(), 0.0, [0.0] * 10
    for _ in range(400):
        pipe.append(loop.update(70, y))
        y += (-300 * pipe.pop(0) - y) * (1 - np.exp(-2 / 40))
    assert y == pytest.approx(70, abs=1) and not loop.fallen_back


def test_a_seed_gives_the_same_network_and_leaves_the_global_generator_alone(own):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    loose = pl.Uncertain(PLANT, delay=0.1)
    one, two = (pl.train_neural_pid(loose, fixed=own.fixed, generations=5, **OPTIONS) for _ in "12")
    assert np.array_equal(one.law().parameters, two.law().parameters)
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_the_regulariser_keeps_the_frozen_poles_stable_for_longer():
    task, fixed = benchmark("delay").task, pl.NeuralPID.pretrained("delay").fixed
    task = replace(task, dt=0.05, duration=60, practice=60, disturbance=Disturbance(20, 15, -5))
    plain, regularised = (
        stability(task, train(task, fixed=fixed, generations=150, stability=weight).controller)
        for weight in (0, 30)
    )
    assert regularised.unstable.mean() < plain.unstable.mean() / 2


def test_training_refuses_a_plant_that_the_fixed_pid_drops():
    chosen = benchmark("pendulum")
    with pytest.raises(pl.InfeasibleError, match="does not hold"):
        train(chosen.task, fixed=[pl.PID(1), pl.PID(1)])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dt": 0}, "dt must be positive"),
        ({"duration": 1e9}, "20 to 100,000 samples"),
        ({"limits": (0, None)}, "finite"),
        ({"limits": (1, 2)}, "outside the limits"),
        ({"setpoint": (3, 1)}, "low, high"),
        ({"noise": [0.1, 0.1]}, "one of each"),
        ({"noise": -1}, "negative"),
        ({"generations": 0}, "generations"),
        ({"fixed": [(1, 2, 3)]}, "a PID for each"),
        ({"fixed": pl.PID(1, 1)}, "does not hold"),
    ],
)
def test_bad_input_is_refused_before_any_training(change, message):
    with pytest.raises(pl.InputError, match=message):
        pl.train_neural_pid(PLANT, **OPTIONS | change)
