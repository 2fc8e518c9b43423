"""The harness on realistic kernels, right and wrong. METALWGSL_TEST_SEEDS=10 runs that many seeds."""

import os

import pytest

import metalwgsl as mw
from metalwgsl.testing import KernelMismatch
from tests.testing.corpus import MUTANTS, TESTS, check_mutant, check_original
from tests.testing.hard_corpus import HARD_MUTANTS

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
    # On a real GPU, a missing barrier that is no race shows only in some runs.
    by_timing = "barrier" in str(mutant) and not caught.value.findings
    if not by_timing or mw.init().capabilities.device_type == "software":
        with pytest.raises(AssertionError):
            exec(caught.value.snippet, {})


@pytest.mark.parametrize("mutant", HARD_MUTANTS, ids=str)
def test_a_mutant_that_needs_another_gpu_or_a_larger_input_gets_its_kind_of_failure(mutant, seed):
    with pytest.raises(KernelMismatch) as caught:
        check_mutant(mutant, seed)
    assert caught.value.kind == mutant.kind, caught.value
    assert mutant.shortest in (None, len(caught.value.inputs["x"])), caught.value
    with pytest.raises(AssertionError):
        exec(caught.value.snippet, {})
