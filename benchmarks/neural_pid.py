"""The neural PID: a Jacobian by Algorithm 1, a real-time update, and the memory to train."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import simple_pid

from benchmarks.harness import Row, peak_memory, relative_gap, timed
from pidlab.controllers.neural.controller import NeuralPID
from pidlab.controllers.neural.gdnn import FORWARD_WEIGHTS, LONGEST_DELAY, NEURONS, Gdnn
from pidlab.learning.neural_pid import Task
from pidlab.learning.neural_pid.paper import jacobian
from pidlab.studies.guenther import shipped, train_benchmark
from pidlab.studies.guenther.integrator import dormand_prince


def jax_jacobian(task: Task, network: Gdnn, steps: int, unroll: int) -> Callable[[], Any]:
    """The same loop under jit, scan and forward mode, with the links known at compile time."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    prandtl, beta, dt = task.plant.prandtl, task.plant.beta, task.dt
    delayed = sorted({int(source) for source in network.links[:, 0]})

    def squash(value: Any) -> Any:
        # The same rational tanh: both sides must differentiate one function.
        x = jnp.clip(value, -4.97, 4.97)
        s = x * x
        top = 135135 + s * (17325 + s * (378 + s))
        return x * top / (135135 + s * (62370 + s * (3150 + s * 28)))

    def rates(x: Any, u: Any) -> Any:
        heat = x[0] * x[1] + beta * (x[0] + x[1]) - x[2] - u
        return jnp.stack([prandtl * (x[1] - x[0]), x[0] - x[1] - x[2] * (x[0] + beta), heat])

    def outputs(w: Any) -> Any:
        first, second = w[:12].reshape(4, 3), w[12:FORWARD_WEIGHTS].reshape(3, 5)

        def advance(carry: Any, _: None) -> Any:
            x, past, integral, last = carry
            fed = [jnp.zeros(())] * NEURONS
            for i, (source, target, delay) in enumerate(network.links):
                fed[target] += w[FORWARD_WEIGHTS + i] * past[delay - 1, delayed.index(source)]
            error = -x[0]
            inputs = jnp.stack([x[0] + fed[0], error + fed[1]])
            hidden = squash((first[:, :2] * inputs).sum(1) + first[:, 2] + jnp.stack(fed[2:6]))
            gains = (second[:, :4] * hidden).sum(1) + second[:, 4] + jnp.stack(fed[6:])
            integral += error * dt
            wanted = gains[0] * error + gains[1] * integral + gains[2] * (error - last) / dt
            u = jnp.clip(wanted, *task.limits)
            a = rates(x, u)
            b = rates(x + dt / 2 * a, u)
            c = rates(x + dt / 2 * b, u)
            moved = x + dt / 6 * (a + 2 * b + 2 * c + rates(x + dt * c, u))
            now = jnp.concatenate([inputs, hidden, gains])[np.array(delayed)]
            return (moved, jnp.vstack([now, past[:-1]]), integral, error), x[0]

        x = jnp.array(task.plant.start)
        start = x, jnp.zeros((LONGEST_DELAY, len(delayed))), jnp.zeros(()), -x[0]
        return jax.lax.scan(advance, start, length=steps, unroll=unroll)[1]

    compiled, weights = jax.jit(jax.jacfwd(outputs)), jnp.array(network.weights.ravel())
    return lambda: compiled(weights).block_until_ready()


def jacobians(quick: bool) -> Iterator[Row]:
    contenders, steps = shipped("convection"), 100 if quick else 5250
    task, network = contenders.task, contenders.attempts[0].network.near([25.3, 0, 8.9], 0.01)
    episode = task.episodes([0], 0, duration=steps * task.dt)
    peers = [
        jax_jacobian(task, network, steps, unroll) for unroll in ((1,) if quick else (1, 2, 4))
    ]
    (ours, (residuals, matrix)), *others = timed(partial(jacobian, task, network, episode), *peers)
    theirs, reference = min(others, key=lambda result: result[0])
    work = f"Jacobian, {steps:,} samples by {network.weights.size} weights"
    gap = relative_gap(matrix, np.asarray(reference))
    yield Row(work, ours, "JAX, its best unrolling", theirs, at_least=5, gap=gap)

    # Algorithm 1 repeats this run once more for each weight, so one run is timed and multiplied.
    law, setpoints = network.law(task.dt, task.limits), episode.drive[0, :, :1]
    [(once, stepped)] = timed(partial(dormand_prince, task, law, setpoints, 1e-6))
    theirs = once * (network.weights.size + 1)
    peer, gap = "`solve_ivp`, one run times their number", relative_gap(residuals, stepped[:, 0])
    yield Row(work, ours, peer, theirs, at_least=1000, gap=gap, tolerance=0.01)


def updates(quick: bool) -> Iterator[Row]:
    readings = [0.1 * math.sin(k / 100) for k in range(500 if quick else 50_000)]
    for name, samples in (("convection", readings), ("pendulum", [(y, -y) for y in readings])):
        controller = NeuralPID.pretrained(name)
        ours, theirs = controller.realtime().update, simple_pid.PID(2, 0.5, 1, sample_time=None)
        theirs.output_limits = controller.limits
        (mine, _), (other, _) = timed(
            lambda ours=ours, samples=samples: [ours(0.0, y) for y in samples],
            lambda theirs=theirs: [theirs(y, 0.01) for y in readings],
        )
        each = mine / len(readings), "simple-pid", other / len(readings)
        yield Row(f"Real-time update, {name}", *each, at_least=1 / 3)


def _train(quick: bool) -> None:
    # The longest episodes. Memory does not grow with the generations, beyond one vector each.
    fixed = NeuralPID.pretrained("delay").fixed if quick else None
    train_benchmark("delay", fixed=fixed, generations=2 if quick else 50)


def rows(quick: bool) -> Iterator[Row]:
    yield from jacobians(quick)
    yield from updates(quick)
    yield Row("Training, peak memory", peak_memory(_train, quick)[0], unit="MB", at_most=2000)
