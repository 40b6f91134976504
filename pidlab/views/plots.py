"""Draw a tuned loop: its responses and its Nyquist curve. Each function returns its figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from pidlab.analysis import analyze
from pidlab.errors import positive
from pidlab.simulation.simulate import simulate
from pidlab.views.figure import subplots
from pidlab.views.signals import add_legend, look_of, plot_response
from pidlab.views.style import BLACK, GREY


def plot_tuning(result: Any, *, time_unit: str = "") -> Figure:
    """Draw a tuned loop through a set-point step and then a load step.

    Draws of an uncertain plant appear as thin lines around the nominal response.
    """
    analysis, pid = result.analysis, result.pid
    nominal = simulate(analysis.plant, pid)
    # A load that would take the controller as far as the set-point did, in any units.
    load = -0.5 * nominal.u[np.argmax(np.abs(nominal.u))] if analysis.stable else 0.0
    steps: dict[str, Any] = {"load": load, "horizon": 2 * nominal.t[-1]}
    runs = {"Nominal plant": simulate(analysis.plant, pid, **steps)}
    if not analysis.uncertain.certain:
        runs["Plants in the range"] = simulate(analysis.uncertain, pid, scenarios=32, **steps)
    figure = plot_response(runs, time_unit=time_unit)
    if load:
        mark: dict[str, Any] = {"color": GREY, "fontsize": 9, "xycoords": ("data", "axes fraction")}
        figure.axes[0].annotate(f"↑ load step of {load:.2g}", (nominal.t[-1], 0.04), **mark)
    return figure


def plot_nyquist(plant: Any, pid: Any, *, max_ms: float = 1.6) -> Figure:
    """Draw the loop's Nyquist curve, and the circle about -1 that `max_ms` keeps it out of.

    `pid` is one controller, or a dictionary of them by label, as in `plot_response`.
    """
    figure, axes = subplots(height=4.2)
    draw_nyquist(axes, plant, pid, max_ms=max_ms)
    add_legend(figure, axes)
    return figure


def draw_nyquist(axes: Any, plant: Any, pid: Any, *, max_ms: float = 1.6) -> None:
    """Draw `plot_nyquist` on axes that are part of a larger figure."""
    radius = 1 / positive("max_ms", max_ms)
    axes.add_patch(Circle((-1, 0), radius, color=GREY, alpha=0.2, label=f"Ms above {max_ms:g}"))
    axes.plot([-1], [0], "+", color=BLACK, markersize=10)
    for number, (name, each) in enumerate(
        (pid if isinstance(pid, Mapping) else {"Loop": pid}).items()
    ):
        analysis = analyze(plant, each)
        factors = analysis.system.models[0].factors
        rates = np.abs(
            [*factors.poles.ravel(), *analysis.crossovers, *1 / factors.delay[factors.delay > 0]]
        )
        rates = rates[rates > 0] if rates.any() else np.ones(1)
        frequencies = np.geomspace(rates.min() / 100, rates.max() * 30, 3000)
        loop = factors.response(frequencies)[0] * each.frequency_response(frequencies)
        loop[np.abs(loop) > 5] = np.nan
        look = look_of(name, number)
        look["label"] += f", Ms {analysis.ms:.2f}" if analysis.stable else ", unstable"
        axes.plot(loop.real, loop.imag, **look)
    axes.set(
        xlim=(-2, 1), ylim=(-1.6, 0.9), aspect="equal", xlabel="Real part", ylabel="Imaginary part"
    )
