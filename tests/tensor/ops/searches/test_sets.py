import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_like_numpy, sample

EVERYTHING = {"return_index": True, "return_inverse": True, "return_counts": True}
WITH_NANS = np.float32([2, np.nan, 0, 2, np.nan, -np.inf])


def test_unique_of_many_values(interpreter):
    assert_like_numpy("unique", sample((70, 50)), **EVERYTHING)


@pytest.mark.parametrize(
    "host",
    [
        WITH_NANS,
        np.float32([]),
        np.array(3),
        np.array([True, True]),
        np.complex64([1j, 1, 1j, 0]),
        np.uint64([2**63, 1, 1]),
    ],
    ids=str,
)
def test_the_unique_family_matches_numpy(interpreter, host):
    assert_like_numpy("unique", host)
    assert_like_numpy("unique", host, **EVERYTHING)
    expected = np.unique(host, equal_nan=False, **EVERYTHING)
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        for field, found in getattr(mw, name)(mw.asarray(host))._asdict().items():
            np.testing.assert_array_equal(
                found.numpy(), expected[["values", "indices", "inverse_indices", "counts"].index(field)]
            )
    np.testing.assert_array_equal(mw.unique_values(host).numpy(), expected[0], strict=True)


@pytest.mark.parametrize("axis", [0, -1])
def test_unique_slices(interpreter, axis):
    assert_like_numpy("unique", sample((9, 1, 3), np.int32).repeat(2, 2) % 2, axis=axis, **EVERYTHING)


@pytest.mark.parametrize("name", ["isin", "union1d", "intersect1d", "setdiff1d", "setxor1d"])
def test_sets_match_numpy(interpreter, name):
    for other in (sample(30, np.int32, 1), np.int32([]), np.float32([0.5, 85])):
        assert_like_numpy(name, sample((4, 9), np.int32), other)


@pytest.mark.parametrize("name", ["isin", "intersect1d", "setxor1d"])
def test_sets_of_complex_numbers(interpreter, name):
    assert_like_numpy(name, np.complex64([[1j, 1], [1 + 1j, 1j]]), np.complex64([2, 1j, 1 - 1j]))


def test_nan_is_in_no_set(gpu):
    assert_like_numpy("isin", WITH_NANS, np.float32([np.nan, -0.0]), invert=True)
