import doctest
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import pidlab as pl
from pidlab.cli import main
from pidlab.fleet import site
from pidlab.fleet.columns import KNOWN
from pidlab.fleet.loop import model
from pidlab.fleet.results import RANKING, RESULTS
from pidlab.studies.site import made_up_site
from tests.identification.simulated import bump_test

TABLE = (
    "name,gain,tau,delay,integrating,uncertainty\n"
    "TIC-101,2.5,30,4,no,0.2\n"
    "007,-0.5,1200.5,60,,\n"
    "Kühler,0.1,2,1,yes,10%\n"
)
PLANTS = [
    pl.Uncertain(pl.FOPDT(2.5, 30, 4), gain=0.2, tau=0.2, delay=0.2),
    pl.FOPDT(-0.5, 1200.5, 60),
    pl.Uncertain(pl.FOPDT(0.1, 2, 1, integrating=True), gain=0.1, tau=0.1, delay=0.1),
]
GAINS = ["kp", "ki", "kd", "tf", "b"]


@pytest.fixture
def loops(tmp_path):
    (tmp_path / "loops.csv").write_text(TABLE, encoding="utf-8")
    return tmp_path / "loops.csv"


def write_log(path, gain):
    mv = np.repeat([40.0, 50, 35, 45], 100)
    pole = np.exp(-1 / 15)
    pv = lfilter([0, 0, 0, 0, gain * (1 - pole)], [1, -pole], mv - 40)
    pv += np.random.default_rng(0).normal(20, 0.05, 400)
    pd.DataFrame({"t": np.arange(400), "a": mv, "b": pv}).to_csv(path, index=False)


def test_each_row_gets_what_tune_gives_it(loops):
    tuned = pl.tune_fleet(loops, structure="pi", max_ms=1.4)
    expected = [pl.tune(plant, structure="pi", max_ms=1.4) for plant in PLANTS]
    np.testing.assert_array_equal(tuned[GAINS], [result.pid.gains[:5] for result in expected])
    assert tuned.ms.tolist() == [result.analysis.ms for result in expected]
    assert tuned.name.tolist() == ["TIC-101", "007", "Kühler"]
    assert set(tuned.status) == {"ok"}


def test_two_workers_give_the_same_table(loops):
    pd.testing.assert_frame_equal(pl.tune_fleet(loops, workers=2), pl.tune_fleet(loops, workers=1))


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace(",", ";").replace(".", ",").encode("cp1252"),
        TABLE.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("Site survey\n\n" + TABLE + ",,,\n\n").encode("utf-8-sig"),
        TABLE.replace("1200.5", '"1,200.5"').replace(",no", ", FALSE").encode(),
        TABLE.replace("name,gain,tau,delay", "Tag,Gain,Time constant (s),Dead time [sec]").encode(),
        TABLE.replace("uncertainty", "uncertainty (%)").replace("0.2", "20").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(loops, saved):
    expected = pl.tune_fleet(loops, "simc")
    loops.write_bytes(saved)
    pd.testing.assert_frame_equal(pl.tune_fleet(loops, "simc"), expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_greek_name_survives(loops, encoding):
    loops.write_text("name,gain,tau,delay\nΔP,1,8,1\n", encoding=encoding)
    out = loops.with_name("tuned.csv")
    assert pl.tune_fleet(loops, "simc", out=out).name.tolist() == ["ΔP"]
    assert "ΔP," in out.read_text("utf-8")


def test_a_frame_keeps_its_index_and_is_not_changed():
    frame = pd.DataFrame({"gain": [1, 2], "tau": 5, "delay": [1, np.nan], "area": "N"}, ["a", "a"])
    before = frame.copy()
    tuned = pl.tune_fleet(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert tuned.index.tolist() == ["a", "a"] and tuned.area.tolist() == ["N", "N"]
    assert tuned.status.iloc[0] == "ok" and "delay is empty" in tuned.status.iloc[1]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("x,0,5,1,,", "gain is zero"),
        ("x,nan,5,1,,", "gain must be a finite"),
        ("x,1,-5,1,,", "tau cannot be negative"),
        ("x,1,5 min,1,,", "'5 min'"),
        ("x,1,5", "delay is empty"),
        ("x,1,5,1,perhaps,", "yes or no"),
        ("x,1,5,1,,20", "write 0.2"),
        ("x,1,5,5,1,no,0.1", "7 cells"),
    ],
)
def test_a_bad_row_gets_its_reason_and_the_others_go_on(loops, row, reason):
    loops.write_text(f"{TABLE}{row}\nlast,1,5,1,,\n", encoding="utf-8")
    tuned = pl.tune_fleet(loops)
    assert tuned.status[3].startswith("error: ") and reason in tuned.status[3]
    assert tuned.loc[3, GAINS].isna().all() and set(tuned.status.drop(3)) == {"ok"}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no header"),
        ("name,gain,tau,delay\n", {}, "no loops"),
        ("name,gain,tau\na,1,2\n", {}, "no column 'delay'"),
        ("gain,Gain,tau,delay\n1,1,2,3\n", {}, "two columns"),
        ("gain,tau (min),delay (s)\n1,2,3\n", {}, "one unit"),
        ("gain,tau,delay\n,min,s\n1,2,3\n", {}, "one unit"),
        ('gain,tau,delay\n1,"1,200",3\n', {}, "decimals or thousands"),
        ('name,gain,tau,delay\n"a,1,2,3\nb,1,2,3\n', {}, "line 2"),
        (TABLE, {"method": "magic"}, "Unknown method"),
        (TABLE, {"uncertainty": 20}, "write 0.2"),
    ],
)
def test_a_bad_table_or_option_stops_the_run(loops, text, options, message):
    loops.write_text(text, encoding="utf-8")
    with pytest.raises(pl.InputError, match=message):
        pl.tune_fleet(loops, out=loops.with_name("tuned.csv"), **options)
    assert list(loops.parent.iterdir()) == [loops]


def test_an_unsafe_classical_tuning_is_never_ok():
    tuned = pl.tune_fleet({"gain": [1], "tau": [10], "delay": [1]}, "ziegler-nichols")
    assert tuned.ms[0] > 1.6 and tuned.status[0].startswith("warning")


def test_a_log_is_tuned_as_it_is_alone_and_a_stated_uncertainty_adds_to_its_plants(tmp_path):
    log = tmp_path / "test.csv"
    pd.DataFrame(bump_test([2], [40, 1], 5, deviation=0.3)).to_csv(log, index=False)
    table = {"log": [str(log)] * 2, "mv_span": [50, 50], "uncertainty": [None, 0.4]}
    plain, widened = pl.tune_fleet(table, workers=1).itertuples()
    assert (plain.status, widened.status) == ("ok", "ok")
    assert (plain.kp, plain.kd) == (pl.tune(pl.identify(log), mv_span=50).pid.kp, 0)
    assert "There is no derivative" in plain.notes
    assert widened.ki < plain.ki


def test_a_log_is_fitted_from_beside_the_table(loops):
    write_log(loops.with_name("test.csv"), gain=2)
    loops.write_text("name,log,time,mv,pv\nheater,test.csv,1,a,3\nlost,none.csv,,,\n")
    tuned = pl.tune_fleet(loops)
    fit = pl.identify(loops.with_name("test.csv"), time=1, mv=2, pv=3)
    assert tuned.loc[0, ["gain", "tau", "delay"]].tolist() == pytest.approx([2, 15, 3], rel=0.03)
    assert tuned.kp[0] == pl.tune(fit).pid.kp
    assert "none.csv" in tuned.status[1]
    with pytest.raises(pl.InputError, match="overwrite"):
        pl.tune_fleet(loops, out=loops.with_name("test.csv"))


def test_present_gains_rank_the_loops():
    best = pl.tune(pl.FOPDT(-1, 8, 1), structure="pi")
    kp, ki = [-best.pid.kp, 1, 30, 2, None, "high"], [-best.pid.ki, 0.02, 1, 0.2, None, 1]
    frame = pd.DataFrame({"gain": -1, "tau": 8, "delay": 1, "kp": kp, "ki": ki})
    tuned = pl.tune_fleet(frame, structure="pi")
    assert tuned["rank"][:4].tolist() == [4, 2, 1, 3] and tuned["rank"][4:].isna().all()
    # A response that never crosses zero has an IAE of 1 / ki.
    saved = [0, 1 - best.cost * 0.02, 1, 1 - best.cost * 0.2]
    assert tuned.improvement[:4].tolist() == pytest.approx(saved, abs=2e-3)
    assert tuned.present_ms[2] == np.inf and tuned.present_kp[1] == 1
    assert tuned.status[4] == "ok" and tuned.status[5].startswith("warning: Not ranked")


def test_names_stay_text_and_survive_a_round_trip(tmp_path):
    import openpyxl

    names = ["=1+1", "+A1", "-x", "@SUM(A1)", 'a,"b"\nc', "007"]
    frame = pd.DataFrame({"name": names, "gain": -1.5, "tau": 5, "delay": 1, "=note": "=2"})
    for name in ("tuned.csv", "tuned.xlsx"):
        tuned = pl.tune_fleet(frame, "simc", out=tmp_path / name)
        again = pl.tune_fleet(tmp_path / name, "simc")
        assert again.name.tolist() == names and again.kp.tolist() == tuned.kp.tolist()
    text = pd.read_csv(tmp_path / "tuned.csv", dtype=str)
    assert text.name.tolist() == [f"'{name}" for name in names[:4]] + names[4:]
    assert set(text.gain) == {"-1.5"} and set(text["'=note"]) == {"'=2"}
    sheet = openpyxl.load_workbook(tmp_path / "tuned.xlsx").active
    assert {cell.data_type for cell in (*sheet["A"], *sheet["E"])} == {"s"}


def test_an_interrupted_run_keeps_the_old_output_and_resumes(loops, monkeypatch):
    out, seen, tune_row = loops.with_name("tuned.csv"), [], site.tune_row

    def counted(row, options):
        seen.append(row["gain"])
        if len(seen) == 3:
            raise KeyboardInterrupt
        return tune_row(row, options)

    out.write_text("old")
    monkeypatch.setattr(site, "tune_row", counted)
    with pytest.raises(KeyboardInterrupt):
        pl.tune_fleet(loops, out=out, workers=1)
    assert out.read_text() == "old"
    resumed = pl.tune_fleet(loops, out=out, workers=1)
    assert seen == [2.5, -0.5, 0.1, 0.1]
    pd.testing.assert_frame_equal(resumed, pl.tune_fleet(loops, workers=1))
    assert sorted(loops.parent.iterdir()) == [loops, out]


def test_the_command_writes_the_table_and_spares_its_input(loops, capsys):
    loops.write_text("name,gain,tau,delay,kp,ki,sigma\nA,1,8,1,1,0.1,3\nB,0,8,1,1,1,3\n")
    for out, code in ((loops.with_name("tuned.csv"), 0), (loops, 2), (loops.parent, 2)):
        with pytest.raises(SystemExit) as stop:
            main(["fleet", str(loops), "--out", str(out), "--structure", "pi"])
        assert stop.value.code == code
    printed, warned = capsys.readouterr()
    assert "Tuned 1 of 2" in printed and "'sigma'" in printed and "Retune first" in printed
    assert "B: error: gain is zero" in warned and "overwrite" in warned
    assert pd.read_csv(loops.with_name("tuned.csv")).kp[0] == pytest.approx(3.369, rel=0.01)
    assert "status" not in loops.read_text()


@pytest.mark.parametrize("structure", ["pi", "pid"])
def test_a_neural_batch_keeps_the_limits_and_passes_on_what_it_cannot_answer(structure):
    frame = made_up_site(12)
    frame.loc[10:, "delay"] = [0, -1]
    tuned = pl.tune_fleet(frame, "neural", structure=structure, max_ms=1.5)
    assert tuned.worst_ms[:10].isna().sum() >= 8 and tuned.worst_ms[10] <= 3
    assert set(tuned.status[:11]) == {"ok"} and "negative" in tuned.status[11]
    for row in tuned[:11].to_dict("records"):
        found = pl.analyze(model(row), pl.PID(*(row[name] for name in GAINS)))
        assert found.ms == pytest.approx(row["ms"], rel=5e-3)
        assert found.ms <= 1.5001 and found.worst_ms <= 3.0001 and found.overshoot <= 10.05


def test_the_reference_page_runs_and_lists_every_column():
    page = Path(__file__).parents[2] / "book" / "reference" / "fleet.md"
    results = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert results.attempted and not results.failed
    text = page.read_text("utf-8")
    assert all(f"`{name}`" in text for name in (*KNOWN, *RESULTS, *RANKING))
