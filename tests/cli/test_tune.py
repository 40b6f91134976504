import html
import json
import os
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import pidlab as pl
from tests import reference

MODEL = ["--gain", "2", "--tau", "30", "--delay", "4"]


def write_log(path, header="time,valve,flow"):
    t = np.arange(400.0)
    flow = 20 + 20 * -np.expm1(-np.maximum(t - 54, 0) / 30)
    flow += np.random.default_rng(0).normal(0, 0.05, len(t))
    np.savetxt(path, np.c_[t, 30 + 10 * (t >= 50), flow], "%.3f", ",", header=header, comments="")
    return path


def test_json_has_the_documented_fields_and_the_library_s_answer(run):
    code, out, _ = run("tune", *MODEL, "--uncertainty", "0.2", "--structure", "pi", "--json")
    found = json.loads(out)
    plant = pl.Uncertain(pl.FOPDT(2, 30, 4), gain=0.2, tau=0.2, delay=0.2)
    assert code == 0
    assert found["model"] == {"gain": 2, "tau": 30, "delay": 4, "integrating": False}
    assert pl.PID(**found["pid"]) == pl.tune(plant, structure="pi").pid
    assert found["analysis"]["stable"]
    assert found["analysis"]["ms"] <= 1.6


def test_the_text_gives_gains_margins_and_a_verdict(run):
    code, out, _ = run("tune", *MODEL, "--method", "ziegler-nichols", "--present", "1,30")
    assert code == 0
    for part in ("kp 4.5", "Phase margin", "exceeds max_ms", "Present gains: Robust"):
        assert part in out


def test_a_log_is_identified_and_left_as_it_was(run, tmp_path):
    log = write_log(tmp_path / "log.csv")
    before = log.read_bytes()
    model = json.loads(run("identify", log, "--mv", "VALVE", "--pv", "3", "--json")[1])["model"]
    assert [model[name] for name in ("gain", "tau", "delay")] == pytest.approx([2, 30, 4], rel=0.03)
    assert run("tune", log, "--mv", "2", "--pv", "3", "--report", log)[0] == 2
    assert log.read_bytes() == before


def test_the_report_is_one_file_in_which_names_stay_text(run, tmp_path):
    name = "<script>alert(1)</script> $\\x$ {{7*7}}"
    log = write_log(tmp_path / "<b>log.csv", f"time,valve,{name}")
    report = tmp_path / "loop.html"
    arguments = ["--mv", "2", "--pv", "3", "--present", "1,30,0", "--report", report, "--json"]
    code, out, err = run("tune", log, *arguments)
    assert code == 0, err
    page = report.read_text(encoding="utf-8")
    assert "<script" not in page
    assert "<b>" not in page
    assert "http" not in page.replace("base64,", " ").split("<img")[0]
    assert page.count("<img") == page.count('<img src="data:image/png') == 5
    assert "<b>log.csv" in html.unescape(page)
    assert f"{json.loads(out)['settings']['enter']['Kc']:.4g}" in page
    assert "AMIGO" in compared_rules(page)


def compared_rules(page):
    """The report's table of rules, as {rule: {column: number}}."""
    heading = BeautifulSoup(page, "html.parser").find("h2", string="Classical rules at equal Ms")
    header, *rows = (
        [cell.text for cell in row.find_all(["th", "td"])]
        for row in heading.find_next("table").find_all("tr")
    )
    return {name: dict(zip(header[1:], map(float, cells), strict=True)) for name, *cells in rows}


def test_the_report_compares_textbook_rules_at_the_same_ms(run, tmp_path):
    report = tmp_path / "loop.html"
    assert run("tune", *MODEL, "--structure", "pi", "--max-ms", 1.5, "--report", report)[0] == 0
    table = compared_rules(report.read_text(encoding="utf-8"))
    assert list(table) == ["Optimiser", "SIMC", "AMIGO", "Lambda", "Ziegler-Nichols", "Cohen-Coon"]

    # The page rounds to three digits, and a rule's gain is scaled in steps of half a per cent.
    tau, delay = 30, 4
    plant, t = pl.FOPDT(2, tau, delay), np.linspace(0, 800, 8001)
    for name, row in table.items():
        pid = pl.PID(row["kp"], row["ki"], row["kd"])
        _, after_load = reference.step_responses(plant, pid, t)
        assert row["Cost"] == pytest.approx(np.trapezoid(abs(after_load), t), rel=0.015), name
        assert row["Ms"] == pytest.approx(reference.peak_sensitivity(plant, pid), abs=0.01), name
        assert row["Ms"] == pytest.approx(1.5, abs=0.011), name
        assert row["Cost"] >= table["Optimiser"]["Cost"], name

    integral_times = {
        "AMIGO": 0.35 * delay + 13 * delay * tau**2 / (tau**2 + 12 * delay * tau + 7 * delay**2),
        "Lambda": tau,
        "Ziegler-Nichols": delay / 0.3,
        "Cohen-Coon": delay * (30 * tau + 3 * delay) / (9 * tau + 20 * delay),
    }
    for name, textbook in integral_times.items():
        assert table[name]["kp"] / table[name]["ki"] == pytest.approx(textbook, rel=0.01), name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tune", "--gain", "0", "--tau", "1", "--delay", "1"], "gain is zero"),
        (["tune", "--gain", "nan", "--tau", "1", "--delay", "1"], "gain must be a finite"),
        (["tune", "--gain", "1", "--tau", "-1", "--delay", "1"], "tau cannot be negative"),
        (["tune", *MODEL, "--uncertainty", "20"], "give 0.2"),
        (["tune", *MODEL, "--method", "magic"], "Unknown method"),
        (["tune", *MODEL, "--mv", "2"], "--mv: for a log"),
        (["tune", *MODEL, "--mv-before", "0", "--monthfirst"], "--mv-before, --dayfirst: for a"),
        (["tune", "log.csv", "--delay", "0"], "--delay: for a model"),
        (["tune", *MODEL, "--present", "a,b"], "--present"),
        (["tune", *MODEL, "--controller", "rockwell"], "span"),
        (["tune", *MODEL, "--report", "nowhere/loop.html"], "does not exist"),
        (["tune", "--gain", "1", "--tau", "1e9", "--delay", "1", "--objective", "ise"], "horizon"),
        (["tune", "--gain", "1"], "Missing: --tau, --delay"),
        (["tune", "missing.csv"], "missing.csv"),
        (["identify", "missing.csv"], "missing.csv"),
    ],
)
def test_bad_input_exits_2_and_names_its_cause(run, arguments, cause):
    code, out, err = run(*arguments)
    assert (code, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(
    ("flag", "one_choice"),
    [("--method", "cohen-coon"), ("--objective", "itae"), ("--controller", "simple-pid")],
)
def test_an_unknown_name_lists_the_choices_as_the_help_says(run, flag, one_choice):
    assert one_choice in run("tune", *MODEL, flag, "magic")[2]


def test_a_missing_column_lists_the_columns(run, tmp_path):
    code, _, err = run("identify", write_log(tmp_path / "log.csv"), "--pv", "level")
    assert code == 2
    assert "level" in err
    assert "flow" in err


@pytest.mark.skipif("PIDLAB_FIELD_LOGS" not in os.environ, reason="needs the field logs")
def test_a_real_heater_log_becomes_safe_gains(run):
    log = Path(os.environ["PIDLAB_FIELD_LOGS"]) / "tclab_heater_steps.csv"
    found = json.loads(run("tune", log, "--time", "1", "--mv", "2", "--pv", "3", "--json")[1])
    plant, pid = pl.FOPDT(0.3607, 138.1, 14.24), pl.PID(**found["pid"])
    assert reference.rightmost_pole(plant, pid) < 0
    assert 1.2 < reference.peak_sensitivity(plant, pid) <= 1.6
