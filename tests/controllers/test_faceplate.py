import math
from dataclasses import astuple, replace

import numpy as np
import pytest

import pidlab as pl
from pidlab.controllers import PID, PRESETS, Entry, Faceplate, Switch, preset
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
        (lambda: preset(None), "siemens"),
        (lambda: preset("siemens", unit="min"), "units of its own"),
        (lambda: preset("ideal", band="no"), "True or False"),
        (lambda: preset("ideal").read(1, 1, output_rises="no"), "True or False"),
        (lambda: preset("ideal").settings((1, 1, 0)), "PID"),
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


@pytest.mark.parametrize(
    ("option", "word"),
    [("percent", "Output"), ("filter", "FIXED"), ("form", "Series"), ("unit", "Min")],
)
def test_a_choice_may_be_in_any_case(option, word):
    typed, plain = Faceplate(**{option: word}), Faceplate(**{option: word.lower()})
    assert typed == plain
    assert typed.settings(TUNED, **SPANS) == plain.settings(TUNED, **SPANS)


BAD_OPTIONS = {
    "title": [None],
    "form": ["standrad", None],
    "unit": ["minutes", "", 60],
    "band": ["no", 50, None],
    "repeats": ["False", 0.5],
    "percent": ["outptu", True, None],
    "names": ["PID", ("P", 2), ("P", "P"), ("a", "b", "c", "d", "e"), {"P": "Gain"}],
    "filter": ["fixd", 0.1, None],
    "filter_ratio": [-0.1, math.nan, "a tenth", None, True],
    "b": [0.5, True, "", ("b", "off", "on"), Switch("b", "on", "on")],
    "c": [0, Switch("", "off", "on"), Switch("c", None, "on")],
    "action": ["direct", True, ("Action", "reverse", "direct")],
    "no_integral": [None, math.inf],
    "fixed": [Entry("Mode", "PID"), {"Mode": "PID"}, [Entry("Mode", None)]],
    "source": [None],
}


def test_every_option_has_bad_values_to_try():
    assert BAD_OPTIONS.keys() == vars(Faceplate()).keys()


@pytest.mark.parametrize(
    ("option", "value"), [(option, value) for option, bad in BAD_OPTIONS.items() for value in bad]
)
def test_a_bad_option_is_refused_by_name(option, value):
    with pytest.raises(InputError, match=rf"\b{option}\b"):
        Faceplate(**{option: value})


@pytest.mark.parametrize("name", ["mine", "My_PLC", "ideal"])
def test_an_added_preset_keeps_its_units_with_no_source(monkeypatch, name):
    mine = Faceplate("Mine", unit="min", band=True, repeats=True)
    monkeypatch.setitem(PRESETS, name, mine)
    assert preset(name) is preset(name.upper()) is preset(name.replace("_", "-")) is mine
    assert preset(name, unit="MIN", band=True) is mine
    with pytest.raises(InputError, match="units of its own"):
        preset(name, unit="s")


def test_an_added_preset_can_be_recommended(monkeypatch):
    monkeypatch.setitem(PRESETS, "My_PLC", Faceplate("Mine", unit="min"))
    result = pl.tune(pl.FOPDT(2, 300, 40), "simc", structure="pi")
    settings = pl.recommend(result, "My_PLC").settings
    assert settings.title == "Mine"
    assert settings["Ti"] == pytest.approx(settings.pid.ideal().ti / 60)


def test_a_preset_must_be_a_faceplate(monkeypatch):
    monkeypatch.setitem(PRESETS, "mine", {"unit": "min"})
    with pytest.raises(InputError, match="must be a Faceplate"):
        preset("mine")
