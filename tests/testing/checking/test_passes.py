"""`check_kernel` on a Module, and the script that comes with a failure."""

import numpy as np
import pytest
from hypothesis import given

import metalwgsl as mw
from metalwgsl.testing import KernelMismatch, kernel_inputs
from tests.sources import DOUBLE
from tests.testing.quick_check import check, mismatch

SOURCE = """
struct Params { gain: f32, bias: f32 }
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> spare: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;
override UNSET: f32;

@compute @workgroup_size(64) fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] = params.gain * x[id.x] + params.bias; }
}
@compute @workgroup_size(64) fn negate(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] = -y[id.x]; }
}
@compute @workgroup_size(1) fn never() { spare[0] = 1; }
@compute @workgroup_size(1) fn incomplete() { spare[0] = UNSET; }
"""
WRONG = SOURCE.replace("-y[id.x]", "-y[id.x] + f32(id.x == 2)")


def negated(x, params):
    return {"y": -(params["gain"] * x + params["bias"])}


def both(m, n):
    m.scale(n)
    m["negate"]()


def there_and_back(m, n, y, params):
    """It has a buffer of its own, changes a uniform, and does one step with tensors."""
    middle = m.buffer("y", n)
    m.scale(n, y=middle)
    mw.asarray(middle)[...] *= 2
    params["gain"], params["bias"] = 0.5, 0
    m.bind(x=middle).scale(n)
    m.negate(n, y=y)


@pytest.mark.parametrize("run", [both, there_and_back])
def test_passes_that_are_right_pass_although_others_are_never_run(gpu, run):
    check(mw.Module(SOURCE), negated, run=run, max_examples=6)


@pytest.mark.parametrize(
    ("wrong", "run", "kind"),
    [
        (WRONG, both, "reference"),
        (WRONG, there_and_back, "reference"),
        (SOURCE.replace("-y[id.x]", "-y[id.x + u32(id.x == 2)]"), both, "out-of-bounds"),
    ],
)
def test_the_script_fails_until_the_file_is_fixed(tmp_path, wrong, run, kind):
    file = tmp_path / "passes.wgsl"
    file.write_text(wrong)
    failure = mismatch(mw.Module(file), negated, run=run)
    assert (failure.kind, len(failure.inputs["x"])) == (kind, 3)
    with pytest.raises(AssertionError):
        exec(failure.snippet, {})
    file.write_text(SOURCE)
    exec(failure.snippet, {})


def test_the_script_has_the_indirect_grid_and_the_subgroup_size_that_show_a_fault():
    source = """
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @group(0) @binding(1) var<storage, read_write> counts: vec3u;
        var<workgroup> slots: array<u32, SLOTS>;
        @compute @workgroup_size(1) fn plan() { counts = vec3(arrayLength(&y), 1, 1); }
        @compute @workgroup_size(32)
        fn fill(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32,
                @builtin(subgroup_size) size: u32) {
            if local % size == 0 { slots[local / size] = 1; }
            if local == 0 { y[group.x] = group.x; }
        }"""
    options = {"run": lambda m, counts: (m.plan(1), m.fill(mw.Indirect(counts))), "max_examples": 8}
    check(mw.Module(source, defines={"SLOTS": 8}), lambda n: {"y": np.arange(n)}, **options)
    failure = mismatch(mw.Module(source, defines={"SLOTS": 4}), **options)
    assert "(out-of-bounds) with subgroups of 4" in str(failure)
    with pytest.raises(AssertionError, match="`slots` at index 4"):
        exec(failure.snippet, {})


def test_an_output_that_no_pass_finishes_fails():
    failure = mismatch(mw.Module(SOURCE), run=lambda m: m.never(1))
    assert (failure.kind, len(failure.inputs["spare"])) == ("unwritten", 2)


def test_what_is_bound_already_is_a_fixed_input():
    module = mw.Module(SOURCE).bind(params={"gain": 3, "bias": 0})
    check(module, lambda x: {"y": -3 * x}, run=both, max_examples=5)
    check(module.scale, lambda x: {"y": 3 * x}, max_examples=5)


@given(kernel_inputs(mw.Module(SOURCE, backend="interpreter"), sizes={"n": 3}))
def test_kernel_inputs_has_the_bindings_of_all_passes(inputs):
    assert (list(inputs), np.shape(inputs["spare"])) == (["x", "y", "spare", "params"], (3,))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, mw.DispatchError, r"run=lambda m, n: \(m.scale\(n\), m.negate"),
        ({"run": both, "grid": 1}, mw.DispatchError, "no `grid`"),
        ({"run": lambda m: None}, mw.DispatchError, "launched nothing"),
        ({"run": lambda: None}, mw.DispatchError, "as in run=lambda m, n"),
        ({"run": lambda m, k: None}, mw.BindingError, "takes `k`"),
        ({"run": lambda m: m.scale(1.5)}, mw.DispatchError, "A grid is"),
        ({"run": lambda m: m.scael(1)}, AttributeError, "Did you mean `scale`"),
        ({"run": lambda m: m.incomplete(1)}, mw.GpuError, "UNSET"),
    ],
)
def test_a_mistake_in_run_is_an_error_and_not_a_verdict(options, error, message):
    with pytest.raises(error, match=message) as caught:
        check(mw.Module(SOURCE), negated, **options)
    assert not isinstance(caught.value, KernelMismatch)


def test_a_kernel_takes_no_run():
    with pytest.raises(mw.DispatchError, match="is for a Module"):
        check(DOUBLE, run=both)
