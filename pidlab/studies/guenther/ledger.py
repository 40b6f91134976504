"""List every numerical claim of Günther et al. beside what pidlab finds."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np

from pidlab.learning.neural_pid import CELLS
from pidlab.studies.claims import Claim
from pidlab.studies.guenther.comparison import WORST_RATIO, Table, printed_table, table_1
from pidlab.studies.guenther.contenders import REGULARISED
from pidlab.studies.guenther.figures import figure_claims, method_claims
from pidlab.studies.guenther.regularising import regulariser
from pidlab.studies.guenther.tasks import BENCHMARKS

PAPERS, PRINTED, MODEL, OURS = "paper-neural-pid", "printed-pid", "model-based", "neural-pid"
_NAMES = {
    "retuned-pid": "a re-tuned PID",
    "retuned-model-based": "a re-tuned LQR",
    OURS: "our network",
}
_FELL = 140  # The paper's score for a pendulum that has fallen.
# How near Table 1 a result must come. The paper leaves constants out, so digits cannot agree.
_MEAN_TOLERANCE = 0.2
_VARIANCE_FACTOR, _SHARE_OF_VARIANCES = 4, 0.75
_TRAINING_ASSUMPTIONS = "Linear input and output neurons; one to six feedback links; the APRBS."


def claims() -> list[Claim]:
    """The ledger's rows, computed from the shipped weights."""
    table = table_1()
    return [
        *_headlines(table),
        *_rows(table),
        *_remarks(table),
        *method_claims(),
        *figure_claims(),
        *map(_future_work, REGULARISED),
    ]


def _listed(values: Iterable[float | str]) -> str:
    """The values to two significant digits, between slashes."""
    return " / ".join(v if isinstance(v, str) else f"{float(f'{v:.2g}'):g}" for v in values)


def _headlines(table: Table) -> Iterator[Claim]:
    def count(subject: str, who: str, rival: str, label: str, theirs: int, least: int) -> Claim:
        wins = table.wins(who, rival)
        return Claim(
            "Abstract",
            f"{subject} beats {label}",
            f"{theirs} of 16" if theirs else "not tried",
            f"{wins} of 16",
            f"at least {least}, by paired t-tests",
            wins >= least,
            _TRAINING_ASSUMPTIONS if who == PAPERS else "",
            "reproduced" if who == PAPERS else "improved",
        )

    described = "Trained as described, the neural PID"
    yield count(described, PAPERS, PRINTED, "the printed PID", theirs=15, least=14)
    yield count(described, PAPERS, MODEL, "the model-based controller", theirs=13, least=12)
    yield count("Our neural PID", OURS, PRINTED, "the printed PID", theirs=15, least=16)
    yield count("Our neural PID", OURS, MODEL, "the model-based controller", theirs=13, least=14)
    fair = count("Our neural PID", OURS, "retuned-pid", "a re-tuned PID", theirs=0, least=12)
    worst = table.ratios(OURS, "retuned-pid").max()
    yield replace(
        fair,
        ours=f"{fair.ours}; worst cell {worst:.2f} of its error",
        tolerance=f"{fair.tolerance}, and none lost by over 5 %",
        holds=bool(fair.holds and worst <= WORST_RATIO),
    )
    both = zip(table.pairs(PAPERS, PRINTED), table.pairs(PAPERS, MODEL), strict=True)
    best = sum(neural.beats(pid) and neural.beats(model) for (neural, pid), (_, model) in both)
    statement = "The neural PID is the best of the three"
    yield Claim("Section 4", statement, "12 of 16", f"{best} of 16", "at least 11", best >= 11)


def _agrees(ours: float | str, printed: float) -> bool:
    """Whether our mean error, or our word for a failure, matches an entry of Table 1."""
    if isinstance(ours, str):
        return ours == "fell" and printed == _FELL
    return abs(ours / printed - 1) <= _MEAN_TOLERANCE


def _rows(table: Table) -> Iterator[Claim]:
    agreements = []
    for name, chosen in BENCHMARKS.items():
        labels = {PAPERS: "neural PID", PRINTED: "printed PID", MODEL: chosen.model_based}
        for controller, theirs in printed_table(name).items():
            key, assumption = controller, "The score includes the sensor's noise. "
            assumption += (
                _TRAINING_ASSUMPTIONS
                if controller == PAPERS
                else "Plant and noise are partly fitted."
            )
            if (name, controller) == ("delay", MODEL):
                key = "informed-model-based"
                assumption += " The predictor's model is shown the disturbance."
            cells = table.cells[name, key]
            ours = [cell.summary(noisy=True) for cell in cells]
            close = [_agrees(mine, printed) for mine, printed in zip(ours, theirs, strict=True)]
            yield Claim(
                "Table 1",
                f"{chosen.title}, {labels[controller]}: RMSE clean / noise / disturbance / both",
                _listed("fell" if value == _FELL else value for value in theirs),
                _listed(ours),
                "20 % in every cell",
                all(close),
                assumption,
                "reproduced" if controller == PAPERS else "calibrated",
            )
            variances = printed_table(name, "variance")[controller]
            for cell, variance in zip(cells, variances, strict=True):
                mine = cell.summary("variance", noisy=True)
                if not isinstance(mine, str):
                    low, high = variance / _VARIANCE_FACTOR, variance * _VARIANCE_FACTOR
                    agreements.append(low <= mine <= high)
    yield Claim(
        "Table 1",
        "The variances over 50 runs",
        "48 values",
        f"{sum(agreements)} agree, of the {len(agreements)} in which no run fails",
        "a factor of 2 in standard deviation, in three quarters of them",
        bool(np.mean(agreements) >= _SHARE_OF_VARIANCES),
    )


def _remarks(table: Table) -> Iterator[Claim]:
    standing = [
        controller
        for (name, controller), row in table.cells.items()
        if name == "pendulum" and not row[CELLS.index("disturbance")].failure
    ]
    yield Claim(
        "Section 4",
        "Only the neural PID holds the disturbed pendulum",
        "only the neural PID",
        ", ".join(_NAMES.get(name, name) for name in standing) or "none",
        "the paper's network holds it, and no fixed controller does",
        PAPERS in standing and set(standing) <= {PAPERS, OURS},
    )
    pairs = zip(table.cells["delay", PAPERS], table.cells["delay", MODEL], strict=True)
    wins = sum(mine.beats(theirs) for mine, theirs in pairs)
    statement = "On the delay plant the neural PID beats the Smith predictor in some cells"
    yield Claim("Section 4", statement, "2 of 4", f"{wins} of 4", "at least 2", wins >= 2)
    printed, retuned = (
        [cell.summary() for cell in table.cells["convection", name]]
        for name in (PRINTED, "retuned-pid")
    )
    yield Claim(
        "Section 4",
        "The gains 25.3, 0, 8.9 give the convection loop's lowest PID error",
        "the lowest",
        f"{_listed(printed)}, against {_listed(retuned)} re-tuned",
        "no higher than the re-tuned PID's in most cells",
        sum(np.less_equal(printed, retuned)) > 2,
    )
    named_pairs = zip(cycle(CELLS), table.pairs(PAPERS, PRINTED))
    troubled = [pair for cell, pair in named_pairs if cell != "clean"]
    wins = sum(mine.beats(theirs) for mine, theirs in troubled)
    yield Claim(
        "Section 6",
        "Trained on clean data, the network beats the PID under noise and disturbances",
        "12 of 12",
        f"{wins} of 12",
        "at least 11",
        wins >= 11,
        _TRAINING_ASSUMPTIONS,
    )


def _future_work(name: str) -> Claim:
    plain, regularised = regulariser(name)
    cost = np.exp(np.log(regularised.rmse / plain.rmse).mean()) - 1
    return Claim(
        "Section 5",
        f"{BENCHMARKS[name].title}: a regulariser on the poles keeps the gains stable",
        "future work",
        f"unstable {regularised.unstable.mean():.1%} of the time, not {plain.unstable.mean():.1%}; "
        f"error {cost:+.0%}",
        "at most half the time unstable",
        bool(regularised.unstable.mean() <= plain.unstable.mean() / 2),
        "Frozen poles are a diagnostic, not a proof.",
        "improved",
    )
