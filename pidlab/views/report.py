"""One self-contained HTML page that takes a loop from its log to the gains to enter."""

import base64
import io
import math
from dataclasses import replace
from importlib.resources import files
from os import PathLike
from typing import Any

import jinja2
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from pidlab import __version__
from pidlab.commissioning import Recommendation, recommend
from pidlab.files import replacing
from pidlab.plants import PlantSet
from pidlab.simulation import Response, Responses
from pidlab.studies.trade_off import rules_at_equal_ms, trade_off
from pidlab.tuning import Tuning
from pidlab.tuning.backends.simulated_steps import SimulatedSteps
from pidlab.views.figure import subplots
from pidlab.views.plots import plot_nyquist
from pidlab.views.signals import plot_fit, plot_response
from pidlab.views.style import BLACK, line

_OFF_THE_PICTURE = 20
"""An unstable loop is drawn up to this many times the new loop's peak, before it overflows."""

_MOST_LISTED = 12
"""Of a `PlantSet`, so many plants are named. More would push the responses off the page."""


def write_report(
    path: str | PathLike[str],
    result: Tuning | Recommendation,
    *,
    fit: Any = None,
    time_unit: str = "s",
) -> None:
    """Write the report on a tuning, or on what `recommend` made of it, and on its `fit`."""
    advice = (
        result if isinstance(result, Recommendation) else recommend(result, time_unit=time_unit)
    )
    loop, present = advice.running, advice.present
    pictures, rules = {"responses": loop.plot(time_unit=time_unit)}, {}
    if fit is not None:
        pictures["fit"] = plot_fit(fit)
    if present is not None:
        pictures["before"] = _plot_loads(loop, present, time_unit)
    # One Nyquist curve says little of several loops, and classical rules do not tune them.
    if not loop.problem.multiloop:
        pids = {"New gains": loop.pid} | ({"present": present.pid} if present else {})
        pictures["nyquist"] = plot_nyquist(loop.analysis.plant, pids, max_ms=loop.problem.max_ms)
        pictures["trade_off"], rules = plot_trade_off(loop), rules_at_equal_ms(loop)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["figure"] = _figure
    environment.tests["plant_set"] = lambda part: isinstance(part, PlantSet)
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        advice=advice,
        tuned=loop,
        system=loop.problem.system,
        fit=fit,
        unit=time_unit,
        comparison=advice.comparison(),
        rules=rules,
        most_listed=_MOST_LISTED,
        pictures={name: _encoded(figure) for name, figure in pictures.items()},
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def plot_trade_off(result: Tuning) -> Figure:
    """Draw the lowest cost that each limit on Ms allows, and where `result` stands."""
    figure, axes = subplots(height=3.2)
    for dashes, (structure, loops) in zip(("-", "--"), trade_off(result).items(), strict=False):
        ms, costs = [loop.peaks[0] for loop in loops], [loop.cost for loop in loops]
        look = line("stochastic", label=f"Best {structure.upper()}", linestyle=dashes)
        axes.plot(ms, costs, marker=".", **look)
    axes.plot(result.peaks[0], result.cost, "o", color=BLACK, label="New gains")
    axes.set(xlabel="Ms (lower is more robust)", ylabel="Cost (lower is faster)", ylim=(0, None))
    axes.legend(frameon=False)
    return figure


def _plot_loads(new: Tuning, present: Tuning, time_unit: str) -> Figure:
    """Draw the nominal plant's response to its loads, under the new gains and the present ones."""
    problem = new.problem
    nominal = problem.system.nominal()
    steps = SimulatedSteps(
        replace(problem, plant=nominal if problem.multiloop else nominal.parts[0]), new.controllers
    )
    horizon = 1.5 * steps.shown(new.controllers, setpoints=False).t[-1]
    runs = {
        name: steps.shown(loop.controllers, setpoints=False, horizon=horizon)
        for name, loop in {"New gains": new, "present": present}.items()
    }
    reach = _OFF_THE_PICTURE * max(np.abs(run.y).max() for run in _each_loop(runs["New gains"]))
    for name, loop in {"New gains": new, "present": present}.items():
        for run in _each_loop(runs[name]) if loop.peaks[0] == math.inf else ():
            inside = np.logical_and.accumulate(np.abs(run.y) <= min(reach, 1e100))
            run.y[~inside] = run.u[~inside] = np.nan
    return plot_response(runs, time_unit=time_unit)


def _each_loop(run: Response | Responses) -> list[Response]:
    return list(run) if isinstance(run, Responses) else [run]


def _encoded(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150)
    plt.close(figure)
    return base64.b64encode(buffer.getvalue()).decode("ascii")


def _figure(value: Any, digits: int = 3) -> str:
    if isinstance(value, str):
        return value
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "−∞"
    return f"{float(f'{value:.{digits}g}'):g}"
