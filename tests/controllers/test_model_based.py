import control
import numpy as np
import pytest

from pidlab.controllers.model_based.backstepping import backstepping_law
from pidlab.controllers.model_based.lqr import lqr_gain
from pidlab.controllers.model_based.smith import smith_law
from pidlab.learning.neural_pid.scoring import score
from pidlab.plants.benchmarks import Convection, Pendulum, TwoTanks
from pidlab.studies.guenther import benchmark


def test_the_lqr_gain_matches_python_control():
    a, b = Pendulum().state_space()
    expected = control.lqr(a, b, np.diag([100, 100, 0, 0]), 1)[0][0]
    assert lqr_gain(a, b, [100, 100, 0, 0]) == pytest.approx(expected)


def test_a_smith_predictor_that_cancels_the_lag_gives_a_delayed_first_order_response():
    task = benchmark("delay").task
    episode = task.episodes([0], 0, duration=8)
    episode.drive[..., 0] = 1.0
    law = smith_law(task.plant, [2.25, 2.5, 0, 0, 1, 0], task.dt, task.limits)
    y = score(task, law, episode, stride=1).samples[0, 0, :, 0]
    assert y == pytest.approx(1 - np.exp(-np.maximum(np.arange(800) / 100 - 1.8, 0)), abs=0.005)


def energy_rate(plant, law, energy, state):
    u, slope = np.zeros(1), np.zeros(len(state))
    law.act(law.parameters[0], None, 0, [2.0], state, u)
    plant.equations()["rates"](list(plant.parameters.values()), state, u, slope)
    return (energy(state + 1e-6 * slope) - energy(state - 1e-6 * slope)) / 2e-6


@pytest.mark.parametrize("seed", range(5))
def test_each_backstepping_law_makes_its_lyapunov_function_fall(seed):
    rng, free = np.random.default_rng(seed), (-np.inf, np.inf)

    def tanks(h):
        return (h[0] - 2) ** 2 + (h[1] - (h[0] ** 0.5 - 0.3 * (h[0] - 2) / 0.508) ** 2) ** 2

    def cancelling(x):
        return x[0] ** 2 + x[1] ** 2 + (x[2] - (11 * x[0] - 0.7 * x[1]) / (x[0] + 6)) ** 2

    def damping(x):
        return x[0] ** 2 / 10 + x[1] ** 2 + (x[2] - 0.3 * x[1] * (x[0] + 6)) ** 2

    for plant, energy, low in [
        (TwoTanks(), tanks, 0.5),
        (Convection(), cancelling, -4),
        (Convection(), damping, -9),
    ]:
        law = backstepping_law(plant, [0.3, 2], free, damping=energy is damping)
        for state in rng.uniform(low, 4, (20, len(plant.start))):
            assert energy_rate(plant, law, energy, state) < 0
