"""Repeat the neural PID experiments of Günther et al., as described and with stronger rivals.

`tasks` holds their four plants and `contenders` the controllers. `comparison` scores each in four
*cells*: clean, with noise, with a disturbance and with both. `ledger` sets the results beside the
paper's claims.
"""

from pidlab.studies.guenther.comparison import Table, compare, printed_table, table_1
from pidlab.studies.guenther.contenders import (
    CONTROLLERS,
    Contenders,
    retrain,
    shipped,
    shipped_regularised,
    train_benchmark,
)
from pidlab.studies.guenther.integrator import integrator_gap
from pidlab.studies.guenther.ledger import claims
from pidlab.studies.guenther.regularising import regulariser, stability
from pidlab.studies.guenther.reproduction import reproduce
from pidlab.studies.guenther.runs import Run, open_loop, run
from pidlab.studies.guenther.tasks import BENCHMARKS, benchmark

__all__ = [
    "BENCHMARKS",
    "CONTROLLERS",
    "Contenders",
    "Run",
    "Table",
    "benchmark",
    "claims",
    "compare",
    "integrator_gap",
    "open_loop",
    "printed_table",
    "regulariser",
    "reproduce",
    "retrain",
    "run",
    "shipped",
    "shipped_regularised",
    "stability",
    "table_1",
    "train_benchmark",
]
