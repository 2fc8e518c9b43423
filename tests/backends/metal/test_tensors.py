"""A built-in operation of each family, as MSL on the stand-in. tests/mac/test_msl.py runs every one."""

import pytest

import metalwgsl as mw
from tests.built_in_operations import OPERATIONS, assert_agrees

SAMPLE = [
    "add, transposed",
    "sum",
    "softmax",
    "matmul",
    "cumulative_sum",
    "sort of short rows",
    "scatter",
    "fft",
]


@pytest.mark.parametrize("name", SAMPLE)
def test_it_matches_the_interpreter(gpu, name):
    with mw.use(mw.init("interpreter")):
        expected = OPERATIONS[name]().numpy()
    assert_agrees(OPERATIONS[name]().numpy(), expected)
