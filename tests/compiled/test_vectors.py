"""Every operation on vectors gives, in each lane, what it gives on plain numbers."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

from pidlab.compiled import WIDTH, clip, kernel, maximum, minimum, scratch, shared, step, where
from pidlab.compiled.operator_table import (
    ARITHMETIC,
    COMPARISONS,
    FUNCTIONS,
    LOGIC,
    SPELLINGS,
    VECTOR_FUNCTIONS,
    numpy_name,
)
from pidlab.compiled.vectors import as_rows, everywhere, gather, rotate


def spelt(names, *operands):
    return [SPELLINGS[name].python.format(*operands) for name in names]


PAIRS = [("a", "b"), ("a", "2"), ("0.5", "b")]
CONDITIONS = [text for pair in PAIRS for text in spelt(COMPARISONS, *pair)]
CONDITIONS += spelt(LOGIC, "(a > 0)", "(b > 0)")
EXACT = [
    *(text for pair in PAIRS for text in spelt(ARITHMETIC.keys() - {"pow"}, *pair)),
    *(f"where({condition}, 1.0, 0)" for condition in CONDITIONS),
    *("-a", "abs(a)", "a * True", "where(a < b, a, b)"),
    *("minimum(a, b)", "maximum(a, b)", "clip(a, -1.0, b)"),
]
ROUNDED = [
    *(text for pair in PAIRS for text in spelt(["pow"], *pair)),
    *(f"math.{text}" for text in spelt(FUNCTIONS, "a", "b")),
    *(f"np.{name}(a)" for name in VECTOR_FUNCTIONS),
]
IN_PLACE = [text.replace(" b", "= b") for text in spelt(ARITHMETIC, "c", "b")]
STATEMENTS = sorted(f"c = {text}" for text in EXACT + ROUNDED) + IN_PLACE
SCOPE = {"math": math, "np": np, "__name__": __name__} | {
    function.__name__: function for function in (where, minimum, maximum, clip)
}


def one_step_for(statements):
    lines = [f"c = a; {statement}; out[{i}] = c" for i, statement in enumerate(statements)]
    scope = dict(SCOPE)
    exec("\n    ".join(["def apply_all(a, b, out):", *lines]), scope)
    return step(scope["apply_all"])


apply_all = one_step_for(STATEMENTS)


@kernel
def on_vectors(operands, results):
    for block in range(len(operands)):
        given = as_rows(operands[block])
        apply_all(given[0], given[1], as_rows(results[block]))


class MathWithoutErrors:
    """`math`, but with the NaN or infinity of C where it would raise."""

    def __getattr__(self, name):
        def function(*numbers):
            try:
                return getattr(math, name)(*numbers)
            except (ValueError, OverflowError):
                return getattr(np, numpy_name(name))(*numbers)

        return function


@pytest.fixture(scope="module")
def computed():
    special = [0.0, -0.0, 0.5, 1.0, -1.0, 2.0, -2.5, 1e-300, 1e300, math.inf, -math.inf, math.nan]
    rng = np.random.default_rng(0)
    random = rng.normal(size=(10 * WIDTH, 2)) * 10 ** rng.uniform(-2, 2, (10 * WIDTH, 2))
    pairs = np.vstack([[(a, b) for a in special for b in special], random])
    operands = np.ascontiguousarray(pairs.reshape(-1, WIDTH, 2).transpose(0, 2, 1))
    results = np.zeros((len(operands), len(STATEMENTS), WIDTH))
    on_vectors(operands, results)
    by_statement = results.transpose(1, 0, 2).reshape(len(STATEMENTS), -1)
    return pairs, dict(zip(STATEMENTS, by_statement, strict=True))


@pytest.mark.parametrize("statement", STATEMENTS)
def test_each_lane_gets_what_a_plain_number_gets(computed, statement):
    pairs, results = computed
    code, expected = compile(statement, statement, "exec"), []
    for a, b in pairs:
        scope = SCOPE | {"math": MathWithoutErrors(), "a": a, "b": b, "c": a}
        with np.errstate(all="ignore"):
            exec(code, scope)
        expected.append(float(scope["c"]))
    tolerance = 0 if statement.removeprefix("c = ") in EXACT else 1e-14
    np.testing.assert_allclose(results[statement], expected, rtol=tolerance)


@step
def use_rows(given, out):
    temporary = scratch(3)
    temporary[1] = given[0]
    temporary[2] += 7
    later = temporary[1:]
    later[0] *= given[1:][shared(given[3])]
    for i in range(3):
        out[i] = temporary[i]


@step
def on_one_lane(value):
    return where(value > 0, shared(value), 0.5)


@kernel
def move_data(given, source, offsets, results):
    rows, out = as_rows(given), as_rows(results)
    use_rows(rows, out)
    out[3] = rotate(rows[0], 1)
    out[4] = rotate(rows[0], 3)
    out[5] = gather(source, offsets, 5, -1, 1)
    out[6] = gather(source, offsets, 40, 31, 1)
    out[7] = gather(source, offsets, 2, -1, 4)
    holds_but_for_one_lane = np.empty(WIDTH, np.bool_)
    for lane in range(WIDTH):
        holds_but_for_one_lane[lane] = everywhere(rows[0] != given[0, lane])
    return everywhere(rows[0] > 0), holds_but_for_one_lane, on_one_lane(2.9), on_one_lane(-1.0)


@pytest.fixture(scope="module")
def moved():
    rng = np.random.default_rng(1)
    given, source = rng.uniform(1, 2, (4, WIDTH)), rng.normal(size=64)
    given[3] = 1
    offsets, out = rng.integers(50, size=WIDTH), np.full((8, WIDTH), math.nan)
    return given, source, offsets, out, move_data(given, source, offsets, out)


def test_rows_start_at_zero_and_their_slices_are_views(moved):
    given, _, _, out, _ = moved
    np.testing.assert_array_equal(out[:3], [0 * given[0], given[0] * given[2], [7] * WIDTH])


def test_rotate_stays_within_groups_of_four(moved):
    given, _, _, out, _ = moved
    for row, places in ((3, 1), (4, 3)):
        np.testing.assert_array_equal(out[row], np.roll(given[0].reshape(-1, 4), -places, 1).flat)


def test_gather_reads_by_offset_in_a_ring_and_in_groups(moved):
    _, source, offsets, out, _ = moved
    np.testing.assert_array_equal(out[5], source[offsets + 5])
    np.testing.assert_array_equal(out[6], source[(offsets + 40) % 32])
    np.testing.assert_array_equal(out[7], source[offsets[::4, None] + 2 + np.arange(4)].flat)


def test_everywhere_needs_every_lane(moved):
    in_all, in_all_but_one, *_ = moved[-1]
    assert in_all and not in_all_but_one.any()


def test_where_and_shared_also_compile_for_plain_numbers(moved):
    assert moved[-1][2:] == (2, 0.5)


FRESH = """
import math, sys
import numpy as np
from pidlab.compiled import WIDTH, kernel, step
from pidlab.compiled.vectors import as_rows

@step
def everything(a):
    return {}

@kernel
def run(values):
    rows = as_rows(values)
    rows[0] = everything(rows[0])
    return everything(0.5)

values = np.full((1, WIDTH), 0.5)
assert np.isclose(run(values), everything(0.5))
assert np.allclose(values, everything(0.5))
print("numba.np.linalg" in sys.modules)
"""


def test_every_function_compiles_in_a_fresh_interpreter_and_then_loads_lightly(tmp_path):
    calls = [text.replace("acosh(a", "acosh(a + 1") for text in spelt(FUNCTIONS, "a", "2.0")]
    (tmp_path / "main.py").write_text(FRESH.format(" + ".join(f"math.{call}" for call in calls)))
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    for loads_the_compiler in ("True", "False"):
        done = subprocess.run(
            [sys.executable, tmp_path / "main.py"], env=environment, capture_output=True, text=True
        )
        assert done.stdout.strip() == loads_the_compiler, done.stderr
