"""Pictures and tables of the neural PID's experiments. Each plot returns its figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pidlab.learning.neural_pid import CELLS
from pidlab.studies.guenther import BENCHMARKS, Run, Table, benchmark, printed_table
from pidlab.views.figure import subplots
from pidlab.views.style import BLACK, BLUE, GREY, METHODS, ORANGE, VERMILION, colour, line

_GAINS = ("$k_p$", "$k_i$", "$k_d$")
_CURVE_POINTS = 2500


def _window(run: Run, times: tuple[float, float] | None) -> slice:
    first, last = np.searchsorted(run.t, times or (0, np.inf))
    return slice(first, last + 1, max((last - first) // _CURVE_POINTS, 1))


def _key(figure: Figure, axes: Any, columns: int = 3) -> None:
    entries = axes.get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=columns, frameon=False)


def plot_runs(
    name: str,
    runs: Mapping[str, Run],
    times: tuple[float, float] | None = None,
    *,
    limits: tuple[float, float] | None = None,
    control: bool = True,
) -> Figure:
    """Draw each controller's outputs above its control, as in Figure 6 (a) and (b).

    `limits` fixes the range of the outputs' axes. The disturbance is shaded, if it acts.
    """
    chosen, some = benchmark(name), next(iter(runs.values()))
    labels = [*chosen.outputs, chosen.control][: len(chosen.outputs) + control]
    figure, grid = subplots(len(labels), height=1.7 + 1.3 * len(labels), sharex=True, squeeze=False)
    part = _window(some, times)
    for row, (axes, label) in enumerate(zip(grid[:, 0], labels, strict=True)):
        for controller, run in runs.items():
            signal = np.column_stack([run.y, run.u])[part, row]
            look = line(controller, linewidth=1.3 if row < run.y.shape[1] else 0.8)
            look["label"] += f" ({run.outcome})" if isinstance(run.outcome, str) else ""
            axes.plot(run.t[part], signal, **look)
        if row < some.y.shape[1]:
            target = some.setpoint[part, row]
            axes.plot(some.t[part], target, color=GREY, linewidth=0.8, label="Set-point", zorder=1)
            axes.set_ylim(limits)
        if some.disturbed:
            axes.axvspan(*some.disturbed, color=GREY, alpha=0.2)
        axes.set(ylabel=label, xlim=times or (0, some.t[-1]))
    axes.set_xlabel("Time (s)")
    _key(figure, grid[0, 0])
    return figure


def _draw_output(axes: Any, name: str, run: Run, part: slice) -> None:
    """The first output, on grey wherever a frozen pole is unstable."""
    t, band = run.t[part], axes.get_xaxis_transform()
    axes.fill_between(t, 0, run.unstable[part], step="post", color="#D4D4D4", lw=0, transform=band)
    axes.plot(t, run.y[part, 0], color=BLACK, linewidth=1.2)
    axes.set(ylabel=benchmark(name).outputs[0], xlim=(t[0], t[-1]))


def plot_gains(name: str, run: Run, times: tuple[float, float] | None = None) -> Figure:
    """Draw the output above the gains that the network sets, as in Figure 6 (c)."""
    figure, grid = subplots(4, height=5.2, sharex=True)
    part = _window(run, times)
    grid[0].plot(run.t[part], run.setpoint[part, 0], color=GREY, linewidth=0.8)
    grid[0].plot(run.t[part], run.y[part, 0], color=BLACK, linewidth=1.2)
    grid[0].set_ylabel(benchmark(name).outputs[0])
    for i, (axes, label) in enumerate(zip(grid[1:], _GAINS, strict=True)):
        axes.plot(run.t[part], run.gains[part, :, i], linewidth=1.1)
        axes.set_ylabel(label)
    axes.set_xlabel("Time (s)")
    return figure


def plot_poles(runs: Mapping[str, Run], times: Mapping[str, tuple[float, float]]) -> Figure:
    """Draw Figure 7 for each named plant: its output, and the real parts of its frozen poles."""
    one = len(runs) == 1
    shape = (2, 1) if one else (len(runs), 2)
    figure, grid = subplots(*shape, height=4.2 if one else 1.7 * len(runs))
    for (name, run), (first, second) in zip(runs.items(), grid.reshape(-1, 2), strict=True):
        part = _window(run, times[name])
        _draw_output(first, name, run, part)
        second.plot(run.t[part], run.poles[part].real, color=BLUE, linewidth=0.8)
        second.axhline(0, color=VERMILION, linewidth=0.8)
        second.set_yscale("symlog", linthresh=1)
        second.set(ylabel="Real part (1/s)", xlim=first.get_xlim(), ylim=(-300, 100))
        second.set_yticks([-100, -1, 1, 100] if not one else [-100, -10, -1, 0, 1, 10])
    for axes in np.atleast_1d(grid[-1]):
        axes.set_xlabel("Time (s)")
    return figure


def plot_instant(name: str, run: Run, t: float, times: tuple[float, float]) -> Figure:
    """Draw the run and its gains with a cursor at `t`, beside that instant's frozen poles."""
    figure, _ = subplots(height=3.8)
    figure.clear()
    axes = figure.subplot_mosaic("yp;gp", width_ratios=[3, 2])
    part, now = _window(run, times), round(t / run.task.dt)
    _draw_output(axes["y"], name, run, part)
    for i, label in enumerate(_GAINS):
        axes["g"].plot(run.t[part], run.gains[part, 0, i], linewidth=1, label=label)
    axes["g"].set(xlabel="Time (s)", ylabel="Gain", xlim=times)
    for key in "yg":
        axes[key].axvline(t, color=VERMILION)
    poles, plane = run.poles[now], axes["p"]
    plane.axvspan(0, 100, color="#D4D4D4")
    plane.plot(poles.real, poles.imag, "x", color=VERMILION, markersize=9, markeredgewidth=2)
    plane.set_xscale("symlog", linthresh=3)
    plane.set(xlim=(-500, 50), ylim=(-40, 40), xlabel="Real part (1/s)", ylabel="Imaginary part")
    plane.set_xticks([-100, -10, 0, 10], ["−100", "−10", "0", "10"])
    plane.set_title("Unstable" if run.unstable[now] else "Stable", fontsize=10.5)
    _key(figure, axes["g"])
    return figure


def plot_ratios(table: Table, rival: str = "retuned-pid") -> Figure:
    """Draw every controller's error as a multiple of the `rival`'s. Failures sit at the edge."""
    figure, grid = subplots(2, 2, height=5, sharex=True, sharey=True)
    markers = {"printed-pid": "s", "model-based": "^", "paper-neural-pid": "v"}
    markers |= {"retuned-model-based": "D", "neural-pid": "o"}
    for row, (axes, chosen) in enumerate(zip(grid.flat, BENCHMARKS.values(), strict=True)):
        axes.axvline(1, **line(rival, linestyle="-", linewidth=1))
        for place, (controller, marker) in enumerate(markers.items()):
            ratios = np.minimum(table.ratios(controller, rival)[row], 8)
            look = line(controller, linestyle="", marker=marker, markersize=5)
            axes.plot(ratios, np.arange(len(CELLS)) + 0.13 * (place - 2), **look)
        axes.set_xscale("log", subs=[])
        axes.set_xticks([0.5, 1, 2, 4, 8], ["0.5", "1", "2", "4", "8+"])
        axes.set_yticks(range(len(CELLS)), CELLS)
        axes.set(xlim=(0.45, 9.5), ylim=(3.6, -0.6))
        axes.set_title(chosen.title, fontsize=10.5)
    for axes in grid[1]:
        axes.set_xlabel(f"RMSE over the {METHODS[rival].label.replace('Re-', 're-')}'s")
    _key(figure, grid[0, 0])
    return figure


def plot_carts(runs: Mapping[str, Run], t: float) -> Figure:
    """Draw each controller's cart and pendulum at time `t`."""
    figure, grid = subplots(1, len(runs), height=2.3, squeeze=False)
    for axes, (controller, run) in zip(grid[0], runs.items(), strict=True):
        plant, (x, angle) = run.task.plant, run.y[round(t / run.task.dt)]
        bob = x + plant.length * np.sin(angle), plant.length * np.cos(angle)
        stops = (plant.track + 0.07) * np.array([-1, -1, 1, 1])
        axes.plot(stops, [0.03, -0.04, -0.04, 0.03], color=GREY)
        axes.fill(
            x + 0.07 * np.array([-1, 1, 1, -1]), [-0.03, -0.03, 0.03, 0.03], colour(controller)
        )
        axes.plot([x, bob[0]], [0, bob[1]], color=BLACK, marker="o", markevery=[1], markersize=9)
        if run.disturbed and 0 <= t - run.disturbed[0] < 0.1:
            push = {"arrowstyle": "simple", "color": ORANGE}
            axes.annotate("", (bob[0] - 0.03, bob[1]), (bob[0] - 0.25, bob[1]), arrowprops=push)
        axes.set(xlim=(-0.85, 0.85), ylim=(-0.4, 0.4), aspect="equal", xlabel="Position (m)")
        axes.set(xticks=[-0.5, 0, 0.5], yticks=[])
        axes.set_title(METHODS[controller].label, fontsize=10.5)
    return figure


def table_rows(
    table: Table, name: str, statistic: str = "mean", *, beside_paper: bool = False
) -> Any:
    """One plant's part of Table 1, with readable names.

    `beside_paper` scores the noisy output, as the paper appears to, and adds the paper's rows.
    """
    frame = table.to_frame(statistic, noisy=beside_paper).loc[name]
    labels = {key: look.label for key, look in METHODS.items()}
    labels["informed-model-based"] = "Model-based, shown the load"
    frame = frame.rename(index=labels).rename_axis(None)
    if beside_paper:
        for controller, row in printed_table(name, statistic).items():
            frame.loc[f"{labels[controller]}, as printed"] = row
        frame = frame.sort_index()
    return frame
