"""`pidlab train`: train one of the shipped networks again, and save its weights."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pidlab.cli.groups import OptionGroup
from pidlab.cli.options import WorkerOptions
from pidlab.errors import InputError, one_of

if TYPE_CHECKING:
    from pidlab.controllers.neural.controller import NeuralPID
    from pidlab.learning.rules import Rule

_RULES = ("neural", "q")


@dataclass(frozen=True)
class RuleOptions(OptionGroup):
    """Each field is the argument of `pidlab.learning.rules.shipped.retrain` with that name."""

    heading = "A tuning rule"

    objective: Annotated[str | None, Option(help="robust (the default) or ise.")] = None
    structure: Annotated[str | None, Option(help="pid (the default) or pi.")] = None
    classes: Annotated[int | None, Option(help="How many classes the optimiser labels.")] = None
    episodes: Annotated[int | None, Option(help="For q, how many episodes to simulate.")] = None
    steps: Annotated[int | None, Option(help="How many steps of gradient descent.")] = None


@dataclass(frozen=True)
class RuleWorkerOptions(WorkerOptions):
    """Only a rule's training has jobs to share out, so the help lists these with its options."""

    heading = RuleOptions.heading


def train(
    what: Annotated[
        str,
        Argument(
            help="A tuning rule, neural or q, or the neural PID for two_tank, pendulum, delay "
            "or convection."
        ),
    ],
    *,
    out: Annotated[Path, Option(help="The weights file to write, once training is done.")],
    seed: Annotated[int, Option(help="The seed of the training.")] = 0,
    rule: RuleOptions,
    jobs: RuleWorkerOptions,
    generations: Annotated[
        int | None, Option(help="How long to search.", rich_help_panel="A neural PID")
    ] = None,
) -> None:
    """Train one of the shipped networks from nothing. Interrupted labelling resumes."""
    from pidlab.controllers.neural.controller import PRETRAINED

    what = one_of("network", what, [*_RULES, *PRETRAINED])
    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"Cannot write {out}. Name a file in a folder that exists.")
    trained: Rule | NeuralPID
    if what in _RULES:
        if generations is not None:
            raise InputError("--generations is for a neural PID, not for a tuning rule.")
        trained = _train_rule(what, rule, jobs, seed, out.with_name(f"{out.name}.progress"))
    elif rule.given() or jobs.given():
        raise InputError("A neural PID takes only --generations, --seed and --out.")
    else:
        trained = _train_neural_pid(what, seed, generations)
    trained.save(out)
    print(f"{trained}\nThe weights are in {out}.")


def _train_rule(
    method: str, rule: RuleOptions, jobs: WorkerOptions, seed: int, checkpoint: Path
) -> "Rule":
    from pidlab.learning.rules.shipped import retrain

    aim = {"objective": rule.objective or "robust", "structure": rule.structure or "pid"}
    return retrain(method, seed=seed, checkpoint=checkpoint, **asdict(rule) | aim, **asdict(jobs))


def _train_neural_pid(name: str, seed: int, generations: int | None) -> "NeuralPID":
    from pidlab.parallel import progress_bar
    from pidlab.studies.guenther.contenders import GENERATIONS, train_benchmark

    total = GENERATIONS[name] if generations is None else generations
    with progress_bar("Training", total) as advance:
        done = train_benchmark(name, seed=seed, generations=total, progress=lambda _: advance(1))
    return done.controller
