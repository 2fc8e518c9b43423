"""Every elementwise function against NumPy, at the edges and over each type's whole range."""

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.tensor.ops.elementwise.catalogue import OPERATIONS
from tests.tensor.comparing import all_pairs, assert_close, assert_equal, computes, evaluate_all
from tests.tensor.sanitized import sanitized

ROUNDED = ["sqrt", "reciprocal", "square", "exp", "expm1", "sinh", "cosh", "tanh", "log", "log1p", "log2"]
ROUNDED += ["log10", "asinh", "acosh", "atanh", "asin", "acos", "atan", "sin", "cos", "tan"]
EXACT = ["abs", "negative", "positive", "sign", "floor", "ceil", "trunc", "round"]
TESTS = ["isnan", "isinf", "isfinite", "signbit", "logical_not"]
ARITHMETIC = ["add", "subtract", "multiply", "floor_divide", "remainder", "pow", "maximum", "minimum"]
FLOAT_PAIRS = ["divide", "copysign", "hypot", "atan2"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
LOGIC = ["logical_and", "logical_or", "logical_xor"]
BITS = ["bitwise_and", "bitwise_or", "bitwise_xor"]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
EDGES = [0.0, 1.0, 0.5, 2.0, 3.0, 2.5, 0.1, 7.0, 40.0, 41.0, 1e-8, 1e4, np.inf]
ULPS = 4
# The error of pow grows with the logarithm of its result, and so with the type's range.
POW_ULPS = {mw.float16: 1, mw.float32: 16, mw.float64: 128}


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def edges(dtype):
    return np.array([np.nan, *EDGES, *np.negative(EDGES)]).astype(dtype)


def whole_range(dtype):
    rng = np.random.default_rng(1)
    largest = np.log(float(np.finfo(dtype).max))
    sizes = [
        np.exp(rng.uniform(-0.95 * largest, 0.98 * largest, 400)),
        rng.uniform(0, 1, 200),
        rng.uniform(0, 30, 200),
        1 + rng.uniform(-1, 1, 100) ** 5,
        np.arange(1, 60) * np.pi / 2,
        largest + np.array([-0.5, -0.01, 0.01, 0.5, 1]),
    ]
    values = np.concatenate(sizes).astype(dtype)
    return np.concatenate([edges(dtype), values, -values])


def integer_edges(dtype):
    limits = np.iinfo(dtype)
    wanted = [0, 1, 2, 3, 7, 31, 32, 64, 200, -1, -2, -7, -200, limits.min, limits.max, limits.max // 3]
    return np.array([value for value in wanted if limits.min <= value <= limits.max], dtype)


def test_the_lists_here_cover_the_catalogue():
    here = ROUNDED + EXACT + TESTS + ARITHMETIC + FLOAT_PAIRS + COMPARISONS + LOGIC + BITS + SHIFTS
    elsewhere = ["logaddexp", "where", "clip", "bitwise_invert", "cube", "share", "conj", "erf"]
    assert {*here, *elsewhere} == set(OPERATIONS)


def check_unary_floats(dtype, rounded):
    values = whole_range(dtype)
    for name, result in evaluate_all(rounded + EXACT + TESTS, mw.asarray(values)).items():
        if name in TESTS:
            assert_equal(result, getattr(np, name)(values), name)
        else:
            expected = getattr(np, name)(values.astype(np.float64))
            assert_close(result, expected, ULPS * (name in ROUNDED), name, dtype=dtype)


def check_binary_floats(dtype):
    rng = np.random.default_rng(2)
    spread = rng.normal(size=(2, 500)) * 10 ** rng.uniform(-3, 3, (2, 500))
    a, b = np.concatenate([all_pairs(edges(dtype)), spread.astype(dtype)], axis=1)
    names = ARITHMETIC + FLOAT_PAIRS + ["logaddexp"] + COMPARISONS + LOGIC
    for name, result in evaluate_all(names, mw.asarray(a), mw.asarray(b)).items():
        expected = getattr(np, name)(a, b)
        if expected.dtype == bool or name in ("maximum", "minimum"):  # NumPy's max(0.0, -0.0) varies.
            assert_equal(result, expected, name)
        elif name == "logaddexp":
            np.testing.assert_allclose(result.numpy(), expected, *[4 * np.finfo(dtype).eps] * 2, strict=True)
        else:
            exact = name in ("add", "subtract", "multiply", "remainder", "copysign")
            ulps = 0 if exact else POW_ULPS[dtype] if name == "pow" else ULPS
            assert_close(result, expected, ulps, name, dtype=dtype)


def check_integers(dtype):
    a, b = all_pairs(integer_edges(dtype))
    names = ARITHMETIC + BITS + SHIFTS + ["less", "equal"]
    for name, result in evaluate_all(names, mw.asarray(a), mw.asarray(b)).items():
        if name == "pow":
            reciprocal = np.where((a == 1) | (a == -1), a ** (b % 2), 0)
            assert_equal(result, np.where(b < 0, reciprocal, a ** np.maximum(b, 0)), name)
        else:
            assert_equal(result, getattr(np, name)(a, b), name)
    names = ["abs", "negative", "sign", "square", "bitwise_invert", "signbit"]
    for name, result in evaluate_all(names, mw.asarray(a)).items():
        assert_equal(result, getattr(np, name)(a), name)


@pytest.mark.parametrize("dtype", [mw.float32, mw.float64], ids=str)
def test_unary_functions_of_floats_match_numpy(gpu, dtype):
    if computes(gpu, dtype):
        check_unary_floats(dtype, ROUNDED)
    else:
        with pytest.raises(mw.UnsupportedError, match=r"f64.*astype\(mw.float32\)"):
            mw.exp(mw.asarray(edges(dtype)))


@pytest.mark.parametrize("dtype", [mw.float32, mw.float64], ids=str)
def test_binary_functions_of_floats_match_numpy(gpu, dtype):
    if computes(gpu, dtype):
        check_binary_floats(dtype)
    else:
        with pytest.raises(mw.UnsupportedError, match="add would compute in float64"):
            mw.asarray(edges(dtype)) + 1


@pytest.mark.parametrize("dtype", [mw.int32, mw.uint32, mw.int64], ids=str)
def test_integer_functions_match_numpy(gpu, dtype):
    if computes(gpu, dtype):
        check_integers(dtype)
    else:
        with pytest.raises(mw.UnsupportedError, match=r"i64.*astype\(mw.int32\)"):
            -mw.asarray(integer_edges(dtype))


def test_every_library_is_clean_under_the_sanitizer_and_right_for_narrow_types():
    with sanitized():
        check_unary_floats(mw.float16, ROUNDED)
        check_binary_floats(mw.float16)
        check_integers(mw.int64)
        assert_close(
            mw.sin(mw.asarray(whole_range(mw.float64))),
            np.sin(whole_range(mw.float64)),
            ULPS,
            dtype=np.float64,
        )


def test_uint8_functions_match_numpy(native):
    check_integers(mw.uint8)


def test_float16_rounds_after_each_operation_as_numpy_does(native):
    a, b = np.random.default_rng(3).normal(size=(2, 999)).astype(np.float16) * 100
    assert_equal(mw.fuse(lambda a, b: (a * b + 0.1) - a)(mw.asarray(a), mw.asarray(b)), (a * b + 0.1) - a)


def test_functions_of_bool_match_numpy(gpu):
    a, b = all_pairs(np.array([False, True]))
    names = ["add", "multiply", "maximum", "minimum", "less", "equal", *LOGIC, *BITS]
    for name, result in evaluate_all(names, mw.asarray(a), mw.asarray(b)).items():
        assert_equal(result, getattr(np, name)(a, b), name)
    assert_equal(~mw.asarray(a), ~a)


def test_where_and_clip_keep_nan_and_broadcast(gpu):
    values = edges(np.float32)
    x, low = mw.asarray(values), np.float32([[-1], [np.nan], [5]])
    assert_equal(mw.where(x > 0, x, -1), np.where(values > 0, values, np.float32(-1)))
    assert_equal(mw.clip(x, low, 2), np.clip(values, low, 2))


def test_clip_takes_either_bound_alone(interpreter):
    x = mw.arange(5)
    assert mw.clip(x, min=2).tolist() == [2, 2, 2, 3, 4]
    assert mw.clip(x, max=2).tolist() == [0, 1, 2, 2, 2]
    assert mw.clip(x).tolist() == [0, 1, 2, 3, 4]


def test_results_that_should_be_whole_are_exact(gpu):
    whole = np.arange(1, 256, dtype=np.float32)
    exact = mw.fuse(lambda x: (x * 7 / 7, x / x, mw.sqrt(x * x), x**3, mw.log2(2 ** (x - 127.5 + 0.5))))
    for result, expected in zip(
        exact(whole[:-1]), (whole, whole**0, whole, whole**3, whole - 127), strict=True
    ):
        assert_equal(result, expected[:-1])
