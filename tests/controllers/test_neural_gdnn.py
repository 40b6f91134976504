import numpy as np
import pytest

from pidlab.controllers.neural.gdnn import Gdnn, tanh
from pidlab.learning.neural_pid.scoring import score
from pidlab.studies.guenther import benchmark


def test_the_rational_tanh_is_close_everywhere():
    x = np.linspace(-20, 20, 801)
    assert [tanh(value) for value in x] == pytest.approx(np.tanh(x), abs=1e-4)


def test_the_gains_and_control_follow_the_equations_with_links_into_every_layer():
    links = np.array([[0, 0, 1], [7, 3, 2], [4, 8, 3], [5, 1, 1]])
    w = 0.4 * np.random.default_rng(1).standard_normal(31)
    task = benchmark("delay").task
    episode, law = task.episodes([0], 0, duration=4), Gdnn(links, w[None]).law(0.01, task.limits)
    samples = score(task, law, episode, stride=1, states=3).samples[0, 0]
    errors, history = episode.drive[0, :, 0] - samples[:, 0], [np.zeros(9)] * 3
    for y, error in zip(samples[:, 0], errors, strict=True):
        now = np.array([y, error, *np.zeros(7)])
        for (source, target, delay), weight in zip(links, w[27:], strict=True):
            now[target] += weight * history[-delay][source]
        now[2:6] = np.tanh(now[2:6] + w[:12].reshape(4, 3) @ [*now[:2], 1])
        now[6:] += w[12:27].reshape(3, 5) @ [*now[2:6], 1]
        history.append(now)
    gains = np.array(history[3:])[:, 6:]
    terms = np.column_stack(
        [errors, errors.cumsum() / 100, 100 * np.diff(errors, prepend=errors[0])]
    )
    assert samples[:, 2:] == pytest.approx(gains, abs=1e-5)
    assert samples[:, 1] == pytest.approx(np.clip((gains * terms).sum(1), -10, 10), abs=1e-4)
