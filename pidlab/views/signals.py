"""Draw signals against time. Results call these for their `.plot()`, so they only take data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pidlab.views.figure import subplots
from pidlab.views.style import BLACK, BLUE, CYCLE, GREY, METHODS, ORANGE, line

MAX_CURVES = 60


def plot_response(response: Any, *, time_unit: str = "") -> Figure:
    """Draw the measurement above the controller's output.

    `response` is one simulation, or a dictionary of them by label. A label that names a method
    gets that method's colour. Of many plants, the first 60 are drawn as thin lines. Several
    loops are drawn side by side.
    """
    runs = response if isinstance(response, Mapping) else {"Measurement": response}
    names = list(getattr(next(iter(runs.values())), "loops", ()))
    if not names:
        figure, (top, bottom) = _loop_axes(time_unit)
        _draw_runs(top, bottom, runs)
    else:
        figure, axes = _loop_axes(time_unit, len(names))
        for name, (top, bottom) in zip(names, axes.T, strict=True):
            _draw_runs(top, bottom, {label: run[name] for label, run in runs.items()})
            top.set_title(name)
    add_legend(figure, top)
    return figure


def _draw_runs(top: Any, bottom: Any, runs: Mapping[str, Any]) -> None:
    longest = max(runs.values(), key=lambda run: run.t[-1])
    setpoint = np.broadcast_to(np.atleast_2d(longest.setpoint)[0], longest.t.shape)
    top.plot(longest.t, setpoint, color=GREY, linestyle=":", linewidth=1.2, label="Set-point")
    for number, (name, run) in enumerate(runs.items()):
        look = look_of(name, number)
        for axes, signal in ((top, run.y), (bottom, run.u)):
            curves = np.atleast_2d(signal)[:MAX_CURVES]
            if len(curves) == 1:
                axes.plot(run.t, curves[0], **look)
            else:
                axes.plot(
                    run.t, curves.T, color=look["color"], linewidth=0.7, alpha=0.3, zorder=1.5
                )
                axes.plot([], [], **look)


def plot_fit(fit: Any) -> Figure:
    """Draw a log's measurement with the fitted model's prediction, above the logged input."""
    figure, (top, bottom) = _loop_axes(fit.log.time_unit)
    top.plot(fit.log.t, fit.log.pv, color=GREY, linewidth=1, label="Logged")
    top.plot(fit.log.t, fit.best_predicted, color=BLUE, label="Best fit")
    top.plot(fit.log.t, fit.predicted, "--", color=ORANGE, linewidth=1.2, label="First order")
    bottom.plot(fit.log.t, fit.log.mv, color=BLACK, linewidth=1.2, drawstyle="steps-post")
    top.set_ylabel(fit.log.pv_name, parse_math=False)
    bottom.set_ylabel(fit.log.mv_name, parse_math=False)
    add_legend(figure, top)
    return figure


def _loop_axes(time_unit: str, loops: int = 1) -> tuple[Figure, Any]:
    figure, axes = subplots(2, loops, height=4.2, sharex=True, height_ratios=[3, 2])
    for top, bottom in np.reshape(axes, (2, -1)).T:
        top.set(ylabel="Measurement y")
        bottom.set(ylabel="Output u", xlabel=f"Time ({time_unit})" if time_unit else "Time")
    return figure, axes


def look_of(name: str, number: int) -> dict[str, Any]:
    return (
        line(name) if name in METHODS else {"label": str(name), "color": CYCLE[number % len(CYCLE)]}
    )


def add_legend(figure: Figure, axes: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    columns = 4 if sum(map(len, labels)) < 52 else 2  # What fits across the figure.
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)
