"""Random WGSL programs give the same bits as MSL as they do on the interpreter, which shares no compiler."""

import pytest
from numpy.testing import assert_array_equal

import metalwgsl as mw
from tests.backends.interpreter.random_programs import INVOCATIONS, random_arguments, random_program

SEEDS = range(4)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_matches_the_interpreter(gpu, seed):
    found, expected = random_arguments(seed), random_arguments(seed)
    mw.Kernel(random_program(seed), backend=gpu)(INVOCATIONS, **found)
    mw.Kernel(random_program(seed), backend="interpreter")(INVOCATIONS, **expected)
    assert expected["outputs"].any()
    for name in ("outputs", "pairs"):
        assert_array_equal(found[name], expected[name])
