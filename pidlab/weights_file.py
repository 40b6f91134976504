"""Keep a trained network in a safetensors file, which holds numbers and never code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pidlab.compiled import Array
from pidlab.errors import InputError
from pidlab.files import replacing

FORMAT = 1
"""The version of the file's layout. A file with a higher one is refused."""

MAX_BYTES = 64_000_000
"""A file is read whole, so this bounds the memory that a wrong file can take."""

SHIPPED = Path(__file__).parent / "weights"
"""The folder of the networks that come with pidlab."""


@dataclass(frozen=True)
class Weights:
    """The contents of a weights file."""

    arrays: dict[str, Array]
    metadata: dict[str, Any]

    def array(self, name: str, *shape: int | None) -> Array:
        """The array `name`, which must have `shape`. None allows any length."""
        found = self.arrays[name]
        lengths = zip(shape, found.shape, strict=False)
        fits = all(wanted in (None, actual) for wanted, actual in lengths)
        if found.ndim != len(shape) or not fits:
            raise ValueError(f"{name} has shape {found.shape}, not {shape}")
        return found


def save_weights(
    path: str | PathLike[str], kind: str, arrays: Mapping[str, Any], metadata: Mapping[str, Any]
) -> None:
    """Write `arrays` and JSON `metadata`. An existing file is replaced whole or not at all."""
    tensors = {name: np.ascontiguousarray(values) for name, values in arrays.items()}
    if not all(np.isfinite(values).all() for values in tensors.values()):
        raise InputError(f"{path} was not written: the weights are not all finite numbers.")
    header = json.dumps({"kind": kind, "format": FORMAT, "metadata": dict(metadata)})
    contents = save(tensors, {"pidlab": header})
    _check_size(path, len(contents))
    with replacing(path) as draft:
        draft.write_bytes(contents)


@contextmanager
def open_weights(path: str | PathLike[str], kind: str) -> Iterator[Weights]:
    """Read a file of this `kind`. Build the network inside the block.

    A missing entry, or one of the wrong type or shape, is then reported as damage to the file.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no weights file at {path}.")
    _check_size(path, Path(path).stat().st_size)
    with _reporting_damage(path), safe_open(path, "numpy") as file:
        header = json.loads((file.metadata() or {}).get("pidlab", "null"))
        names = file.keys() if header else []
        arrays = {name: file.get_tensor(name) for name in names}
    if not isinstance(header, dict):
        raise InputError(f"{path} is a safetensors file, but not one written by pidlab.")
    with _reporting_damage(path):
        newer, found = header["format"] > FORMAT, header["kind"]
    if newer:
        raise InputError(
            f"{path} has format {header['format']}, and this pidlab reads up to {FORMAT}. "
            "Upgrade pidlab to use it."
        )
    if found != kind:
        raise InputError(f"{path} holds a {found}, not a {kind}.")
    with _reporting_damage(path):
        for name, values in arrays.items():
            if not np.isfinite(values).all():
                raise ValueError(f"{name} holds values that are not finite")
        yield Weights(arrays, header["metadata"])


@contextmanager
def _reporting_damage(path: str | PathLike[str]) -> Iterator[None]:
    """Turn an error from reading the file, or from using its contents, into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (SafetensorError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(
            f"{path} is damaged, or is not a pidlab weights file ({cause}). Copy or train it again."
        ) from error


def _check_size(path: str | PathLike[str], size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{path} takes {size / 1e6:,.0f} MB, and the limit for weights is "
            f"{MAX_BYTES / 1e6:.0f} MB."
        )
