"""`pidlab train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pidlab.errors import InputError, one_of

_RULES = ("neural", "q")


def _rule(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="A tuning rule")


def train(
    what: Annotated[
        str,
        typer.Argument(
            help="A tuning rule, neural or q, or the neural PID for two_tank, pendulum, delay "
            "or convection."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The weights file to write, once training is done.")],
    seed: Annotated[int, typer.Option(help="The seed of the training.")] = 0,
    objective: Annotated[str | None, _rule("robust (the default) or ise.")] = None,
    structure: Annotated[str | None, _rule("pid (the default) or pi.")] = None,
    classes: Annotated[int | None, _rule("How many classes the optimiser labels.")] = None,
    episodes: Annotated[int | None, _rule("For q, how many episodes to simulate.")] = None,
    steps: Annotated[int | None, _rule("How many steps of gradient descent.")] = None,
    workers: Annotated[int | None, _rule("Processes. By default, all cores.")] = None,
    cluster: Annotated[str | None, _rule("The address of a Dask scheduler.")] = None,
    generations: Annotated[
        int | None, typer.Option(help="How long to search.", rich_help_panel="A neural PID")
    ] = None,
) -> None:
    """Train one of the shipped networks from nothing. Interrupted labelling resumes."""
    from pidlab.controllers.neural.controller import PRETRAINED

    what = one_of("network", what, [*_RULES, *PRETRAINED])
    if not out.parent.is_dir() or out.is_dir():
        raise InputError(f"Cannot write {out}. Name a file in a folder that exists.")
    sizes = {"classes": classes, "episodes": episodes, "steps": steps}
    options: dict[str, Any] = sizes | {"workers": workers, "cluster": cluster}
    trained: Any
    if what in _RULES:
        from pidlab.learning.rules.shipped import retrain

        if generations is not None:
            raise InputError("--generations is for a neural PID, not for a tuning rule.")
        options |= {"seed": seed, "checkpoint": out.with_name(f"{out.name}.progress")}
        trained = retrain(what, objective or "robust", structure or "pid", **options)
    elif any(value is not None for value in (objective, structure, *options.values())):
        raise InputError("A neural PID takes only --generations, --seed and --out.")
    else:
        trained = _neural_pid(what, seed, generations)
    trained.save(out)
    print(f"{trained}\nThe weights are in {out}.")


def _neural_pid(name: str, seed: int, generations: int | None) -> Any:
    from pidlab.parallel import progress_bar
    from pidlab.studies.guenther.contenders import GENERATIONS, train_benchmark

    total = GENERATIONS[name] if generations is None else generations
    with progress_bar("Training", total) as advance:
        done = train_benchmark(name, seed=seed, generations=total, progress=lambda _: advance(1))
    return done.controller
