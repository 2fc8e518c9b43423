import numpy as np
import pytest

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.comparing import assert_equal, assert_like_numpy, sample
from tests.tensor.limited import SMALL_BINDINGS, WEBGPU_DEFAULTS, limited

SPECIAL = [-np.inf, -1.5, -0.0, 0.0, 1e-3, 2, 2, np.inf, np.nan, -np.nan]


@pytest.mark.parametrize("size", [0, 1, 31, 8192, 8193, 70_001])
def test_nonzero_at_the_edges_of_words_and_tiles(gpu, size):
    for share in (0, 0.01, 0.5, 1):
        assert_like_numpy("nonzero", np.random.default_rng(0).random(size) < share)


def test_nonzero_of_a_view_ignores_its_neighbours(gpu):
    x = mw.ones(100, mw.bool)
    for part in (np.s_[16:21], np.s_[3:40], np.s_[::-3]):
        assert_equal(mw.flatnonzero(x[part]), np.arange(len(x[part]), dtype=np.int32))


@pytest.mark.parametrize("name", ["nonzero", "argwhere", "flatnonzero"])
def test_nonzero_of_any_shape_and_type(interpreter, name):
    for host in (
        sample((3, 1, 4)) % 2,
        np.float16(SPECIAL),
        np.complex64([0, 1j, 1]),
        np.zeros((2, 0), "i8"),
    ):
        assert_like_numpy(name, host)
    assert_like_numpy("argwhere", np.array(3))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i4", "u4", "i8", "u8"])
def test_searchsorted_follows_the_order_of_sort(gpu, dtype):
    if dtype[0] == "f":
        values = np.array(SPECIAL, dtype)
    else:
        limits = np.iinfo(dtype)
        values = np.array([limits.min, limits.min + 1, 0, 1, 7, 7, limits.max // 2 + 1, limits.max], dtype)
    for side in ("left", "right"):
        assert_like_numpy("searchsorted", np.sort(values)[1:-1], values, side=side)


@pytest.mark.parametrize("length", [0, 1, 2, 63, 64, 1000, 4096])
def test_searchsorted_in_lists_of_any_length(interpreter, length):
    keys = np.sort(np.random.default_rng(0).integers(0, 2000, length)).astype(np.int32)
    assert_like_numpy("searchsorted", keys, np.arange(-1, 2001, dtype=np.int32).reshape(2, -1))


@pytest.mark.parametrize(("length", "dtype"), [(1, "i4"), (16, "i4"), (17, "i4"), (4099, "f4"), (1000, "i8")])
def test_many_values_search_a_tree(gpu, length, dtype):
    keys = np.sort(np.random.default_rng(0).integers(-900, 900, length)).astype(dtype)
    for side in ("left", "right"):
        assert_like_numpy(
            "searchsorted", keys, np.resize(np.arange(-999, 999, dtype=dtype), 66_000), side=side
        )


def test_searchsorted_compares_in_a_type_that_holds_both(interpreter):
    assert_like_numpy("searchsorted", np.int32([1, 2**24, 2**24 + 1]), np.float32([1.5, 2**24]), side="right")
    assert_like_numpy("searchsorted", np.uint32([0, 2**32 - 1]), np.int32([-1, 5]))
    assert_like_numpy("searchsorted", np.float16([2048, 2050]), [2049, 70_000])
    assert_like_numpy("searchsorted", np.float64([0.1, 0.2]), 0.1)
    assert_like_numpy("searchsorted", np.int32([5, 1, 3]), [2, 4], sorter=[1, 2, 0])
    for bins in (np.int32([10, 50, 50, 80]), np.int32([80, 50, 10])):
        for right in (False, True):
            assert_like_numpy("digitize", np.int32([0, 10, 50, 60, 99]), bins, right=right)


@pytest.mark.parametrize("limits", [WEBGPU_DEFAULTS, SMALL_BINDINGS])
def test_the_sanitizer_finds_nothing_whatever_a_binding_holds(limits):
    with limited(limits):
        assert_like_numpy("flatnonzero", sample(90_001) > 70)
        assert_like_numpy("searchsorted", np.sort(sample(10_500)), sample(10_100, seed=1))
        assert_like_numpy("searchsorted", np.sort(sample(7001)), sample(66_000, seed=1))


def test_the_metal_backend_searches():
    with mw.use(shared_stand_in()):
        assert_like_numpy("searchsorted", np.sort(sample(100)), sample(9, seed=1))


def test_bad_arguments_are_named(interpreter):
    with pytest.raises(ValueError, match="no axes"):
        mw.nonzero(mw.asarray(1))
    with pytest.raises(mw.ShapeError, match="one axis"):
        mw.searchsorted(mw.zeros((2, 2)), 1)
    with pytest.raises(mw.ShapeError, match="left"):
        mw.searchsorted([1], 1, side="middle")
    with pytest.raises(mw.DispatchError, match="length depends on values"), mw.capture():
        mw.nonzero(mw.ones(3))
    with pytest.raises(mw.ShapeError, match="order"):
        mw.digitize([1], [1, 3, 2])
