"""Scrambled Sobol points, which cover a range of plants more evenly than random draws do.

Importing scipy.stats takes longer than a whole command otherwise does, so the points for the
default seeds are kept in a file. `python -m pidlab.plants.sobol` writes it.
"""

from pathlib import Path

import numpy as np

from pidlab.plants.factors import Array

FRESH_SEED = 2**62
"""Added to a tuning's seed for the draws that score it."""

STORED = Path(__file__).with_suffix(".npz")
# What the defaults ask for: up to three uncertain parameters, and the draws that score a tuning.
STORED_SEEDS, STORED_DIMENSIONS, STORED_COUNT = (0, FRESH_SEED), (1, 2, 3), 1024


def sobol(count: int, dimensions: int, seed: int) -> Array:
    """Points in the unit cube, one row for each dimension."""
    if seed not in STORED_SEEDS or dimensions not in STORED_DIMENSIONS or count > STORED_COUNT:
        return generated(count, dimensions, seed)
    with np.load(STORED) as stored:
        return np.asarray(stored[f"{seed}-{dimensions}"][:, :count])


def generated(count: int, dimensions: int, seed: int) -> Array:
    from scipy.stats import qmc

    engine = qmc.Sobol(dimensions, seed=np.random.default_rng(seed))
    next_power_of_two = (count - 1).bit_length()
    return np.ascontiguousarray(engine.random_base2(next_power_of_two)[:count].T)


if __name__ == "__main__":
    pairs = [(seed, size) for seed in STORED_SEEDS for size in STORED_DIMENSIONS]
    tables = {f"{seed}-{size}": generated(STORED_COUNT, size, seed) for seed, size in pairs}
    np.savez_compressed(STORED, allow_pickle=False, **tables)
