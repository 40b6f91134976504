"""Several loops that interact: a matrix of plants from each input to each output."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pidlab.compiled import Array
from pidlab.errors import InputError, positive, whole
from pidlab.plants.system import Batch, System, brief, size

MAX_LOOPS = 6

_NEARLY_STATIC = 1e-9
"""A share of the plants' lowest frequency. At exactly zero, an integrator's gain is infinite."""

_ANY_POINT = 0.1234 + 1j
"""A value of s at which, but for a fluke, only a plant that is zero everywhere is zero."""


class TransferMatrix(System):
    """Several loops that interact. Loop i holds output i with input i.

    `rows[i][j]` is the plant from input j to output i, with its own delay, or 0 for none.
    Errors are added across outputs, so give outputs in unlike units their `scales`: for each,
    the error that counts as one.

    >>> from pidlab import FOPDT
    >>> column = TransferMatrix([[FOPDT(12.8, 16.7, 1), FOPDT(-18.9, 21, 3)],
    ...                          [FOPDT(6.6, 10.9, 7), FOPDT(-19.4, 14.4, 3)]])
    >>> print(column.relative_gains.round(2))
    [[ 2.01 -1.01]
     [-1.01  2.01]]
    """

    def __init__(self, rows: Any, *, scales: Sequence[float] | None = None) -> None:
        if hasattr(rows, "ninputs"):
            rows = _elements(rows)
        if not (np.iterable(rows) and all(np.iterable(row) for row in rows)):
            raise InputError("Give the plants as a list of rows, one row for each output.")
        rows = [list(row) for row in rows]
        loops = whole("The number of outputs", len(rows), 2, MAX_LOOPS)
        if any(len(row) != loops for row in rows):
            raise InputError(
                f"With {loops} outputs, every row needs {loops} plants: one loop for each output."
            )
        scales = [1.0] * loops if scales is None else np.ravel(scales).tolist()
        if len(scales) != loops:
            raise InputError(f"scales needs {loops} numbers, one for each output.")
        parts = {
            (i, j): plant
            for i, row in enumerate(rows)
            for j, plant in enumerate(row)
            if not (plant is None or (isinstance(plant, int | float) and plant == 0))
        }
        if missing := [i + 1 for i in range(loops) if (i, i) not in parts]:
            raise InputError(
                f"Input {missing[0]} has no effect on output {missing[0]}, which it is to hold. "
                "Order the columns so that each loop's own plant is on the diagonal."
            )
        self._connect(parts, [positive("Each of scales", scale) for scale in scales])
        for (i, j), model in zip(self.routes, self.models, strict=True):
            if model.nonlinear or (i != j and (model.factors.poles.real > 0).any()):
                raise InputError(
                    f"The plant from input {j + 1} to output {i + 1} is not supported. Every "
                    "plant must be linear, and only those on the diagonal may be unstable."
                )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"Loop {i + 1}" for i in range(self.setpoints))

    def static_gains(self, batch: Batch) -> Array:
        """Each matrix of `batch` at a frequency far below any of its own."""
        rates = np.concatenate([model.factors.corner_frequencies() for model in self.models])
        found = np.zeros((size(batch), self.setpoints, self.setpoints), complex)
        for (i, j), part in zip(self.routes, self.factor(batch), strict=True):
            found[:, i, j] = part.response(np.array([_NEARLY_STATIC * rates.min(initial=1.0)]))[
                :, 0
            ]
        return found

    @property
    def relative_gains(self) -> Array:
        """Bristol's relative gain array. A diagonal near one means little interaction."""
        gains = self.static_gains(self.alone())[0]
        return np.asarray((gains * np.linalg.pinv(gains).T).real)

    def __repr__(self) -> str:
        parts = zip(self.routes, self.parts, strict=True)
        lines = [f"  output {i + 1} from input {j + 1}: {brief(part)}" for (i, j), part in parts]
        return "\n".join([f"TransferMatrix of {self.setpoints} loops", *lines])


def _elements(system: Any) -> list[list[Any]]:
    """A python-control system's single-input, single-output parts."""
    rows = [[system[i, j] for j in range(system.ninputs)] for i in range(system.noutputs)]
    return [[part if part(_ANY_POINT) else 0 for part in row] for row in rows]
