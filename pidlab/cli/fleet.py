"""`pidlab fleet`: tune every loop in a table, and say which to retune first."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pidlab.cli.options import DecimalMark, TuningOptions, WorkerOptions

if TYPE_CHECKING:
    import pandas as pd

# The output file has every loop in full. These keep the summary to one screen.
_LOOPS_SHOWN = 10
_NAME_LENGTH = 40


def fleet(
    table: Annotated[
        Path, typer.Argument(help="A CSV or xlsx table: name, then gain, tau and delay, or a log.")
    ],
    *,
    out: Annotated[Path, typer.Option(help="The CSV or xlsx file to write.")],
    uncertainty: Annotated[
        float, typer.Option(help="For each model that states none: 0.2 is 20 %.")
    ] = 0.0,
    decimal: DecimalMark = None,
    tuning: TuningOptions,
    jobs: WorkerOptions,
) -> None:
    """Tune every loop in a table. After an interruption, the same command resumes."""
    from pidlab.fleet import tune_fleet

    tuned = tune_fleet(
        table, out=out, uncertainty=uncertainty, decimal=decimal, **asdict(tuning), **asdict(jobs)
    )
    print("\n".join([*_totals(tuned), *_ranking(tuned)]))
    print(f"The results are in {out}.")
    _print_warnings_and_errors(tuned)


def _totals(tuned: "pd.DataFrame") -> list[str]:
    """Lines that count the tuned loops, and name any columns that were ignored."""
    from pidlab.fleet.columns import KNOWN

    failed = tuned["status"].str.startswith("error").sum()
    warned = tuned["status"].str.startswith("warning").sum()
    warnings = f", {warned:,} of them with a warning" if warned else ""
    lines = [f"Tuned {len(tuned) - failed:,} of {len(tuned):,} loops{warnings}."]
    input_columns = tuned.columns[: list(tuned.columns).index("kp")]
    if unused := [repr(name) for name in input_columns if name not in KNOWN]:
        lines.append(f"Columns copied but not used: {', '.join(unused)}.")
    return lines


def _ranking(tuned: "pd.DataFrame") -> list[str]:
    """Lines that list the loops with most to gain, if the table gave their present gains."""
    if "rank" not in tuned:
        return []
    first = tuned.dropna(subset="rank").sort_values("rank")[:_LOOPS_SHOWN]
    if first.empty:
        return []
    names = _printable_names(first)
    width = max(map(len, names))
    lines = ["", f"{'Retune first':<{width + 14}}Ms now  Ms new  Cost saved"]
    for name, now, new, saved in zip(
        names, first["present_ms"], first["ms"], first["improvement"], strict=True
    ):
        lines.append(f"  {name:<{width + 10}}{now:>8.2f}{new:>8.2f}{100 * saved:>10.0f} %")
    if (first["improvement"] == 1).any():
        lines.append("100 %: unstable somewhere in its range, or it leaves an offset.")
    return [*lines, ""]


def _print_warnings_and_errors(tuned: "pd.DataFrame") -> None:
    doubtful = tuned[tuned["status"] != "ok"]
    shown = doubtful[:_LOOPS_SHOWN]
    for name, status in zip(_printable_names(shown), shown["status"], strict=True):
        print(f"{name}: {status}", file=sys.stderr)
    if more := len(doubtful) - len(shown):
        print(f"The status column has {more:,} more.", file=sys.stderr)


def _printable_names(loops: "pd.DataFrame") -> list[str]:
    names = loops.get("name", [""] * len(loops))
    shown = ["".join(filter(str.isprintable, str(name)))[:_NAME_LENGTH] for name in names]
    return [name or f"Loop {index + 1}" for index, name in zip(loops.index, shown, strict=True)]
