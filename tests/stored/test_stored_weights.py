"""Weights files written by commit 1f68a73 (pidlab 0.1.0) still give the same numbers.

That commit trained and saved the files in this folder, and `numbers.json` is what `cases.numbers`
then read from them. Users hold such files, so never write these again to make a test pass. For a
new format, add new files beside them.
"""

import json

import numpy as np
import pytest

import pidlab as pl
from tests.stored import cases

RECORDED = json.loads((cases.FOLDER / "numbers.json").read_text(encoding="utf-8"))
NAMES = cases.RULES + cases.NEURAL_PIDS


def tolerance(name):
    """Processors round a rule's single-precision sums differently, and a search magnifies that."""
    if name in cases.NEURAL_PIDS:
        return 1e-9
    return 5e-3 if name == "q_robust" else 1e-5


@pytest.mark.parametrize("name", NAMES)
def test_an_old_file_gives_the_recorded_numbers(name):
    found = cases.numbers(name, cases.load(name))
    assert found.keys() == RECORDED[name].keys()
    for key, recorded in RECORDED[name].items():
        if isinstance(recorded, str):
            assert found[key] == recorded, key
        else:
            np.testing.assert_allclose(found[key], recorded, rtol=tolerance(name), err_msg=key)


@pytest.mark.parametrize("name", NAMES)
def test_saving_an_old_file_again_changes_nothing(name, tmp_path):
    old = cases.load(name)
    old.save(tmp_path / "again.safetensors")
    again = cases.load(name, tmp_path / "again.safetensors")
    assert repr(again) == repr(old)
    assert cases.numbers(name, again) == cases.numbers(name, old)


@pytest.mark.parametrize("name", cases.RULES)
def test_an_old_rule_knows_its_own_family_from_another(name):
    assert repr(pl.Rule.load(cases.path(name), cases.family(name))) == repr(cases.load(name))
    other = next(each for each in cases.RULES if each != name)
    with pytest.raises(pl.InputError, match="another family"):
        pl.Rule.load(cases.path(name), cases.family(other))


def test_an_old_rule_for_a_users_cost_asks_for_its_family():
    with pytest.raises(pl.InputError, match="Give the family again"):
        pl.Rule.load(cases.path("neural_own_cost"))
