import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.limited import SMALL_BINDINGS, limited
from tests.tensor.sanitized import sanitized

WIDTHS = [np.bool_, np.float16, np.float32, np.int64]


def values(shape, dtype=np.float32):
    numbers = np.random.default_rng(0).integers(-2000, 2000, shape)
    return np.asarray(numbers > 0 if dtype == np.bool_ else numbers, dtype)


def indices(shape, side, dtype=np.int32):
    least = -side if np.dtype(dtype).kind == "i" else 0
    return np.asarray(np.random.default_rng(1).integers(least, side, shape), dtype)


def check(name, host, picks, axis, tensor=None):
    result = getattr(mw, name)(mw.asarray(host) if tensor is None else tensor, mw.asarray(picks), axis=axis)
    assert_array_equal(result.numpy(), getattr(np, name)(host, picks, axis), strict=True)


@given(shape=hnp.array_shapes(), picked=hnp.array_shapes(min_dims=0, max_dims=2, min_side=0), data=st.data())
def test_take_matches_numpy(interpreter, shape, picked, data):
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    host = values(shape)
    check("take", host, indices(picked, host.size if axis is None else shape[axis]), axis)


@given(shape=hnp.array_shapes(), count=st.integers(0, 5), data=st.data())
def test_take_along_axis_broadcasts_both_ways(interpreter, shape, count, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    picked = [data.draw(st.sampled_from([1, side if side > 1 else 3])) for side in shape]
    picked[axis] = count
    check("take_along_axis", values(shape), indices(picked, shape[axis]), axis)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_strided_elements_of_every_width_need_no_feature(gpu, dtype):
    host = values((9, 41), dtype)
    for count in (1, 255, 257):
        check("take", host[::-2, 1:], indices(count, 40), 1, mw.asarray(host)[::-2, 1:])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int64])
def test_indices_of_every_integer_type(gpu, dtype):
    check("take", values(200), indices(1025, 200, dtype), 0)


def test_strided_indices(interpreter):
    host, picks = values((6, 5)), indices((11, 6), 5)
    result = mw.take_along_axis(host, mw.asarray(picks).T[:, :0:-2])
    assert_array_equal(result.numpy(), np.take_along_axis(host, picks.T[:, :0:-2], -1))


def test_host_indices_of_any_kind(interpreter):
    host = values(300)
    for picks in (-1, [], [[0, -300], [299, 5]], np.int8([-128, 127]), np.uint64([7]), range(3)):
        assert_array_equal(mw.take(host, picks).numpy(), host[np.asarray(picks, int)], strict=True)


@pytest.mark.parametrize(
    ("index", "dtype"),
    [(5, "i4"), (-6, "i4"), (-(2**31), "i4"), (2**32 - 1, "u4"), (2**32, "i8"), (-(2**32) - 1, "i8")],
)
def test_an_index_out_of_range_is_named_or_clipped(gpu, index, dtype):
    host, picks = values((2, 5)), np.array([1] * 2000 + [index], dtype)
    for given_indices in (mw.asarray(picks), picks):
        with pytest.raises(IndexError, match=rf"take: index {index} .* axis 1 of shape \(2, 5\)") as caught:
            mw.take(host, given_indices, axis=1)
        assert isinstance(caught.value, mw.ShapeError)
        clipped = mw.take(host, given_indices, axis=1, mode="clip")
        assert_array_equal(clipped.numpy(), np.take(host, picks.astype(np.int64), 1, mode="clip"))


def test_each_replay_checks_its_indices(gpu):
    x, picks = mw.asarray([10, 20, 30]), mw.asarray([3, 3])
    with mw.capture() as graph:
        result = mw.take(x, picks)
    with mw.capture() as outer:
        graph.replay()
    for replayed in (graph, outer):
        picks.fill(3)
        with pytest.raises(IndexError, match="index 3 "):
            replayed.replay()
        picks.fill(-1)
        replayed.replay()
        assert result.tolist() == [30, 30]


def test_bad_arguments_are_named(native):
    x = mw.asarray(values((2, 3)))
    for picks in ([0.5], mw.asarray([1.0]), mw.asarray([True]), "ab"):
        with pytest.raises(mw.DTypeError, match=r"take: .*indices"):
            mw.take(x, picks)
    for picks in ([0], [[0]] * 3):
        with pytest.raises(mw.ShapeError, match=r"take_along_axis: indices of shape .* shape \(2, 3\)"):
            mw.take_along_axis(x, picks)
    with pytest.raises(mw.ShapeError, match="take: axis 2"):
        mw.take(x, [0], axis=2)
    with pytest.raises(mw.ShapeError, match="reflect"):
        mw.take(x, [0], mode="reflect")
    for picks in ([0], mw.asarray([0])):
        with pytest.raises(IndexError, match="empty"):
            mw.take(x[:0], picks, axis=0, mode="clip")
    with pytest.raises(mw.BindingError, match="Move one"):
        mw.take(x, mw.asarray([0], backend="interpreter"))


def test_every_width_is_clean_under_the_sanitizer():
    with sanitized():
        for dtype in WIDTHS:
            check("take", values((7, 33), dtype), indices(301, 7), 0)
        with pytest.raises(IndexError):
            mw.take(values(5), mw.asarray([9, -9, 1 << 30]))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_tensors_larger_than_a_binding(dtype):
    size = 90_001 // np.dtype(dtype).itemsize
    with limited(SMALL_BINDINGS):
        host = values(size, dtype)
        check("take", host[:2:-1], indices(size // 2, size - 3), 0, mw.asarray(host)[:2:-1])
        check("take_along_axis", values((size // 7, 7), dtype), indices((size // 7, 5), 7), 1)
        with pytest.raises(IndexError, match=f"index {size} "):
            mw.take(host, mw.asarray(np.arange(size + 1, dtype=np.int32)))


def test_the_metal_backend_picks_and_reports():
    with mw.use(shared_stand_in()):
        check("take", values((7, 33), np.float16), indices(30, 7), 0)
        with pytest.raises(IndexError, match="index 5 "):
            mw.take(values(5), mw.asarray([5]))
