"""The `pidlab` program: one module for each command, and `options` for what they share.

Each command imports the library only when it runs, so that `--help` answers at once.
"""

import atexit
import gc
import sys
from typing import Annotated

import typer

from pidlab import __version__
from pidlab.cli.export import export
from pidlab.cli.fleet import fleet
from pidlab.cli.groups import expand_groups
from pidlab.cli.identify import identify
from pidlab.cli.study import reproduce, study
from pidlab.cli.train import train
from pidlab.cli.tune import tune
from pidlab.errors import InputError

_ALLOCATIONS_PER_COLLECTION = 200_000
"""At Python's usual threshold, collecting garbage among fresh imports takes a fifth of a run."""

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (tune, identify, fleet, export, train, study, reproduce):
    app.command()(expand_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pidlab {__version__}")
        raise typer.Exit


@app.callback()
def _pidlab(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Tune PID controllers from a model or a plant's log."""


def console() -> None:
    """The entry point of the installed program: `main`, with less garbage collection."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
    main()


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input exits with status 2 and a message on standard error."""
    try:
        app(arguments, prog_name="pidlab")
    except InputError as error:
        print(f"pidlab: {error}", file=sys.stderr)
        sys.exit(2)
