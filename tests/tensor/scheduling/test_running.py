"""Planning and running a primitive."""

import struct

import numpy as np

import metalwgsl as mw
from metalwgsl.tensor.scheduling.params import ParamsFormat
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.scheduling.schedule import Region
from metalwgsl.tensor.scheduling.splitting import Strided, spans, split_to_fit


def plan_clearing(schedule, spare, *, words):
    schedule.zeroed(Region("words", words.dtype), words.size - spare)
    schedule.zeroed(schedule.result("result", words.shape, words.dtype), words.size)


def test_a_primitive_writes_its_tensors_and_returns_its_results(gpu):
    for size in 300, 301, 302, 1000:
        words = mw.asarray(np.ones(size, np.uint32))
        (result,) = run(plan_clearing, 2, words=words)
        assert words.tolist() == [0] * (size - 2) + [1, 1]
        assert result.tolist() == [0] * size


def test_a_repeated_run_is_still_heard_and_follows_its_tensors(native):
    tensors = [mw.asarray(np.ones(4, np.uint32)) for _ in range(2)]
    for words in tensors * 3:
        words.fill(1)
        run(plan_clearing, 1, words=words)
        assert words.tolist() == [0, 0, 0, 1]
    with mw.profile() as profile:
        run(plan_clearing, 1, words=words)
    assert len(profile.launches) == 2


def test_params_are_packed_by_name_after_the_numbers(interpreter):
    source = """
        struct Axis { side: u32, stride: u32, scale: f32, spare: u32 }
        struct Params { seed: u32, count: u32, @align(16) axes: array<Axis, 2>, shift: vec2i }
        @group(0) @binding(0) var<uniform> params: Params;
        @compute @workgroup_size(1) fn main() { _ = params.seed; }
    """
    axes = [(1, -2, 0.5, 0), {"spare": 0, "scale": 2.0, "stride": 4, "side": 3}]
    params = {"shift": (-1, 9), "axes": axes, "count": 7}
    uniform = ParamsFormat(mw.Kernel(source).info.bindings["params"], params)
    assert uniform.numbers_bytes == 4
    expected = struct.pack("<I8x IifI IIfI ii8x", 7, 1, -2, 0.5, 0, 3, 4, 2.0, 0, -1, 9)
    assert uniform.pack(*uniform.flattened(params)) == expected


def test_pieces_cover_a_shape_once_and_each_fits_a_binding():
    limits, shape = mw.Limits(max_storage_binding_size=4096), (37, 90)
    operands = [Strided(Region("a", mw.float32), (90, 1)), Strided(Region("b", mw.float32, 36), (-1, 37))]
    covered = np.zeros(shape, int)
    for (top, left), (rows, columns), (a, b) in split_to_fit(shape, operands, limits):
        covered[top : top + rows, left : left + columns] += 1
        assert (a.region.offset, b.region.offset) == (90 * top + left, 36 - top + 37 * left)
        assert max(90 * (rows - 1) + columns, rows + 37 * (columns - 1)) <= 1024
    assert (covered == 1).all()
    assert list(spans(10, 4, 1)) == [(1, 5), (5, 9), (9, 10)]
