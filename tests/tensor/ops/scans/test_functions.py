import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import metalwgsl as mw
from metalwgsl.tensor.dtypes import can_compute
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.limited import LARGE_WORKGROUP_MEMORY, SMALL_BINDINGS, WEBGPU_DEFAULTS, limited
from tests.tensor.sanitized import sanitized

TILE = 3072  # on software adapters
# One of each plan: a tile, packed rows, chained rows, whole columns, and columns in chunks.
PLANS = [((50,), 0), ((700, 9), 1), ((3, 2500), 1), ((2, 70, 5), 1), ((2, 300, 3), 1)]


def integers(shape, dtype=np.int32):
    return np.random.default_rng(0).integers(-(2**31), 2**31, shape).astype(dtype)


def check(host, axis, tensor=None, initial=(False, True)):
    for include_initial in initial:
        options = {"axis": axis, "include_initial": include_initial}
        result = mw.cumulative_sum(mw.asarray(host) if tensor is None else tensor, **options)
        expected = np.cumulative_sum(host, dtype=host.dtype, **options)
        assert_array_equal(result.numpy(), expected, strict=True)


@given(shape=hnp.array_shapes(max_dims=4, min_side=0, max_side=12), data=st.data())
def test_any_axis_of_any_shape_matches_numpy(interpreter, shape, data):
    check(integers(shape), data.draw(st.integers(-len(shape), len(shape) - 1)))


def test_lengths_around_runs_tiles_and_tree_nodes(interpreter):
    for length in (1, 3, 4, 5, 11, 12, 13, TILE - 1, TILE, TILE + 1, 16 * TILE, 16 * TILE + 1, 17 * TILE + 1):
        check(integers(length), 0)


def test_rows_of_any_length_restart_wherever_they_fall_in_the_tiles(interpreter):
    for length in (
        1,
        2,
        3,
        12,
        191,
        193,
        768,
        772,
        1024,
        TILE - 1,
        TILE,
        TILE + 1,
        2 * TILE,
        9001,
        16 * TILE,
    ):
        check(integers((70_000 // length + 1, length)), 1)


def test_rows_that_span_three_levels_of_the_tree(driver):
    check(integers((2, 300 * TILE + 5)), 1, initial=[True])


def test_short_rows_share_a_tile(driver):
    check(integers((700, 9)), 1, initial=[False])


def test_columns_around_the_chunk_size(gpu):
    for shape in ((128, 3), (129, 3), (2, 192, 70), (3, 193, 2), (64 * 129, 2)):
        check(integers(shape), -2)


def test_a_tall_column_is_not_cut_short_by_a_loop_cap(native):
    check(integers((1_500_000, 2)), 0, initial=[False])


def test_views_are_read_where_they_lie(interpreter):
    host = integers((40, 301))
    for view in (lambda a: a[1:], lambda a: a[::-1, 3::2], lambda a: a.T, lambda a: a[7]):
        check(view(host), 0, view(mw.asarray(host)))
        check(view(host), -1, view(mw.asarray(host)))


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, np.float64, np.float32])
def test_types_keep_their_width(gpu, dtype):
    host = integers((2, 3000), np.int64) * 1021
    host = (host % 100 if dtype == np.float32 else host).astype(dtype)
    if can_compute(gpu, host.dtype):
        check(host, 1, initial=[False])
        check(host, 0, initial=[False])
    else:
        with pytest.raises(mw.UnsupportedError, match="astype"):
            mw.cumulative_sum(host, axis=1)


@pytest.mark.parametrize(
    ("source", "dtype", "result"),
    [
        (np.bool_, None, np.int32),
        (np.uint8, None, np.uint32),
        (np.uint8, np.uint8, np.uint8),
        (np.float32, np.int32, np.int32),
        (np.int32, np.int64, np.int64),
    ],
)
def test_the_input_is_converted_before_it_is_summed(interpreter, source, dtype, result):
    host = (np.arange(999) % 7 * 30.75).astype(source)
    assert_array_equal(mw.cumulative_sum(host, dtype=dtype).numpy(), host.cumsum(dtype=result), strict=True)


def test_float16_accumulates_in_float32(interpreter):
    result = mw.cumulative_sum(np.ones(5000, np.float16))
    assert_array_equal(result.numpy(), np.arange(1, 5001).astype(np.float16), strict=True)


def test_a_long_float_sum_is_accurate_and_repeats_bit_for_bit(native):
    host = np.random.default_rng(0).random(4_000_000, np.float32)
    x = mw.asarray(host)
    first = mw.cumulative_sum(x).numpy()
    assert_allclose(first, host.cumsum(dtype=np.float64), rtol=1e-6)
    assert mw.cumulative_sum(x).numpy().tobytes() == first.tobytes()


def test_nan_and_infinity_reach_only_what_follows_them_in_their_row(gpu):
    host = np.ones((4, 2500), np.float32)
    host[0, 2499], host[1, 1000], host[2, 5] = np.nan, np.inf, np.nan
    check(host, 1, initial=[False])
    check(np.ascontiguousarray(host.T), 0, initial=[False])


def test_lists_and_numbers_are_taken(interpreter):
    assert mw.cumulative_sum([1, 2, 3], include_initial=True).tolist() == [0, 1, 3, 6]
    assert mw.cumulative_sum(5).tolist() == [5]


def test_bad_arguments_are_named(interpreter):
    x = mw.asarray(integers((2, 3)))
    with pytest.raises(mw.ShapeError, match=r"cumulative_sum: shape \(2, 3\).*axis="):
        mw.cumulative_sum(x)
    with pytest.raises(mw.ShapeError, match=r"cumulative_sum: axis 2 .*\(2, 3\)"):
        mw.cumulative_sum(x, axis=2)
    with pytest.raises(mw.DTypeError, match="bool"):
        mw.cumulative_sum(x, axis=0, dtype=mw.bool)


def test_each_replay_sums_the_values_of_its_time(gpu):
    x = mw.asarray(integers(9000))
    with mw.capture() as graph:
        result = mw.cumulative_sum(x)
    for value in (1, 3):
        x.fill(value)
        graph.replay()
        assert_array_equal(result.numpy(), value * np.arange(1, 9001))


def test_every_plan_is_clean_under_the_sanitizer():
    with sanitized():
        for shape, axis in PLANS:
            check(integers(shape), axis)


@pytest.mark.parametrize("limits", [WEBGPU_DEFAULTS, LARGE_WORKGROUP_MEMORY])
def test_the_tiles_of_a_gpu_fit_its_limits(limits, monkeypatch):
    monkeypatch.setattr("metalwgsl.tensor.ops.scans.plans.MIN_LARGE_TILES", 0)
    with limited(limits):
        check(integers((2, 150_001)), 1)
        check(integers((2, 9001), np.int64), 1, initial=[False])


def test_tensors_larger_than_a_binding():
    with limited(SMALL_BINDINGS):
        for shape, axis in (
            ((30_001,), 0),
            ((3, 9001), 1),
            ((3000, 9), 1),
            ((40, 200, 3), 1),
            ((150, 150), 0),
        ):
            check(integers(shape), axis)


def test_a_row_larger_than_a_binding_of_the_driver(native):
    size = (128 << 20) // 4 + 12_345
    result = mw.cumulative_sum(mw.ones(size, dtype=mw.int32))
    assert np.array_equal(result.numpy(), np.arange(1, size + 1, dtype=np.int32))


def test_every_plan_on_the_metal_backend():
    with mw.use(shared_stand_in()):
        for shape, axis in PLANS:
            check(integers(shape), axis, initial=[False])


@pytest.mark.parametrize(("shape", "axis"), [((20_001,), 0), ((700, 5), 1), ((300, 4), 0)])
def test_running_products_of_odd_numbers_wrap_round_as_in_numpy(interpreter, shape, axis):
    host = integers(shape) | 1
    expected = np.insert(host, 0, 1, axis).cumprod(axis, np.int32)
    assert_array_equal(
        mw.cumulative_prod(host, axis=axis, include_initial=True).numpy(), expected, strict=True
    )


@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
@pytest.mark.parametrize(
    ("dtype", "result"), [("i1", "i4"), ("u2", "u4"), ("u8", "u8"), ("f4", "f4"), ("c8", "c8")]
)
def test_numpys_forms_take_every_kind_of_number(interpreter, name, dtype, result):
    host = (np.arange(12).reshape(3, 4) % 3 + 1).astype(dtype)
    host += 1j if dtype == "c8" else 0
    for axis in (None, 0):
        assert_array_equal(
            getattr(mw, name)(host, axis).numpy(), getattr(np, name)(host, axis, result), strict=True
        )


@pytest.mark.parametrize("name", ["add", "maximum", "bitwise_xor", "logical_and"])
def test_associative_functions_accumulate(interpreter, name):
    host, ufunc = integers((3, 21)) % 9, getattr(np, name)
    assert_array_equal(ufunc.accumulate(mw.asarray(host), axis=1).numpy(), ufunc.accumulate(host, axis=1))
