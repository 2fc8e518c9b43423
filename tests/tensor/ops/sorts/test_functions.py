import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import metalwgsl as mw
from metalwgsl.tensor.ops.sorts import plans
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.limited import LARGE_WORKGROUP_MEMORY, SMALL_BINDINGS, WEBGPU_DEFAULTS, limited
from tests.tensor.sanitized import sanitized

# One of each plan: tiny rows, short rows and long rows.
PLANS = [(70, 9), (13, 100), (1, 2500)]


def keys(shape, dtype=np.float32):
    """Any bits at all, with ties, and with the type's extremes."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype == np.bool_:
        return rng.random(shape) < 0.5
    size = int(np.prod(shape))
    pool = np.frombuffer(rng.bytes((size // 2 + 1) * dtype.itemsize), dtype)
    if dtype.kind == "f":
        tiny = np.finfo(dtype).smallest_subnormal
        extremes = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, tiny, -tiny], dtype)
    else:
        extremes = np.array([0, 1, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.where(rng.random(shape) < 0.2, rng.choice(extremes, shape), rng.choice(pool, shape))


def stable_order(host, axis, descending):
    if not descending:
        return np.argsort(host, axis, stable=True)
    return host.shape[axis] - 1 - np.flip(np.argsort(np.flip(host, axis), axis, stable=True), axis)


def check(host, axis=-1, descending=False, tensor=None):
    x = mw.asarray(host) if tensor is None else tensor
    order = stable_order(host, axis, descending)
    indices = mw.argsort(x, axis=axis, descending=descending).numpy()
    assert_array_equal(indices, order.astype(np.int32), strict=True)
    values, expected = (
        mw.sort(x, axis=axis, descending=descending).numpy(),
        np.take_along_axis(host, order, axis),
    )
    assert_array_equal(values, expected, strict=True)
    if host.itemsize >= 4:  # The sign of each zero and the payload of each NaN are kept.
        assert values.tobytes() == expected.tobytes()


@given(shape=hnp.array_shapes(max_dims=4, min_side=0, max_side=9), descending=st.booleans(), data=st.data())
def test_any_axis_of_any_shape_matches_numpy(interpreter, shape, descending, data):
    check(keys(shape), data.draw(st.integers(-len(shape), len(shape) - 1)), descending)


def test_every_plan_on_every_driver(driver):
    for host in map(keys, PLANS):
        assert_array_equal(mw.argsort(host).numpy(), stable_order(host, -1, False))


def test_lengths_around_every_plan_and_tile(interpreter):
    for length in (1, 64, 65, 512, 513, 1023, 1024, 1025, 2047, 2048, 2049, 4097):
        check(keys((2100 // length + 1, length)), descending=length % 2)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_integers_in_both_directions(interpreter, dtype):
    for shape in PLANS:
        check(keys(shape, dtype))
        check(keys(shape, dtype), descending=True)


@pytest.mark.parametrize("dtype", [np.bool_, np.uint8, np.float16, np.int64, np.float64])
def test_narrow_and_wide_types_need_no_feature(driver, dtype):
    check(keys((30, 61), dtype))
    check(keys((61, 30), dtype), axis=0, descending=True)


def test_wide_keys_that_differ_only_in_their_low_words(interpreter):
    steps = np.random.default_rng(0).integers(-(2**32), 2**32, 60)
    check(steps)
    check(np.sign(steps) * (1 + np.abs(steps) * 2.0**-52))


def test_nan_is_last_and_equal_keys_keep_their_order(native):
    x = mw.asarray([1.0, np.nan, -0.0, 1.0, -np.inf, 0.0])
    assert mw.argsort(x).tolist() == [4, 2, 5, 0, 3, 1]
    assert mw.argsort(x, descending=True).tolist() == [1, 0, 3, 2, 5, 4]


def test_equal_sorted_and_reversed_rows(interpreter):
    rising = np.arange(5000, dtype=np.float32)
    host = np.stack([np.full_like(rising, np.nan), rising, rising[::-1]])
    check(host)
    check(host[:, :1000])


def test_a_long_row(native):
    host = keys(300_001)
    assert mw.sort(host).numpy().tobytes() == np.sort(host, stable=True).tobytes()


def test_views_are_sorted_and_left_unchanged(interpreter):
    host = keys((3, 2501))
    x = mw.asarray(host)
    for view in (lambda a: a[1:], lambda a: a[::-1, 3::5], lambda a: a.T, lambda a: a[1, 5:50]):
        check(view(host), tensor=view(x))
        check(view(host), 0, tensor=view(x))
    assert x.numpy().tobytes() == host.tobytes()


def test_no_axis_flattens(interpreter):
    assert mw.sort([[3, 1], [2, 0]], axis=None).tolist() == [0, 1, 2, 3]
    assert mw.argsort(7, axis=None).tolist() == [0]


def test_a_bad_axis_is_named(interpreter):
    with pytest.raises(mw.ShapeError, match=r"argsort: axis 1 .*\(3,\)"):
        mw.argsort([1, 2, 3], axis=1)
    with pytest.raises(mw.ShapeError, match="no axes"):
        mw.sort(1.0)


def test_each_replay_sorts_the_values_of_its_time(interpreter):
    host = keys((2, 3000))
    x = mw.asarray(host[0])
    with mw.capture() as graph:
        values, picked = mw.sort(x), mw.take(x, mw.argsort(x))
    for row in host:
        x[:] = row
        graph.replay()
        assert values.numpy().tobytes() == picked.numpy().tobytes() == np.sort(row, stable=True).tobytes()


def test_every_plan_is_clean_under_the_sanitizer():
    with sanitized():
        for shape in PLANS:
            check(keys(shape))
        check(keys(4200))
        check(keys(50, np.float64))


@pytest.mark.parametrize("limits", [WEBGPU_DEFAULTS, LARGE_WORKGROUP_MEMORY])
def test_the_tiles_of_a_gpu_fit_its_limits(limits):
    with limited(limits):
        for shape in ((5, 1000), (2, 4096), (1, 8193)):
            check(keys(shape))


@pytest.mark.parametrize("max_tile_pairs", [0, 1000])
def test_tensors_larger_than_a_binding(monkeypatch, max_tile_pairs):
    monkeypatch.setattr(plans, "GPU_TUNING", plans.GPU_TUNING._replace(max_tile_pairs=max_tile_pairs))
    # Other limits make another device, which has no plans yet.
    with limited(dataclasses.replace(SMALL_BINDINGS, max_uniform_buffers=12 + max_tile_pairs)):
        for shape in ((1300, 9), (23, 500), (4, 4200), (2, 10_001)):
            host = keys(shape)
            check(host[1:], tensor=mw.asarray(host)[1:])
        check(keys((200, 30), np.int64))


def test_every_plan_on_the_metal_backend():
    with mw.use(shared_stand_in()):
        for shape in PLANS:
            host = keys(shape)
            assert_array_equal(mw.argsort(host).numpy(), stable_order(host, -1, False))


def test_complex_numbers_go_by_their_real_parts_with_nan_last(interpreter):
    parts = [1, np.nan, -2, 1]
    host = np.array([complex(real, imaginary) for real in parts for imaginary in parts], np.complex64)
    assert_array_equal(mw.argsort(host).numpy(), np.argsort(host, kind="stable"))


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.uint16, np.uint64])
def test_the_other_integer_types_sort_over_their_whole_range(interpreter, dtype):
    limits = np.iinfo(dtype)
    check(np.random.default_rng(0).integers(limits.min, limits.max, (2, 50), dtype, endpoint=True))


def test_lexsort_and_partition_match_numpy(interpreter):
    columns = np.random.default_rng(0).integers(0, 3, (3, 20, 2)).astype(np.int32)
    assert_array_equal(mw.lexsort(columns, axis=0).numpy(), np.lexsort(columns, axis=0))
    host = keys(30, np.int32)
    assert mw.partition(host, 7)[7] == np.partition(host, 7)[7] == host[mw.argpartition(host, -23)[7]]
    with pytest.raises(IndexError, match="partition: index 30"):
        mw.partition(host, 30)
