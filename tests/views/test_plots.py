from types import SimpleNamespace

import numpy as np
import pytest

import pidlab as pl
from pidlab.views import colour
from pidlab.views.notebook import render
from pidlab.views.plots import plot_nyquist, plot_tuning
from pidlab.views.signals import plot_fit, plot_response

PLANT, PI = pl.FOPDT(1, 1, 1), pl.PID(0.5, 0.5)


def curve(axes, label):
    return next(each for each in axes.lines if each.get_label().startswith(label))


def test_a_response_shows_both_signals_in_its_methods_colour():
    run = pl.simulate(PLANT, PI)
    top, bottom = plot_response({"simc": run}).axes
    assert np.array_equal(curve(top, "SIMC").get_ydata(), run.y)
    assert np.array_equal(curve(bottom, "SIMC").get_ydata(), run.u)
    assert curve(top, "SIMC").get_color() == colour("simc")


def test_each_sampled_plant_gets_a_line():
    run = pl.simulate(pl.Uncertain(PLANT, gain=0.1), PI, scenarios=7)
    assert sum(len(each.get_ydata()) > 0 for each in run.plot().axes[1].lines) == 7


@pytest.mark.parametrize("unit", [1e-3, 1, 1e5])
def test_the_nyquist_curve_passes_at_the_published_distance_in_any_time_unit(unit):
    axes = plot_nyquist(pl.FOPDT(1, unit, unit), pl.PID(0.5, 0.5 / unit), max_ms=2).axes[0]
    x, y = curve(axes, "Loop").get_data()
    assert 1 / np.nanmin(np.hypot(x + 1, y)) == pytest.approx(1.590, abs=0.002)
    assert axes.patches[0].radius == 0.5


@pytest.mark.parametrize("gain", [1e-4, -1e4])
def test_a_tunings_load_step_is_visible_in_any_units(gain):
    pid = pl.PID(0.5 / gain, 0.5 / gain)
    analysis = pl.analyze(pl.Uncertain(PLANT.replace(gain=gain), delay=0.1), pid)
    y = curve(
        plot_tuning(SimpleNamespace(pid=pid, analysis=analysis)).axes[0], "Nominal"
    ).get_ydata()
    assert 0.4 < y[len(y) // 2 :].min() < 0.9


def test_a_logs_column_names_are_drawn_as_they_are():
    t = np.arange(5.0)
    log = SimpleNamespace(t=t, mv=t, pv=2 * t, mv_name=r"$\oops$", pv_name="T", time_unit="s")
    figure = plot_fit(SimpleNamespace(log=log, predicted=3 * t, best_predicted=4 * t))
    render(figure, 50)
    assert figure.axes[1].get_ylabel() == r"$\oops$"
    assert np.array_equal(curve(figure.axes[0], "First order").get_ydata(), 3 * t)
    assert np.array_equal(curve(figure.axes[0], "Best fit").get_ydata(), 4 * t)
