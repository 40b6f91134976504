"""`pidlab identify`: print the model that fits a log."""

from pathlib import Path
from typing import Annotated

import typer

from pidlab.cli.options import LogOptions, ProcessOptions
from pidlab.cli.output import AsJson, print_json


def identify(
    log: Annotated[Path, typer.Argument(help="A CSV, TSV, text or xlsx log of a step test.")],
    *,
    reading: LogOptions,
    process: ProcessOptions,
    as_json: AsJson = False,
) -> None:
    """Find the model that best fits a log, and its first-order summary."""
    fit = reading.identify(log, process)
    if as_json:
        print_json(fit.to_dict())
    else:
        print(fit)
