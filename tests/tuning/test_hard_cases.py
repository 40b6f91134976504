"""Requests on which a campaign of random tunings found a failure."""

import numpy as np
import pytest

import pidlab as pl
from pidlab import FOPDT
from pidlab.solvers import sqp


@pytest.mark.parametrize(
    ("plant", "max_ms"),
    [
        (FOPDT(-2.5224620337588616e-07, 144909.7851175068, 34806.71591317298, True), 1.6),
        (
            FOPDT(0.0002531309588779545, 0.005912010974986921, 0.0009497849331526306, True),
            1.487599136125785,
        ),
    ],
)
def test_an_optimum_at_a_kink_is_found(plant, max_ms):
    result = pl.tune(plant, max_ms=max_ms)
    rescaled = pl.tune(FOPDT(1, plant.tau / plant.delay, 1, True), max_ms=max_ms)
    assert result.safe
    scale = abs(plant.gain) * plant.delay**2
    assert result.cost == pytest.approx(rescaled.cost * scale, rel=0.01)


def test_a_singular_model_ends_the_search_at_its_last_point(monkeypatch):
    advance, calls = sqp._advance, []

    def singular_at_the_second_step(*state):
        calls.append(advance(*state))
        if len(calls) == 2:
            raise np.linalg.LinAlgError
        return calls[-1]

    def table(points):
        return np.array([0.25 * (points[:, 0] - 1) ** 2])

    monkeypatch.setattr(sqp, "_advance", singular_at_the_second_step)
    start = np.zeros(1)
    x, cost = sqp.minimise(table, start, np.array([[-3.0, 3.0]]), table(sqp.nudged(start)))
    assert (x[0], cost) == pytest.approx((0.5, 0.0625), rel=1e-3)


def test_equation_10_is_stable_where_only_a_higher_gain_would_be():
    plant = FOPDT(-1.6538586125478752e-05, 1.0, 4.074183906510962, True)
    assert pl.tune(plant, objective="ise").analysis.stable
