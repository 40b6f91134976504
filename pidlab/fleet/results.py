"""Add each loop's new gains to a fleet's table, and rank the loops by what retuning saves."""

import numpy as np
import pandas as pd

from pidlab.fleet.columns import MODEL, PRESENT
from pidlab.fleet.loop import Row
from pidlab.fleet.values import Values

RESULTS = ("kp", "ki", "kd", "tf", "b", "ms", "worst_ms", "status", "notes")
RANKING = ("present_ms", "improvement", "rank")  # only for a table with present gains


def with_results(given: pd.DataFrame, values: Values, results: list[Row]) -> pd.DataFrame:
    """Return the given table with its cells as they were read, and then each row's results."""
    is_ranked = any(name in values for name in PRESENT)
    names = [*RESULTS, *RANKING] if is_ranked else [*RESULTS]
    added = pd.DataFrame(results, index=given.index, columns=names)
    added["notes"] = added["notes"].astype(object).fillna("")
    if is_ranked:
        added["rank"] = _ranks(added["improvement"], added["present_ms"])

    table = given.rename(columns={name: f"previous_{name}" for name in names})
    if "log" in values:
        values = values | _fitted_models(values, results)
    for name, cells in values.items():
        table[name] = pd.Series(cells, given.index)
    return pd.concat([table, added], axis=1)


def _ranks(improvement: pd.Series, present_ms: pd.Series) -> pd.arrays.IntegerArray:
    """Number the loops from the largest improvement down. Of equals, the higher Ms is first."""
    # `lexsort` sorts upwards, by its last key first.
    order = np.lexsort([-present_ms.to_numpy(float), -improvement.to_numpy(float)])
    return pd.arrays.IntegerArray(order.argsort() + 1, mask=improvement.isna().to_numpy(copy=True))


def _fitted_models(values: Values, results: list[Row]) -> Values:
    """Return the model's columns, with a log's fit in place of whatever its row gave."""
    fitted = {}
    for name in (*MODEL, "integrating"):
        cells = values.get(name, [None] * len(results))
        fitted[name] = [result.get(name, cell) for result, cell in zip(results, cells, strict=True)]
    return fitted
