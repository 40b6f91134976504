"""Start a figure in the book's style."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from pidlab.views.notebook import show
from pidlab.views.style import STYLE


class NotebookFigure(Figure):
    """A figure that appears once, not twice, when it is the last line of a notebook cell."""

    def _ipython_display_(self) -> None:
        show(self)


def subplots(
    rows: int = 1, columns: int = 1, *, height: float | None = None, **options: Any
) -> tuple[Figure, Any]:
    """Return a figure and its axes in the book's style, without changing matplotlib's settings.

    `height` is in inches. Other options go to `matplotlib.pyplot.subplots`.
    """
    options.setdefault("figsize", (6.8, height or 2.0 + 1.4 * rows))
    with plt.rc_context(STYLE):
        figure, axes = plt.subplots(
            rows, columns, layout="constrained", FigureClass=NotebookFigure, **options
        )
    return figure, axes
