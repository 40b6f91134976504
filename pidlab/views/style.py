"""One look for every figure, and one colour for each method."""

from dataclasses import dataclass
from typing import Any

from cycler import cycler

from pidlab.errors import one_of

# Okabe and Ito's palette for colour-blind readers, with wine and indigo from Paul Tol's.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, WINE, INDIGO = "#CC79A7", "#56B4E9", "#882255", "#332288"
GREY, BLACK = "#777777", "#222222"
CYCLE = [BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, WINE, INDIGO]


@dataclass(frozen=True)
class Look:
    """How one method is drawn. Methods that share a colour differ in their dashes."""

    label: str
    colour: str
    dashes: str = "-"


METHODS = {
    "stochastic": Look("Optimiser", BLUE),
    "pyomo": Look("Pyomo", SKY, "--"),
    "neural": Look("Optimize then train", GREEN),
    "q": Look("Train then optimize", PINK),
    "simc": Look("SIMC", ORANGE),
    "amigo": Look("AMIGO", INDIGO, "--"),
    "lambda": Look("Lambda", SKY, "-."),
    "ziegler-nichols": Look("Ziegler-Nichols", VERMILION, "--"),
    "cohen-coon": Look("Cohen-Coon", WINE, ":"),
    "present": Look("Present gains", GREY),
    "printed-pid": Look("Printed PID", ORANGE, "--"),
    "retuned-pid": Look("Re-tuned PID", WINE, "-."),
    "model-based": Look("Model-based", GREEN, ":"),
    "retuned-model-based": Look("Re-tuned model-based", INDIGO, "-."),
    "paper-neural-pid": Look("The paper's neural PID", PINK, "--"),
    "neural-pid": Look("Our neural PID", VERMILION),
}

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=CYCLE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10.5,
    "grid.color": "#E8E8E8",
}


def colour(method: str) -> str:
    """Return the colour of a method in `METHODS`, for bars, bands and markers."""
    return METHODS[one_of("method", method, METHODS)].colour


def line(method: str, **changes: Any) -> dict[str, Any]:
    """Return a method's colour, dashes and label, as in ``ax.plot(t, y, **line("simc"))``."""
    look = METHODS[one_of("method", method, METHODS)]
    return {"color": look.colour, "linestyle": look.dashes, "label": look.label} | changes
