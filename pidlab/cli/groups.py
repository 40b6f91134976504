"""Let a command take a dataclass of related options as one argument.

Typer makes one option from each argument of a function. `expand_groups` shows it the fields of
each `OptionGroup` as if they were arguments, and gathers their values again for the command.
"""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Annotated, Any, ClassVar, get_args


@dataclass(frozen=True)
class OptionGroup:
    """Options that travel together. `--help` lists them under `heading`.

    A subclass is a frozen dataclass, whose fields are written as typer's arguments are:
    ``max_ms: Annotated[float, typer.Option(help="...")] = 1.6`` is the flag ``--max-ms``.
    """

    heading: ClassVar[str | None] = None

    def given(self) -> dict[str, Any]:
        """The options that have a value, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def given_flags(self) -> list[str]:
        """The options that have a value, as they are typed."""
        return ["--" + name.replace("_", "-") for name in self.given()]


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` for typer, with an option for each field of each group that it takes."""
    groups: dict[str, type[OptionGroup]] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        kind = parameter.annotation
        if inspect.isclass(kind) and issubclass(kind, OptionGroup):
            groups[name] = kind
            parameters += _options_of(kind)
        else:
            parameters.append(parameter)

    @wraps(command)
    def gather_and_run(**values: Any) -> None:
        filled = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**values, **filled)

    # Keyword-only parameters may come in any order, with a default or without.
    parameters = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    gather_and_run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gather_and_run.__annotations__ = {each.name: each.annotation for each in parameters}
    return gather_and_run


def _options_of(group: type[OptionGroup]) -> list[inspect.Parameter]:
    """The group's fields as parameters, each under the group's heading."""
    options = []
    for parameter in inspect.signature(group).parameters.values():
        value_type, option = get_args(parameter.annotation)
        option = copy.copy(option)  # A subclass shares the field, and may have another heading.
        option.rich_help_panel = group.heading
        options.append(parameter.replace(annotation=Annotated[value_type, option]))
    return options
