"""McClement et al.'s figures, drawn from the data of `pidlab.studies.mcclement`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from pidlab.plants import Array
from pidlab.views.figure import subplots
from pidlab.views.style import BLACK, GREY, METHODS, VERMILION, colour

if TYPE_CHECKING:
    from pidlab.studies.mcclement.figures import Pipe, Surface

_GAINS = ("$k_p$", "$k_i$ (1/s)", "$k_d$ (s)")
_PARAMETERS = ("Gain K", r"Time constant $\tau$ (s)", "Delay L (s)")


def plot_optimal_gains(states: Array, gains: Array, terms: Sequence[int] = (0, 1, 2)) -> Figure:
    """Figures 1 and 2: each gain against each parameter, coloured by that parameter's spread."""
    figure, axes = subplots(
        len(terms), 3, height=0.8 + 1.5 * len(terms), sharex="col", sharey="row"
    )
    for row, term in zip(axes, terms, strict=True):
        for i, panel in enumerate(row):
            dots = panel.scatter(
                states[:, i], gains[:, term], c=100 * states[:, 3 + i], s=2, lw=0, vmin=0, vmax=50
            )
            panel.set_xscale("linear" if i == 1 else "log")
        row[0].set_ylabel(_GAINS[term])
    for panel, name in zip(axes[-1], _PARAMETERS, strict=True):
        panel.set_xlabel(name)
    figure.colorbar(dots, ax=axes, label="Spread of that parameter (%)", aspect=30)
    return figure


def plot_network(widths: Sequence[int], inputs: Sequence[str], outputs: Sequence[str]) -> Figure:
    """Figures 3 and 4: a dense network. Each hidden layer shows only a few of its neurons."""
    figure, axes = subplots(height=3.2)
    counts = [len(inputs), *[6] * (len(widths) - 2), len(outputs)]
    heights = [(count - 1) / 2 - np.arange(count) for count in counts]
    for layer, ys in enumerate(heights):
        if layer:
            ends = np.array(np.meshgrid(heights[layer - 1], ys)).reshape(2, -1)
            path = np.vstack([ends, np.full(ends.shape[1], np.nan)]).T.ravel()
            axes.plot(np.resize([layer - 1, layer, layer], len(path)), path, c=GREY, lw=0.3)
        axes.scatter([layer] * len(ys), ys, s=130, c="white", edgecolors=BLACK, zorder=3)
    for layer, width in enumerate(widths[1:-1], 1):
        axes.text(layer, -3.6, f"{width} neurons", ha="center")
    for names, layer, side in ((inputs, 0, -1), (outputs, len(widths) - 1, 1)):
        for name, y in zip(names, heights[layer], strict=True):
            axes.text(layer + 0.12 * side, y, name, ha="left" if side > 0 else "right", va="center")
    axes.set(xlim=(-0.7, len(widths) - 0.3), ylim=(-5, 5))
    axes.axis("off")
    return figure


def plot_costs(costs: Mapping[str, Array], highest: float = 1e3) -> Figure:
    """Figures 5 and 8: box plots of cost over the test classes, keyed by method or by any label.

    Costs above `highest` are drawn at it.
    """
    figure, axes = subplots(height=1.2 + 0.5 * len(costs))
    for place, (name, values) in enumerate(costs.items()):
        low, lower, median, upper, high = np.quantile(
            np.minimum(values, highest), [0.05, 0.25, 0.5, 0.75, 0.95]
        )
        shade = colour(name) if name in METHODS else GREY
        axes.plot([low, high], [place] * 2, c=shade)
        axes.plot([lower, upper], [place] * 2, c=shade, lw=14, solid_capstyle="butt")
        axes.plot([median] * 2, [place - 0.25, place + 0.25], c=BLACK)
    labels = [METHODS[name].label if name in METHODS else name for name in costs]
    axes.set_yticks(range(len(costs)), labels)
    axes.set(xscale="log", xlabel="Cost J (5, 25, 50, 75 and 95 % of classes)")
    axes.set_ylim(len(costs) - 0.5, -0.5)
    return figure


def plot_learning_curves(curves: Mapping[str, Array]) -> Figure:
    """Figure 6, from rows (examples, loss) by their label."""
    figure, axes = subplots(height=3)
    for name, curve in curves.items():
        axes.loglog(*curve.T, "o-", label=name)
    axes.set(xlabel="Training examples", ylabel="Mean error of the gains")
    axes.legend()
    return figure


def plot_search(trials: Array, printed: tuple[float, float]) -> Figure:
    """Optuna's trials against their learning rate, and the `printed` (rate, loss)."""
    figure, axes = subplots(height=3)
    axes.semilogx(trials[:, 2], trials[:, -1], "o", label="Optuna's trials")
    axes.plot(*printed, "*", c=VERMILION, ms=13, label="The paper's settings")
    axes.set(xlabel="Learning rate", ylabel="Cross-validated L1 loss", ylim=(0, None))
    axes.legend()
    return figure


def plot_pipe(panels: Mapping[str, "Pipe"]) -> Figure:
    """Figure 7 at one level of uncertainty: bands of step responses and their mean."""
    figure, axes = subplots(2, 2, height=4.2, sharex=True, sharey=True)
    for panel, (name, pipe) in zip(axes.flat, panels.items(), strict=True):
        y = np.clip(np.nan_to_num(pipe.y), -10, 10)
        for share in (0.0, 0.1):
            band = np.quantile(y, [share, 1 - share], axis=0)
            panel.fill_between(pipe.t, *band, color=colour(name), alpha=0.3, lw=0)
        panel.plot(pipe.t, y.mean(axis=0), c=BLACK)
        panel.text(
            0.97,
            0.06,
            "{:.2f}, {:.2f}, {:.1f}".format(*pipe.gains),
            ha="right",
            transform=panel.transAxes,
        )
        panel.set(title=METHODS[name].label, ylim=(0, 2.2))
    figure.supxlabel("Time (s)", size="medium")
    figure.supylabel("Flow y", size="medium")
    return figure


def plot_surface(surface: "Surface", names: Sequence[str], highest: float = 70.0) -> Figure:
    """Figure 9 for one plant: the named surfaces, each with a cross at its minimum."""
    figure, axes = subplots(1, len(names), height=2.8, sharey=True)
    for panel, name in zip(axes, names, strict=True):
        values = np.clip(surface.rewards[name], 0.1, highest)
        mesh = panel.pcolormesh(surface.kp, surface.ki, values, norm="log", vmin=0.1, vmax=highest)
        row, column = surface.lowest(name)
        panel.plot(
            surface.kp[column], surface.ki[row], "X", c=VERMILION, mec="white", ms=9, clip_on=False
        )
        panel.set(title=name.capitalize(), xlabel=_GAINS[0])
    axes[0].set_ylabel(_GAINS[1])
    figure.colorbar(mesh, ax=axes, label="Equation 14")
    return figure
