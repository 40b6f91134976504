"""`pidlab export`: write a controller as C source."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pidlab.cli.groups import OptionGroup
from pidlab.cli.output import refuse_to_overwrite
from pidlab.errors import InputError

if TYPE_CHECKING:
    from pidlab.controllers.neural.controller import NeuralPID


@dataclass(frozen=True)
class GainOptions(OptionGroup):
    """Each field is the argument of `pidlab.PID` with that name."""

    heading = "A PID controller, in parallel form"

    kp: Annotated[float | None, Option(help="The proportional gain.")] = None
    ki: Annotated[float | None, Option(help="The integral gain.")] = None
    kd: Annotated[float | None, Option(help="The derivative gain.")] = None
    tf: Annotated[float | None, Option(help="The derivative filter's time constant.")] = None
    b: Annotated[float | None, Option(help="The set-point weight.")] = None


@dataclass(frozen=True)
class RealtimeOptions(OptionGroup):
    """What a PID needs, beyond its gains, to run on a device."""

    heading = GainOptions.heading

    dt: Annotated[float | None, Option(help="The sample time.")] = None
    low: Annotated[float | None, Option(help="The lowest output.")] = None
    high: Annotated[float | None, Option(help="The highest output.")] = None


def export(
    neural: Annotated[
        str | None,
        Argument(help="A neural PID's file, or two_tank, pendulum, delay or convection."),
    ] = None,
    *,
    out: Annotated[Path | None, Option(help="The C file. By default, print it.")] = None,
    name: Annotated[str | None, Option(help="The prefix of its C names.")] = None,
    gains: GainOptions,
    realtime: RealtimeOptions,
) -> None:
    """Write a PID or a trained neural PID as one C99 file with no dependencies."""
    from pidlab.controllers import PID
    from pidlab.files import replacing

    if neural is None:
        if gains.kp is None or realtime.dt is None:
            raise InputError("Name a neural PID, or give a PID with at least --kp and --dt.")
        limits = realtime.low, realtime.high
        source = PID(**gains.given()).to_c(realtime.dt, limits, name=name or "pid")
    elif gains.given() or realtime.given():
        raise InputError("A neural PID carries its own gains, sample time and limits.")
    else:
        refuse_to_overwrite(Path(neural), out)
        source = _load_neural_pid(neural).to_c(name=name or "neural_pid")
    if out is None:
        print(source, end="")
        return
    with replacing(out) as draft:
        draft.write_text(source, encoding="utf-8")
    print(f"The controller is in {out}.")


def _load_neural_pid(name_or_path: str) -> "NeuralPID":
    from pidlab.controllers.neural.controller import PRETRAINED, NeuralPID

    path = Path(name_or_path)
    if name_or_path.lower() not in PRETRAINED and (path.suffix or path.exists()):
        return NeuralPID.load(name_or_path)
    return NeuralPID.pretrained(name_or_path)
