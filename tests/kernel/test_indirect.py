import numpy as np
import pytest

import metalwgsl as mw

SOURCE = """
struct Work { done: atomic<u32>, groups: array<u32, 3>, seen: vec3u }
@group(0) @binding(0) var<storage, read_write> work: Work;
@group(0) @binding(1) var<storage, read_write> marks: array<u32>;

@compute @workgroup_size(1) fn grow() { work.groups[0] += 1; }

@compute @workgroup_size(2)
fn mark(@builtin(num_workgroups) n: vec3u, @builtin(global_invocation_id) id: vec3u) {
    if all(id == vec3u()) { work.seen = n; }
    marks[id.x + 2 * n.x * (id.y + n.y * id.z)] += 1;
    atomicAdd(&work.done, 1u);
}

@compute @workgroup_size(1) fn measure() { work.seen.x = arrayLength(&marks); }
"""


def bound(gpu, groups, length):
    module = mw.Module(SOURCE, backend=gpu)
    work = module.buffer("work", {"done": 0, "groups": groups, "seen": [0, 0, 0]})
    marks = module.buffer("marks", length)
    return module.bind(work=work, marks=marks), work, marks


@pytest.mark.parametrize(
    "groups", [(3, 1, 1), (2, 3, 2), (0, 1, 1), (1, 0, 1 << 31), (70_001, 1, 1), (1, 65_536, 1)]
)
def test_an_indirect_grid_runs_each_workgroup_once(gpu, groups):
    threads = 2 * int(np.prod(groups))
    step, work, marks = bound(gpu, groups, threads + 5)
    step.mark(mw.Indirect(work, offset=4))
    assert np.asarray(marks).tolist() == [1] * threads + [0] * 5
    assert np.asarray(work)["done"] == threads
    assert np.asarray(work)["seen"].tolist() == (list(groups) if threads else [0, 0, 0])


def test_each_launch_and_replay_reads_the_counts_anew_with_no_wait(gpu):
    step, work, marks = bound(gpu, (0, 1, 1), 10)
    for _ in range(2):
        step.grow(1)
        step.mark(mw.Indirect(work, 4))
    with mw.capture() as graph:  # Nothing may wait in here.
        step.grow(1)
        step.mark(mw.Indirect(work, 4))
    graph.replay(3)
    assert len(graph) == 2
    assert np.asarray(marks).tolist() == [5, 5, 4, 4, 3, 3, 2, 2, 1, 1]


def test_counts_come_from_a_tensor_or_a_view_of_one(gpu):
    step, work, _ = bound(gpu, (0, 0, 0), 64)
    counts = mw.asarray(np.int32([0, 0, 0, 1, 0, 0, 9]), backend=gpu) + 1
    for grid in (mw.Indirect(counts[3:6]), mw.Indirect(counts, 12), mw.Indirect(counts[5:2:-1])):
        step.mark(grid)
        counts[3] += 1
    assert np.asarray(work)["done"] == 2 * (2 + 3 + 4)


def test_an_empty_array_keeps_its_length(gpu):
    step, work, _ = bound(gpu, (1, 1, 1), 0)
    step.bind(marks=step.buffer("marks", 7)).measure(1)
    step.measure(mw.Indirect(work, 4))
    assert np.asarray(work)["seen"][0] == 0


@pytest.mark.parametrize(
    "groups", [((1 << 31) + 1, 1, 1), (1 << 16, 1 << 16, 1), (1 << 20, 1 << 20, 1 << 24)]
)
def test_a_grid_too_large_to_run_is_reported_once_at_the_next_wait(gpu, groups):
    step, work, _ = bound(gpu, groups, 1)
    with mw.capture() as graph:
        step.mark(mw.Indirect(work, 4))
    for launch, wait in [(graph.replay, gpu.synchronize), (graph.replay, work.__array__)]:
        launch()
        with pytest.raises(mw.DispatchError, match=rf"`mark` did not run: its grid of \({groups[0]}, "):
            wait()
        assert np.asarray(work)["done"] == 0


def test_prints_work_under_an_indirect_grid(gpu, capsys):
    source = "@compute @workgroup_size(1) fn main(@builtin(workgroup_id) g: vec3u) {\n//! print g.x\n}"
    mw.Kernel(source, debug=True)(mw.Indirect(gpu.create_buffer([2, 1, 1])))
    assert capsys.readouterr().out == "[0, 0, 0] g.x=0\n[1, 0, 0] g.x=1\n"


def test_bad_counts_are_refused_at_once(native):
    counts = native.create_buffer(np.ones(4, np.uint32))
    for arguments, message in [
        (([1, 1, 1],), "mw.Workgroups"),
        ((counts.view(np.float32),), "float32"),
        ((counts.view([("size", "u4"), ("rest", "f4", 3)]),), "at offset 0 there is float32"),
        ((counts, 2), "multiple of 4"),
        ((counts, 8), "offset=8 in 16 bytes"),
        ((counts, -4), "offset=-4"),
    ]:
        with pytest.raises(mw.DispatchError, match=message):
            mw.Indirect(*arguments)
    with pytest.raises(mw.DispatchError, match=r"pass mw.Indirect\(counts\)"):
        bound(native, (1, 1, 1), 2)[0].mark(counts)
    with pytest.raises(mw.BindingError, match="counts are on"):
        bound("interpreter", (1, 1, 1), 2)[0].mark(mw.Indirect(counts))
    step, grid = bound(native, (1, 1, 1), 2)[0], mw.Indirect(counts)
    step.mark(grid)
    counts.release()
    with pytest.raises(mw.BindingError, match="released"):
        step.mark(grid)
