"""The scores of the long run, as a small file that ships with pidlab for the book to read.

The file has a line for each test, with the columns of each contender side by side.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from pidlab.files import replacing

SCORES = Path(__file__).with_name("scores.csv")

_OF_A_TEST = ["seed", "kind", "conditions", "good"]
_OF_GAINS = ["right_sign", "ms", "iae_ratio", "output_noise"]


def store_scores(rows: pd.DataFrame, path: Path = SCORES) -> None:
    """Write what the book needs of the `rows` of `score`, to four significant digits."""
    tests = rows[_OF_A_TEST].drop_duplicates("seed").set_index("seed").astype({"good": int})
    for name, own in rows.groupby("contender", sort=False):
        tests = tests.join(own.set_index("seed")[_OF_GAINS].astype(float).add_prefix(f"{name}: "))
    with replacing(path) as draft:
        tests.to_csv(draft, float_format="%.4g", lineterminator="\n")


def stored_scores(path: Path = SCORES) -> pd.DataFrame:
    """A row for each test and contender, as `summary` takes them."""
    tests = pd.read_csv(path).fillna({"conditions": ""}).astype({"good": bool})
    names = [column.removesuffix(": ms") for column in tests if column.endswith(": ms")]
    rows = pd.concat(
        tests[_OF_A_TEST].assign(contender=name, **{c: tests[f"{name}: {c}"] for c in _OF_GAINS})
        for name in names
    )
    # A refusal has no Ms, and an unstable loop's is infinite.
    rows["refused"] = rows["ms"].isna()
    rows["stable"] = np.isfinite(rows["ms"]).astype("boolean").mask(rows["refused"])
    rows["right_sign"] = rows["right_sign"].astype("boolean")
    return rows.sort_values("seed", kind="stable", ignore_index=True)
