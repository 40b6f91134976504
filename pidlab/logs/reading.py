"""Read a log from start to finish: find its table, choose its columns, read its times, clean it."""

from dataclasses import replace
from typing import Any

import numpy as np

from pidlab.errors import InputError, finite, positive
from pidlab.logs.cleaning import clean
from pidlab.logs.clock import read_clock
from pidlab.logs.columns import choose_columns, other_inputs
from pidlab.logs.log import Log
from pidlab.logs.table import read_table


def read_log(
    source: Any = None,
    *,
    time: Any = None,
    mv: Any = None,
    pv: Any = None,
    sp: Any = None,
    dt: float | None = None,
    mv_before: float | None = None,
    disturbance: Any = None,
    time_unit: str | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Log:
    r"""Return a log's signals in order of time, without the rows that cannot be used.

    The arguments are those of `pidlab.identify`, which describes them.

    >>> rows = [f"{minute};{40 + minute // 10};{minute},5\n" for minute in range(20)]
    >>> log = read_log("".join(["Time (min);Valve;Flow\n", *rows]).encode())
    >>> log.mv_name, log.pv_name, log.sample_time, float(log.pv[1])
    ('Valve', 'Flow', 60.0, 1.5)
    """
    if time is not None and dt is not None:
        raise InputError("Give either time= (--time) or dt= (--dt), not both.")
    if mv_before is not None:
        mv_before = finite("mv_before (--mv-before)", mv_before)
    asked = {"time": time, "mv": mv, "pv": pv, "sp": sp, "disturbance": disturbance}
    if source is None:
        source = _arrays_as_columns(asked)
        asked = {role: role for role in source}

    table = read_table(source, decimal, sheet)
    columns = choose_columns(table, asked, has_dt=dt is not None)
    if dt is None:
        t, time_note = read_clock(table, columns["time"], time_unit, dayfirst)
    else:
        dt = positive("dt (--dt)", dt)
        t = np.arange(len(table.frame)) * dt
        time_note = f"Times are in seconds, at {dt:g} s a row."
    log = clean(table, columns, t, time_note, mv_before)

    if disturbance is None and (others := other_inputs(table, columns)):
        caution = (
            f"{others[0]!r} also moves. If it affects {log.pv_name!r}, this model is biased beyond "
            "its intervals: fit both with disturbance= (--disturbance)."
        )
        log = replace(log, notes=(*log.notes, caution))
    return log


def _arrays_as_columns(arrays: dict[str, Any]) -> dict[str, np.ndarray]:
    given = {role: values for role, values in arrays.items() if values is not None}
    all_flat = all(np.ndim(values) == 1 for values in given.values())
    if not ("mv" in given and "pv" in given and all_flat):
        raise InputError("Give a log, or flat arrays as identify(time=..., mv=..., pv=...).")
    return {role: np.asarray(values) for role, values in given.items()}
