"""Tuning for "ise" at the paper's size, beside Pyomo with Ipopt.

The class has 600 steps, about the median of Table 1, and the paper's 100 random draws. Pyomo's
time includes building the model, as it does for any user, and Ipopt starts from pidlab's guess.
"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pidlab as pl
from benchmarks.harness import Row, timed
from benchmarks.ise import CLASSES, cost_gap, described
from pidlab.tuning.equation10.program import Program


def _tuner(quick: bool) -> partial[pl.Tuning]:
    plant = described(CLASSES[0])[1]
    return partial(
        pl.tune, plant, objective="ise", scenarios=2 if quick else 100, sampling="random"
    )


def _solved(quick: bool) -> tuple[float, pl.Tuning]:
    tune = _tuner(quick)
    tune("pyomo", scenarios=1)
    return timed(partial(tune, "pyomo"), warm=False)[0]


def _record() -> Path | None:
    """Where one run's topics, each in a process of its own, share the time of a solve."""
    folder = os.environ.get("PIDLAB_BENCHMARK_RUN")
    return Path(folder, "pyomo") if folder else None


def pyomo_seconds(quick: bool) -> float:
    """The time of one solve, as a unit for other topics. It is measured once in each run."""
    record = _record()
    if record and record.exists():
        return float(record.read_text())
    return _kept(_solved(quick)[0])


def _kept(seconds: float) -> float:
    if record := _record():
        record.write_text(repr(seconds))
    return seconds


def rows(quick: bool) -> Iterator[Row]:
    [(seconds, ours)] = timed(_tuner(quick))
    slow, theirs = _solved(quick)
    gap = cost_gap(Program.of(ours.problem), ours.pid.gains, theirs.pid.gains)
    yield Row(described(CLASSES[0])[0], seconds, "Pyomo", _kept(slow), at_least=20_000, gap=gap)
