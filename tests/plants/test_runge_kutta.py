import numpy as np
import pytest

from pidlab.compiled import step
from pidlab.controllers.law import pid_law
from pidlab.plants.runge_kutta import runge_kutta
from pidlab.simulation.observers import recorder
from pidlab.simulation.rollout import pairings, rollout, signals


@step
def lag(p, x, v, dx):
    dx[0] = (v[0] - x[0]) / p[0]


def open_loop(plant, load, steps=41):
    drive, idle = signals(plant, load=load), pid_law(np.zeros(6), 0.1)
    kept = rollout(plant, idle, recorder(steps), drive, pairings(len(plant.parameters)), steps)
    return kept[:, ::2]


def test_the_error_falls_sixteenfold_when_the_substeps_double():
    exact = 1 - np.exp(-np.arange(41) * 0.1 / 0.5)
    plants = (runge_kutta(lag, [0.5], [0.0], 0.1, substeps=n, delay=0.0) for n in (2, 4))
    coarse, fine = (abs(open_loop(plant, 1.0) - exact).max() for plant in plants)
    assert coarse / fine == pytest.approx(16, rel=0.1)


def test_a_delayed_plant_keeps_its_earlier_input_until_the_delay_has_passed():
    plant = runge_kutta(lag, [1.0], [2.0], 0.1, delay=[[1.0], [0.25]], earlier_input=2.0)
    assert open_loop(plant, 2.0) == pytest.approx(2.0)
    since = np.maximum(np.arange(41) * 0.1 - 1, 0)
    assert open_loop(plant, 3.0)[0] == pytest.approx(3 - np.exp(-since), abs=1e-6)
