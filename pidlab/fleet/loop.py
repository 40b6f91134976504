"""Tune the rows of a fleet's table, and say how much each gains over its present tuning."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from pidlab.api import tune
from pidlab.controllers import PID
from pidlab.controllers.gains import FILTER_RATIO
from pidlab.errors import InputError, finite, non_negative
from pidlab.fleet.columns import GAINS, MODEL, OF_A_LOG, PRESENT
from pidlab.plants import FOPDT, PlantSet, Uncertain
from pidlab.tuning.objective import Equation10
from pidlab.tuning.result import Tuning

Row = dict[str, Any]
"""The cells of a row that are not empty, by column."""

_USUAL_MS = 1.6  # The default of `tune`.


def tune_row(row: Row, options: dict[str, Any]) -> Row:
    """The columns that tuning adds to a row. Whatever goes wrong becomes its status."""
    found: Row = {}
    try:
        if "fault" in row:
            raise InputError(row["fault"])
        max_ms = options.get("max_ms", _USUAL_MS)
        plant, notes = _fitted(row, found, max_ms) if "log" in row else (model(row), ())
        own = {name: row[name] for name in ("sample_time", "mv_span") if name in row}
        result = tune(plant, **options | own)
        found |= {name: getattr(result.pid, name) for name in (*GAINS, "b")}
        found |= {
            "ms": result.peaks[0],
            "worst_ms": result.peaks[1],
            "status": "ok" if result.safe else f"warning: {result.headline}",
            "notes": " ".join([*notes, *result.notes]),
        }
    except InputError as error:
        return found | {"status": f"error: {error}"}
    except Exception as error:  # One loop must not cost a site the others.
        return found | {"status": f"error: pidlab failed on this loop with {error!r}."}
    if any(name in row for name in PRESENT):
        try:
            found |= _against_present(result, row)
        except InputError as error:
            status = "warning:" if result.safe else found["status"]
            found["status"] = f"{status} Not ranked: {error}"
    return found


def tune_at_once(
    rows: list[Row], workers: int | None, method: Any, **options: Any
) -> dict[int, Row]:
    """The rows that a neural rule answers in one checked batch, by position."""
    method = str(method).lower()
    usual = {"objective": "robust", "risk": "mean", "scenarios": None, "seed": 0}
    structure = str(options.pop("structure", None) or "pid").lower()
    max_ms = finite("max_ms", options.pop("max_ms", _USUAL_MS))
    if method not in ("neural", "q") or structure not in ("pid", "pi") or usual | options != usual:
        return {}
    from pidlab.learning.rules import tune_many

    names = (*MODEL, "uncertainty")
    plain = {
        index: [*(row[name] for name in names), row.get("integrating", False)]
        for index, row in enumerate(rows)
        if row.keys() - {"integrating"} == set(names)
        and not any(isinstance(cell, str) for cell in row.values())
    }
    cells = np.array([*plain.values()], float).reshape(-1, 5).T
    loops = dict(zip((*MODEL, "spread", "integrating"), cells, strict=True))
    found = tune_many(method, structure, workers=workers, max_ms=max_ms, **loops)
    answers = np.column_stack([found.gains[:, :5], found.ms])
    return {
        index: dict(zip((*GAINS, "b", "ms"), answer, strict=True), status="ok")
        for index, answer in zip(plain, answers.tolist(), strict=True)
        if math.isfinite(sum(answer))
    }


def _integrating(row: Row) -> bool | None:
    if not isinstance(given := row.get("integrating"), bool | None):
        raise InputError(f"integrating must be yes or no, not {given!r}.")
    return given


def _spread(plant: FOPDT, row: Row) -> Uncertain:
    share = non_negative("uncertainty", row.get("uncertainty", 0.0))
    if share > 1:
        raise InputError(
            f"An uncertainty of {share:g} means {100 * share:g}%. "
            f"For {share:g}%, write {share / 100:g} or {share:g}%."
        )
    return Uncertain(plant, gain=share, tau=share, delay=share)


def model(row: Row) -> Uncertain:
    """The plant of a row that gives its model."""
    for name in MODEL:
        if name not in row:
            raise InputError(f"{name} is empty. Give gain, tau and delay, or the path of a log.")
    return _spread(FOPDT(row["gain"], row["tau"], row["delay"], bool(_integrating(row))), row)


def _fitted(row: Row, found: Row, max_ms: float) -> tuple[Any, tuple[str, ...]]:
    """Fit the row's log, and put the model in `found`."""
    from pidlab.identification import identify

    columns = {name: row[name] for name in OF_A_LOG if name in row}
    fit = identify(row["log"], integrating=_integrating(row), **columns)
    found |= {name: getattr(fit.model, name) for name in (*MODEL, "integrating")}
    if row.get("uncertainty"):
        fit = _widened(fit, _spread(fit.model, row), max_ms)
    return fit, fit.notes


def _widened(fit: Any, stated: Uncertain, max_ms: float) -> Any:
    """A stated uncertainty adds its range, about the summary, to the plants that the log allows."""
    plants = [*fit.plants, *stated.corners()]
    logged = fit.plants.usual_ms_limit(max_ms)
    limits = [logged] * (len(fit.plants) - 1) + [None] * (len(plants) - len(fit.plants))
    return replace(fit, uncertain=stated, plants=PlantSet(plants[0], plants[1:], max_ms=limits))


def _against_present(result: Tuning, row: Row) -> Row:
    """Score the present gains on the same fresh draws as the new ones.

    Controllers show gains without a sign, and a loop that is running has the right action.
    """
    kp, ki, kd = (abs(finite(name, row.get(name, 0.0))) for name in PRESENT[:3])
    tf = non_negative(PRESENT[3], row.get(PRESENT[3], kd / (FILTER_RATIO * kp) if kp else 0.0))
    sign = result.problem.sign
    present = replace(result, pid=PID(sign * kp, sign * ki, sign * kd, tf))
    if result.cost == math.inf:
        raise InputError("the new gains have no finite cost.")
    if isinstance(result.problem.objective, Equation10) or bool(ki) == bool(result.pid.ki):
        cost = present.cost if present.peaks[1] < math.inf else math.inf
    elif ki:
        raise InputError("the present gains remove an offset, and the new ones leave it.")
    else:
        cost = math.inf  # A lasting offset has no finite integral.
    improvement = 1 - result.cost / cost if cost else 0.0
    return {"present_ms": present.peaks[0], "improvement": improvement}
