"""`pidlab export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pidlab.cli.output import spare
from pidlab.errors import InputError


def _pid(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="A PID controller, in parallel form")


def export(
    neural: Annotated[
        str | None,
        typer.Argument(help="A neural PID's file, or two_tank, pendulum, delay or convection."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The C file. By default, print it.")] = None,
    name: Annotated[str | None, typer.Option(help="The prefix of its C names.")] = None,
    kp: Annotated[float | None, _pid("The proportional gain.")] = None,
    ki: Annotated[float | None, _pid("The integral gain.")] = None,
    kd: Annotated[float | None, _pid("The derivative gain.")] = None,
    tf: Annotated[float | None, _pid("The derivative filter's time constant.")] = None,
    b: Annotated[float | None, _pid("The set-point weight.")] = None,
    dt: Annotated[float | None, _pid("The sample time.")] = None,
    low: Annotated[float | None, _pid("The lowest output.")] = None,
    high: Annotated[float | None, _pid("The highest output.")] = None,
) -> None:
    """Write a PID or a trained neural PID as one C99 file with no dependencies."""
    from pidlab.controllers import PID
    from pidlab.controllers.neural.controller import PRETRAINED, NeuralPID
    from pidlab.files import replacing

    gains = {"kp": kp, "ki": ki, "kd": kd, "tf": tf, "b": b}
    given = {key: value for key, value in gains.items() if value is not None}
    if neural is None:
        if kp is None or dt is None:
            raise InputError("Name a neural PID, or give a PID with at least --kp and --dt.")
        source = PID(**given).to_c(dt, (low, high), name=name or "pid")
    elif given or (dt, low, high) != (None, None, None):
        raise InputError("A neural PID carries its own gains, sample time and limits.")
    else:
        spare(Path(neural), out)
        from_file = neural.lower() not in PRETRAINED and (
            Path(neural).suffix or Path(neural).exists()
        )
        controller = NeuralPID.load(neural) if from_file else NeuralPID.pretrained(neural)
        source = controller.to_c(name=name or "neural_pid")
    if out is None:
        print(source, end="")
        return
    with replacing(out) as draft:
        draft.write_text(source, encoding="utf-8")
    print(f"The controller is in {out}.")
