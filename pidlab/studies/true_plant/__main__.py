"""Score tuning from a log on the true plants of seeded tests, and print the table."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from pidlab.errors import InputError, whole
from pidlab.files import replacing
from pidlab.studies.true_plant.scoring import score, summary
from pidlab.studies.true_plant.stored import store_scores


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m pidlab.studies.true_plant", description=__doc__)
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many tests")
    parser.add_argument("--workers", type=int, help="how many processes")
    parser.add_argument("--out", type=Path, help="a CSV file for the rows; lets a run resume")
    parser.add_argument(
        "--store", action="store_true", help="replace the scores that the book reads"
    )
    given = parser.parse_args(arguments)
    try:
        first, count = (
            whole("--first", given.first, 0, 2**62),
            whole("--count", given.count, 1, 10**6),
        )
        checkpoint = given.out and f"{given.out}.checkpoint"
        rows = score(range(first, first + count), workers=given.workers, checkpoint=checkpoint)
    except InputError as error:
        parser.error(str(error))
    print(summary(rows).to_string(float_format="{:.4g}".format))
    if given.out:
        with replacing(given.out) as draft:
            rows.to_csv(draft, index=False)
    if given.store:
        store_scores(rows)


if __name__ == "__main__":
    main()
