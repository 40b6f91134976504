"""Run a neural PID on a real process, with the law that the rollout simulates, compiled."""

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from pidlab.compiled import kernel
from pidlab.controllers.neural.law import (
    GAINS,
    KD,
    KI,
    KP,
    LOST,
    OUTPUT,
    SCHEDULED,
    TRUST,
    neural_steps,
)
from pidlab.errors import InputError, finite
from pidlab.plants import Array

if TYPE_CHECKING:
    from pidlab.controllers.neural.controller import NeuralPID

# A compiled call takes longer with each argument, so one array holds everything: two flags, the
# set-points, the measurements, the state, a draft of the next state, and the parameters.
_STARTED, _HELD, _SAMPLE = range(3)


@cache
def _update_kernel(loops: int, hidden: int) -> Callable[[Array], float]:
    """A kernel that takes the sample in that array, and returns the output."""
    begin, advance, _, states = neural_steps(loops, hidden)
    state_start = _SAMPLE + 2 * loops

    def update(memory: Array) -> float:
        r, y, x = memory[_SAMPLE:], memory[_SAMPLE + loops :], memory[state_start:]
        draft, p = x[states:], x[2 * states :]
        for i in range(states):
            draft[i] = x[i]
        if not memory[_STARTED]:
            begin(p, draft, r, y)
        advance(p, draft, r, y)
        # A bad sample, or an overflow, shows up in the state. The draft is then dropped.
        if math.isfinite(draft[:states].sum()):
            for i in range(states):
                x[i] = draft[i]
            memory[_STARTED], memory[_HELD] = 1.0, 0.0
        else:
            x[LOST] = 1.0
            memory[_HELD] += 1
        return x[OUTPUT]

    return kernel(update)


class RealtimeNeuralPID:
    """A running controller, made by `NeuralPID.realtime`. Call `update` once for each sample.

    A NaN or an infinity leaves the output as it was. After one, or when a set-point or reading
    leaves the trained range, the fixed PID carries on from the last output. The network fades
    back in once the loop has been in range for 100 samples.
    """

    __slots__ = ("_cells", "_loops", "_memory", "_state", "_update")

    def __init__(self, controller: "NeuralPID", output: float) -> None:
        law, (low, high) = controller.law(), controller.limits
        self._loops = controller.loops
        head = np.zeros(_SAMPLE + 2 * self._loops)
        self._memory = np.concatenate([head, law.state[0], law.state[0], law.parameters[0]])
        self._cells: Any = self._memory.data  # Quicker than the array to write one number to.
        self._state = self._memory[len(head) :]
        self._state[OUTPUT] = min(max(finite("output", output), low), high)
        self._update = _update_kernel(self._loops, controller.hidden)
        self._update(self._memory.copy())  # Compile now, and not during the first sample.

    def update(self, setpoint: Any, measurement: Any) -> float:
        """Take one sample and return the output.

        With several measured outputs, such as the pendulum's (position, angle), give a sequence.
        A single set-point is then the first output's, and the others' are zero.
        """
        cells, loops = self._cells, self._loops
        try:
            if loops == 1:
                cells[_SAMPLE], cells[_SAMPLE + 1] = float(setpoint), float(measurement)
            else:
                if not hasattr(setpoint, "__len__"):
                    setpoint = (setpoint,) + (0.0,) * (loops - 1)
                if not len(setpoint) == len(measurement) == loops:
                    raise ValueError
                for row, value in enumerate((*setpoint, *measurement), _SAMPLE):
                    cells[row] = float(value)
        except (TypeError, ValueError, OverflowError):
            wanted = "numbers" if loops == 1 else f"sequences of {loops} numbers"
            raise InputError(
                f"The set-point and measurement must be {wanted}, not {setpoint!r} and "
                f"{measurement!r}. Pass math.nan for a missing reading."
            ) from None
        return self._update(self._memory)

    @property
    def output(self) -> float:
        """The present output."""
        return float(self._state[OUTPUT])

    @property
    def gains(self) -> Array:
        """The (kp, ki, kd) of the last sample, with a row for each loop."""
        scheduled = self._state[GAINS : GAINS + self._loops * SCHEDULED].reshape(-1, SCHEDULED)
        return scheduled[:, [KP, KI, KD]]

    @property
    def held(self) -> int:
        """How many samples in a row were bad. Raise an alarm on it: the loop is open meanwhile."""
        return int(self._memory[_HELD])

    @property
    def fallen_back(self) -> bool:
        """Whether the network has no say at present."""
        return bool(self.held or (self._memory[_STARTED] and self._state[TRUST] <= 0))

    def __repr__(self) -> str:
        mode = "on its fixed PID" if self.fallen_back else "scheduled by its network"
        return f"Neural PID, {mode}, output {self.output:.4g}"
