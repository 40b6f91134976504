"""What a step shows without any model: the latest that its response can begin, and which way."""

import math
from typing import NamedTuple

import numpy as np

from pidlab.identification.signals import controller_action, large_moves
from pidlab.logs import Log

_CLEAR = 12
"""A response is clear if it spans this many deviations of the noise, which chance does not."""

_LEAST_SHARE = 0.15
"""And this share of the whole log's range, so that a quiet signal's drift is not taken for it."""

_QUIET_BEFORE = 0.2
"""Just before the step, the measurement may move by this share of the response."""

_STEPS_LOOKED_AT = 8


class FirstResponse(NamedTuple):
    """`sign` is that of the gain, or zero where the log does not plainly show it.

    Attributes:
        turns_back: The measurement went one way after a step, and then clearly the other.
        by_feedback: The sign is that of the controller which held the loop.
    """

    longest_delay: float = math.inf
    sign: float = 0.0
    turns_back: bool = False
    by_feedback: bool = False


def first_response(log: Log, noise: float) -> FirstResponse:
    """Look at each large step that starts from a quiet process, until the next one."""
    times, sizes = large_moves(log.inputs[0])
    edges = np.searchsorted(log.t, [log.t[0], *times, math.inf])
    smallest = max(_CLEAR * noise, _LEAST_SHARE * np.ptp(log.pv))
    delays, signs, turned = [math.inf], set(), False
    for i, (time, size) in enumerate(zip(times[:_STEPS_LOOKED_AT], sizes, strict=False)):
        previous, first, end = edges[i : i + 3]
        before = log.pv[max((previous + first) // 2, 2 * first - end) : first + 1]
        if end - first < 2 or np.ptp(log.pv[first:end]) < smallest:
            continue
        change = log.pv[first:end] - np.median(before)
        reach = np.abs(change).max()
        if np.ptp(before) > max(_QUIET_BEFORE * reach, _CLEAR * noise / 2):
            continue
        halfway = int(np.argmax(np.abs(change) > reach / 2))
        delays.append(log.t[first + halfway] - time)
        turns_back = change[-1] * change[halfway] < reach * abs(change[halfway]) / 2
        signs.add(0.0 if turns_back else float(np.sign(change[halfway] * size)))
        turned |= bool(turns_back)
    if action := controller_action(log):
        return FirstResponse(float(min(delays)), action, by_feedback=True)
    return FirstResponse(float(min(delays)), signs.pop() if len(signs) == 1 else 0.0, turned)
