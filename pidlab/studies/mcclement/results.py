"""What the experiments found, and the copy of it that comes with pidlab."""

from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from pidlab.learning.rules import Rule, shipped_path
from pidlab.plants import Array
from pidlab.weights_file import SHIPPED, open_weights, save_weights

_KIND = "record of McClement's experiments"
_RECORD = "mcclement_results.safetensors"
_FILES = {
    "paper neural": "mcclement_neural.safetensors",
    "paper q": "mcclement_q.safetensors",
    "paper uniform": "mcclement_uniform.safetensors",
    "our neural": shipped_path("neural", "ise", "pid").name,
    "our q": shipped_path("q", "ise", "pid").name,
}


@dataclass(frozen=True)
class Results:
    """Trained `rules`, and `arrays` of measurements named "kind/whose"."""

    rules: dict[str, Rule]
    arrays: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def group(self, kind: str) -> dict[str, Array]:
        """The arrays of one kind, by the rest of their name."""
        names = (name.partition("/") for name in self.arrays)
        return {rest: self[f"{kind}/{rest}"] for first, _, rest in names if first == kind}

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the rules and the measurements, in single precision, into `folder`."""
        arrays = {name: np.fmin(a, 1e30).astype(np.float32) for name, a in self.arrays.items()}
        save_weights(Path(folder, _RECORD), _KIND, arrays, {"order": list(arrays)})
        for name, file in _FILES.items():
            self.rules[name].save(Path(folder, file))


@cache
def stored(folder: str | PathLike[str] = SHIPPED) -> Results:
    """The results that `reproduce` saved in `folder`; by default, those that come with pidlab."""
    with open_weights(Path(folder, _RECORD), _KIND) as record:
        arrays = {name: record.arrays[name].astype(float) for name in record.metadata["order"]}
    return Results({name: Rule.load(Path(folder, file)) for name, file in _FILES.items()}, arrays)
