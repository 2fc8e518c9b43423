"""Making tensors: from host data, by filling and counting, and at random."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter.backend import InterpreterBackend, InterpreterDriver
from metalwgsl.kernel.shader_folder import shader_folder
from metalwgsl.runtime.backend import device_of
from tests.tensor.comparing import assert_equal
from tests.tensor.sanitized import sanitized


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ([[1.5, 2]], np.float32([[1.5, 2]])),
        ([1, 2], np.int32([1, 2])),
        ([1, 2**40], np.int64([1, 2**40])),
        ((True, False), np.array([True, False])),
        ([], np.float32([])),
        (2.5, np.array(2.5, np.float32)),
        (range(3), np.int32([0, 1, 2])),
        (np.float64(0.1), np.array(0.1)),
        ([np.float64([0.1])], np.float64([[0.1]])),
        (np.arange(6, dtype=">i4").reshape(2, 3).T, np.arange(6, dtype=np.int32).reshape(2, 3).T),
        (np.uint8([0, 7]).view(bool), np.array([False, True])),
        (b"abc", np.uint8([97, 98, 99])),
    ],
)
def test_asarray_keeps_a_dtype_or_gives_the_default(interpreter, data, expected):
    tensor = mw.asarray(data)
    assert_equal(tensor, expected)
    assert tensor.numpy().tobytes() == expected.tobytes()
    assert (tensor.shape, tensor.ndim, tensor.size) == (expected.shape, expected.ndim, expected.size)
    assert (tensor.dtype, tensor.nbytes) == (expected.dtype, expected.nbytes)


def test_asarray_reads_raw_bytes_as_the_dtype(interpreter):
    values = np.float32([1.5, -2])
    assert_equal(mw.asarray(values.tobytes(), mw.float32), values)
    with pytest.raises(mw.ShapeError, match="5 bytes"):
        mw.asarray(b"12345", mw.float32)


def test_asarray_shares_a_tensor_or_a_buffer_unless_asked_to_copy(interpreter):
    buffer = interpreter.create_buffer(np.float32([1, 2]))
    tensor = mw.asarray(buffer)
    separate = mw.asarray(tensor, copy=True)
    mw.asarray(tensor, mw.float32, copy=False)[0] = 5
    assert interpreter.read_buffer(buffer).tolist() == [5, 2]
    assert separate.tolist() == [1, 2]
    with pytest.raises(ValueError, match="copy=False"):
        mw.asarray(tensor, mw.int32, copy=False)
    buffer.release()
    with pytest.raises(mw.BindingError, match="released"):
        (tensor + 1).numpy()


def test_tensors_move_between_backends_only_when_asked(native):
    here, there = mw.ones(2), mw.ones(2, backend="interpreter")
    assert (there + np.float32([1, 2])).backend is there.backend is mw.zeros_like(there).backend
    assert (here + mw.asarray(there, backend=native)).tolist() == [2, 2]
    with pytest.raises(mw.BindingError, match=r"add: one tensor is on.*mw.asarray"):
        here + there


def test_filled_tensors_overwrite_reused_memory(gpu):
    for shape in [(), 0, (2, 0), 7, (3, 100)]:
        mw.full(shape, 9.0)
        assert_equal(mw.zeros(shape), np.zeros(shape, np.float32))
        assert_equal(mw.full(shape, -np.inf), np.full(shape, -np.inf, np.float32))
    assert_equal(mw.ones_like(mw.full(3, 4)), np.ones(3, np.int32))
    assert_equal(mw.full_like(mw.empty(3), 2), np.full(3, 2, np.float32))


@pytest.mark.parametrize(
    ("arguments", "dtype"),
    [
        ((5,), np.int32),
        ((0,), np.int32),
        ((5, 2), np.int32),
        ((10, -10, -3), np.int32),
        ((-(2**31), 2**31, 2**31 + 5), np.int32),
        ((2**40, 2**40 + 3), np.int64),
        ((0, 2, 0.25), np.float32),
        ((3.0,), np.float32),
    ],
)
def test_arange_matches_numpy(gpu, arguments, dtype):
    assert_equal(mw.arange(*arguments), np.arange(*arguments).astype(dtype))


def test_arange_counts_in_the_dtype_asked_for(interpreter):
    assert_equal(mw.arange(2**32 - 3, 2**32, dtype=mw.uint32), np.arange(2**32 - 3, 2**32, dtype=np.uint32))
    assert_equal(mw.arange(0, 1, 0.1, dtype=mw.float64), np.arange(0, 1, 0.1))
    assert_equal(mw.arange(4, dtype=float), np.arange(4, dtype=np.float32))


@pytest.mark.parametrize("mistake", [lambda: mw.arange(0, 5, 0), lambda: mw.zeros(-1), lambda: mw.rand(1.5)])
def test_a_bad_size_is_a_shape_error(interpreter, mistake):
    with pytest.raises(mw.ShapeError):
        mistake()


def test_existing_tensors_survive_a_failed_allocation(gpu):
    x = mw.ones(3)
    with pytest.raises(mw.AllocationError):
        mw.broadcast_to(x, (1 << 40, 3)) + 1
    assert x.tolist() == [1, 1, 1]


def test_running_out_of_memory_frees_the_pool_and_retries_before_it_raises(monkeypatch):
    monkeypatch.setattr(InterpreterDriver, "reuses_memory", True)
    device = device_of(InterpreterBackend())
    allocate = device.driver.allocate

    def allocate_little(nbytes):
        if device.pool.allocated_bytes + nbytes > 40_000:
            raise MemoryError
        return allocate(nbytes)

    device.driver.allocate = allocate_little
    with mw.use(device.backend):
        x = mw.arange(2048)
        mw.zeros(6000)  # Its block stays in the pool, and leaves no room for the next.
        y = x + mw.asarray([[0], [1]])
        device.backend.synchronize()
        with pytest.raises(mw.AllocationError, match=r"multiply.*Out of memory"):
            (y * 2).numpy()
        assert_equal(y, np.int32([range(2048), range(1, 2049)]))


def test_a_range_too_long_to_count_is_refused(interpreter):
    for arguments in [(2**32,), (10**30,), (0, 1e308, 1e-308)]:
        with pytest.raises(mw.UnsupportedError, match="arange can handle"):
            mw.arange(*arguments)


def philox(counter, key):
    """Philox4x32-10, from the paper."""
    for _ in range(10):
        a, b = counter[0] * 0xD2511F53, counter[2] * 0xCD9E8D57
        counter = [(b >> 32) ^ counter[1] ^ key[0], b % 2**32, (a >> 32) ^ counter[3] ^ key[1], a % 2**32]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return counter


def test_a_seed_gives_philoxs_values_on_every_backend(gpu):
    assert philox([0, 0, 0, 0], [0, 0]) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # Random123's
    words = np.array([philox([counter, 0, 0, 0], [5, 3]) for counter in range(1300)]).ravel()
    seed = (3 << 32) + 5
    assert_equal(mw.rand((3, 1733), seed=seed), np.float32((words[:5199] >> 8) / 2**24).reshape(3, 1733))
    assert_equal(mw.rand(99, mw.float16, seed=seed), np.float16((words[:99] >> 21) / 2**11))
    assert_equal(mw.rand(99, mw.float64, seed=seed), ((words[1:198:2] >> 11 << 32) + words[:198:2]) / 2**53)


def test_no_seed_gives_fresh_values(interpreter):
    assert mw.rand(8).tolist() != mw.rand(8).tolist()
    assert mw.randn(8).tolist() != mw.randn(8).tolist()


def test_randn_is_standard_normal_and_finite(gpu):
    values = mw.randn(400_000, seed=1).numpy().astype(np.float64)
    assert np.isfinite(values).all()
    moments = [np.mean(values**power) for power in (1, 2, 3, 4)]
    np.testing.assert_allclose(moments, [0, 1, 0, 3], atol=0.04)
    assert np.mean(abs(values) < 1) == pytest.approx(0.6827, abs=0.003)
    np.testing.assert_allclose(np.corrcoef(values.reshape(-1, 4).T), np.eye(4), atol=0.015)


def test_randn_is_finite_for_the_most_extreme_bits(gpu):
    probe = """
        #include "random/draw.wgsl"
        @compute @workgroup_size(1) fn probe() {
            for (var i = 0; i < 2; i++) { result[i] = bitcast<vec4u>(normals(result[i])); }
        }"""
    defines = {"KIND": "normal32", "COUNTERS": 1, "HAS_U64": False}
    bits = np.repeat(np.uint32([[0], [0xFFFFFFFF]]), 4, axis=1)
    mw.Kernel(probe, "probe", defines=defines, include_dirs=[shader_folder()])(1, result=bits)
    np.testing.assert_allclose(bits.view(np.float32)[:, 0], [np.sqrt(64 * np.log(2)), 0], atol=2e-3)


def test_random_numbers_are_clean_under_the_sanitizer():
    with sanitized():
        for dtype in (mw.float16, mw.float32, mw.float64):
            assert mw.rand(4099, dtype).numpy().max() < 1
        assert np.isfinite(mw.randn((5, 3), mw.float64).numpy()).all()


@pytest.mark.parametrize("options", [{"seed": -1}, {"seed": 2**64}, {"seed": 0.5}, {"dtype": mw.int32}])
def test_a_bad_seed_or_dtype_is_refused(interpreter, options):
    with pytest.raises(mw.DTypeError, match="rand"):
        mw.rand(3, **options)
