"""Write a real-time PID as C. Its arithmetic is traced from the functions that Python runs."""

from importlib.resources import files
from string import Template

from pidlab.compiled import Lane, Rows, clip
from pidlab.compiled.c_code import Argument, c_function, c_number
from pidlab.controllers.export.names import c_identifier
from pidlab.controllers.law import LAST_OUTPUT, PARAMETERS, coefficients
from pidlab.controllers.realtime import REALTIME_STATES, RealtimePID, advance, align, begin


def pid_c_source(loop: RealtimePID, name: str = "pid") -> str:
    """Return one C99 file with the gains, sample time and limits of `loop`, but not its state."""
    name = c_identifier(name)
    limits, rate_limit = loop.limits, loop.rate_limit

    def fill_parameters(p: Rows, gains: Rows, dt: Lane) -> None:
        kp, ki, kd, tf, b, c = gains
        p[:] = coefficients(kp, ki, kd, tf, b, c, dt, limits, rate_limit)

    p, x, number = Argument(PARAMETERS), Argument(REALTIME_STATES), Argument()
    gains = Argument(len(loop.pid.gains))
    steps = [
        c_function(f"{name}_coefficients", fill_parameters, p=p, gains=gains, dt=number),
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
        rows=REALTIME_STATES,
        output=LAST_OUTPUT,
    )
