"""Rebuild Günther's Table 1: score every controller on episodes that no training has seen."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from pidlab.controllers import Law
from pidlab.learning.neural_pid import CELLS, Task
from pidlab.learning.neural_pid.scoring import DIVERGED, score
from pidlab.learning.neural_pid.search import TEST
from pidlab.plants import Array
from pidlab.studies.guenther.contenders import CONTROLLERS, Contenders, shipped
from pidlab.studies.guenther.model_based import sees_every_state
from pidlab.studies.guenther.tasks import BENCHMARKS, benchmark

if TYPE_CHECKING:
    import pandas as pd

RUNS = 50
"""Episodes in each cell, as in the paper."""

SIGNIFICANCE = 0.05
"""The usual level for a t-test: a smaller p counts as a real difference."""

WORST_RATIO = 1.05
"""The project's target: in no cell is our error more than 5 % above the re-tuned PID's."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One controller's runs in one cell: the true and the measured RMSE, and the control's RMS."""

    rmse: Array
    noisy_rmse: Array
    control: Array
    fell: Array

    @property
    def failure(self) -> str:
        """The word "diverged" or "fell" if any run did, with the count if not all did."""
        for word, runs in (("diverged", np.isinf(self.rmse)), ("fell", self.fell)):
            if runs.any():
                return word if runs.all() else f"{word} in {runs.sum()} of {len(runs)}"
        return ""

    def summary(self, statistic: str = "mean", noisy: bool = False) -> float | str:
        """The "mean" or "variance" of the RMSE over the runs, or else the failure."""
        values = self.noisy_rmse if noisy else self.rmse
        if self.failure:
            return self.failure
        if statistic == "mean":
            return float(values.mean())
        return float((values - values[0]).var(ddof=1))  # Exactly zero if the runs are all alike.

    def p_value(self, other: "Cell", paired: bool = True) -> float:
        """Of a two-sided t-test, paired by episode or Welch's. 0 or 1 if neither cell varies."""
        from scipy import stats

        mine, theirs = np.minimum(self.rmse, DIVERGED), np.minimum(other.rmse, DIVERGED)
        if not np.ptp(mine) and not np.ptp(theirs):
            return float(mine[0] == theirs[0])
        if paired:
            return float(stats.ttest_rel(mine, theirs).pvalue)
        first, second = ((runs.mean(), runs.std(ddof=1), len(runs)) for runs in (mine, theirs))
        return float(stats.ttest_ind_from_stats(*first, *second, equal_var=False).pvalue)

    def beats(self, other: "Cell", paired: bool = True) -> bool:
        """Whether no run failed, and the true error is lower with p below 0.05."""
        lower = not self.failure and self.rmse.mean() < other.rmse.mean()
        return bool(lower and self.p_value(other, paired) < SIGNIFICANCE)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The results, as `cells[plant, controller]`: a `Cell` for each of `CELLS`."""

    cells: dict[tuple[str, str], list[Cell]]

    def pairs(self, controller: str, rival: str) -> list[tuple[Cell, Cell]]:
        """The two controllers' cells side by side, plant by plant."""
        plants = [plant for plant, name in self.cells if name == controller]
        rows = [zip(self.cells[p, controller], self.cells[p, rival], strict=True) for p in plants]
        return [pair for row in rows for pair in row]

    def wins(self, controller: str, rival: str, paired: bool = True) -> int:
        """In how many cells `controller` beats `rival`."""
        return sum(mine.beats(theirs, paired) for mine, theirs in self.pairs(controller, rival))

    def ratios(self, controller: str, rival: str) -> Array:
        """The mean error of `controller` over that of `rival`: shape (plants, cells)."""
        means = np.array([[c.rmse.mean() for c in pair] for pair in self.pairs(controller, rival)])
        mine, theirs = np.minimum(means, DIVERGED).T
        return np.asarray(mine / theirs).reshape(-1, len(CELLS))

    def to_frame(self, statistic: str = "mean", noisy: bool = False) -> "pd.DataFrame":
        """`Cell.summary` for each plant and controller."""
        import pandas as pd

        rows = [[cell.summary(statistic, noisy) for cell in row] for row in self.cells.values()]
        index = pd.MultiIndex.from_tuples(list(self.cells), names=["plant", "controller"])
        return pd.DataFrame(rows, index, list(CELLS), dtype=object)

    def __repr__(self) -> str:
        frame = self.to_frame().map(lambda v: v if isinstance(v, str) else f"{v:.3g}")
        return str(frame.to_string())


def score_cells(task: Task, laws: dict[Any, Law], *, reveal: bool = False) -> dict[Any, list[Cell]]:
    """Each law's row of the table. All meet the same set-points and the same noise."""
    rows: dict[Any, list[Cell]] = {key: [] for key in laws}
    for cell in range(len(CELLS)):
        episodes = task.episodes([cell] * RUNS, (TEST, 0), reveal=reveal)
        for key, law in laws.items():
            scores = score(task, law, episodes)
            columns = scores.rmse, scores.noisy_rmse, scores.control, scores.fell
            rows[key].append(Cell(*(column[:, 0] for column in columns)))
    return rows


def compare(contenders: Iterable[Contenders]) -> Table:
    """Score these controllers on the test episodes."""
    cells: dict[tuple[str, str], list[Cell]] = {}
    for each in contenders:
        task = each.task
        reveal = sees_every_state(task)
        names = CONTROLLERS if reveal else (*CONTROLLERS, "informed-model-based")
        modelled = {name: each.law(name) for name in names if name.endswith("model-based")}
        rows = score_cells(task, {name: each.law(name) for name in names if name not in modelled})
        rows |= score_cells(task, modelled, reveal=reveal)
        cells |= {(each.name, name): rows[name] for name in names}
    return Table(cells)


@cache
def table_1() -> Table:
    """The comparison of the shipped controllers."""
    return compare(map(shipped, BENCHMARKS))


def printed_table(name: str, statistic: str = "mean") -> dict[str, tuple[float, ...]]:
    """The paper's own three rows for one plant."""
    chosen = benchmark(name)
    rows = chosen.means if statistic == "mean" else chosen.variances
    return dict(zip(CONTROLLERS, rows, strict=False))
