"""Public logs of real plants, in the folder that PIDLAB_FIELD_LOGS names."""

import json
import os
from pathlib import Path

import pytest

from pidlab.identification import PoorTestError, identify
from tests.identification.simulated import values

FOLDER = Path(os.environ.get("PIDLAB_FIELD_LOGS", ""))
FOUND = (FOLDER / "expected.json").is_file()
CASES = json.loads((FOLDER / "expected.json").read_text()) if FOUND else []
pytestmark = pytest.mark.skipif(not FOUND, reason="PIDLAB_FIELD_LOGS is not set")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_gives_the_reference_answer(case):
    options = {name: case.get(name) for name in ("time", "mv", "pv", "dt")}
    if "refuse" in case:
        with pytest.raises(PoorTestError, match="no usable excitation"):
            identify(FOLDER / case["file"], **options)
        return
    fit = identify(FOLDER / case["file"], **options)
    assert fit.model.integrating == case.get("integrating", False)
    if fit.model.integrating:
        assert fit.model.gain == pytest.approx(case["gain"], rel=0.01)
        assert fit.model.tau + fit.model.delay == pytest.approx(0.12, rel=0.05)
    else:
        expected = [case[name] for name in ("gain", "tau", "delay", "rms")]
        assert [*values(fit.model), fit.rms] == pytest.approx(expected, rel=3e-3)


def test_a_second_heater_biases_the_fit_unless_it_is_named():
    path, pair = FOLDER / "tclab_two_heaters.txt", {"mv": "Heater 1", "pv": "Temperature 1"}
    assert values(identify(path, **pair).model) == pytest.approx((0.5633, 223.1, 10.91), rel=3e-3)
    both = identify(path, **pair, disturbance="Heater 2")
    assert values(both.model) == pytest.approx((0.42, 189, 14), rel=0.01)


def test_a_set_point_change_in_automatic_is_fitted_with_its_set_point():
    fit = identify(FOLDER / "flow_closed_loop.txt")
    assert [*values(fit.model), fit.rms] == pytest.approx([1.542, 52.69, 0, 0.1982], rel=3e-3)
    assert fit.intervals["delay"][1] > 0
    assert fit.log.sp_name == "2111FIC10201.SV"
    assert "feedback can bias" not in str(fit)
