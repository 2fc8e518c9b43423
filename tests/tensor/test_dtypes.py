"""Conversion, promotion, and the refusal to narrow."""

import itertools

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import DTYPES, assert_equal, computes, sample
from tests.tensor.sanitized import sanitized


def hard_values(dtype):
    """Ties, subnormals, extremes and random bits."""
    rng = np.random.default_rng(0)
    if dtype == mw.bool:
        return sample(9, dtype)
    if dtype == mw.float16:
        return np.arange(1 << 16, dtype=np.uint16).view(dtype)
    noise = np.frombuffer(rng.bytes(800 * dtype.itemsize), dtype)
    if dtype.kind != "f":
        ties = np.array([0, 1, -1, 2049, 65519, 65520, 2**24 + 1, 2**24 + 3, 2**53 + 1, 2**53 + 3, -(2**63)])
        shifted = noise >> rng.integers(0, 8 * dtype.itemsize, noise.size).astype(dtype)
        return np.concatenate([noise, shifted, ties.astype(dtype)])
    ties = np.array([1 + 2.0**-11, 1 + 3 * 2.0**-11, 1 + 2.0**-24, 65520, 2.0**-25, 3 * 2.0**-25, 255.5])
    spread = rng.normal(size=800) * 2 ** rng.uniform(-28, 64, 800)
    near = [ties, ties * (1 + 2.0**-40), ties * (1 - 2.0**-40), spread, [0, -0.0, np.inf, -np.inf, np.nan]]
    values = np.concatenate([noise, np.concatenate(near).astype(dtype)])
    return values[~((abs(values) < 2.0**-126) & (values != 0))]  # A GPU may flush these to zero.


def check_conversions(source):
    with np.errstate(all="ignore"):
        values = hard_values(source)
        tensor = mw.asarray(values)
        convert = mw.fuse(lambda x, targets: [x.astype(target) for target in targets])
        targets = [dtype for dtype in DTYPES if dtype != source]
        for target, result in zip(targets, convert(tensor, targets), strict=True):
            defined = np.ones(values.shape, bool)
            if source.kind == "f" and target.kind in "iu":
                wide = values.astype(np.float64)
                defined = (wide > np.iinfo(target).min - 1) & (wide < np.iinfo(target).max)
            actual, expected = result.numpy()[defined], values.astype(target)[defined]
            np.testing.assert_array_equal(actual, expected, err_msg=str(target), strict=True)
            assert (np.signbit(actual) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_astype_matches_numpy_for_every_pair_on_every_adapter(driver, source):
    check_conversions(source)


@pytest.mark.parametrize("source", [mw.bool, mw.float16, mw.float32, mw.int64], ids=str)
def test_astype_of_a_transposed_view_matches_numpy_for_every_width(native, source):
    # Whole vectors let every type go through tiles, and ragged sides only those of a word or more.
    for shape, targets in ((36, 20), DTYPES), ((61, 30), [mw.uint32, mw.float64]):
        values = sample(shape, source)
        convert = mw.fuse(lambda x, targets: [x.astype(target) for target in targets])
        for first in range(0, len(targets), 4):
            some = targets[first : first + 4]
            for target, result in zip(some, convert(mw.asarray(values).T, some), strict=True):
                assert_equal(result, values.T.astype(target), str(target))


def test_conversions_are_clean_under_the_sanitizer_with_and_without_features(featureless):
    for source in DTYPES:
        check_conversions(source)
        with sanitized():
            check_conversions(source)


@pytest.mark.parametrize("dtype", [mw.uint8, mw.int64, mw.float16, mw.float64], ids=str)
def test_optional_types_can_be_created_filled_and_read_everywhere(gpu, dtype):
    x = mw.full((3, 5), 7, dtype)
    x[1].fill(2)
    assert_equal(x.T, np.array([[7, 2, 7]] * 5, dtype))
    assert_equal(mw.arange(3, 9, dtype=dtype), np.arange(3, 9, dtype=dtype))
    if not computes(gpu, dtype):
        with pytest.raises(mw.UnsupportedError, match=r"multiply would compute in .*\.astype\(mw\."):
            x * x


def test_promotion_between_tensors_is_numpys(interpreter):
    for first, second in itertools.combinations(DTYPES, 2):
        a, b = sample(3, first), sample(3, second, 1)
        assert_equal(mw.asarray(a) * mw.asarray(b), a * b)


@pytest.mark.parametrize(
    ("dtype", "number", "expected"),
    [
        (mw.float16, 2.5, mw.float16),
        (mw.float32, np.float64(2.5), mw.float32),
        (mw.float32, [1, 2], mw.float32),
        (mw.float64, 0.1, mw.float64),
        (mw.uint8, 2, mw.uint8),
        (mw.uint32, 2**32 - 1, mw.uint32),
        (mw.int32, True, mw.int32),
        (mw.int32, 2.5, mw.float32),
        (mw.int64, 2**40, mw.int64),
        (mw.int64, 2.5, mw.float64),
        (mw.bool, 2, mw.int32),
        (mw.bool, True, mw.bool),
    ],
)
def test_a_number_takes_the_tensors_dtype_unless_it_is_of_a_higher_kind(interpreter, dtype, number, expected):
    assert_equal(number * mw.ones(2, dtype), np.broadcast_to(np.array(number, expected), 2))


def test_integers_divide_into_floats(interpreter):
    assert_equal(mw.arange(3) / 2, np.float32([0, 0.5, 1]))
    assert_equal(mw.arange(3, dtype=mw.int64) / 2, np.float64([0, 0.5, 1]))
    assert_equal(mw.add(1, 2.5), np.array(3.5, np.float32))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: mw.arange(3).__iadd__(0.5), "result is float32.*int32 target"),
        (lambda: mw.add(mw.ones(3, mw.float64), 1, out=mw.empty(3, mw.int64)), "result is float64"),
        (lambda: mw.arange(3).__setitem__(..., mw.ones(3)), "result is float32"),
        (lambda: mw.arange(3).__setitem__(0, 2.5), "int32 cannot hold 2.5"),
        (lambda: mw.arange(3).__setitem__(..., [0.5, 1, 2]), "0.5, which is not a whole number"),
        (lambda: mw.arange(3) + 2**31, "2147483648 is out of range for int32"),
        (lambda: mw.ones(3, mw.uint32) * -1, "-1 is out of range for uint32"),
        (lambda: mw.ones(3) * 1e39, "out of range for float32"),
        (lambda: mw.full(3, 70000, mw.float16), "out of range for float16"),
        (lambda: mw.full(3, 256, mw.uint8), "out of range for uint8"),
        (lambda: mw.arange(300, dtype=mw.uint8), "299 is out of range for uint8"),
        (lambda: mw.asarray([1e39]), "out of range for float32"),
        (lambda: mw.asarray([2**63]), "out of range for int64"),
        (lambda: mw.asarray([300], mw.uint8), "out of range for uint8"),
        (lambda: mw.asarray(np.int64([2**40]), mw.int32), "out of range for int32"),
        (lambda: mw.asarray(np.float64([1e39]), mw.float32), "out of range for float32"),
        (lambda: mw.arange(2**63, 2**63 + 2), "out of range for int64"),
        (lambda: mw.from_dlpack([1]), "list does not support DLPack"),
        (lambda: mw.asarray([1], "datetime64[s]"), "cannot hold datetime64.*dtype=mw.int32"),
        (lambda: mw.asarray([1j], mw.float32), "real numbers"),
        (lambda: mw.asarray([[1], [1, 2]]), "not a regular array"),
        (lambda: mw.zeros(2, 3), "not a data type"),
        (lambda: mw.ones(3) & 1, "bitwise_and takes integers"),
        (lambda: -mw.ones(3, mw.bool), "negative does not take bool"),
        (lambda: mw.arange(3) ** -1, "exponent as -1.0"),
        (lambda: mw.add(mw.ones(3), "1"), "add takes tensors"),
        (lambda: mw.add(mw.ones(3), 1, out=np.ones(3)), "`out` must be a Tensor"),
    ],
)
def test_nothing_narrows_silently(interpreter, mistake, message):
    with pytest.raises(mw.DTypeError, match=message):
        mistake()


def test_a_number_out_of_range_is_an_overflow_as_in_numpy(interpreter):
    with pytest.raises(OverflowError):
        mw.ones(3, mw.uint8) + 300


def test_a_whole_float_is_assigned_to_integers_alone_or_in_a_list(interpreter):
    tensor = mw.full(3, 2.0, mw.int32)
    tensor[1:] = [3.0, -4.0]
    assert tensor.tolist() == [2, 3, -4]
