import math
from dataclasses import astuple, replace

import numpy as np
import pytest

from pidlab.controllers import PID, PRESETS, Faceplate, preset
from pidlab.controllers.vendors.settings import Entry
from pidlab.errors import InputError

TUNED = PID(2.5, 1 / 120, 120, tf=4.8, b=0.4)  # Kc 2.5, Ti 5 min, Td 0.8 min
SPANS = {"pv_span": 400, "mv_span": 16}


def values(settings):
    return {entry.name: entry.value for entry in settings.entries}


def test_series_in_minutes_to_parallel_in_seconds():
    pid = preset("series", unit="min").read(2, 4, 1, filter=0)
    assert (pid.kp, pid.ki, pid.kd) == pytest.approx((2.5, 1 / 120, 120))
    ideal = preset("ideal", unit="min").settings(pid)
    assert (ideal["Kc"], ideal["Ti"], ideal["Td"]) == pytest.approx((2.5, 5, 0.8))


def test_the_models_time_unit_is_honoured():
    assert preset("ideal", unit="s").settings(PID(2, 0.5, 0), time_unit="h")["Ti"] == 14400
    assert "Ti      4 h" in str(preset("ideal").settings(PID(2, 0.5, 0), time_unit="h"))


def test_band_and_repeats():
    # 2.5 mA a degree sweeps 16 mA in 6.4 degrees, which is 1.6 % of 400.
    plate = preset("ideal", unit="min", band=True, repeats=True)
    settings = plate.settings(TUNED, **SPANS)
    assert (settings["Band"], settings["Reset"]) == pytest.approx((1.6, 0.2))
    assert astuple(plate.read(1.6, 0.2, 0.8, b=0.4, **SPANS)) == pytest.approx(astuple(TUNED))


def test_siemens_scales_the_output_only():
    settings = preset("siemens").settings(TUNED, **SPANS)
    expected = {"Gain": 15.625, "Ti": 300, "Td": 48, "TdFiltRatio": 0.1, "PWeighting": 0.4}
    assert values(settings) == pytest.approx(expected | {"DWeighting": 0, "InvertControl": "FALSE"})
    assert astuple(settings.pid) == pytest.approx(astuple(TUNED))


@pytest.mark.parametrize(
    ("name", "gains"), [("rockwell", (62.5, 5, 0.8)), ("rockwell-independent", (62.5, 12.5, 50))]
)
def test_rockwell_works_in_per_cent_and_minutes(name, gains):
    settings = preset(name).settings(TUNED, **SPANS)
    assert (settings["PGain"], settings["IGain"], settings["DGain"]) == pytest.approx(gains)
    assert settings["PVEProportional"] == settings["PVEDerivative"] == "set"


def test_a_preset_admits_what_the_controller_lacks():
    settings = preset("arduino").settings(TUNED)
    assert astuple(settings.pid) == pytest.approx(astuple(replace(TUNED, tf=0, b=0)))
    assert "no derivative filter" in str(settings)
    assert "weight of 0, not 0.4" in str(settings)


def test_a_fixed_filter_and_no_weight():
    settings = Faceplate(filter="fixed", filter_ratio=1 / 16, b=None, c=None).settings(TUNED)
    assert astuple(settings.pid) == pytest.approx(astuple(replace(TUNED, tf=3, b=1)))
    assert "lead of 120 s and a lag of 300 s" in str(settings)


def test_a_proportional_controller_keeps_its_set_point():
    assert preset("arduino").settings(PID(2, 0, 0, b=0.5))["POn"] == "P_ON_E"


def test_makers_disagree_on_the_word_but_not_on_the_sentence():
    cooler = PID(-2, -0.1, 0)
    plain, arduino = preset("ideal").settings(cooler), preset("arduino").settings(cooler)
    assert (plain["Action"], arduino["ControllerDirection"]) == ("direct", "REVERSE")
    assert plain["Kc"] == arduino["Kp"] == 2
    assert plain.action == arduino.action == "The output rises when the measurement rises."
    assert "falls" in preset("ideal").settings(TUNED).action


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("ki", [0, 0.01])
def test_reading_the_entries_back_gives_what_runs(name, sign, ki):
    plate, units = preset(name), {"time_unit": "min", **SPANS}
    settings = plate.settings(PID(sign * 2, sign * ki, sign * 10, tf=0.7), **units)
    p, i, d, fourth = (entry.value for entry in settings.entries[:4])
    pid = plate.read(
        p,
        0 if i == "off" else i,
        d,
        filter=None if plate.filter == "fixed" else fourth,
        output_rises=settings.output_rises and p > 0,
        **units,
    )
    assert astuple(pid)[:4] == pytest.approx(astuple(settings.pid)[:4])
    assert (pid.kp, pid.ki, pid.kd) == pytest.approx((sign * 2, sign * ki, sign * 10))


@pytest.mark.parametrize("tuned", [TUNED, PID(-1, -0.3, -0.2, tf=0.02), PID(1, 0.3, 0.2, c=1)])
def test_simple_pid_runs_what_the_preset_says(tuned):
    simple_pid = pytest.importorskip("simple_pid")
    settings = preset("simple-pid").settings(tuned)
    switches = {"True": True, "False": False}
    theirs = simple_pid.PID(**{k: switches.get(v, v) for k, v in values(settings).items()})
    ours = settings.pid.realtime(0.1)
    for setpoint, measurement in np.random.default_rng(0).normal(size=(50, 2)):
        theirs.setpoint = setpoint
        measurement *= theirs.components != (0, 0, 0)  # start at zero, where both agree
        assert ours.update(setpoint, measurement) == pytest.approx(theirs(measurement, dt=0.1))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: preset("acme"), "siemens"),
        (lambda: preset("siemens", band=True), "units of its own"),
        (lambda: preset("parallel", repeats=True), "ideal or series"),
        (lambda: preset("ideal", unit="weeks"), "time unit"),
        (lambda: preset("rockwell").settings(TUNED, mv_span=100), "pv_span"),
        (lambda: preset("siemens").settings(TUNED), "mv_span"),
        (lambda: preset("ideal", band=True).settings(TUNED), "span"),
        (lambda: preset("ideal").settings(TUNED, pv_span=0, mv_span=1), "positive"),
        (lambda: preset("arduino").settings(PID(1, 1, -1)), "one sign"),
        (lambda: preset("arduino").read(1, 1, 1, filter=0.1), "no filter"),
        (lambda: preset("ideal").read(-1, 1, output_rises=True), "sign"),
        (lambda: preset("ideal").read(1, math.nan), "finite"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (2.5e-6, "0.0000025"), (120000.4, "120000"), (-1 / 3, "-0.3333")]
)
def test_values_print_as_they_are_typed(value, text):
    assert Entry("Kp", value).text == text
