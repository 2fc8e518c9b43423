import numpy as np
import pytest

from metalwgsl.host.conversion import BadNumber, Mismatch, convert


@pytest.mark.parametrize(
    ("values", "dtype", "floats", "expected"),
    [
        (np.float32([2, -3]), np.int32, "whole", [2, -3]),
        (np.float64([2.9, -0.9]), np.uint32, "truncate", [2, 0]),
        (np.float64([0, 0.5, 7]), np.bool, "truncate", [False, True, True]),
        (np.array([2**64 - 1, 2.0], object), np.uint64, "whole", [2**64 - 1, 2]),
        (np.float64([np.inf, 0.1]), np.float16, "refuse", [np.inf, 0.0999755859375]),
        (np.array([True, False]), np.int32, "refuse", [1, 0]),
    ],
)
def test_numbers_that_fit_are_converted(values, dtype, floats, expected):
    result = convert(values, np.dtype(dtype), floats)
    assert (result.dtype, result.tolist()) == (dtype, expected)


@pytest.mark.parametrize(
    ("values", "dtype", "floats", "reason"),
    [
        (np.float64([1, 2.5]), np.int32, "whole", "not a whole number"),
        (np.float64([1, np.nan]), np.int32, "whole", "not a whole number"),
        (np.float64([1, np.nan]), np.int32, "truncate", "out of range"),
        (np.float32([1, 2**31]), np.int32, "whole", "out of range"),
        (np.float64([1, 2**63]), np.int64, "truncate", "out of range"),
        (np.int64([1, -1]), np.uint32, "whole", "out of range"),
        (np.int64([1, 2]), np.bool, "whole", "out of range"),
        (np.float64([np.inf, 1e39]), np.float32, "whole", "out of range"),
        (np.array([1, 10**400], object), np.float64, "whole", "out of range"),
    ],
)
def test_the_number_that_does_not_fit_is_named(values, dtype, floats, reason):
    with pytest.raises(BadNumber, match=reason) as caught:
        convert(values, np.dtype(dtype), floats)
    assert caught.value.index == 1


def test_floats_can_be_refused_even_if_whole():
    with pytest.raises(Mismatch, match="Floats are never"):
        convert(np.float32([1]), np.dtype(np.uint32), "refuse")
