import ctypes
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm

import pidlab as pl
from pidlab.controllers.neural.controller import PRETRAINED
from pidlab.controllers.neural.law import RETURN_SAMPLES
from pidlab.plants.benchmarks import Pendulum
from pidlab.studies.guenther import benchmark, run
from pidlab.weights_file import save_weights


def replay(loop, setpoints, readings):
    pairs = zip(np.squeeze(setpoints), np.squeeze(readings), strict=True)
    return np.array([loop.update(r, y) for r, y in pairs])


@pytest.mark.parametrize("name", PRETRAINED)
def test_real_time_gives_the_outputs_of_the_rollout(name):
    simulated, loop = run(name), pl.NeuralPID.pretrained(name).realtime()
    outputs = replay(loop, simulated.setpoint[:1500], simulated.y[:1500])
    assert outputs == pytest.approx(simulated.u[:1500], abs=1e-6)
    assert loop.gains == pytest.approx(simulated.gains[1499, :, :3], abs=1e-6)


@pytest.mark.parametrize("name", PRETRAINED)
def test_the_c_file_gives_the_outputs_of_python_through_faults(name, build_c):
    controller, simulated = pl.NeuralPID.pretrained(name), run(name, cell="both")
    wanted, readings = simulated.setpoint[:1200], simulated.y[:1200].copy()
    readings[[0, 300, 301, 600, 900], 0] = math.nan, math.nan, math.inf, 1e3, 1e308
    library = build_c(controller.to_c("unit"), "-lm")
    library.unit_update.restype = ctypes.c_double
    memory, loop = ctypes.create_string_buffer(4096), controller.realtime(0.5)
    library.unit_init(memory, ctypes.c_double(0.5))
    for r, y in zip(wanted, readings, strict=True):
        output = library.unit_update(memory, *map(ctypes.c_double, [*r, *y]))
        assert output == pytest.approx(loop.update(r.squeeze(), y.squeeze()), abs=1e-6)
        assert library.unit_fallen_back(memory) == loop.fallen_back


def test_with_a_silent_network_it_is_the_real_time_pid():
    trained = pl.NeuralPID.pretrained("delay")
    network = trained.network | {key: 0 * trained.network[key] for key in ("output", "settings")}
    silent = replace(trained, network=network, limits=(-2.0, 2.0))
    rng = np.random.default_rng(0)
    signals = rng.uniform(0, 1, 20).repeat(100), np.sin(np.arange(2000) / 90)
    expected = replay(trained.fixed[0].realtime(trained.dt, silent.limits, output=0.3), *signals)
    assert 0.1 < np.mean(abs(expected) == 2) < 0.9
    assert replay(silent.realtime(0.3), *signals) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("fault", [(0.5, math.nan), (math.inf, 0.4), (0.5, 50.0), (7.0, 0.4)])
def test_it_falls_back_without_a_bump_and_later_returns(fault):
    controller = pl.NeuralPID.pretrained("delay")
    loop, fixed = controller.realtime(), controller.fixed[0].gains[:3]
    before = [loop.update(0.5, 0.4) for _ in range(50)][-1]
    assert not loop.fallen_back and loop.gains[0] != pytest.approx(fixed)
    assert loop.update(*fault) == pytest.approx(before, abs=1e-9)
    assert loop.fallen_back and loop.held == (not math.isfinite(sum(fault)))
    if loop.held:
        assert loop.update(0.5, 0.3) == pytest.approx(before, abs=1e-9)
    assert loop.gains[0] == pytest.approx(fixed)
    replay(loop, [0.5] * (RETURN_SAMPLES + 5), [0.4] * (RETURN_SAMPLES + 5))
    assert not loop.fallen_back


def test_the_fixed_pid_controls_the_plant_at_a_set_point_outside_training():
    loop, y, pipe = pl.NeuralPID.pretrained("delay").realtime(), 0.0, [0.0] * 180
    for _ in range(6000):
        pipe.append(loop.update(3.0, y))
        y += (0.4 * pipe.pop(0) - y) * 0.01 / 0.9
    assert loop.fallen_back and y == pytest.approx(3, abs=0.01)


def test_the_pendulum_stays_up_through_noise_and_lost_readings():
    (a, b), rng = Pendulum().state_space(), np.random.default_rng(0)
    moved = expm(0.01 * np.block([[a, b], [np.zeros((1, 5))]]))[:4]
    loop, x, fallen_back = pl.NeuralPID.pretrained("pendulum").realtime(), [0, 0.1, 0, 0], 0
    for k in range(6000):
        reading = x[:2] + rng.normal(0, 0.005, 2) + (math.nan if k % 300 == 20 else 0)
        x = moved @ [*x, loop.update(0, reading)]
        fallen_back += loop.fallen_back
        assert abs(x[:2]).max() < 0.3
    assert 1500 < fallen_back < 2500


@pytest.mark.parametrize("setpoint", [0.05, 0.5, 0.95, 1.0])
def test_a_long_hold_leaves_no_offset(setpoint):
    task = replace(benchmark("delay").task, duration=500, setpoints=(setpoint,))
    assert run("delay", task=task).final_error < 1e-3


def test_the_integral_does_not_wind_up():
    loop = pl.NeuralPID.pretrained("delay").realtime()
    assert replay(loop, [5.0] * 20_000, [0.0] * 20_000)[-1] == 10
    assert replay(loop, [5.0] * 100, [5.5] * 100)[-1] < 10


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.floats(-0.1, 0.1), st.floats() | st.floats(-9, 9)), max_size=40))
def test_any_readings_keep_the_output_and_the_gains_within_their_bounds(samples):
    controller = pl.NeuralPID.pretrained("convection")
    loop, (low, high) = controller.realtime(), controller.gain_bounds
    for setpoint, reading in [(0.0, 1.0), *samples]:
        assert -100 <= loop.update(setpoint, reading) <= 100
        assert (low - 1e-9 <= loop.gains).all() and (loop.gains <= high + 1e-9).all()


def test_the_pendulum_takes_a_pair_and_refuses_anything_else():
    first, second = (pl.NeuralPID.pretrained("pendulum").realtime() for _ in range(2))
    assert first.update(0, (0.0, 0.01)) == second.update([0, 0], np.array([0.0, 0.01])) > 0
    for reading in (0.1, (0, 0, 0), (None, 0)):
        with pytest.raises(pl.InputError, match="sequences of 2 numbers"):
            first.update(0, reading)


def test_a_saved_controller_comes_back_and_a_damaged_one_is_refused(tmp_path):
    controller, path = pl.NeuralPID.pretrained("pendulum"), tmp_path / "mine.safetensors"
    controller.save(path)
    assert np.array_equal(pl.NeuralPID.load(path).law().parameters, controller.law().parameters)
    replace(controller, covered=np.zeros((1, 4))).save(path)
    with pytest.raises(pl.InputError, match="damaged"):
        pl.NeuralPID.load(path)
    save_weights(path, "rule", {}, {})
    with pytest.raises(pl.InputError, match="not a neural PID"):
        pl.NeuralPID.load(path)
    with pytest.raises(pl.InputError, match="two_tank, pendulum"):
        pl.NeuralPID.pretrained("boiler")


def test_using_a_controller_imports_nothing_for_training():
    code = (
        "import sys, pidlab; pidlab.NeuralPID.pretrained('delay').realtime().update(1, 0);"
        "assert not {'torch', 'cma', 'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
