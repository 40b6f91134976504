"""Tune all of a site's loops: `tune_fleet` takes a table of them, and returns it with gains."""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pidlab.api import tune
from pidlab.errors import InfeasibleError, InputError, one_of, whole
from pidlab.fleet.columns import with_known_names
from pidlab.fleet.loop import Row, model, tune_at_once, tune_row
from pidlab.fleet.results import with_results
from pidlab.fleet.table import read_fleet
from pidlab.fleet.values import Values, read_values
from pidlab.parallel import run_jobs
from pidlab.tables.writing import write_table

_MAX_WORKERS = 1024  # More than this on one machine is taken for a slip.
_EASY_LOOP = {"gain": 1, "tau": 1, "delay": 0.2}


def tune_fleet(
    table: Any,
    method: Any = "stochastic",
    *,
    out: str | os.PathLike[str] | None = None,
    uncertainty: float = 0.0,
    decimal: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Tune every loop of a table, and return it in the same order with the results added.

    A row gives a model (`gain`, `tau`, `delay`, and optionally `integrating` and `uncertainty`)
    or the path of a `log`. Its `status` is "ok", or a warning or an error with the reason.
    With `present_kp`, `present_ki` and `present_kd`, the loops also get a `rank`: 1 for the one
    where retuning saves the largest share of the cost.

    Args:
        table: A DataFrame, a dict of columns, or the path of a CSV file or an xlsx workbook.
        method: As in `tune`, as are further `options` such as `structure` and `max_ms`.
        out: A file to write the result to. An interrupted run then resumes where it stopped.
        uncertainty: The relative deviation of each model that states none.
        decimal: "." or ",". Only needed where the table cannot tell.
        workers: How many processes to use. By default all cores, if the work repays it.
        cluster: The address of a Dask scheduler.

    >>> loops = {"name": ["TIC1", "FIC2"], "gain": [1, 0], "tau": [8, 3], "delay": [1, 1]}
    >>> tuned = tune_fleet(loops, structure="pi")
    >>> print(f"{tuned.kp[0]:.2f}", tuned.status[0], "|", tuned.status[1][:19])
    3.37 ok | error: gain is zero
    """
    source = Path(table).expanduser() if isinstance(table, str | os.PathLike) else None
    fleet = read_fleet(source or table)
    given = with_known_names(fleet.cells)
    if given.empty:
        raise InputError("The table has a header but no loops.")
    if decimal:
        decimal = one_of("decimal", decimal, (".", ","))
    values = read_values(given, decimal, fleet.usual_decimal)
    rows = _rows(values, fleet.faults, source.parent if source else Path(), uncertainty)
    target = Path(out).expanduser() if out is not None else None
    if target:
        logs = {row["log"] for row in rows if "log" in row}
        _check_target(target, inputs=[source, *logs])
    if workers:
        workers = whole("workers", workers, 1, _MAX_WORKERS)

    options["method"] = method
    results = tune_at_once(rows, workers, **options)
    remaining = [index for index in range(len(rows)) if index not in results]
    if remaining:
        _try_options(options, uncertainty)
    one_by_one = run_jobs(
        partial(_tune_json_row, options),
        # Text is much quicker than dicts to tie to a checkpoint.
        [json.dumps(rows[index]) for index in remaining],
        workers=workers,
        cluster=cluster,
        checkpoint=target.with_name(f"{target.name}.progress") if target else None,
        progress="Tuning loops" if progress else None,
    )
    results.update(zip(remaining, one_by_one, strict=True))

    tuned = with_results(given, values, [results[index] for index in range(len(rows))])
    if target:
        write_table(tuned, target, sheet="loops")
    return tuned


def _rows(values: Values, faults: dict[int, str], folder: Path, uncertainty: float) -> list[Row]:
    """Turn the columns into one job for each loop. The paths of logs start from `folder`."""
    rows = [
        {name: cell for name, cell in zip(values, cells, strict=True) if cell is not None}
        for cells in zip(*values.values(), strict=True)
    ]
    for index, fault in faults.items():
        rows[index]["fault"] = fault
    for row in rows:
        if "log" not in row:
            row.setdefault("uncertainty", uncertainty)
            continue
        with suppress(OSError, ValueError, RuntimeError):  # Reading the log will name the cause.
            path = (folder / Path(row["log"]).expanduser()).absolute()
            row["log"] = str(path)
            # A run does not resume from results for a log that has changed since.
            row["version"] = path.stat().st_mtime_ns, path.stat().st_size
    return rows


def _try_options(options: dict[str, Any], uncertainty: float) -> None:
    """Tune one loop, so that a bad option stops the run once instead of failing in every row.

    This also compiles the tuner before any worker starts.
    """
    with suppress(InfeasibleError):
        tune(model({**_EASY_LOOP, "uncertainty": uncertainty}), **options)


def _tune_json_row(options: dict[str, Any], row: str) -> Row:
    return tune_row(json.loads(row), options)


def _check_target(target: Path, inputs: list[Any]) -> None:
    """Refuse before the work what could not be written after it."""
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder. Name a file, such as tuned.csv.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist.")
    for path in filter(None, inputs):
        same = False
        with suppress(OSError, ValueError):
            same = target.samefile(path)
        if same:
            raise InputError(f"The output would overwrite the input {path}. Choose another name.")
