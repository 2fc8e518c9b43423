import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metalwgsl as mw
from metalwgsl.tensor.dtypes import can_compute
from tests.tensor.ops.reductions.references import check_softmax, sample, views

# Read once with vectors, read once without, read twice, and the same down columns.
LAYOUTS = [((8, 64), 1), ((8, 13), 1), ((8, 33_001), 1), ((13, 8), 0), ((4100, 8), 0)]


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_large_values_masks_and_undefined_rows(gpu, shape, axis):
    host = sample(shape, np.float32)
    rows = np.moveaxis(host, axis, 1)
    rows[0] += 1e4
    rows[1, [2, 5]] = np.finfo(np.float32).max, np.finfo(np.float32).min
    rows[2, :-2] = -np.inf
    rows[3] = np.finfo(np.float32).min
    rows[4] = -np.inf
    rows[5, 7] = np.nan
    rows[6, 1] = np.inf
    result = np.moveaxis(check_softmax(host, axis), axis, 1)
    assert not result[2, :-2].any()
    assert np.isnan(result).all(1).tolist() == [False] * 4 + [True] * 3 + [False]


def test_row_lengths_around_every_boundary(native):
    for length in (2**power + shift for power in (1, 2, 5, 10, 12, 15) for shift in (-1, 0, 1, 4)):
        check_softmax(sample((3, length), np.float32))


@settings(max_examples=15)
@given(data=st.data())
def test_any_axis_of_any_view(native, data):
    host, tensor = data.draw(views(np.float32))
    check_softmax(host, data.draw(st.integers(-host.ndim, host.ndim - 1)), tensor)


@pytest.mark.parametrize(
    ("dtype", "result", "rtol", "atol"),
    [
        ("float16", "float16", 2e-3, 1e-7),
        ("float64", "float64", 1e-12, 1e-300),
        ("int32", "float32", 1e-5, 1e-37),
    ],
)
def test_other_dtypes(gpu, dtype, result, rtol, atol):
    host = sample((2, 64), dtype) * (200 if dtype == "float64" else 1)
    if not can_compute(gpu, host.dtype):
        with pytest.raises(mw.UnsupportedError, match=r"softmax.*astype"):
            mw.softmax(host)
        return
    if dtype != "int32":
        host[0, 3] = -np.inf
    assert check_softmax(host, rtol=rtol, atol=atol).dtype == result


@pytest.mark.parametrize(("dtype", "rtol"), [("float16", 2e-3), ("float64", 1e-13)])
def test_other_dtypes_in_rows_that_are_read_twice(interpreter, dtype, rtol):
    host = sample((2, 40_000), dtype)
    host[1, 5] = np.nan
    check_softmax(host, rtol=rtol, atol=1e-7 if dtype == "float16" else 0)


def test_empty_tensors_and_one_number(gpu):
    for shape in (0, 3), (3, 0):
        assert mw.softmax(np.zeros(shape, np.float32)).shape == shape
    result = mw.softmax(mw.asarray(5.0))
    assert (result.shape, result.item()) == ((), 1)


@pytest.mark.parametrize("axis", [2, -3, None, (0, 1), 1.0])
def test_a_bad_axis_names_the_operation_and_the_shape(native, axis):
    with pytest.raises(mw.ShapeError, match=r"softmax: .*\(2, 3\)"):
        mw.softmax(sample((2, 3), np.float32), axis)


def test_a_row_that_fits_in_registers_takes_one_launch(native):
    tensor = mw.asarray(sample((2, 16384), np.float32))
    with mw.capture() as graph:
        result = mw.softmax(tensor)
    graph.replay()
    assert len(graph) == 1
    np.testing.assert_allclose(result.numpy().sum(1), 1, rtol=1e-5)
