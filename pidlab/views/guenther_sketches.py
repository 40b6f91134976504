"""Drawings of the neural PID and of its four plants, after Figures 1 to 5 of Günther et al."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle, Wedge

from pidlab.controllers.neural.gdnn import Gdnn
from pidlab.studies.guenther import BENCHMARKS, open_loop
from pidlab.views.figure import subplots
from pidlab.views.style import BLACK, BLUE, GREY, SKY, VERMILION

Point = tuple[float, float]


def _arrow(axes: Any, start: Point, end: Point, **look: Any) -> None:
    axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": BLACK} | look)


def _words(axes: Any, words: dict[str, Point], **look: Any) -> None:
    for text, place in words.items():
        axes.text(*place, text, ha="center", va="center", fontsize=9.5, **look)


def _blank(axes: Any, width: float, height: float) -> None:
    axes.set(xlim=(0, width), ylim=(0, height), aspect="equal")
    axes.set_axis_off()


def sketch_plants() -> Figure:
    """Draw the four plants."""
    figure, grid = subplots(2, 2, height=4.6)
    for axes, chosen in zip(grid.flat, BENCHMARKS.values(), strict=True):
        axes.set_title(chosen.title, fontsize=10.5)
        _blank(axes, 10, 6)
    tanks, cart, late, ring = grid.flat

    for x, y, level in ((2.5, 3.2, 1.3), (4.8, 0.6, 1.0)):
        tanks.add_patch(Rectangle((x, y), 2.2, level, color=SKY))
        tanks.plot([x, x, x + 2.2, x + 2.2], [y + 2, y, y, y + 2], color=BLACK)
        _arrow(tanks, (x + 2.2, y + 0.1), (x + 3.3, y - 0.6), color=BLUE)
    _arrow(tanks, (2, 5.7), (3.4, 4.9), color=VERMILION)
    _words(tanks, {"pump $u$": (1, 5.5), "$h_1$": (3.6, 3.8), "$y = h_2$": (5.9, 1.1)})

    cart.plot([1, 1, 9, 9], [1.6, 0.8, 0.8, 1.6], color=GREY)
    cart.add_patch(Rectangle((4, 0.9), 2, 0.9, color=SKY))
    cart.plot([5, 5], [1.8, 5], ":", color=GREY)
    cart.plot([5, 6.4], [1.8, 5], color=BLACK, marker="o", markevery=[1], markersize=11)
    _arrow(cart, (2.4, 1.35), (3.9, 1.35), color=VERMILION)
    _words(cart, {"force $u$": (2.8, 2), r"$\theta$": (5.45, 3.9), "position $x$": (5, 0.25)})

    step = open_loop("delay", 2.5, 6)
    late.plot([0.4, 1, 1, 9.5], [1, 1, 5, 5], color=VERMILION)
    late.plot(1 + 1.4 * step.t[::10], 1 + 3 * step.y[::10, 0], color=BLUE)
    _arrow(late, (1, 1.5), (1 + 1.4 * step.task.plant.delay, 1.5), arrowstyle="<->")
    _words(late, {"input $u$": (3, 5.5), "output $y$": (7.5, 3), "$L$": (2.3, 2)})

    for first, shade in ((0, SKY), (180, VERMILION)):
        ring.add_patch(Wedge((5, 3), 2.2, first, first + 180, width=0.7, color=shade))
    _arrow(ring, (4, 3), (6, 3), connectionstyle="arc3,rad=-0.9")
    _words(ring, {"cooled": (5, 5.6), "heater $u$": (5, 0.35), "flow $x_1$": (5, 2.6)})
    return figure


def sketch_network(network: Gdnn) -> Figure:
    """Draw the control loop beside the `network`, whose feedback links are coloured."""
    figure, (loop, net) = subplots(1, 2, height=2.9)
    _blank(loop, 10, 8)
    box = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": BLACK}
    _words(loop, {"Network": (4, 6.5), "PID": (4, 3), "Plant": (7.3, 3), "−": (1.6, 3)}, bbox=box)
    loop.plot([9.2, 9.2, 1.6, 1.6], [3, 1, 1, 2], [9.2, 9.2, 6], [3, 6.5, 6.5], color=BLACK, lw=1)
    arrows: list[Any] = [(0, 3, 1.1, 3), (2.1, 3, 3.3, 3), (4.7, 3, 6.4, 3), (8.2, 3, 10, 3)]
    arrows += [(1.6, 1.5, 1.6, 2.5), (6.3, 6.5, 5.2, 6.5), (2.6, 3, 3.2, 6), (4, 6, 4, 3.5)]
    for x0, y0, x1, y1 in arrows:
        _arrow(loop, (x0, y0), (x1, y1))
    _words(loop, {"$r$": (0.4, 3.5), "$e$": (2.6, 2.5), "$u$": (5.5, 3.5), "$y$": (9.7, 3.5)})
    _words(loop, {"$k_p, k_i, k_d$": (5.4, 4.9)})

    _blank(net, 10, 8)
    columns = {1.5: (5, 3), 5.0: (7, 5, 3, 1), 8.5: (6, 4, 2)}
    layers = [[(x, float(y)) for y in heights] for x, heights in columns.items()]
    for before, after in ((0, 1), (1, 2)):
        for start in layers[before]:
            for end in layers[after]:
                net.plot(*np.transpose([start, end]), color="#BBBBBB", linewidth=0.8)
    places = [place for layer in layers for place in layer]
    net.plot(*np.transpose(places), "o", markersize=21, color="white", markeredgecolor=BLACK)
    names = ["$y$", "$e$", "$k_p$", "$k_i$", "$k_d$"]
    _words(net, dict(zip(names, layers[0] + layers[2], strict=True)))
    for source, target, _ in network.links:
        start, end = places[source], places[target]
        bend = {"connectionstyle": "arc3,rad=0.35", "shrinkA": 11, "shrinkB": 11}
        if source == target:
            start, end = (start[0] + 0.4, start[1] + 0.5), (end[0] - 0.4, end[1] + 0.5)
            bend = {"connectionstyle": "arc3,rad=1.6"}
        _arrow(net, start, end, color=VERMILION, linewidth=1.4, **bend)
    return figure
