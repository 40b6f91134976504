import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import median_filter

from pidlab.errors import InputError
from pidlab.identification import fit_log, identify
from pidlab.logs import read_log
from pidlab.logs.faults import running_median
from pidlab.logs.table import LOG_LIMITS, read_table
from tests.identification.simulated import values

TRUTH = pytest.approx((2, 20, 5), rel=2e-3)


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def stamps(frame, start="2025-03-04 23:58"):
    return pd.Timestamp(start) + pd.to_timedelta(frame.time, "s")


def workbook(frame, **options):
    buffer = io.BytesIO()
    frame.to_excel(buffer, index=False, **options)
    return buffer.getvalue()


SAVED = {
    "tabs": lambda f: csv(f, sep="\t"),
    "spaces": lambda f: f.to_string(index=False).encode(),
    "spaces and decimal commas": lambda f: csv(f, sep=" ", decimal=","),
    "decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "thousands": lambda f: csv(f.assign(flow=(f.flow + 1000).map("{:,.4f}".format))),
    "no header": lambda f: csv(f, header=False),
    "comment header": lambda f: b"# " + csv(f, sep=" "),
    "title": lambda f: b'Trend "A\nUnit 3,exported,by hand\n\n' + csv(f),
    "unit row": lambda f: csv(f).replace(b"flow\n", b"flow\ns,%,m3/h\n"),
    "units in cells": lambda f: csv(f.assign(valve=f.valve.astype(str) + " %")),
    "trailing separators": lambda f: csv(f).replace(b"\n", b",\n"),
    "old Mac": lambda f: csv(f, lineterminator="\r"),
    "UTF-16": lambda f: f.to_csv(index=False, sep="\t").encode("utf-16"),
    "padded with nulls": lambda f: csv(f) + bytes(512),
    "newest first": lambda f: csv(f[::-1]),
    "shuffled": lambda f: csv(f.iloc[np.r_[0:30, 31, 30, 32:120]]),
    "overlapping exports": lambda f: csv(f[:80]) + csv(f[50:]),
    "irregular": lambda f: csv(f.drop(range(13, 60, 3))),
    "minutes": lambda f: csv(f.assign(time=f.time / 60).rename(columns={"time": "Time (min)"})),
    "input on change": lambda f: csv(f.assign(valve=f.valve.where(f.valve.diff() != 0))),
    "coarse stamps": lambda f: csv(f.assign(time=stamps(f).dt.strftime("%d/%m/%Y %H:%M"))),
    "set-point beside": lambda f: csv(f.assign(**{"flow SP": 55.0})),
    "two columns": lambda f: csv(
        f.assign(time=stamps(f).dt.time, date=stamps(f).dt.date).iloc[:, [3, 0, 1, 2]]
    ),
    "workbook": lambda f: workbook(f.assign(time=stamps(f)), startrow=2, startcol=1),
    "text buffer": lambda f: io.StringIO(f.to_csv(index=False)),
    "frame": lambda f: f,
    "dated index": lambda f: f.set_index(stamps(f)).drop(columns="time"),
    "dict": lambda f: f.to_dict("list"),
}


@pytest.mark.parametrize("form", SAVED)
def test_reads_a_log_as_it_was_saved(frame, form):
    assert values(identify(SAVED[form](frame)).model) == TRUTH


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M:%S",
        "%b %d, %Y %H:%M:%S +0100",
        "%H:%M:%S",
    ],
)
@pytest.mark.parametrize("start", ["2025-03-04 23:58", "2025-03-12 23:58"])
def test_stamps_across_midnight(frame, form, start):
    fit = identify(csv(frame.assign(time=stamps(frame, start).dt.strftime(form))))
    assert fit.log.t == pytest.approx(frame.time.to_numpy())


def test_asks_where_day_and_month_cannot_be_told_apart(frame):
    dates = np.repeat(["01/02/2025 ", "01/03/2025 "], 60)
    log = csv(frame.assign(time=dates + stamps(frame, "2025-01-01 10:00").dt.strftime("%H:%M:%S")))
    with pytest.raises(InputError, match="--dayfirst"):
        identify(log)
    assert identify(log, dayfirst=False).log.t[-1] == 86400 + 238


def test_counts_the_rows_left_out(frame):
    frame = frame.astype(object)
    frame.loc[[0, 10], "flow"] = ["Bad", "NULL"]  # Row 10 holds the step, which must survive.
    frame.loc[[40, 41, 119], "flow"] = [9999, 9999, 0]
    frame.loc[60, "valve"] = -9999
    frame.loc[[50, 55], "time"] = ["?", 1e7]
    fit = identify(csv(pd.concat([frame, frame[90:91]]).sort_index()) + b",,\n")
    assert values(fit.model) == TRUTH
    assert fit.log.left_out == {
        "empty": 1,
        "bad or missing time": 2,
        "repeated time": 1,
        "bad or missing value": 2,
        "spike": 4,
    }
    assert "Left out 10 row(s)" in str(fit)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["rows"] == 112


def test_a_bad_row_keeps_its_place_without_a_time_column(frame):
    frame = frame.drop(columns="time").astype(object)
    frame.loc[[14, 15], :] = "NULL"
    assert values(identify(csv(frame), dt=2).model) == TRUTH


def test_columns_by_name_number_or_array(frame, tmp_path):
    path = tmp_path / "log.csv"
    saved = frame.rename(columns={"flow": " Temp °C"}).to_csv(index=False).encode("cp1252")
    path.write_bytes(saved)
    assert values(identify(path, time=1, mv="2", pv="TEMP °c ").model) == TRUTH
    assert values(identify(dt=2, mv=list(frame.valve), pv=frame.flow).model) == TRUTH
    assert path.read_bytes() == saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_greek_name_survives(frame, encoding):
    saved = frame.rename(columns={"flow": "ΔP"}).to_csv(index=False).encode(encoding)
    assert read_log(saved).pv_name == "ΔP"


def test_a_log_is_read_even_if_it_cannot_be_fitted(frame):
    log = read_log(frame.assign(valve=40))
    assert np.array_equal(log.pv, frame.flow) and not log.inputs[0].times.size


def test_reading_and_then_fitting_is_identify(frame):
    late = frame[10:]  # It starts with the step.
    fit = fit_log(read_log(late, mv_before=40))
    assert fit.to_dict() == identify(late, mv_before=40).to_dict()
    assert values(fit.model) == TRUTH


def test_the_callers_frame_is_not_changed(frame):
    frame.loc[40, "flow"] = 9999
    before = frame.copy()
    identify(frame)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f, {"pv": "level"}, "no column 'level'.*1 time, 2 valve, 3 flow"),
        (lambda f: f, {"pv": 2, "mv": 2}, "two purposes"),
        (lambda f: f, {"time": 1, "dt": 1}, "not both"),
        (lambda f: f, {"dt": 0}, "must be positive"),
        (lambda f: f, {"time_unit": "weeks"}, "Choose from"),
        (lambda f: f.assign(level=f.flow * 2), {}, "--pv"),
        (lambda f: f.drop(columns="time"), {}, "--dt"),
        (lambda f: f.assign(flow="Bad"), {}, "'flow' holds no numbers"),
        (lambda f: f.assign(time=f.time % 120), {}, "goes back"),
        (lambda f: f.assign(time=f.time * 1000 + 1.7e12), {}, "--time-unit"),
        (lambda f: f.assign(time=f.time / 86400 + 45000), {}, "--time-unit"),
        (lambda f: csv(f.map(lambda x: f"{int(x * 100):,}")), {}, "--decimal"),
        (lambda f: csv(f).replace(b".", b","), {}, "names 3 columns"),
        (lambda f: b"", {}, "no table"),
        (lambda f: workbook(f)[:500], {}, "xlsx"),
        (lambda f: workbook(f), {"sheet": "Trend"}, "Sheet1"),
        (lambda f: "no such file.csv", {}, "Cannot read"),
        (lambda f: None, {"time": [1, 2], "mv": [1], "pv": [1]}, "one length"),
    ],
)
def test_says_why_it_cannot_read(frame, change, options, message):
    with pytest.raises(InputError, match=message):
        identify(change(frame), **options)


def test_refuses_a_log_past_the_limits(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(LOG_LIMITS.file_bytes + 1)
    with pytest.raises(InputError, match="200,000,000 bytes"):
        identify(path)
    with pytest.raises(InputError, match="3,000,000 rows"):
        identify(b"1,2\n" * (LOG_LIMITS.rows + 1))


CELLS = [
    "0",
    "1",
    "2,5",
    "-3.5",
    "1e400",
    "",
    '"',
    "Bad",
    "time",
    "10:00",
    "1/2/2025",
    "99/99/99 1:61",
]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), min_size=1, max_size=8),
    st.sampled_from(",;\t "),
)
def test_rubbish_is_refused_with_a_message(rows, separator):
    with pytest.raises(InputError):
        identify("\n".join(separator.join(row) for row in rows * 4).encode(), time=1, mv=2, pv=3)


def test_the_running_median_is_scipy_s():
    values = np.random.default_rng(0).integers(0, 9, 20_000).astype(float)
    assert np.array_equal(running_median(values), median_filter(values, 7)[3:-3])


def test_a_long_log_with_one_late_bad_value_loses_no_row():
    t = np.arange(400_000)
    lines = [f"{i},{i % 7},{i % 11}.5" for i in t]
    lines[300_000] = "300000,1,Bad"
    frame = read_table("\n".join(["time,mv,pv", *lines]).encode(), None, None).frame
    assert np.array_equal(frame[0], t)
    assert np.flatnonzero(frame[2] != t % 11 + 0.5).tolist() == [300_000]
