"""Draw a set of plants beside the true one, and the scores of many tests."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.linalg import expm
from scipy.signal import tf2ss

from pidlab.compiled import Array
from pidlab.identification import Fit
from pidlab.plants import LinearPlant
from pidlab.studies.true_plant.scoring import FRAGILE_MS
from pidlab.views.figure import subplots
from pidlab.views.style import BLACK, BLUE, GREY, ORANGE, SKY, line

_POINTS = 200

_HIGHEST_MS, _HIGHEST_RATIO = 6.0, 8.0  # The right-hand edges of the scores' two panels.
_LOOKS = {"pidlab": "stochastic", "first order, SIMC": "simc", "first order, AMIGO": "amigo"}


def plot_set(fit: Fit, truth: LinearPlant, *, horizon: float) -> Figure:
    """Draw step responses up to `horizon`, and the gain and phase against frequency.

    The band spans `fit.plants`. The axes suit a `truth` that settles, with a positive gain.
    """
    t = np.linspace(0, horizon, _POINTS)
    w = np.geomspace(0.3 / horizon, 100 / horizon, _POINTS)
    figure, axes = subplots(1, 3, height=3.2)
    curves = np.array([_curves(plant, t, w) for plant in fit.plants])
    for i, (panel, x) in enumerate(zip(axes, (t, w, w), strict=True)):
        band = curves[:, i].min(axis=0), curves[:, i].max(axis=0)
        panel.fill_between(x, *band, color=SKY, alpha=0.5, linewidth=0, label="The set")
    looks: list[tuple[LinearPlant, dict[str, Any]]] = [
        (fit.best, {"label": "Best fit", "color": BLUE}),
        (fit.model, {"label": "First order", "color": ORANGE, "linestyle": "--"}),
        (truth, {"label": "True plant", "color": BLACK, "linestyle": ":"}),
    ]
    for plant, look in looks:
        for panel, x, y in zip(axes, (t, w, w), _curves(plant, t, w), strict=True):
            panel.plot(x, y, **look)
    step, gain, phase = axes
    final = float(abs(truth.factors.response(np.zeros(1))[0, 0]))
    frequency = {"xscale": "log", "xlim": (w[0], w[-1]), "xlabel": "Frequency (rad/s)"}
    step.set(xlim=(0, horizon), ylim=(-0.1 * final, 1.2 * final), xlabel="Time (s)")
    step.set_ylabel("Response to a unit step")
    gain.set(yscale="log", ylim=(final / 50, 2 * final), ylabel="Gain", **frequency)
    phase.set(ylim=(-270, 10), yticks=[0, -90, -180, -270], ylabel="Phase (degrees)", **frequency)
    figure.legend(
        *step.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure


def _curves(plant: LinearPlant, t: Array, w: Array) -> tuple[Array, Array, Array]:
    """The step response at `t`, and the gain and the phase in degrees at `w`."""
    factors = plant.factors
    response = factors.response(w)[0]
    numerator = factors.gain[0] * np.atleast_1d(np.poly(factors.zeros[0]).real)
    # The step is a further pole at zero, and its response the impulse response of the whole.
    a, b, c, _ = tf2ss(numerator, np.poly([*factors.poles[0], 0.0]).real)
    since = np.maximum(t - factors.delay[0], 0.0)
    step = (c @ expm(since[:, None, None] * a) @ b).ravel()
    return step, abs(response), np.degrees(np.unwrap(np.angle(response)))


def plot_scores(rows: pd.DataFrame) -> Figure:
    """For each contender, draw the share of its gains that pass each Ms and each ratio of IAE."""
    figure, (left, right) = subplots(1, 2, height=3.4)
    peaks = np.geomspace(1.2, _HIGHEST_MS, _POINTS)
    ratios = np.geomspace(0.5, _HIGHEST_RATIO, _POINTS)
    for name, own in rows.groupby("contender", sort=False):
        look = line(_LOOKS[str(name)], label=name)
        for panel, column, levels in ((left, "ms", peaks), (right, "iae_ratio", ratios)):
            values = own[column].dropna().to_numpy()
            panel.plot(levels, 100 * (values[:, None] > levels).mean(axis=0), **look)
    left.axvline(FRAGILE_MS, color=GREY, linewidth=0.8)
    right.axvline(1, color=GREY, linewidth=0.8)
    left.set(xlabel="Ms on the true plant", ylabel="Gains with a higher Ms (%)")
    right.set(xlabel="IAE over the best PID's", ylabel="Gains with a higher IAE (%)")
    for panel, ticks in ((left, [1.2, 1.6, 2, 3, 4, 6]), (right, [0.5, 1, 1.5, 2, 4, 8])):
        panel.set(xscale="log", xlim=(ticks[0], ticks[-1]), ylim=(0, 100))
        panel.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        panel.minorticks_off()
    figure.legend(
        *left.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
