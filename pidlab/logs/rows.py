"""Pick rows of a long signal without a Python loop: an even sample, or the runs of a condition."""

from typing import TypeVar

import numpy as np
import pandas as pd

Rows = TypeVar("Rows", np.ndarray, pd.Series, pd.DataFrame)

# A median or quantile comes from at most this many rows. More are slower, and change it little.
STATISTIC_ROWS = 20_000


def thinned(rows: Rows, at_most: int) -> Rows:
    """Return evenly spaced rows, as a view.

    >>> thinned(np.arange(10), at_most=4).tolist()
    [0, 3, 6, 9]
    """
    stride = len(rows) // at_most + 1
    return rows[::stride] if isinstance(rows, np.ndarray) else rows.iloc[::stride]


def inner_runs(condition: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each run of True starts and stops, leaving out a run that touches either end.

    >>> inner_runs(np.array([True, False, True, True, False]))
    (array([2]), array([4]))
    """
    edges = np.flatnonzero(np.diff(condition, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    inside = (starts > 0) & (stops < condition.size)
    return starts[inside], stops[inside]
