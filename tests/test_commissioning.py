import pytest

import pidlab as pl
from pidlab.controllers.vendors.presets import PRESETS
from tests import reference


@pytest.mark.parametrize("controller", PRESETS)
@pytest.mark.parametrize("plant", [pl.FOPDT(2, 3, 4), pl.FOPDT(-1, 40, 2)])
def test_what_each_controller_really_runs_keeps_the_limits(controller, plant):
    loose = pl.Uncertain(plant, gain=0.1, tau=0.3)
    advice = pl.recommend(pl.tune(loose), controller, pv_span=200, mv_span=100)
    runs = advice.settings.pid
    assert reference.peak_sensitivity(plant, runs) <= 1.6001
    assert max(reference.peak_sensitivity(corner, runs) for corner in loose.corners()) <= 3.001
    assert advice.running.analysis.overshoot <= 10
    assert advice.running.cost <= 1.001 * pl.tune(loose, structure="pi").cost


def test_present_gains_are_read_in_the_faceplate_s_units_and_direction():
    result = pl.tune(pl.FOPDT(-2, 300, 40))
    advice = pl.recommend(result, pl.preset("ideal", unit="min"), present=(0.5, 10))
    assert advice.present.pid.gains[:3] == pytest.approx([-0.5, -0.5 / 600, 0])
    assert advice.present.cost == pytest.approx(1200, rel=0.01)
    assert advice.running.cost < advice.present.cost / 10


def test_the_table_gives_the_digital_loops_ms_as_the_verdict_does():
    loose = pl.Uncertain(pl.FOPDT(1, 3, 0.8), tau=0.15, delay=0.15)
    result = pl.tune(loose, sample_time=1)
    shown = pl.recommend(result).comparison()["New"]
    assert result.digital.worst_ms > 1.02 * result.analysis.worst_ms
    assert shown["Worst Ms in the range"] == result.digital.worst_ms
    assert f"Ms is {shown['Ms']:.2f}" in result.verdict


@pytest.mark.parametrize(
    ("structure", "present", "without", "other"),
    [("pi", pl.PID(1), "Present", "New"), ("p", pl.PID(1, 0.1), "New", "Present")],
)
def test_gains_with_an_integral_compare_with_gains_without(structure, present, without, other):
    advice = pl.recommend(pl.tune(pl.FOPDT(1, 8, 1), structure=structure), present=present)
    table = advice.comparison()
    assert table[without]["IAE after a load step"] == float("inf")
    assert table[other]["Offset after a load step"] == 0
    assert "Offset after a load step" in repr(advice)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("plant", "present"),
    [(pl.FOPDT(0.5, 1, 4), pl.PID(100, 100, 5000, 5)), (pl.FOPDT(2, 1, 4, True), pl.PID(0))],
)
def test_a_report_shows_present_gains_that_are_unstable(plant, present, tmp_path):
    advice = pl.recommend(pl.tune(plant, structure="pi"), present=present)
    pl.write_report(tmp_path / "report.html", advice)
    assert "UNSTABLE" in (tmp_path / "report.html").read_text(encoding="utf-8")
