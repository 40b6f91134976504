import ctypes
import math
from math import exp

import numpy as np
import pytest

from pidlab.compiled import clip, scratch, shared, where
from pidlab.compiled.c_code import Argument, c_function


def squash(value):
    return 2 / (1 + exp(-2 * value)) - 1


def network(activation):
    def act(p, x, k, y, unused):
        hidden = scratch(3)
        for i in range(shared(p[0])):
            hidden[i] = activation(p[1:][i] * y - x[i])
        tail = x[1:]
        tail[0], tail[1] = tail[1], tail[0]
        x[0] -= -1.5 * sum(h for h in hidden)
        inside = ~(abs(y) > 1) & (p[1] > 0) | (x[0] == y) | ~(p[1] > 0)
        return where(inside, math.sqrt(y**2 + k), -clip(y, -math.inf, p[2]) / math.cos(p[3]))

    return act


def test_traced_code_matches_python(build_c):
    act, p = network(squash), np.array([3, 0.5, -2, 1e-7])
    code = c_function("act", act, p=p, x=Argument(3), k=2, y=Argument(), unused=Argument())
    caller = "double run(double *x, double y) { return act(x, y, 0); }"
    run = build_c(f"#include <math.h>\n{code}\n{caller}\n", "-lm").run
    run.argtypes, run.restype = [np.ctypeslib.ndpointer(float), ctypes.c_double], ctypes.c_double
    ours, theirs = np.array([0.1, 0.2, 0.3]), np.array([0.1, 0.2, 0.3])
    for y in np.random.default_rng(0).normal(scale=2, size=40):
        assert run(theirs, y) == pytest.approx(act(p, ours, 2, y, 0), rel=1e-12)
        np.testing.assert_allclose(theirs, ours, rtol=1e-10)


def test_constants_are_folded_and_unused_work_is_dropped():
    code = c_function(
        "f", lambda p, y: where(p[0] > 0, math.sqrt(p[0]), y * y), p=[4], y=Argument()
    )
    assert "return 2.0;" in code
    assert "*" not in code


def test_a_branch_on_data_is_refused():
    with pytest.raises(TypeError, match="where"):
        c_function("f", lambda y: max(y, 0), y=Argument())
