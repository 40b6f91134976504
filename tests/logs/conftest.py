import numpy as np
import pandas as pd
import pytest

from tests.identification.simulated import run


@pytest.fixture
def frame():
    """A noise-free test of gain 2, tau 20 s and delay 5 s, sampled every 2 s."""
    t = np.arange(0.0, 240.0, 2.0)
    mv, pv = run(t, {20: 5.5, 140: -3})
    return pd.DataFrame({"time": t, "valve": mv, "flow": pv.round(4)})
