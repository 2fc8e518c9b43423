import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.testing import sanitize

SOURCE = """@group(0) @binding(0) var<storage, read_write> middle: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
@group(0) @binding(2) var<uniform> value: u32;
@compute @workgroup_size(1) fn fill(@builtin(global_invocation_id) id: vec3u) { middle[id.x] = value; }
@compute @workgroup_size(1) fn copy(@builtin(global_invocation_id) id: vec3u) { out[id.x] = middle[id.x]; }
@compute @workgroup_size(1) fn race(@builtin(global_invocation_id) id: vec3u) { out[0] = id.x; }
"""


def passes(gpu, **others):
    middle, out = gpu.create_buffer_uninit(8, np.uint32), gpu.create_buffer(np.zeros(8, np.uint32))
    return mw.Module(SOURCE, backend=gpu).bind(**{"middle": middle, "out": out, "value": 1} | others), out


def found(graph, **options):
    return [(each.kind, each.line) for each in sanitize(graph, **options)]


@pytest.mark.parametrize(("filled", "expected"), [(8, []), (7, [("uninitialized", 5)])])
def test_a_pass_sees_what_the_one_before_left_unwritten(gpu, filled, expected):
    step, out = passes(gpu)
    with mw.capture() as graph:
        step.fill(filled)
        step.copy(8)
    assert found(graph) == expected
    graph.replay(0)
    assert not np.asarray(out).any()


@pytest.mark.parametrize(("count", "expected"), [(1, []), (2, [("race", 6)])])
def test_an_indirect_grid_comes_from_the_pass_before(gpu, count, expected):
    counts = gpu.create_buffer(np.ones(3, np.uint32))
    step, _ = passes(gpu, middle=counts, value=count)
    with mw.capture() as graph:
        step.fill(1)
        step.race(mw.Indirect(counts))
    assert found(graph) == expected
    assert found(graph, ignore=["race"]) == []
    graph.replay()
    assert [(each.kind, each.line) for each in sanitize(step.race, mw.Indirect(counts))] == expected


def test_tensor_operations_in_a_graph_count_as_writes(gpu):
    x = mw.asarray(np.arange(8, dtype=np.uint32), backend=gpu)
    with mw.capture() as graph:
        step, _ = passes(gpu, middle=mw.cumulative_sum(x + 1))
        step.copy(9)
    assert {kind for kind, _ in found(graph)} == {"out-of-bounds"}


def test_an_empty_array_is_empty_to_the_sanitizer(gpu):
    step, _ = passes(gpu, middle=gpu.create_buffer(np.zeros(0, np.uint32)))
    with mw.capture() as graph:
        step.fill(1)
    assert found(graph) == [("out-of-bounds", 4)]


def test_textures_are_copied_with_the_graph(gpu):
    kernel = mw.Kernel(
        """@group(0) @binding(0) var places: texture_2d<u32>;
        @group(0) @binding(1) var<storage, read_write> out: array<u32, 4>;
        @compute @workgroup_size(1) fn main() { out[textureLoad(places, vec2(1, 0), 0).x] = 1; }"""
    )
    for place, expected in [(3, []), (4, [("out-of-bounds", 3)])]:
        data = np.uint32([[0, place]])
        for places in (mw.Texture(data), mw.asarray(data)):
            with mw.capture() as graph:
                kernel(1, places=places, out=kernel.buffer("out"))
            assert found(graph) == expected


def test_a_graph_takes_no_other_arguments():
    with mw.capture() as graph, pytest.raises(mw.GpuError, match="captur"):
        sanitize(graph)
    with pytest.raises(mw.DispatchError, match="its own grids"):
        sanitize(graph, 4)
