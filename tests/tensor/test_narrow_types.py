"""The short integers, uint64 and bfloat16: their conversions, their arithmetic, and matmul on them."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_equal, computes, sample

INTEGERS = [mw.int8, mw.int16, mw.uint16, mw.uint64]
BINARY = "add subtract multiply floor_divide remainder maximum less left_shift right_shift bitwise_xor"

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def extremes(dtype):
    info = np.iinfo(dtype)
    return np.array([info.min, info.min + 1, info.max // 2 + 1, info.max - 1, info.max, 0, 1, 2, 7], dtype)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_arithmetic_wraps_as_numpys_does_at_every_step(gpu, dtype):
    if not computes(gpu, dtype):
        with pytest.raises(mw.UnsupportedError, match="i64"):
            mw.ones(2, dtype) + 1
        return
    a, b = (side.ravel() for side in np.meshgrid(extremes(dtype), extremes(dtype)))

    def results(np, a, b):
        pairs = [getattr(np, name)(a, b) for name in BINARY.split()]
        return [*pairs, (a * b + 3) // 2, abs(a) > 5, -a, ~a, a.max(), a.min(), a.sum(dtype=dtype)]

    for index, pair in enumerate(
        zip(results(mw, mw.asarray(a), mw.asarray(b)), results(np, a, b), strict=True)
    ):
        assert_equal(pair[0], np.asarray(pair[1]), f"result {index}")


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_convert_on_every_adapter(gpu, dtype):
    values, small = extremes(dtype), sample(9, dtype)
    x, others = (
        mw.asarray(values),
        [mw.bool, mw.int8, mw.int32, mw.int64, mw.float32, mw.float64, mw.complex64],
    )
    for result in [x[::-1].astype(other) for other in others]:
        assert_equal(result, values[::-1].astype(result.dtype))
    for result in [mw.asarray(small.astype(other)).astype(dtype) for other in others[1:-1]]:
        assert_equal(result, small)


def test_complex_numbers_change_precision_on_every_adapter(gpu):
    values = np.array([0, 1 / 3 - 2j, 1e-3j, np.inf])
    single = mw.asarray(values)[::-1].astype(mw.complex64)
    assert_equal(single, values[::-1].astype(np.complex64))
    assert_equal(single.astype(mw.complex128), values[::-1].astype(np.complex64).astype(complex))
    assert_equal(single.astype(bool), values[::-1] != 0)


def test_bfloat16_rounds_to_even_and_computes_in_float32(gpu):
    values = np.float32([1 + 2**-8, 1 + 3 * 2**-8, -1.2345, 3.4e38, np.inf, np.nan, 0, 300])
    rounded = values.astype(mw.bfloat16)
    x = mw.asarray(values).astype(mw.bfloat16)
    assert x.dtype == mw.concat([x, x]).dtype == mw.asarray(rounded).dtype == mw.bfloat16
    assert_equal(x * 2, rounded.astype(np.float32) * 2)
    assert_equal(x[-2:].astype(mw.int32), np.int32([0, 300]))
    x[3:] = 0.5
    x[:3] = [1, 2, 3]
    assert_equal(x.sum(), np.array(8.5, np.float32))


@pytest.mark.parametrize(
    ("name", "shape"),
    [("bfloat16", (3, 5, 1)), ("float16", (4, 1024, 128)), ("bfloat16", (40, 66, 36))],
    ids=str,
)
def test_matmul_reads_half_floats_where_they_lie(driver, name, shape):
    rows, depth, columns = shape
    a, b = sample((rows, depth)), sample((depth, columns), seed=1) % 8
    left, right = mw.asarray(a), mw.asarray(b, name)
    turned = mw.asarray(b.T, name).T
    for factor in right, turned:
        with mw.profile() as profile:
            product = left @ factor
        assert {launch.name for launch in profile.launches} == {"matmul"}
        assert_equal(product, a @ b)
