from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer.testing import CliRunner

from pidlab.cli.groups import OptionGroup, expand_groups


@dataclass(frozen=True)
class Window(OptionGroup):
    heading = "A window"

    start_time: Annotated[float | None, typer.Option()] = None
    notes: Annotated[Path | None, typer.Option()] = None


@dataclass(frozen=True)
class LongWindow(Window):
    heading = "A long window"

    days: Annotated[int, typer.Option()] = 7


def program(command):
    app = typer.Typer(add_completion=False)
    app.command()(expand_groups(command))
    return app


def test_a_command_gets_its_group_filled_and_converted():
    calls = []

    def show(name: str, window: LongWindow, loud: bool = False):
        calls.append((name, window, loud))

    result = CliRunner().invoke(program(show), ["x", "--start-time", "0", "--notes", "a", "--loud"])
    assert result.exit_code == 0
    assert calls == [("x", LongWindow(0.0, Path("a"), 7), True)]


def test_zero_counts_as_given():
    assert Window(start_time=0).given_flags() == ["--start-time"]


def test_a_shared_option_takes_the_heading_of_each_group():
    def short(window: Window): ...

    def long(window: LongWindow): ...

    for app, heading in [(program(short), "A window"), (program(long), "A long window")]:
        options = typer.main.get_command(app).params
        assert {option.rich_help_panel for option in options} == {heading}
