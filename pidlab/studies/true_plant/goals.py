"""Set the scores beside their goals, and say which tests the worst results come from."""

from typing import NamedTuple

import pandas as pd

from pidlab.studies.true_plant.scoring import FRAGILE_MS, summary


class Goal(NamedTuple):
    """A `figure` of `summary`, the `most` that it should be, and the `form` that prints it."""

    label: str
    figure: str
    most: float | None
    form: str


GOALS = (
    Goal("Gains that are unstable or of the wrong sign", "unstable or wrong sign", 0, "{:.0f}"),
    Goal("Gains with Ms above 2", "share with Ms above 2", 0.01, "{:.1%}"),
    Goal("IAE over the best PID's, median", "IAE over best, median", 1.1, "{:.2f}"),
    Goal(
        "IAE over the best PID's, 90th percentile", "IAE over best, 90th percentile", 1.5, "{:.2f}"
    ),
    Goal("Good tests refused", "share of good tests refused", 0.03, "{:.1%}"),
    Goal("All tests refused", "share of all tests refused", None, "{:.1%}"),
)
"""The goals were set before any test was scored."""


def beside_goals(rows: pd.DataFrame, contender: str = "pidlab") -> pd.DataFrame:
    """Each contender's figures as text, the goals, and whether `contender` meets them."""
    figures, lines = summary(rows), {}
    for label, figure, most, form in GOALS:
        values = figures.loc[figure]
        line = {name: form.format(value) for name, value in values.items()}
        if most is None:
            line |= {"Goal, at most": "–", "Met": "–"}
        else:
            met = values[contender] <= most
            line |= {"Goal, at most": form.format(most), "Met": "yes" if met else "no"}
        lines[label] = {name: text.replace("%", " %") for name, text in line.items()}
    return pd.DataFrame(lines).T


def breakdown(rows: pd.DataFrame, by: str) -> pd.DataFrame:
    """One contender's results for each "kind" of plant or each of the "conditions", worst first.

    A test counts under every condition that it has. The IAE is over the best PID's.
    """
    groups = rows.assign(group=rows[by].str.split(", ") if by == "conditions" else rows[by])
    lines = {}
    for name, own in groups.explode("group").groupby("group"):
        figures = summary(own).iloc[:, 0]
        lines[name or "none"] = {
            "Tests": len(own),
            "Refused": int(own["refused"].sum()),
            "Ms above 2": int((own["ms"] > FRAGILE_MS).sum()),
            "Unstable": int(figures["unstable or wrong sign"]),
            "IAE, median": figures["IAE over best, median"],
            "IAE, 90th percentile": figures["IAE over best, 90th percentile"],
        }
    found = pd.DataFrame.from_dict(lines, orient="index")
    share = found["Ms above 2"] / found["Tests"]
    return found.loc[share.sort_values(ascending=False, kind="stable").index]
