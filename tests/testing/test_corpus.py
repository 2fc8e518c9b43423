"""The harness on realistic kernels, right and wrong. METALWGSL_TEST_SEEDS=10 runs that many seeds."""

import os

import pytest

from metalwgsl.testing import KernelMismatch
from tests.testing.corpus import MUTANTS, TESTS, check_mutant, check_original

pytestmark = pytest.mark.parametrize("seed", range(int(os.environ.get("METALWGSL_TEST_SEEDS", 1))))


@pytest.mark.parametrize("name", TESTS)
def test_a_correct_kernel_passes(name, seed):
    check_original(name, seed)


@pytest.mark.parametrize("mutant", MUTANTS, ids=str)
def test_a_mutant_is_caught_at_its_shortest_length(mutant, seed):
    with pytest.raises(KernelMismatch) as caught:
        check_mutant(mutant, seed)
    if mutant.shortest is not None:
        assert next(iter(caught.value.inputs.values())).size == mutant.shortest, caught.value
    with pytest.raises(AssertionError):
        exec(caught.value.snippet, {})
