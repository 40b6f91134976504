"""The groups of options that commands share, each with the library call that it stands for.

To add an option, add a field: every command that takes the group gains the flag. The library is
imported inside the methods, so that `pidlab --help` does not wait for numpy.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pidlab.cli.groups import OptionGroup
from pidlab.errors import InputError

if TYPE_CHECKING:
    from pidlab.controllers import Faceplate
    from pidlab.identification import Fit
    from pidlab.learning.rules import Rule
    from pidlab.plants import Uncertain

DecimalMark = Annotated[str | None, Option(help="The decimal mark, if the log leaves it open.")]

_METHOD_HELP = (
    "Such as stochastic, the much quicker neural, or the classical simc. "
    "An unknown name lists them all."
)


@dataclass(frozen=True)
class ProcessOptions(OptionGroup):
    """What may be said of a process, whether a log or a model describes it."""

    heading = "The process"

    integrating: Annotated[
        bool | None,
        Option(
            "--integrating/--self-regulating",
            help="Whether the process ramps or settles. A log decides for itself.",
        ),
    ] = None
    dt: Annotated[
        float | None, Option(help="Seconds between rows, if there is no time column.")
    ] = None
    time_unit: Annotated[
        str | None, Option(help="The unit of a numeric time: ms, s, min or h.")
    ] = None


@dataclass(frozen=True)
class LogOptions(OptionGroup):
    """How to read a log. Each field is the argument of `pidlab.identify` with that name."""

    heading = "Reading a log"

    time: Annotated[str | None, Option(help="The time column: a name, or a number from 1.")] = None
    mv: Annotated[str | None, Option(help="The column of the controller's output.")] = None
    pv: Annotated[str | None, Option(help="The column of the measurement.")] = None
    sp: Annotated[str | None, Option(help="The column of the set-point, in automatic.")] = None
    mv_before: Annotated[float | None, Option(help="The output's level before the log began.")] = (
        None
    )
    disturbance: Annotated[str | None, Option(help="The column of a second measured input.")] = None
    dayfirst: Annotated[
        bool | None, Option("--dayfirst/--monthfirst", help="How to read 01/02/2025.")
    ] = None
    decimal: DecimalMark = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None

    def identify(self, log: Path, process: ProcessOptions) -> "Fit":
        """Read `log`, and fit a model to it."""
        from pidlab.identification import identify

        return identify(log, **asdict(self), **asdict(process))


@dataclass(frozen=True)
class ModelOptions(OptionGroup):
    """A first-order model with dead time."""

    heading = "A model, instead of a log"

    gain: Annotated[float | None, Option(help="The process gain.")] = None
    tau: Annotated[float | None, Option(help="The time constant.")] = None
    delay: Annotated[float | None, Option(help="The dead time.")] = None
    uncertainty: Annotated[
        float | None, Option(help="The relative standard deviation of all three: 0.2 is 20 %.")
    ] = None

    def plant(self, process: ProcessOptions) -> "Uncertain":
        """The model with its uncertainty. All three of its parameters must have been given."""
        from pidlab.plants import FOPDT, Uncertain

        if self.gain is None or self.tau is None or self.delay is None:
            needed = {"--gain": self.gain, "--tau": self.tau, "--delay": self.delay}
            missing = [flag for flag, value in needed.items() if value is None]
            raise InputError(f"Give a log, or a whole model. Missing: {', '.join(missing)}.")
        spread = self.uncertainty or 0.0
        if spread > 1:
            raise InputError(
                f"--uncertainty {spread:g} means a spread of {100 * spread:g}%. "
                f"It is a fraction: for {spread:g}%, give {spread / 100:g}."
            )
        nominal = FOPDT(self.gain, self.tau, self.delay, bool(process.integrating))
        return Uncertain(nominal, gain=spread, tau=spread, delay=spread)


@dataclass(frozen=True)
class TuningOptions(OptionGroup):
    """What to tune for, and how. Each field is the argument of `pidlab.tune` with that name."""

    heading = "Tuning"

    method: Annotated[str, Option(help=_METHOD_HELP)] = "stochastic"
    objective: Annotated[str, Option(help="Such as robust, itae, or McClement's ise.")] = "robust"
    structure: Annotated[
        str | None, Option(help="pid, pi, pd or p. For a log, by default pi unless pid saves 15 %.")
    ] = None
    max_ms: Annotated[float, Option(help="1.4 is cautious and 2 is aggressive.")] = 1.6
    risk: Annotated[str, Option(help="mean, worst, or a CVaR level such as 0.9.")] = "mean"
    seed: Annotated[int, Option(help="The seed from which uncertain plants are drawn.")] = 0


@dataclass(frozen=True)
class LoopTuningOptions(TuningOptions):
    """The tuning options, with those that only a command for a single loop takes."""

    method: Annotated[str, Option(help=f"{_METHOD_HELP} Or a rule's weights file.")] = "stochastic"
    scenarios: Annotated[int | None, Option(help="How many plants to draw.")] = None
    sample_time: Annotated[float | None, Option(help="The controller's. A log gives its own.")] = (
        None
    )

    def load_method(self) -> "str | Rule":
        """The method's name or, if it names a file, the trained rule in that file."""
        if not Path(self.method).suffix:
            return self.method
        from pidlab.learning.rules import Rule

        return Rule.load(self.method)


@dataclass(frozen=True)
class ControllerOptions(OptionGroup):
    """The real controller on which the gains will be entered."""

    heading = "Your controller"

    controller: Annotated[
        str,
        Option(help="A form such as series, or a make such as siemens. An unknown name lists all."),
    ] = "ideal"
    unit: Annotated[str | None, Option(help="The faceplate's unit of time: s or min.")] = None
    band: Annotated[bool, Option("--band", help="It takes a proportional band.")] = False
    repeats: Annotated[bool, Option("--repeats", help="It takes repeats per unit of time.")] = False
    pv_span: Annotated[float | None, Option(help="The span of the measurement.")] = None
    mv_span: Annotated[
        float | None, Option(help="The span of the output. A log's noise may move it by 1 %.")
    ] = None
    present: Annotated[str | None, Option(help="Its P, I and D now, as in 2,120,0.")] = None

    def faceplate(self) -> "Faceplate":
        """The form and the units in which this controller takes its gains."""
        from pidlab.controllers import preset

        return preset(self.controller, unit=self.unit, band=self.band, repeats=self.repeats)

    def present_settings(self) -> list[float] | None:
        """The numbers that are on the faceplate now, if they were given."""
        if self.present is None:
            return None
        try:
            return [float(part) for part in self.present.split(",")]
        except ValueError:
            raise InputError(
                f"--present takes P, I and D, as in 2,120,0, not {self.present!r}."
            ) from None


@dataclass(frozen=True)
class WorkerOptions(OptionGroup):
    """Where many jobs run. Each field is the argument of `run_jobs` with that name."""

    workers: Annotated[int | None, Option(help="Processes. By default, all cores.")] = None
    cluster: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None
