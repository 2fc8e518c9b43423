import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_equal, sample
from tests.tensor.limited import SMALL_BINDINGS, WEBGPU_DEFAULTS, limited


def picks(count, side):
    return np.random.default_rng(2).integers(-side, side, count).astype(np.int32)


def check(name, host, key, *values):
    """Through NumPy's own ufunc. The numbers are whole, so the order of a sum does not show."""
    x, ufunc = mw.asarray(host), getattr(np, name)
    ufunc.at(x, mw.asarray(key) if isinstance(key, np.ndarray) else key, *map(mw.asarray, values))
    ufunc.at(host, key, *values)
    assert_equal(x, host, name)


def test_numpys_add_at_changes_the_tensor(gpu):
    x = mw.zeros(3)
    np.add.at(x, [0, 0, 2], 1)
    assert x.tolist() == [2, 0, 1]


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize(("side", "count"), [(5, 300), (7, 40_000), (20_000, 40_000)])
def test_sums_of_many_duplicates(native, dtype, side, count):
    check("add", sample(side, dtype), picks(count, side), sample(count, dtype, 1))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
@pytest.mark.parametrize(
    "name", ["add", "subtract", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor"]
)
def test_every_atomic_is_clean_under_the_sanitizer(name, dtype):
    with limited(WEBGPU_DEFAULTS):
        for count in (40, 33_000):
            check(
                name,
                (sample(50, np.int32) - 50).astype(dtype),
                picks(count, 50),
                (sample(count, np.int32, 1) - 70).astype(dtype),
            )


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("add", "f8"),
        ("add", "c8"),
        ("add", "u1"),
        ("add", "i8"),
        ("multiply", "i4"),
        ("logical_or", "?"),
        ("remainder", "i4"),
        ("floor_divide", "i4"),
    ],
)
def test_functions_with_no_atomic_apply_each_duplicate_in_turn(interpreter, name, dtype):
    host = (sample((3, 6, 2), np.int64) * 10007).astype(dtype)
    check(name, host, np.s_[:, picks((4, 5), 6)], (sample((4, 5, 2), np.int32, 1) % 7 + 1).astype(dtype))


def test_any_subscript_and_functions_of_one_argument(interpreter):
    host = sample((4, 5))
    for key in (np.s_[[0, 3, 0, 0], [1, 1, 1, 1]], np.s_[1:, 2], np.s_[host > 50], np.s_[[]], np.s_[2, 2]):
        check("negative", host, key)
        check("add", host, key, np.float32(2))


def test_values_of_a_wider_type_keep_their_meaning(interpreter):
    check("maximum", np.int8([10, 10]), [0, 0, 1], np.int32([-200, 5, 20]))
    check("logical_and", np.int32([1, 1]), [0, 0, 1], np.float32([0.5, 0.5, 0]))


def test_nan_wins_a_maximum(gpu):
    with np.errstate(invalid="ignore"):
        check(
            "maximum", np.float32([1, np.nan, 5]), np.int32([0, 0, 1, 2, 0]), np.float32([2, np.nan, 9, 4, 3])
        )


def test_rows_larger_than_a_binding_are_each_added_once():
    with limited(SMALL_BINDINGS):
        check("add", sample((3000, 7), np.int32), picks(4000, 3000), sample((4000, 7), np.int32, 1))


@pytest.mark.parametrize(
    "indices", [picks(20_000, 3001), np.arange(20_000, dtype=np.int32) // 7], ids=["random", "in order"]
)
def test_a_goal_larger_than_the_cache_gets_each_value_once(monkeypatch, indices):
    monkeypatch.setattr("metalwgsl.tensor.ops.scatters.plans.SWEEP_BYTES", 5000)
    with limited(WEBGPU_DEFAULTS):
        check("add", sample(3001, np.int32), indices, sample(20_000, np.int32, 1))


def test_floats_are_tallied_in_workgroups_with_no_finding():
    with limited(WEBGPU_DEFAULTS):
        check("add", sample(500), picks(33_000, 500), sample(33_000, seed=1))


def test_numpys_methods_that_change_a_tensor(interpreter):
    host = sample((3, 4))
    x = mw.asarray(host)
    for array in (x, host):
        array.put([0, 5], [70, -1])
        array[::-1].sort(axis=0)
    assert_equal(x, host)


def test_bad_updates_change_nothing(interpreter):
    x = mw.zeros(3, mw.int32)
    with pytest.raises(mw.DTypeError):
        mw.add.at(x, [0], 0.5)
    with pytest.raises(IndexError, match="index 3 "):
        mw.add.at(x, mw.asarray([0, 3]), 1)
    with pytest.raises(mw.ShapeError, match=r"add\.at"):
        mw.add.at(x, [0, 1], [1, 2, 3])
    with pytest.raises(mw.DTypeError, match="in place"):
        mw.add.at(np.zeros(3), [0], 1)
    assert not x.any()


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("put", ([0, -1, 5, 0], [7, 8, 9])),
        ("put", ([50, -3], 7, "clip")),
        ("put", ([50, -3], [7, 8], "wrap")),
        ("put_along_axis", (np.array([[1, 0, 1]]), [7, 8, 9], 0)),
        ("put_along_axis", (np.array([[2, 2], [0, -1], [1, 1], [0, 0]]), [7, 8], 1)),
        ("putmask", (sample((4, 3)) > 50, [7, 8, 9, 10, 11])),
        ("place", (sample((4, 3)) > 50, [7, 8])),
    ],
)
def test_the_put_family_writes_through_views(interpreter, name, arguments):
    for shape, view in (((4, 3), np.s_[...]), ((4, 6), np.s_[::-1, ::2])):
        host = sample(shape)
        x = mw.asarray(host)
        getattr(mw, name)(x[view], *arguments)
        getattr(np, name)(host[view], *arguments)
        assert_equal(x, host)
