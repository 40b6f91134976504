"""Write a real-time PID as C. Its arithmetic is traced from the functions that Python runs."""

import re
from importlib.resources import files
from string import Template

from pidlab.compiled import Lane, Rows, clip
from pidlab.compiled.c_code import Argument, c_function, c_number
from pidlab.controllers.law import LAST_OUTPUT, PARAMETERS, coefficients
from pidlab.controllers.realtime import ROWS, RealtimePID, advance, align, begin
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


def c_source(loop: RealtimePID, name: str = "pid") -> str:
    """Return one C99 file with the gains, sample time and limits of `loop`, but not its state."""
    name = c_identifier(name)
    limits, rate_limit = loop.limits, loop.rate_limit

    def fill(p: Rows, gains: Rows, dt: Lane) -> None:
        kp, ki, kd, tf, b, c = gains
        p[:] = coefficients(kp, ki, kd, tf, b, c, dt, limits, rate_limit)

    p, x, number = Argument(PARAMETERS), Argument(ROWS), Argument()
    steps = [
        c_function(f"{name}_coefficients", fill, p=p, gains=Argument(6), dt=number),
        c_function(f"{name}_limit", clip, value=number, low=limits[0], high=limits[1]),
        c_function(f"{name}_begin", begin, p=p, x=x, setpoint=number, measurement=number),
        c_function(f"{name}_advance", advance, p=p, x=x, setpoint=number, measurement=number),
        c_function(f"{name}_align", align, p=p, x=x),
    ]
    template = files("pidlab.controllers.export").joinpath("realtime.c.in").read_text("utf-8")
    return Template(template).substitute(
        name=name,
        title=loop.pid,
        gains=", ".join(map(c_number, loop.pid.gains)),
        dt=c_number(loop.dt),
        low=f"{limits[0]:g}",
        high=f"{limits[1]:g}",
        steps="\n\n".join(steps),
        parameters=PARAMETERS,
        rows=ROWS,
        output=LAST_OUTPUT,
    )
