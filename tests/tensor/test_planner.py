import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metalwgsl as mw

DEFAULTS = mw.Limits()
LIMITS = st.builds(
    mw.Limits,
    max_workgroup_size=st.sampled_from([(256, 256, 64), (1024, 1024, 64), (48, 8, 1)]),
    max_workgroup_invocations=st.sampled_from([64, 192, 256, 1024]),
)
COUNT_VISITS = """
@group(0) @binding(0) var<storage, read_write> visits: array<atomic<u32>>;
@compute @workgroup_size(SIZE)
fn count(@builtin(global_invocation_id) id: vec3u) {
    if all(id < vec3u(37u, 11u, 6u)) { atomicAdd(&visits[(id.z * 11u + id.y) * 37u + id.x], 1u); }
}
"""


@settings(max_examples=200)
@given(st.lists(st.integers(0, 3000) | st.integers(0, 9), max_size=4), st.integers(1, 8), LIMITS)
def test_a_dispatch_just_covers_its_shape_within_the_limits(shape, per_thread, limits):
    plan = mw.plan_dispatch(shape, elements_per_thread=per_thread, limits=limits)
    *leading, rows, columns = 1, 1, *shape
    needed = math.ceil(columns / per_thread), rows, math.prod(leading)
    for count, size, limit, threads in zip(
        plan.workgroups, plan.workgroup_size, limits.max_workgroup_size, needed, strict=True
    ):
        assert size <= limit
        assert threads <= count * size < threads + size
    assert math.prod(plan.workgroup_size) <= limits.max_workgroup_invocations
    assert math.prod(plan.grid) >= math.prod(plan.workgroups)
    assert max(plan.grid) <= limits.max_workgroups_per_dimension or 0 in shape


def test_a_long_grid_is_folded_for_the_adapter_but_not_for_the_kernel():
    plan = mw.plan_dispatch(2**28, limits=DEFAULTS)
    assert plan.workgroups == (2**20, 1, 1)
    assert max(plan.grid) <= 65535


def test_a_narrow_shape_gets_a_tall_workgroup():
    assert mw.plan_dispatch((10**6, 3), limits=DEFAULTS).workgroup_size == (4, 64, 1)


def test_a_kernel_launched_by_its_plan_visits_each_element_once(gpu):
    plan = mw.plan_dispatch((2, 3, 11, 37))
    visits = np.zeros(6 * 11 * 37, np.uint32)
    mw.Kernel(COUNT_VISITS, defines={"SIZE": plan.workgroup_size})(
        mw.Workgroups(plan.workgroups), visits=visits
    )
    assert (visits == 1).all()


@pytest.mark.parametrize(
    ("operands", "pattern"),
    [
        ([(64, 64), (64, 64)], "sequential"),
        ([(64, 64), ()], "sequential"),
        ([(64, 64), (64,)], "blocked"),
        ([(64, 1), (1, 64)], "blocked"),
        ([np.zeros((64, 128), np.float32)[:, ::2]], "blocked"),
        ([(64, 64), np.zeros((64, 64), np.float32).T], "tiled"),
    ],
)
def test_the_access_pattern_follows_shapes_and_strides(operands, pattern):
    assert mw.plan_access(*operands, limits=DEFAULTS).pattern == pattern


def test_a_tensors_strides_count(native):
    square = mw.asarray(np.zeros((64, 64), np.float32))
    assert (mw.plan_access(square).pattern, mw.plan_access(square.T).pattern) == ("sequential", "tiled")


def test_bad_arguments_are_named():
    with pytest.raises(mw.ShapeError, match=r"plan_access.*\(2, 3\) and \(4,\)"):
        mw.plan_access((2, 3), (4,), limits=DEFAULTS)
    with pytest.raises(mw.ShapeError, match="at least one"):
        mw.plan_access()
    with pytest.raises(mw.ShapeError, match="negative"):
        mw.plan_dispatch((-1, 2), limits=DEFAULTS)
    with pytest.raises(mw.DispatchError, match="elements_per_thread"):
        mw.plan_dispatch(8, elements_per_thread=0)
    with pytest.raises(mw.DispatchError, match="Limits"):
        mw.plan_dispatch(8, limits={})


def test_planning_for_given_limits_opens_no_device():
    script = (
        "import sys, metalwgsl as mw; mw.plan_dispatch(9, limits=mw.Limits());"
        "mw.plan_access((9,), limits=mw.Limits()); assert 'wgpu' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
