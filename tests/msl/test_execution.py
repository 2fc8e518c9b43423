"""The MSL of every kernel in kernels/, run on the CPU, against the wgpu backend."""

import dataclasses
import warnings

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.msl import translate
from tests.msl.cpu.compiler import MslError
from tests.msl.cpu.process import KernelCrashError
from tests.msl.running import KERNELS, assert_same_outputs, random_inputs, run_msl, run_wgsl
from tests.sources import shader
from tests.targets import open_target

# The kernels that Borsalino's rules leave right: array<f32>, used in the entry point itself.
PLAIN = [name for name in KERNELS if name.startswith("plain_")] + ["float_atomic", "immediate"]
# WGSL lets a driver approximate these functions, and add floats in any order.
FLOAT_TOLERANCE = {"float_functions": 1e-3, "matrices": 1e-5, "float_atomic": 1e-5, "vec3_array": 1e-5}


def check(name, translation, overrides=None):
    source = KERNELS[name].read_text(encoding="utf-8")
    info = mw.reflect(source, overrides=overrides)
    reference = open_target("native")
    if not info.features <= reference.capabilities.features:
        reference = open_target("interpreter")
    inputs = random_inputs(info)
    expected = run_wgsl(reference, source, inputs, overrides)
    assert any(expected[name] != inputs[name] for name in expected), "the kernel wrote nothing"
    assert_same_outputs(info, run_msl(translation, inputs), expected, FLOAT_TOLERANCE.get(name, 1e-6))


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("fixups", "bounds_checks"), [("sound", True), ("sound", False), ("none", True)])
def test_the_msl_computes_what_wgpu_does(name, fixups, bounds_checks):
    check(name, translate(KERNELS[name], None, fixups, bounds_checks))


def test_overrides_reach_values_and_sizes():
    overrides = {"scale": -0.5, "size": 32, "shifted": True}
    translation = translate(KERNELS["plain_overrides"], overrides=overrides)
    assert (translation.workgroup_size, translation.threadgroup_lengths) == ((32, 1, 1), (128,))
    check("plain_overrides", translation, overrides)


@pytest.mark.parametrize("name", PLAIN)
def test_where_the_literal_rules_are_right_they_give_the_sound_bytes_and_no_warning(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        literal = translate(KERNELS[name], fixups="borsalino")
    assert literal == translate(KERNELS[name], bounds_checks=False)
    check(name, literal)


@pytest.mark.parametrize("name", [name for name in KERNELS if name not in PLAIN])
def test_every_other_kernel_is_broken_by_the_literal_rules_with_a_warning(name):
    with pytest.warns(mw.GpuWarning, match=r"rule \d .*`\w+`"):
        literal = translate(KERNELS[name], fixups="borsalino")
    with pytest.raises((MslError, AssertionError)):
        check(name, literal)


def test_the_literal_rules_add_to_an_integer_as_if_it_were_a_float():
    source = shader("y[i] = x[i] + 1u;", "read x: array<u32>", "y: array<u32>")
    inputs = {"x": np.uint32([1, 2]).tobytes(), "y": bytes(8)}
    with pytest.warns(mw.GpuWarning, match="rule 6"):
        literal = translate(source, fixups="borsalino")
    assert np.frombuffer(run_msl(translate(source), inputs)["y"], np.uint32).tolist() == [2, 3]
    assert np.frombuffer(run_msl(literal, inputs)["y"], np.float32).tolist() == [1, 1]


def test_bounds_checks_keep_a_wild_index_inside_its_buffer():
    source = shader("y[x[0]] = x[x[0]];", "read x: array<u32>", "y: array<u32>")
    inputs = {"x": np.uint32([100, 0, 0, 7]).tobytes(), "y": bytes(16)}
    assert np.frombuffer(run_msl(translate(source), inputs)["y"], np.uint32).tolist() == [0, 0, 0, 7]
    with pytest.raises(KernelCrashError):
        run_msl(translate(source, bounds_checks=False), inputs)


@pytest.mark.parametrize(
    ("name", "removed"),
    [("plain_tile_reverse", "threadgroup_barrier"), ("workgroup_starts_zero", "odd = {};")],
)
def test_the_runner_shows_a_missing_barrier_and_uncleared_memory(name, removed):
    translation = translate(KERNELS[name])
    kept = "\n".join(line for line in translation.source.split("\n") if removed not in line)
    with pytest.raises(AssertionError, match="Mismatched elements"):
        check(name, dataclasses.replace(translation, source=kept))
