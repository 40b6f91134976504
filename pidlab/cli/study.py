"""`pidlab study` and `pidlab reproduce`: check the two papers' claims against pidlab."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pidlab.cli.output import AsJson, print_json
from pidlab.errors import InputError, one_of

_PAPERS = ("mcclement", "guenther")
Paper = Annotated[str | None, typer.Argument(help="mcclement or guenther. By default, both.")]


def _papers(name: str | None) -> tuple[str, ...]:
    return _PAPERS if name is None else (one_of("paper", name, _PAPERS),)


def study(paper: Paper = None, as_json: AsJson = False) -> None:
    """Set each claim of a paper beside what pidlab finds."""
    from pidlab.studies.ledger import ledger

    found = {name: ledger(name) for name in _papers(paper)}
    if as_json:
        print_json(
            {
                name: [asdict(claim) | {"verdict": claim.verdict} for claim in claims]
                for name, claims in found.items()
            }
        )
        return
    for name, claims in found.items():
        for claim in claims:
            print(f"{name}, {claim.source}: {claim.statement}")
            print(f"  theirs: {claim.theirs}\n  ours:   {claim.ours}")
            print(f"  {claim.verdict} (tolerance: {claim.tolerance}). {claim.assumption}".rstrip())


def reproduce(
    paper: Paper = None,
    full_search: Annotated[
        bool, typer.Option("--full-search", help="Run all 100 trials of McClement's search.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A folder to keep the results in.")] = None,
    seed: Annotated[int, typer.Option(help="The seed of every training.")] = 0,
    workers: Annotated[int | None, typer.Option(help="Processes. By default, all cores.")] = None,
) -> None:
    """Train everything again from nothing, and check that the results come back."""
    from pidlab.studies import guenther, mcclement

    if out is not None and not out.is_dir():
        raise InputError(f"The folder {out} does not exist.")
    checks = []
    if "mcclement" in _papers(paper):
        checks += mcclement.reproduce(full_search=full_search, out=out, seed=seed, workers=workers)
    if "guenther" in _papers(paper):
        checks += guenther.reproduce(seed=seed, workers=workers, folder=out)
    for check in checks:
        limits = f"{check.value:.4g}, wanted {check.low:.4g} to {check.high:.4g}"
        print(f"{'ok    ' if check.passed else 'FAILED'} {check.statement}: {limits}")
    failed = sum(not check.passed for check in checks)
    print(f"{len(checks) - failed} passed, {failed} failed")
    if failed:
        raise typer.Exit(1)
