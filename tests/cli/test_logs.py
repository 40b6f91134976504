"""What the commands say of the plants that a log allows."""

import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from tests.identification.simulated import bump_test, noise


@pytest.fixture
def ringing(tmp_path):
    pd.DataFrame(bump_test([1], [100, 3, 1], 2)).to_csv(path := tmp_path / "log.csv", index=False)
    return path


def test_each_finding_is_printed_once(run, ringing):
    assert run("identify", ringing)[1].count("It rings") == 1
    out = run("tune", ringing, "--present", "0.05,10")[1]
    for words in ("It rings", "Best fit", "The test covered", "The further test"):
        assert out.count(words) == 1, words


def test_json_has_the_best_fit_and_the_findings_beside_the_summary(run, ringing):
    found = json.loads(run("tune", ringing, "--present", "0.05,10", "--json")[1])
    fit = found["fit"]
    assert fit == json.loads(run("identify", ringing, "--json")[1])
    assert found["model"] == fit["model"] != fit["best"]
    assert fit["best"]["delay"] == pytest.approx(2, abs=0.1)
    assert fit["plants"] > 1
    assert fit["findings"].keys() == {"found", "tested", "reserves", "next_test"}
    assert fit["findings"]["found"][0].startswith("It rings")
    assert fit["findings"]["found"][0] in found["verdict"].splitlines()
    assert "\n" not in found["settings"]["present"]["verdict"]


def test_the_structure_is_open_unless_it_is_named(run, tmp_path):
    log = tmp_path / "log.csv"
    pd.DataFrame(bump_test([2], [40, 1], 5, deviation=0.3)).to_csv(log, index=False)
    command = "tune", log, "--mv-span", 50, "--json"
    assert json.loads(run(*command)[1])["structure"] == "pi"
    assert json.loads(run(*command, "--structure", "pid")[1])["structure"] == "pid"


def test_the_output_s_span_alone_sets_the_limit_on_noise(run, tmp_path):
    log = tmp_path / "log.csv"
    pd.DataFrame(bump_test([2], [40, 1], 5, deviation=0.3)).to_csv(log, index=False)
    narrow, wide = (json.loads(run("tune", log, "--mv-span", s, "--json")[1]) for s in (20, 50))
    assert narrow["settings"]["enter"]["Kc"] == pytest.approx(narrow["pid"]["kp"])
    assert narrow["pid"]["kp"] < wide["pid"]["kp"]
    assert "pv_span" in run("tune", log, "--mv-span", 20, "--band")[2]


def test_a_set_point_column_of_any_name_can_be_given(run, tmp_path):
    rows, log = 900, tmp_path / "log.csv"
    wanted = 5.0 * (np.arange(rows) > 100) - 8.0 * (np.arange(rows) > 450)
    mv, pv = np.zeros(rows), noise(np.random.default_rng(0), rows, 0.05)
    state = integral = 0.0
    for k in range(rows):
        pv[k] += state
        integral += (wanted[k] - pv[k]) / 20
        mv[k] = 0.8 * (wanted[k] - pv[k] + integral)
        state += (1 - np.exp(-1 / 20)) * (2 * mv[k - 5] - state)
    columns = {"time": np.arange(rows), "OP": mv, "PV": pv, "wanted": wanted}
    pd.DataFrame(columns).to_csv(log, index=False)

    assert "feedback can bias" in run("identify", log)[1]
    fit = json.loads(run("identify", log, "--sp", "wanted", "--json")[1])
    assert fit["columns"]["sp"] == "wanted"
    assert not fit["findings"]["reserves"]
    assert [fit["model"][n] for n in ("gain", "tau", "delay")] == pytest.approx(
        [2, 20, 5], rel=0.05
    )
    code, _, err = run("tune", log, "--sp", "target")
    assert code == 2
    assert "wanted" in err


def test_the_report_lays_out_the_verdict_and_shows_both_models(run, ringing, tmp_path):
    report = tmp_path / "loop.html"
    found = json.loads(
        run("tune", ringing, "--present", "0.05,10", "--report", report, "--json")[1]
    )
    page = BeautifulSoup(report.read_text(encoding="utf-8"), "html.parser")
    lines = [line.text for line in page.find(class_="verdict").find_all(["p", "li"])]
    assert lines == found["settings"]["verdict"].splitlines()
    assert page.text.count("It rings") == page.text.count("The further test") == 1
    assert "damping" in page.find("strong", string="best fit").parent.text
    intervals = page.find("strong", string="first-order summary").find_next("table")
    assert f"{found['model']['tau']:.4g}" in intervals.text
