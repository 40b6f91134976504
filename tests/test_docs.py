"""The examples in the README and the contributing guide run, and the API page is complete."""

import re
import sys
from pathlib import Path
from types import ModuleType
from unittest import mock

import pytest

import pidlab as pl
from pidlab import api
from pidlab.controllers import PRESETS

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_examples_run_and_print_what_the_page_shows(name, capsys, monkeypatch):
    page = (ROOT / name).read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    assert blocks
    with mock.patch.dict(api.METHODS), mock.patch.dict(api.OBJECTIVES), mock.patch.dict(PRESETS):
        for block in blocks:
            exec(block, vars(module))
    assert capsys.readouterr().out in page


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "book/reference/api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r":: pidlab\.(\w+)", page)) == pl.__all__
