import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metalwgsl as mw
from metalwgsl.tensor.dtypes import can_compute
from tests.tensor.ops.reductions.references import NAMES, axis_subsets, check, sample, views


@pytest.mark.parametrize("name", ["sum", "argmax"])
def test_every_axis_subset_is_exact_on_integers(gpu, name):
    host = sample((3, 6, 5, 20))
    tensor = mw.asarray(host)
    for axes in axis_subsets(host.ndim):
        check(name, host, axes, keepdims=len(axes) % 2 == 1, tensor=tensor)


@pytest.mark.parametrize("name", ["prod", "mean", "max", "min", "argmin", "any", "all"])
def test_the_other_reductions_are_right_on_every_axis_subset(native, name):
    host = sample((3, 2, 20)) // 8 * 2 + (name == "prod")
    for axes in axis_subsets(host.ndim):
        check(name, host, axes)


@pytest.mark.parametrize("name", ["sum", "argmax"])
@given(data=st.data())
def test_any_view_gives_numpys_result(native, name, data):
    host, tensor = data.draw(views(np.int32))
    axes = data.draw(st.lists(st.integers(-host.ndim, -1), unique=True).map(tuple))
    check(name, host, axes, data.draw(st.booleans()), tensor)


def test_row_lengths_around_every_boundary(gpu):
    """Vectors, unrolling, team sizes and chunks all change at powers of two."""
    host = sample(3 * 65_540)
    tensor = mw.asarray(host)
    powers = [2, 4, 5, 8, 13, 16] if gpu.name == "interpreter" else range(1, 17)
    for length in (2**power + shift for power in powers for shift in (-1, 0, 1)):
        rows = slice(1, 1 + 3 * length)
        check("sum", host[rows].reshape(3, length), 1, tensor=tensor[rows].view(3, length))


def test_column_shapes_around_every_boundary(driver):
    for rows in 1, 7, 8, 9, 63, 65, 511, 512, 513, 2047, 2048, 2049:
        for columns in 2, 3, 4, 31, 32, 33, 36:
            check("sum", sample((rows, columns)), 0)


@pytest.mark.parametrize("shape", [(300_000, 3), (3, 300_000), (1031, 1031)])
def test_awkward_shapes(native, shape):
    host = sample(shape)
    for axis in None, 0, 1:
        check("sum", host, axis)
        check("argmax", host, axis)


RESULTS = {
    "float32": ("float32", "float32"),
    "int32": ("int32", "float32"),
    "uint32": ("uint32", "float32"),
    "bool": ("int32", "float32"),
    "uint8": ("uint32", "float32"),
    "float16": ("float16", "float16"),
    "float64": ("float64", "float64"),
    "int64": ("int64", "float64"),
}


@pytest.mark.parametrize("dtype", RESULTS)
def test_each_dtype_gives_the_standards_result_type_or_is_refused(gpu, dtype):
    host = sample((3, 21), dtype)
    if host.dtype.itemsize > 2 and host.dtype.kind != "f":
        host *= np.iinfo(dtype).max // 50
    if not can_compute(gpu, host.dtype):
        with pytest.raises(mw.UnsupportedError, match="astype"):
            mw.sum(mw.asarray(host))
        return
    total, mean = RESULTS[dtype]
    types = {"sum": total, "mean": mean, "min": dtype, "argmax": "int32", "all": "bool"}
    if not can_compute(gpu, np.dtype(mean)):
        del types["mean"]
    for name, result_type in types.items():
        assert check(name, host, 1).dtype == result_type


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_infinities_and_zeros_behave_as_in_numpy(gpu, dtype):
    dtype = dtype if can_compute(gpu, np.dtype(dtype)) else "float32"
    host = np.tile(np.linspace(0.5, 1.5, 19).astype(dtype), (9, 1))
    host[0, [5, 11]] = np.nan
    host[1, [3, 18]] = np.inf, -np.nan
    host[2, 0], host[3, 18] = np.inf, -np.inf
    host[4, [1, 2]] = np.inf, -np.inf
    host[5], host[6], host[7] = -np.inf, -0.0, 0
    host[6, 9] = 0.0
    host[8] *= -1
    for name in NAMES:
        check(name, host, 1)


def test_nan_propagates_through_every_stage(gpu):
    host = sample(70_001, np.float32)
    host[[41_000, 69_999]] = np.nan
    assert np.isnan(mw.sum(host).item())
    assert np.isnan(mw.max(host).item())
    assert mw.argmin(host).item() == 41_000


def test_a_subnormal_number_is_true_and_keeps_its_value(gpu):
    host = np.zeros(19, np.float32)
    host[7] = 1e-45
    assert mw.any(host).item() is True
    assert mw.max(host).numpy() == host[7]


def test_extreme_integers_are_found(gpu):
    for value in np.iinfo(np.int32).min, np.iinfo(np.int32).max:
        host = np.full(21, value, np.int32)
        assert (mw.min(host).item(), mw.argmax(host).item()) == (value, 0)


def test_float16_accumulates_in_float32(native):
    """In float16, the running total would overflow, and ones would be lost beside 2048."""
    assert mw.mean(np.full(70_000, 1000, np.float16)).item() == 1000
    assert mw.sum(np.ones(60_000, np.float16)).item() == 60_000


def test_the_mean_of_equal_numbers_is_that_number(driver):
    assert {mw.mean(np.full(count, 3, np.float32)).item() for count in range(16, 120)} == {3}


def test_a_few_bytes_are_summed(gpu):
    assert mw.sum(np.ones(6, bool)).item() == mw.sum(np.uint8([1, 2, 3])).item() == 6


def test_dtype_chooses_the_type_to_accumulate_in(native):
    large = np.full(100, 2**30, np.int32)
    assert mw.sum(large, dtype=mw.int64).item() == 100 * 2**30
    assert mw.sum(large, dtype=mw.float32).item() == 100 * 2**30
    assert mw.sum(np.float32([1.9, 2.9]), dtype=mw.int32).item() == 3
    with pytest.raises(mw.DTypeError, match="mean cannot give int32"):
        mw.mean(large, dtype=mw.int32)


def test_a_sum_of_bytes_that_could_overflow_is_int64(native):
    total = mw.sum(mw.broadcast_to(mw.asarray(np.full(4096, 255, np.uint8)), (4200, 4096)))
    assert (total.dtype, total.item()) == (mw.int64, 255 * 4200 * 4096)


def test_a_sum_of_forty_million_is_accurate_and_repeats(native):
    """It is also larger than one binding on a software adapter, and far over Mesa 22's loop cap."""
    host = np.random.default_rng(0).random(4 * 10**7, np.float32)
    tensor = mw.asarray(host)
    first, second = mw.sum(tensor).item(), mw.sum(tensor).item()
    assert first == second == pytest.approx(host.sum(dtype=np.float64), rel=1e-6)
    host[39_000_001] = tensor[39_000_001] = 2
    assert mw.argmax(tensor).item() == 39_000_001


@pytest.mark.parametrize("axis", [None, 0])
def test_rounding_errors_that_all_lean_one_way_stay_small(driver, axis):
    host = np.full((1 << 20, 4), 0.1, np.float32)
    np.testing.assert_allclose(mw.sum(host, axis).numpy(), host.sum(axis, np.float64), rtol=1e-6)


def test_no_elements_give_the_identity(gpu):
    empty = mw.asarray(np.zeros((0, 3), np.float32))
    for name, value in {"sum": 0, "prod": 1, "mean": np.nan, "any": False, "all": True}.items():
        result = getattr(mw, name)(empty, 0).numpy()
        wanted = np.full(3, value, bool if isinstance(value, bool) else np.float32)
        np.testing.assert_array_equal(result, wanted, strict=True)
    assert mw.max(empty, 1).shape == mw.argmin(empty, 1).shape == (0,)
    for name in "max", "min", "argmax", "argmin":
        with pytest.raises(mw.ShapeError, match=rf"{name}: .*\(0, 3\)"):
            getattr(mw, name)(empty, 0)


def test_a_tensor_with_no_axes_is_its_own_sum(gpu):
    check("sum", np.array(7, np.int32))
    check("argmax", np.array(7, np.int32), keepdims=True)


@pytest.mark.parametrize("axis", [2, -3, (0, 0), (1, -1), 1.0, True, "0", (0, None)])
def test_a_bad_axis_names_the_operation_and_the_shape(native, axis):
    tensor = mw.asarray(sample((2, 3)))
    mw.sum(tensor, 1)  # 1.0 and True equal this cached axis.
    with pytest.raises(mw.ShapeError, match=r"sum: .*\(2, 3\)"):
        mw.sum(tensor, axis)


def test_methods_numpy_and_out_reach_the_same_functions(native):
    host = sample((4, 20))
    tensor = mw.asarray(host)
    assert tensor.max([0, 1], keepdims=True).tolist() == [[host.max()]]
    assert np.sum(tensor, axis=1).tolist() == host.sum(1).tolist()
    out = mw.asarray(np.zeros(4, np.int32))
    assert mw.sum(tensor, 1, out=out) is out
    assert out.tolist() == host.sum(1).tolist()
    with pytest.raises(mw.ShapeError, match=r"sum: .*\(20,\).*\(4,\)"):
        mw.sum(tensor, 0, out=out)
    with pytest.raises(mw.DTypeError, match="float32"):
        mw.mean(tensor, 1, out=out)


def test_a_replay_reduces_the_new_contents_and_keeps_its_partial_results(gpu):
    buffer = gpu.create_buffer(np.zeros(70_000, np.int32))
    with mw.capture() as graph:
        total = mw.sum(buffer)
    bystander = mw.asarray(np.int32([1, 2, 3]))  # The pool would give it the partial results' memory.
    host = sample(70_000)
    gpu.write_buffer(buffer, host)
    graph.replay()
    assert (total.item(), bystander.tolist()) == (host.sum(), [1, 2, 3])


def test_a_released_buffer_is_refused_on_a_repeat_call(native):
    buffer = native.create_buffer(sample(21))
    tensor = mw.asarray(buffer)
    mw.sum(tensor)
    buffer.release()
    with pytest.raises(mw.BindingError, match="released"):
        mw.sum(tensor).item()
