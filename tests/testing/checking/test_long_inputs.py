"""Long inputs find bugs of size, and neither hold up nor fail a kernel that cannot take them."""

import logging

import numpy as np
import pytest

import metalwgsl as mw
from tests.sources import DOUBLE, shader
from tests.testing.quick_check import check, doubled, elementwise, mismatch

SUM = """var sum = TYPE(0); for (var k = i; k < arrayLength(&x); k += 64) { sum += x[k]; } sums[i] = sum;"""


@pytest.fixture
def passing(caplog):
    """Gives the message of a check that passes."""

    def run(*arguments, **options):
        with caplog.at_level(logging.INFO, "metalwgsl.testing"):
            check(*arguments, **options)
        return caplog.messages[-1]

    return run


def test_a_pass_says_what_was_not_tried(passing):
    message = passing(DOUBLE, doubled, max_examples=100)
    assert "n above 70,001\n" in message
    assert "extreme_floats=True" in message
    assert "extreme_floats" not in passing(DOUBLE, doubled, extreme_floats=True)


def test_a_limit_is_stated_with_sizes():
    source = elementwise("y[i] = 2 * x[i % 1024];")
    assert 'sizes={"n": range(1, 1025)}' in str(mismatch(source, doubled, max_examples=100))
    check(source, doubled, sizes={"n": range(1, 1025)})


def test_each_of_several_sizes_gets_long():
    source = shader(
        "if i < arrayLength(&y) { y[i] = table[index[i] & 0xffff]; }",
        *("read index: array<u32>", "read table: array<f32>", "y: array<f32>"),
        size=64,
    )
    inputs = {"table": "m", "index": lambda n, m: np.full(n, m - 1)}
    failure = mismatch(source, lambda index, table: table[index], inputs=inputs, max_examples=100)
    assert len(failure.inputs["table"]) == 65_537


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        (DOUBLE, {"grid": 1024}, "the grid does not grow"),
        (shader("if i < arrayLength(&y) { y[i] = 2 * x[i]; }", "read x: array<f32, 1024>", "y: array<f32>"),
         {"reference": lambda x, n: 2 * np.resize(x, n)}, "`x` does not grow"),
        (DOUBLE, {"reference": lambda x: x * np.full(1000, 2)[: len(x)]}, "the test raised ValueError"),
        (elementwise("\n//! assert i < 1000\ny[i] = 2 * x[i];"), {}, "an assertion failed"),
        (DOUBLE, {"inputs": {"x": "n, n", "y": "n, n"}, "max_examples": 40}, "the arrays grow faster"),
    ],
    ids=["grid", "binding", "reference", "assertion", "square"],
)  # fmt: skip
def test_a_limit_that_the_test_shows_is_no_failure(passing, source, options, reason):
    kernel = mw.Kernel(source, debug="assert" in source)
    assert reason in passing(kernel, **{"reference": doubled, "max_examples": 50, **options})


def test_work_that_grows_with_the_square_stays_short(passing):
    source = elementwise(
        "var r = 0u; for (var k = 0u; k < arrayLength(&x); k++) { r += u32(x[k] < x[i]); } y[i] = r;", "u32"
    )
    lengths = []
    message = passing(source, lambda x: lengths.append(len(x)) or (x[:, None] > x).sum(1), max_examples=30)
    assert "it would take too long" in message
    assert max(lengths) < 10_000


@pytest.mark.parametrize(("type_", "options"), [("f32", {"rtol": 1e-6}), ("f16", {"exact": True})])
def test_the_rounding_of_a_long_sum_is_no_failure(passing, type_, options):
    def sums(x):
        return np.pad(x.astype(np.float64), (0, -len(x) % 64)).reshape(-1, 64).sum(0)

    bindings = f"read x: array<{type_}>", f"sums: array<{type_}, 64>"
    source = "enable f16;" + shader(SUM.replace("TYPE", type_), *bindings, size=64)
    assert "n above 70,001" in passing(source, sums, grid=64, max_examples=100, **options)
