"""Operands whose products are exact, so that results can be compared with NumPy's for equality."""

import numpy as np

import metalwgsl as mw


def whole_numbers(shape, dtype=np.float32, seed=0):
    low = 0 if np.dtype(dtype).kind in "ub" else -4
    return np.random.default_rng([seed, *shape]).integers(low, 5, shape).astype(dtype)


def on_device(host, order="C"):
    """With the order "T", it is a transposed view of memory that holds each matrix by columns."""
    return mw.asarray(host) if order == "C" else mw.asarray(np.swapaxes(host, -1, -2)).mT


def assert_same(tensor, expected):
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


def check_product(left_shape, right_shape, orders="CC", dtype=np.float32):
    left, right = whole_numbers(left_shape, dtype), whole_numbers(right_shape, dtype, seed=1)
    assert_same(on_device(left, orders[0]) @ on_device(right, orders[1]), np.asarray(left @ right))
