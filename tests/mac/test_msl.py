"""The MSL that wgpu gives a Mac. Each fault that this target exists for shows when its pass is taken out."""

import sys

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.cli.doctor.checks import all_checks
from metalwgsl.cli.doctor.traps import run_trap, stated_result, trap_files
from metalwgsl.wgsl.lower import passes
from metalwgsl.wgsl.lower.passes import floats, integers, unaliased
from tests.built_in_operations import OPERATIONS, assert_agrees
from tests.kernel.test_cases import *  # noqa: F403
from tests.mac.adapter import shared_mac
from tests.mac.msl import open_wgpu_msl, shared_wgpu_msl
from tests.tensor.ops.elementwise import test_maths
from tests.wgsl.lower.differential import faults

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a Mac has the real thing")

TRAPS = {trap.stem: trap for trap in trap_files()}


@pytest.fixture
def gpu():
    with mw.use(shared_wgpu_msl()) as backend:
        yield backend


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_gives_the_result_that_it_states(gpu, name):
    assert run_trap(TRAPS[name], gpu) == stated_result(TRAPS[name])


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_built_in_operation_matches_the_interpreter(gpu, name):
    with mw.use(mw.init("interpreter")):
        expected = OPERATIONS[name]().numpy()
    assert_agrees(OPERATIONS[name]().numpy(), expected)


def test_infinities_and_nans_survive_fast_math(gpu):
    with np.errstate(all="ignore"):
        test_maths.check_unary_floats(mw.float32, test_maths.ROUNDED)
        test_maths.check_binary_floats(mw.float32)
    # Alone in its kernel, a quotient is computed by vectors, from an estimate of the reciprocal.
    assert (1 / mw.asarray(np.float32([np.inf, -np.inf, 0, 2]))).tolist() == [0, 0, np.inf, 0.5]
    assert abs(mw.asarray(np.full(4, 1e-44 + 1e-44j, np.complex64))).max() < 1e-30
    all_checks()["built-in: softmax"](gpu)  # Its rows are masked with infinities.


def test_whole_quotients_and_roots_survive_fast_math(gpu):
    test_maths.test_results_that_should_be_whole_are_exact(gpu)


def test_one_thread_does_not_also_clear_workgroup_memory(gpu):
    """wgpu has naga leave that out, and its barrier could hide a missing one."""
    (compiled,) = gpu.compile(None, TRAPS["load_after_barrier"].read_text())._compiled._variants.values()
    assert "__local_invocation_id ==" not in compiled.translation.source


def test_wgpu_on_a_mac_refuses_a_struct_that_its_msl_would_misplace():
    source = """struct Wide { v: vec3<u64>, n: u32 }
        @group(0) @binding(0) var<storage, read_write> wide: Wide;
        @compute @workgroup_size(1) fn main() { wide.n = 1; }"""
    with pytest.raises(mw.UnsupportedError, match=r"`Wide.n` in the padding"):
        mw.Kernel(source, backend=shared_mac())


def test_random_programs_match_the_interpreter_to_the_bit():
    assert faults(["wgpu-msl"], range(100, 103)) == []


@pytest.mark.parametrize(
    ("trap", "rewrite"),
    [
        ("leading_bit_of_all_ones", integers.unsigned_leading_bit),
        ("bits_of_infinity", floats.opaque_bits),
        ("load_after_barrier", unaliased.barrier_changes_skew),
    ],
)
def test_without_its_pass_a_trap_goes_wrong(monkeypatch, trap, rewrite):
    monkeypatch.setattr(passes, "PASSES", [each for each in passes.PASSES if each.rewrite is not rewrite])
    monkeypatch.setattr(unaliased.Skewed, "is_needed", lambda *arguments: False)
    monkeypatch.setattr(passes, "rewrites_for", passes.rewrites_for.__wrapped__)
    assert run_trap(TRAPS[trap], open_wgpu_msl()) != stated_result(TRAPS[trap])
