"""`pidlab tune`: go from a log or a model to the gains to enter on a controller."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pidlab.cli.options import (
    ControllerOptions,
    LogOptions,
    LoopTuningOptions,
    ModelOptions,
    ProcessOptions,
)
from pidlab.cli.output import AsJson, print_json, refuse_to_overwrite
from pidlab.errors import InputError

if TYPE_CHECKING:
    from pidlab.identification import Fit
    from pidlab.plants import Uncertain
    from pidlab.tuning import Tuning


def tune(
    log: Annotated[Path | None, typer.Argument(help="A log of a step test.")] = None,
    *,
    model: ModelOptions,
    process: ProcessOptions,
    tuning: LoopTuningOptions,
    controller: ControllerOptions,
    reading: LogOptions,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Tune a controller from a log, or from a model's gain, time constant and delay."""
    from pidlab.commissioning import recommend

    refuse_to_overwrite(log, report)
    _refuse_unused_options(log, model, reading)
    faceplate, present = controller.faceplate(), controller.present_settings()

    if log is not None:
        # A fit's times are in seconds, and it brings its log's sample time.
        fit, time_unit = reading.identify(log, process), "s"
        result = _tune_plant(fit, tuning, controller)
    else:
        fit, time_unit = None, process.time_unit or "s"
        if tuning.sample_time is None:
            tuning = replace(tuning, sample_time=process.dt)
        result = _tune_plant(model.plant(process), tuning, controller)

    # With a log, the output's span alone sets the limit on noise, and need not scale the gain.
    may_be_unscaled = faceplate.percent == "optional" and not faceplate.band
    only_for_noise = fit is not None and may_be_unscaled and controller.pv_span is None
    advice = recommend(
        result,
        faceplate,
        present=present,
        time_unit=time_unit,
        pv_span=controller.pv_span,
        mv_span=None if only_for_noise else controller.mv_span,
    )
    if report is not None:
        from pidlab.views.report import write_report

        write_report(report, advice, fit=fit, time_unit=time_unit)
    if as_json:
        print_json(result.to_dict() | {"settings": advice.to_dict(), "fit": fit and fit.to_dict()})
        return
    plant = advice.unsaid(fit) if fit else f"Model, {result.plant}"
    print(plant, _describe_gains(result, time_unit), advice, sep="\n\n")
    if report is not None:
        print(f"The report is in {report}.")


def _refuse_unused_options(log: Path | None, model: ModelOptions, reading: LogOptions) -> None:
    """The plant comes from a log or from a model, so options for the other are a mistake."""
    if log is not None and model.given():
        raise InputError(f"{', '.join(model.given_flags())}: for a model, but a log is given.")
    if log is None and reading.given():
        raise InputError(f"{', '.join(reading.given_flags())}: for a log, but none is given.")


def _tune_plant(
    plant: "Fit | Uncertain", tuning: LoopTuningOptions, controller: ControllerOptions
) -> "Tuning":
    """Hand the plant and the options to `pidlab.tune`."""
    from pidlab import api

    arguments: dict[str, Any] = asdict(tuning) | {"method": tuning.load_method()}
    return api.tune(plant, mv_span=controller.mv_span, **arguments)


def _describe_gains(result: "Tuning", time_unit: str) -> str:
    pid = result.pid
    lines = [
        f"Tuned by {result.method}, in parallel form",
        f"  kp {pid.kp:.4g}, ki {pid.ki:.4g}, kd {pid.kd:.4g}, tf {pid.tf:.4g}, b {pid.b:g}",
        *result.notes,
    ]
    if pid.b < 1:
        lines.append(
            f"Without the set-point weight b, overshoot is {result.unweighted_overshoot:.0f} %. "
            f"A set-point filter of {result.setpoint_filter:.3g} {time_unit} would do instead."
        )
    return "\n".join(lines)
