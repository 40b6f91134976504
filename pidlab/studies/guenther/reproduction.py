"""Train the Günther study's controllers from nothing, and check that its conclusions return."""

from functools import partial
from os import PathLike

import joblib
import numpy as np

from pidlab.learning.neural_pid import CELLS
from pidlab.parallel import run_jobs
from pidlab.studies.claims import Check
from pidlab.studies.guenther.comparison import WORST_RATIO, Table, compare, table_1
from pidlab.studies.guenther.contenders import retrain
from pidlab.studies.guenther.tasks import BENCHMARKS

_LONGEST_FIRST = ("delay", "pendulum", "two_tank", "convection")
"""Starting the longest trainings first keeps the workers busy until near the end."""

_ERROR_RATIOS = (0.8, 1.15)
"""A fresh error over the shipped one. Narrower limits would catch more, and fail more by chance."""


def checks(fresh: Table, reference: Table) -> list[Check]:
    """Hold a `fresh` table against the project's targets, and against the `reference` table.

    Errors are compared by their geometric mean over a plant's cells: single cells of a chaotic
    plant move too much between processors. The paper's method hangs on its random start, so only
    its loss to ours is checked.
    """
    targets = {
        "printed-pid": ("the printed PID", 16),
        "model-based": ("the paper's model-based controller", 14),
        "retuned-pid": ("the re-tuned PID", 12),
        "paper-neural-pid": ("the paper's neural PID", 13),
    }
    found = [
        Check(f"Cells in which ours beats {label}", fresh.wins("neural-pid", rival), least, 16)
        for rival, (label, least) in targets.items()
    ]
    worst = float(fresh.ratios("neural-pid", "retuned-pid").max())
    statement = "Our error over the re-tuned PID's, in the worst cell"
    found.append(Check(statement, worst, 0, WORST_RATIO))
    for name, chosen in BENCHMARKS.items():
        for controller in ("neural-pid", "retuned-pid", "retuned-model-based"):
            fresh_means, reference_means = (
                [cell.rmse.mean() for cell in table.cells[name, controller]]
                for table in (fresh, reference)
            )
            ratio = float(np.prod(np.divide(fresh_means, reference_means)) ** (1 / len(CELLS)))
            statement = f"{chosen.title}: error of {controller} over the shipped one's"
            found.append(Check(statement, ratio, *_ERROR_RATIOS))
    return found


def reproduce(
    seed: int = 0, workers: int | None = None, folder: str | PathLike[str] | None = None
) -> list[Check]:
    """Train every controller for all four plants. With a `folder`, also save them there."""
    trained = run_jobs(
        partial(retrain, seed=seed),
        _LONGEST_FIRST,
        workers=workers or joblib.cpu_count(),
        progress="Training neural PIDs",
    )
    if folder is not None:
        for contenders in trained:
            contenders.save(folder)
    return checks(compare(trained), table_1())
