import ctypes
import math
from math import exp

import numpy as np
import pytest

from pidlab.compiled import clip, scratch, shared, where
from pidlab.compiled.c_code import Argument, c_function
from pidlab.compiled.operator_table import FUNCTIONS
from pidlab.compiled.tracing import Graph, follow_branches, traceable
from pidlab.compiled.translation import on_arrays, write_python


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


def everything(x, out):
    a, b = x[0], x[1]
    values = [
        getattr(math, name)(*[a + 1 if name == "acosh" else a, b][:count])
        for name, count in FUNCTIONS.items()
    ]
    values += [a + b, 2 - a, a * b, a / b, a / 3, 3 / a, a**b, a**3, a**0.5, 2**a, a % b, -a, +b]
    values += [abs(b), 5 % b, math.log(a, 3), (a > b) * 2.0, np.float64(0.5) < a]
    conditions = [a < b, a <= b, a > b, a >= b, a == b, a != b, (a > 0.5) & (b > 0)]
    conditions += [(a > 0.5) | (b > 0), ~(a > b), (a > b) & True, False | (a > b)]
    for i, value in enumerate(values + [where(condition, 1, 2) for condition in conditions]):
        out[i] = value
    return len(values) + len(conditions)


def test_both_writers_agree_with_python_on_every_operation(build_c):
    count = everything(np.array([0.5, 0.5]), {})
    code = c_function("f", everything, x=Argument(2), out=Argument(count))
    caller = "void run(double *x, double *out) { f(x, out); }"
    in_c = build_c(f"#include <math.h>\n{code}\n{caller}\n", "-lm").run
    in_c.argtypes = [np.ctypeslib.ndpointer(float)] * 2

    graph, traced = Graph(), {}

    def trace():
        traceable(everything)([graph.input("x[0]"), graph.input("x[1]")], traced)
        return traced.values()

    source = write_python(graph, {("x", "out"): follow_branches(graph, trace)})
    for x in [np.array([0.5, 0.5]), *np.random.default_rng(0).uniform([0.1, -1], 0.9, (30, 2))]:
        expected, from_c, from_python = np.zeros((3, count))
        everything(x, expected)
        in_c(x, from_c)
        on_arrays(source.functions[0])(x, from_python)
        np.testing.assert_allclose(from_c, expected, rtol=1e-12)
        np.testing.assert_allclose(from_python, expected, rtol=1e-12)


def test_c_divides_where_python_divides():
    assert "y / 3.0" in c_function("f", lambda y: y / 3, y=Argument())


def test_a_constant_outside_a_domain_is_nan_in_c():
    code = c_function("f", lambda p, y: where(y > 0, math.sqrt(p[0]), y), p=[-1], y=Argument())
    assert "NAN" in code
