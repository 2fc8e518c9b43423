"""What every `GpuBackend` must do. These tests use the protocol and nothing else."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import metalwgsl as mw
from tests.sources import DOUBLE, INCREMENT, LENGTH, case, shader


def test_it_is_a_gpu_backend_with_capabilities(gpu):
    assert isinstance(gpu, mw.GpuBackend)
    assert not isinstance(object(), mw.GpuBackend)
    capabilities = gpu.capabilities
    assert capabilities.limits.max_workgroup_invocations >= 256
    assert capabilities.limits.max_workgroup_memory >= 16384
    if "subgroups" not in capabilities.features:
        assert capabilities.subgroup_size is None


def test_add_one(gpu):
    pipeline = gpu.compile("add_one", case("add_one"))
    x = gpu.create_buffer(np.float32([1, 2, 3, 4]))
    y = gpu.create_buffer_uninit(4, np.float32)
    gpu.dispatch(pipeline, [x, y], (1, 1, 1))
    assert_array_equal(gpu.read_buffer(y), np.float32([2, 3, 4, 5]), strict=True)


def test_buffers_can_be_given_by_name(gpu):
    x, y = gpu.create_buffer([1.0, 2.0]), gpu.create_buffer_uninit(2)
    gpu.dispatch(gpu.compile(None, DOUBLE), {"y": y, "x": x}, 1)
    assert gpu.read_buffer(y).tolist() == [2, 4]


@pytest.mark.parametrize(
    "data",
    [
        np.arange(24, dtype=np.int32).reshape(2, 3, 4),
        np.arange(12, dtype=np.float64).reshape(3, 4).T,
        np.arange(7, dtype=np.uint8),
        np.arange(3, dtype=np.float16),
        np.array([True, False, True]),
        np.array(2.5, np.float32),
        np.zeros((0, 3), np.float32),
        np.array([(1, [2, 3])], [("a", "u4"), ("b", "f4", 2)]),
        np.arange((1 << 20) + 3).astype(np.uint8),
    ],
    ids=lambda data: f"{data.dtype}{data.shape}",
)
def test_a_buffer_keeps_its_dtype_shape_and_values(gpu, data):
    buffer = gpu.create_buffer(data)
    assert (buffer.shape, buffer.dtype, buffer.nbytes) == (data.shape, data.dtype, data.nbytes)
    assert_array_equal(gpu.read_buffer(buffer), data, strict=True)


def test_big_endian_data_keeps_its_values(gpu):
    x, y = gpu.create_buffer(np.array([1, 2], ">f4")), gpu.create_buffer_uninit(2)
    gpu.dispatch(gpu.compile(None, DOUBLE), [x, y], 1)
    assert gpu.read_buffer(y).tolist() == [2, 4]


def test_bytes_suit_any_binding(gpu):
    y = gpu.create_buffer(bytes([1, 0, 0, 0, 5]))
    gpu.dispatch(gpu.compile(None, INCREMENT), [y], 1)
    assert gpu.read_buffer(y).tobytes() == bytes([2, 0, 0, 0, 6])


def test_neither_the_uploaded_nor_the_read_array_is_the_buffer(gpu):
    data = np.float32([1, 2])
    buffer = gpu.create_buffer(data)
    data[:] = 0
    gpu.read_buffer(buffer)[:] = 0
    assert gpu.read_buffer(buffer).tolist() == [1, 2]


def test_a_write_lands_between_the_launches_around_it(gpu):
    pipeline = gpu.compile(None, DOUBLE)
    x, before, after = gpu.create_buffer([1.0]), gpu.create_buffer_uninit(1), gpu.create_buffer_uninit(1)
    gpu.dispatch(pipeline, [x, before], 1)
    gpu.write_buffer(x, [10])
    gpu.dispatch(pipeline, [x, after], 1)
    assert (gpu.read_buffer(before)[0], gpu.read_buffer(after)[0]) == (2, 20)


@pytest.mark.parametrize(
    ("data", "error"),
    [([1, 2, 3], mw.ShapeError), ([1.5, 2], mw.DTypeError), ([-1, 2], mw.DTypeError), ("ab", mw.DTypeError)],
)
def test_a_write_that_does_not_fit_changes_nothing(gpu, data, error):
    buffer = gpu.create_buffer(np.uint32([7, 8]))
    with pytest.raises(error):
        gpu.write_buffer(buffer, data)
    assert gpu.read_buffer(buffer).tolist() == [7, 8]


def test_dispatch_many_runs_in_order(gpu):
    pipeline = gpu.compile(None, DOUBLE)
    a, b = gpu.create_buffer([1.0, 3.0]), gpu.create_buffer_uninit(2)
    gpu.dispatch_many([mw.DispatchSpec(pipeline, pair, (1, 1, 1)) for pair in [[a, b], [b, a]] * 5])
    assert gpu.read_buffer(a).tolist() == [1024, 3072]


def test_dispatch_many_runs_nothing_if_one_launch_is_bad(gpu):
    pipeline, y = gpu.compile(None, INCREMENT), gpu.create_buffer(np.uint32([0]))
    with pytest.raises(mw.BindingError):
        gpu.dispatch_many([mw.DispatchSpec(pipeline, [y], 1), mw.DispatchSpec(pipeline, [], 1)])
    gpu.dispatch_many([])
    assert gpu.read_buffer(y)[0] == 0


def test_each_launch_has_its_own_uniform(gpu):
    pipeline, total = gpu.compile(None, case("per_step_uniform")), gpu.create_buffer(np.uint32([0]))
    for amount in range(1, 101):
        gpu.dispatch(pipeline, [amount, total], 1)
    gpu.dispatch(pipeline, [gpu.create_buffer(np.uint32([1000])), total], 1)
    assert gpu.read_buffer(total)[0] == 6050


def test_a_reused_allocation_reports_its_own_length(gpu):
    pipeline, length = gpu.compile(None, LENGTH), gpu.create_buffer_uninit((), np.uint32)
    for count in (64, 61, 1, 0, 1000, 961):
        x = gpu.create_buffer_uninit(count)
        gpu.dispatch(pipeline, [x, length], 1)
        assert gpu.read_buffer(length) == count
        del x


def test_a_buffer_released_after_its_launch_is_still_seen_whole(gpu):
    x, y = gpu.create_buffer([1.0, 2.0]), gpu.create_buffer_uninit(2)
    gpu.dispatch(gpu.compile(None, DOUBLE), [x, y], 1)
    x.release()
    x.release()
    gpu.create_buffer([50.0, 60.0])
    assert gpu.read_buffer(y).tolist() == [2, 4]
    with pytest.raises(mw.BindingError, match="released"):
        gpu.read_buffer(x)
    with pytest.raises(mw.BindingError, match=r"`x`.*released"):
        gpu.dispatch(gpu.compile(None, DOUBLE), [x, y], 1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (lambda x, y, gpu: {"x": x}, "`y`.*missing"),
        (lambda x, y, gpu: {"x": x, "y": y, "z": y}, "no binding `z`"),
        (lambda x, y, gpu: [x], "2 buffers"),
        (lambda x, y, gpu: [y, y], "`y` and `x` are aliased"),
        (lambda x, y, gpu: [x, gpu.create_buffer(np.int32([1]))], "`y` is array<f32>.*int32"),
        (lambda x, y, gpu: [np.float32([1]), y], "`x`.*create_buffer"),
    ],
)
def test_a_bad_launch_raises_at_its_call_and_loses_no_other(gpu, arguments, words):
    pipeline = gpu.compile(None, DOUBLE)
    x, y = gpu.create_buffer([4.0]), gpu.create_buffer_uninit(1)
    gpu.dispatch(pipeline, [x, y], 1)
    with pytest.raises(mw.BindingError, match=words):
        gpu.dispatch(pipeline, arguments(x, y, gpu), 1)
    assert gpu.read_buffer(y)[0] == 8


@pytest.mark.parametrize("grid", [-1, 1.5, (), (1, 1, 1, 1), "3", None, 1 << 40, (1 << 20, 1 << 20)])
def test_a_bad_grid_is_refused(gpu, grid):
    with pytest.raises(mw.DispatchError, match="grid"):
        gpu.dispatch(gpu.compile(None, INCREMENT), [gpu.create_buffer(np.uint32([0]))], grid)


def test_an_empty_grid_runs_nothing(gpu):
    y = gpu.create_buffer(np.uint32([0]))
    gpu.dispatch(gpu.compile(None, INCREMENT), [y], (0, 1, 1))
    assert gpu.read_buffer(y)[0] == 0


def test_overrides_are_set_by_name(gpu):
    source = shader("y = scale;", "y: u32", head="@id(7) override scale: u32 = 2;")
    y = gpu.create_buffer_uninit(1, np.uint32)
    for overrides, expected in [(None, 2), ({"scale": np.int64(5)}, 5)]:
        gpu.dispatch(gpu.compile(None, source, overrides=overrides), [y], 1)
        assert gpu.read_buffer(y)[0] == expected


def test_a_pipeline_is_compiled_once(gpu):
    assert gpu.compile(None, DOUBLE) is gpu.compile("main", DOUBLE)


def test_a_compile_error_points_at_its_line(gpu):
    source = "@group(0) @binding(0) var<storage, read_write> y: f32;\nvar<workgroup> w: u32;\n" + (
        "@compute @workgroup_size(1)\nfn main() {\n    var unset: u32; y = y + w;\n}"
    )
    with pytest.raises(mw.CompileError, match=r"<source>:5:\d+") as caught:
        gpu.compile(None, source)
    assert caught.value.line == 5
    assert "naga" not in str(caught.value)


def test_an_absurd_allocation_is_refused(gpu):
    with pytest.raises(mw.AllocationError):
        gpu.create_buffer_uninit(1 << 50)
    with pytest.raises(mw.ShapeError):
        gpu.create_buffer_uninit(-1)
    with pytest.raises(mw.DTypeError):
        gpu.create_buffer(np.array([object()]))


def test_synchronize_with_time_to_spare(gpu):
    y = gpu.create_buffer(np.uint32([0]))
    gpu.dispatch(gpu.compile(None, INCREMENT), [y], 1)
    gpu.synchronize(timeout=60)
    gpu.synchronize()
    assert gpu.read_buffer(y)[0] == 1


def test_threads_share_a_backend(gpu):
    pipeline = gpu.compile(None, INCREMENT)
    shared = gpu.create_buffer(np.uint32([0]))

    def work(start):
        own = gpu.create_buffer(np.uint32([start] * 100))
        for step in range(1, 11):
            gpu.dispatch(pipeline, [own], 2)
            gpu.dispatch(pipeline, [shared], 1)
            assert gpu.read_buffer(own).tolist() == [start + step] * 100

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [0, 100, 200, 300]))
    assert gpu.read_buffer(shared)[0] == 40
