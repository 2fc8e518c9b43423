"""Each kernel in tests/cases gives the result stated at its top. Most fail on bare wgpu-py."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import metalwgsl as mw
from metalwgsl.runtime.backend import device_of
from tests.sources import CASES


def load(name):
    return mw.load(CASES / f"{name}.wgsl")


def test_add_one(gpu):
    output = np.zeros(4, np.float32)
    load("add_one")(input=[1, 2, 3, 4], output=output)
    assert output.tolist() == [2, 3, 4, 5]


def test_enable_subgroups(gpu):
    if "subgroups" not in gpu.capabilities.features:
        with pytest.raises(mw.UnsupportedError, match="subgroups"):
            load("enable_subgroups")
        return
    total = np.zeros((), np.uint32)
    load("enable_subgroups")(mw.Workgroups(1), total=total)
    assert total == 64


def test_long_loop_is_right_or_warns_once(gpu, monkeypatch):
    monkeypatch.setattr(device_of(gpu), "gave_caveat", False)
    result = np.uint32([300])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        load("long_loop")(result=result)
        load("long_loop")(result=np.uint32([301]))
    warnings_given = sum("65,535 passes" in str(warning.message) for warning in caught)
    assert warnings_given == (result[0] != 90000)


def test_loop_variable_starts_zero(gpu):
    result = np.zeros(4, np.uint32)
    with warnings.catch_warnings(action="error"):  # Its loop is short on any adapter.
        load("loop_variable_starts_zero")(1, result=result)
    assert result.tolist() == [1, 1, 1, 1]


def test_padded_struct(gpu):
    bodies = np.zeros(70, [("mass", "f4"), ("position", "f4", 3), ("velocity", "f4", 3)])
    bodies.view("f4")[:] = np.random.default_rng(0).random(70 * 7)
    before = bodies.copy()
    load("padded_struct")(bodies=bodies, params={"dt": 0.5, "gravity": (0, -10, 1)})
    velocity = before["velocity"] + np.float32([0, -5, 0.5])
    assert_allclose(bodies["velocity"], velocity, atol=1e-6)
    assert_allclose(bodies["position"], before["position"] + velocity * 0.5, atol=1e-6)
    assert_array_equal(bodies["mass"], before["mass"])


def test_per_step_uniform(gpu):
    kernel = load("per_step_uniform")
    total = kernel.buffer("total", [0])
    for amount in range(1, 101):
        kernel(amount=amount, total=total)
    assert gpu.read_buffer(total)[0] == 5050


def test_uniform_stride(gpu):
    with pytest.raises(mw.CompileError, match=r"(?s)weights.*16.*vec4.*storage"):
        load("uniform_stride")


@pytest.mark.parametrize("extra", [{}, {"spare": np.ones(3, np.float32)}])
def test_unused_binding(gpu, extra):
    result = np.zeros(1, np.uint32)
    load("unused_binding")(result=result, **extra)
    assert result[0] == 7


def test_vec3_array(gpu):
    xs = np.zeros(4, np.float32)
    load("vec3_array")(points=np.arange(12, dtype="f4").reshape(4, 3), xs=xs)
    assert xs.tolist() == [0, 3, 6, 9]


def test_wide_grid(gpu):
    result = np.zeros(5_000_000, np.uint32)
    load("wide_grid")(result=result)
    assert_array_equal(result, np.arange(5_000_000))


def test_workgroup_memory_over_limit(gpu):
    limit = gpu.capabilities.limits.max_workgroup_memory
    with pytest.raises(mw.CompileError, match=rf"limit.wgsl:3:.*`tile`.*262144.*{limit}"):
        load("workgroup_memory_over_limit")


def test_workgroup_starts_zero(gpu):
    counts = np.zeros(4096, np.uint32)
    load("workgroup_starts_zero")(mw.Workgroups(4096), counts=counts)
    assert (counts == 64).all()


def test_workgroup_bools_keep_apart(gpu):
    source = """
    struct Flags { low: bool, high: bool, pair: vec2<bool>, list: array<bool, 2>, number: u32 }
    struct Tally { count: atomic<u32>, seen: bool }
    alias Marks = array<bool, 64>;
    var<workgroup> marks: Marks;
    var<workgroup> flags: array<Flags, 64>;
    var<workgroup> tally: Tally;
    @group(0) @binding(0) var<storage, read_write> x: array<u32>;

    fn mark(place: ptr<workgroup, bool>, value: bool) { *place |= value; }

    @compute @workgroup_size(64)
    fn main(@builtin(local_invocation_index) i: u32) {
        let bits = (vec4(x[i]) & vec4(1u, 2, 4, 8)) != vec4u();
        mark(&marks[i], bits.x);
        let own: ptr<workgroup, Flags> = &flags[i];
        *own = Flags(marks[i], false, bits.zw, array(true, false), 1u);
        (*own).high = bits.y;
        own.list[u32(own.list[0])] = !marks[i];
        flags[i].number++;
        atomicAdd(&tally.count, 1u);
        if i == 0u { tally.seen = true; }
        let every = workgroupUniformLoad(&marks);
        let other = flags[63u - i];
        let low = vec4(every[63u - i], flags[63u - i].high, flags[63u - i].pair.xy);
        x[i] = dot(vec4u(low), vec4(1u, 2, 4, 8)) + 16u * u32(other.low != other.list[1])
            + 32u * u32(tally.seen && atomicLoad(&tally.count) == 32u * other.number);
    }"""
    given = np.random.default_rng(0).integers(0, 16, 64, np.uint32)
    x = given.copy()
    mw.Kernel(source)(x=x)
    assert x.tolist() == (given[::-1] + 48).tolist()
