"""Tuning for "ise" on 100 scenarios, beside JAX.

The peer is jit, scan, forward mode in single precision and L-BFGS-B, on the same scenarios and
weights, from the same first guess. Only its search is timed: not its compilation, the draws or that
guess. pidlab is timed from the call to the result. The answers are compared by their cost.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize

import pidlab as pl
from benchmarks.harness import Row, median, race
from pidlab.plants import Array
from pidlab.tuning.equation10.optimiser import first_guess
from pidlab.tuning.equation10.program import DT, Program, costs

# Gain, time constant, delay, integrating; then the relative deviation of all three.
CLASSES = [
    (1, 4, 1, False, 0.2),
    (1, 5, 5, False, 0.2),
    (0.2, 9, 0.3, False, 0.1),
    (6, 2, 0.05, False, 0.3),
    (3, 1.5, 9, False, 0.15),
    (1, 5, 1, True, 0.2),
    (0.3, 2, 4, True, 0.1),
]


def described(case: tuple[Any, ...]) -> tuple[str, pl.Uncertain]:
    gain, tau, delay, integrating, spread = case
    plant = pl.FOPDT(gain, tau, delay, integrating)
    name = f"K {gain}, τ {tau}, L {delay}{', integrating' * integrating}, ±{spread:.0%}"
    return name, pl.Uncertain(plant, gain=spread, tau=spread, delay=spread)


def cost_gap(program: Program, ours: Array, theirs: Array) -> float:
    """How much more our gains cost than theirs on the program's scenarios, as a share."""
    mine, other = program.weights() @ costs(program.plants, [ours[:3], theirs[:3]], program.steps)
    return float(mine / other - 1)


def jax_cost(program: Program) -> Callable[..., Any]:
    """Compile (gains, weights) -> (gradient, value) of the logarithm of equation 10."""
    import jax
    import jax.numpy as jnp

    plants, count, dtype = program.plants, program.plants.size, np.float32
    integrating = plants.poles.shape[1] == 2
    keep, drive = (a.astype(dtype) for a in (1 + DT * plants.poles[:, 0].real, DT * plants.gain))
    back, share = np.divmod(plants.delay / DT, 1)
    size = 1 << int(back.max()).bit_length()
    offsets, share = (np.arange(count) - count * back).astype(np.int32), share.astype(dtype)

    def cost(gains: Any, weights: Any) -> Any:
        def step(carry: Any, k: Any) -> Any:
            (y, x, integral, last_error, last_u, older, total), ring = carry
            error = 1 - y
            integral = integral + DT * error
            u = gains[0] * error + gains[1] * integral + gains[2] / DT * (error - last_error)
            total = total + error**2 + (u - last_u) ** 2
            ring = jax.lax.dynamic_update_slice(ring, u, (k % size * count,))
            newer = ring.at[(k * count + offsets) % len(ring)].get(mode="promise_in_bounds")
            moved = keep * x + drive * (newer + share * (older - newer))
            y = y + DT * x if integrating else moved
            return ((y, moved, integral, error, u, newer, total), ring), None

        zero = jnp.zeros(count, dtype)
        start = (zero, zero, zero, zero + 1, zero, zero, zero), jnp.zeros(size * count, dtype)
        steps = jnp.arange(program.steps, dtype=np.int32)
        total = jax.lax.scan(step, start, steps, unroll=2)[0][0][-1]
        return (jnp.log(DT * weights @ total),) * 2

    return jax.jit(jax.jacfwd(cost, has_aux=True))


def jax_search(program: Program, start: Array, cost: Callable[..., Any]) -> Array:
    # L-BFGS-B's first move has length one, and a quarter of the guess needs fewest evaluations.
    scale = 0.25 * np.maximum(start, start[0] * np.array([1, 1 / (program.steps * DT), DT]))

    def objective(x: Array, weights: Array) -> tuple[float, Array]:
        slope, value = map(np.asarray, cost((x * scale).astype(np.float32), weights))
        # Past the range of single precision, a steep wall sends the line search back.
        if not np.isfinite(slope).all() or not np.isfinite(value):
            return 100.0, np.zeros(3)
        return float(value), slope * scale

    def minimise(weights: Array, gains: Array) -> Array:
        bounds = [
            (0, upper / size)
            for upper, size in zip(np.minimum(program.upper, 1e9), scale, strict=True)
        ]
        found = minimize(
            objective,
            gains / scale,
            (weights.astype(np.float32),),
            "L-BFGS-B",
            jac=True,
            bounds=bounds,
            options={"ftol": 1e-5},
        )
        return found.x * scale

    return program.solve(minimise, start)


def rows(quick: bool) -> Iterator[Row]:
    found = []
    for name, plant in map(described, CLASSES[::5] if quick else CLASSES):
        tune = partial(pl.tune, plant, objective="ise", scenarios=8 if quick else 100)
        problem = tune().problem
        program = Program.of(problem)
        search = partial(jax_search, program, first_guess(problem, program), jax_cost(program))
        # On the edge of stability, one solver may need one more round of corner weights.
        goal = {"gap": partial(cost_gap, program), "tolerance": 5e-3, "at_least": 5}
        found.append(race(name, lambda t=tune: t().pid.gains, "JAX", search, **goal))
        yield found[-1]
    yield median("Median of these classes", found, at_least=10)
