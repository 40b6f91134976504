import numpy as np

import pidlab as pl

T = np.arange(200.0)
FIRST, SECOND = 1.0 * (T >= 10), 1.0 * (T >= 90)


def notes(second, **options):
    pv = 2 * -np.expm1(-np.maximum(T - 13, 0) / 15) - 0.2 * np.expm1(-np.maximum(T - 95, 0) / 20)
    log = {"time": T, "Heater 1": FIRST, "Heater 2": second, "pv": pv}
    return " ".join(pl.identify(log, mv="Heater 1", **options).notes)


def test_a_second_input_that_moves_is_named():
    assert "'Heater 2' also moves" in notes(SECOND)


def test_one_that_is_fitted_or_still_or_a_copy_is_not():
    assert "also moves" not in notes(SECOND, disturbance="Heater 2")
    assert "also moves" not in notes(0 * T)
    assert "also moves" not in notes(2.55 * FIRST)
