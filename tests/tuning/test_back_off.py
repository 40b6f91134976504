import numpy as np
import pytest

import pidlab as pl
from pidlab.controllers.gains import Gains
from pidlab.tuning.back_off import DETUNING, NEAR_MISS, back_off, back_off_each


@pytest.mark.parametrize("sign", [1, -1])
def test_one_loop_and_many_take_the_first_retreat_that_passes(sign):
    kp = sign * np.array([0.5, 1.01, 3, np.nan])
    gains = Gains.single_loop(kp, sign, sign, 1.0)
    found = back_off_each(gains, lambda _, tried: abs(tried.kp[:, 0]) <= 1, NEAR_MISS)
    assert found[0] == gains[0]
    assert 0.99 < sign * found.kp[1, 0] <= 1
    assert np.isnan(found.kp[:, 0]).tolist() == [False, False, True, True]
    alone = [back_off(gains[i], lambda pids: abs(pids[0].kp) <= 1, NEAR_MISS) for i in range(3)]
    assert alone == [found[0], found[1], None]


@pytest.mark.parametrize("retreats", [NEAR_MISS, DETUNING])
def test_no_retreat_raises_a_gain(retreats):
    assert retreats[0].tolist() == [1, 1, 1, 1] and (retreats[:, :3] <= 1).all()


def test_later_controllers_can_stay_as_they_are():
    pids = pl.PID(4, 4), pl.PID(4, 4)
    outer, inner = back_off(pids, lambda tried: tried[0].kp < 2, DETUNING, first=1)
    assert outer.kp < 2 and inner == pids[1]
