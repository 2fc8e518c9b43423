"""The MSL that wgpu gives a Mac. Each fault that this target exists for shows when its pass is taken out."""

import sys

import pytest

from metalwgsl.cli.doctor.checks import all_checks
from metalwgsl.cli.doctor.traps import run_trap, stated_result, trap_files
from metalwgsl.wgsl.lower import passes
from metalwgsl.wgsl.lower.passes import floats, integers, unaliased
from tests.mac.msl import open_wgpu_msl, shared_wgpu_msl
from tests.wgsl.lower.differential import faults

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a Mac has the real thing")

CHECKS = {name: check for name, check in all_checks().items() if name.startswith(("trap", "built-in"))}
TRAPS = {trap.stem: trap for trap in trap_files()}


@pytest.mark.parametrize("name", CHECKS)
def test_the_traps_and_the_built_in_operations_are_right(name):
    CHECKS[name](shared_wgpu_msl())


def test_random_programs_match_the_interpreter_to_the_bit():
    assert faults(["wgpu-msl"], range(100, 106)) == []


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
