"""Write a neural PID as C. Its arithmetic is traced from the functions that Python runs."""

from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

from pidlab.compiled.c_code import Argument, c_function, c_number
from pidlab.controllers.export.names import c_identifier
from pidlab.controllers.neural.law import LOST, OUTPUT, TRUST, neural_steps

if TYPE_CHECKING:
    from pidlab.controllers.neural.controller import NeuralPID


def neural_c_source(controller: "NeuralPID", name: str) -> str:
    """Return one C99 file with the weights, sample time and limits of `controller`."""
    name, loops = c_identifier(name), controller.loops
    steps, p = neural_steps(loops, controller.hidden), controller.law().parameters[0]
    arguments = {"p": p, "x": Argument(steps.states), "r": Argument(loops), "y": Argument(loops)}
    functions = [
        c_function(f"{name}_begin", steps.begin, **arguments),
        c_function(f"{name}_advance", steps.advance, **arguments),
    ]
    suffixes = [""] if loops == 1 else [f"_{j + 1}" for j in range(loops)]
    setpoints = [f"setpoint{suffix}" for suffix in suffixes]
    measurements = [f"measurement{suffix}" for suffix in suffixes]
    template = files("pidlab.controllers.export").joinpath("neural.c.in").read_text("utf-8")
    return Template(template).substitute(
        name=name,
        dt=f"{controller.dt:g}",
        low=c_number(controller.limits[0]),
        high=c_number(controller.limits[1]),
        steps="\n\n".join(functions),
        arguments=", ".join(setpoints + measurements),
        declarations=", ".join(f"double {word}" for word in setpoints + measurements),
        setpoints=", ".join(setpoints),
        measurements=", ".join(measurements),
        rows=steps.states,
        output=OUTPUT,
        trust=TRUST,
        lost=LOST,
    )
