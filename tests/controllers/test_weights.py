import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from pidlab import weights_file as weights
from pidlab.errors import InputError
from pidlab.weights_file import open_weights, save_weights


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "net.safetensors"
    save_weights(path, "toy", {"w": np.arange(6.0).reshape(2, 3).T}, {"range": [0, 1]})
    return path


def read(path, kind="toy", shape=(3, None)):
    with open_weights(path, kind) as found:
        return found.array("w", *shape).tolist(), found.metadata["range"]


def forge(path, w=1.0, **changes):
    header = {"kind": "toy", "format": 1, "metadata": {"range": []}} | changes
    save_file({"w": np.full((3, 2), w)}, path, {"pidlab": json.dumps(header)})


def test_weights_come_back_as_saved(path):
    assert read(path) == ([[0, 3], [1, 4], [2, 5]], [0, 1])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p.write_bytes(p.read_bytes()[:-5]), "damaged"),
        (lambda p: p.write_bytes(b""), "damaged"),
        (lambda p: p.write_text("gain,tau\n1,2\n"), "not a pidlab weights file"),
        (lambda p: save_file({"w": np.ones(2)}, p), "not one written by pidlab"),
        (lambda p: forge(p, format=2), "Upgrade pidlab"),
        (lambda p: forge(p, kind="neural PID"), "holds a neural PID, not a toy"),
        (lambda p: forge(p, w=np.nan), "not finite"),
        (lambda p: forge(p, metadata={}), "'range' is missing"),
        (Path.unlink, "no weights file"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(path, spoil, message):
    spoil(path)
    with pytest.raises(InputError, match=message):
        read(path)


@pytest.mark.parametrize("shape", [(2, 3), (3,), (3, 2, 1)])
def test_a_misshapen_array_is_damage(path, shape):
    with pytest.raises(InputError, match=r"damaged.*shape"):
        read(path, shape=shape)


def test_an_oversized_file_is_refused(path, monkeypatch):
    monkeypatch.setattr(weights, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def interrupted(self, contents):
        self.write_text("half")
        raise KeyboardInterrupt

    before = path.read_bytes()
    with pytest.raises(InputError, match="finite"):
        save_weights(path, "toy", {"w": np.array([np.inf])}, {})
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save_weights(path, "toy", {"w": np.ones(1)}, {})
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
