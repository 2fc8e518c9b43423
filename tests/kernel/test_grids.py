import numpy as np
import pytest
from numpy.testing import assert_array_equal

import metalwgsl as mw
from tests.sources import shader

COUNT = """
@group(0) @binding(0) var<storage, read_write> counts: vec3u;
@compute @workgroup_size(4, 2)
fn main(@builtin(num_workgroups) n: vec3u, @builtin(global_invocation_id) id: vec3u) {
    if all(id == vec3u()) { counts = n; }
}"""
IDS = """
struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u }
@group(0) @binding(0) var<storage, read_write> seen: array<vec3u>;
@compute @workgroup_size(2)
fn main(ids: Ids, @builtin(global_invocation_id) id: vec3u) {
    let flat = ids.group.x + ids.groups.x * (ids.group.y + ids.groups.y * ids.group.z);
    seen[2 * flat + id.x % 2] += id + 1;
}"""


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        (9, [3, 1, 1]),
        (np.int64(8), [2, 1, 1]),
        ((8, 5), [2, 3, 1]),
        ([1, 1, 4], [1, 1, 4]),
        (np.array([5, 4]), [2, 2, 1]),
        (mw.Workgroups(5), [5, 1, 1]),
        (mw.Workgroups(2, 3, 4), [2, 3, 4]),
        (mw.Workgroups((2, 3)), [2, 3, 1]),
        (0, [0, 0, 0]),
    ],
)
def test_threads_are_rounded_up_to_whole_workgroups(gpu, grid, expected):
    kernel = mw.Kernel(COUNT)
    counts = kernel.buffer("counts", [0, 0, 0])
    kernel(grid, counts=counts)
    assert gpu.read_buffer(counts).tolist() == expected


def test_the_default_grid_covers_the_longest_array(gpu):
    source = shader(
        "if i < arrayLength(&x) { atomicAdd(&y[0], x[i]); }",
        "read x: array<u32>",
        "y: array<atomic<u32>>",
        size=8,
    )
    y = np.zeros(1, np.uint32)
    mw.Kernel(source)(x=range(100), y=y)
    assert y[0] == 4950


@pytest.mark.parametrize("source", [COUNT, COUNT.replace("4, 2", "4")])
def test_a_kernel_with_no_obvious_grid_asks_for_one(native, source):
    with pytest.raises(mw.DispatchError, match="explicit grid"):
        mw.Kernel(source)(counts=np.zeros(3, np.uint32))


@pytest.mark.parametrize("groups", [(65537, 2, 1), (2, 65539, 1), (1, 3, 70001)])
def test_a_grid_over_the_limit_has_true_ids_and_runs_each_once(gpu, groups):
    z, y, x = np.indices((groups[2], groups[1], 2 * groups[0])).reshape(3, -1)
    seen = np.zeros((x.size, 3), np.uint32)
    mw.Kernel(IDS)(mw.Workgroups(*groups), seen=seen)
    assert_array_equal(seen, np.stack([x, y, z], axis=1) + 1)


def test_a_buffer_passed_by_position_is_not_taken_for_a_grid(native):
    kernel = mw.Kernel(COUNT)
    counts = kernel.buffer("counts", [1, 1, 1])
    with pytest.raises(mw.GpuError, match="by name"):
        kernel(counts)
    with pytest.raises(mw.DispatchError, match="grid"):
        kernel(counts, counts=counts)
