"""Check the name that a user gives to an exported controller."""

import re

from pidlab.errors import InputError

_KEYWORD = re.compile(
    "auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if|"
    "inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef|"
    "union|unsigned|void|volatile|while"
)


def c_identifier(name: str) -> str:
    """Return `name` if a C program may use it as a name."""
    valid = isinstance(name, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name)
    if not valid or _KEYWORD.fullmatch(name):
        raise InputError(
            f"{name!r} cannot be a name in C. Start with a letter, use only A-Z, a-z, 0-9 and _, "
            'and avoid the keywords: for example "tic_101".'
        )
    return name
