"""Print a command's result as JSON, and keep its output from replacing its input."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from pidlab.errors import InputError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with null for infinity.")]


def print_json(data: Any) -> None:
    print(json.dumps(_json_ready(data), indent=2, allow_nan=False))


def _json_ready(value: Any) -> Any:
    """`value` with lists for arrays, and None for the numbers that JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_ready(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def refuse_to_overwrite(source: Path | None, target: Path | None) -> None:
    """Refuse to write `target` over the file that is being read."""
    if source and target and source.exists() and target.exists() and source.samefile(target):
        raise InputError(f"{target} is the input file, and would be lost. Choose another name.")
