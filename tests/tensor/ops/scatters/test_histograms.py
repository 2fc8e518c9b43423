import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_like_numpy, sample

POINTS = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)


@pytest.mark.parametrize(("size", "bins"), [(0, 1), (300, 9), (100_001, 256), (100_001, 70_000)])
def test_bincount_matches_numpy(gpu, size, bins):
    assert_like_numpy("bincount", np.random.default_rng(0).integers(0, bins, size), minlength=3)


def test_bincount_of_small_types_and_with_weights(interpreter):
    assert_like_numpy("bincount", sample(50, np.bool_))
    assert_like_numpy("bincount", sample(200, np.uint8), sample(200, np.float32, 1))
    assert_like_numpy("bincount", sample(200, np.uint8), sample(200, np.int32, 1))


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (POINTS, {}),
        (POINTS, {"bins": "auto"}),
        (POINTS, {"bins": 7, "range": (-1, 1), "density": True}),
        (POINTS[:, 0], {"bins": [-np.inf, 0, 0.1, np.inf], "weights": sample(500)}),
        (np.float32([0.1, 0.7, np.nan, np.inf]), {"bins": np.array([0, 0.1, 0.7])}),
        (np.float32([4, 4]), {}),
        (np.float32([]), {"bins": 3}),
        (sample(300, np.int32), {"bins": 33}),
        (sample(300, np.uint8), {"bins": [-5.5, 10, 300, 1e12]}),
        (np.int32([2**24, 2**24 + 1, 2**31 - 1]), {"bins": [0, 2**24 + 1, 2**31 - 1]}),
    ],
)
def test_each_value_falls_in_numpys_bin(interpreter, values, options):
    assert_like_numpy("histogram", values, **options)


def test_histograms_of_points(interpreter):
    assert_like_numpy("histogram2d", POINTS[:, 0], POINTS[:, 1], bins=(4, [-1, 0, 2]), density=True)
    assert_like_numpy("histogramdd", POINTS, bins=3, range=[(-2, 2)] * 3)
    assert_like_numpy("histogram_bin_edges", POINTS, 5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mw.bincount(mw.asarray([1, -1])), "negative"),
        (lambda: mw.bincount(mw.asarray([2**32])), "larger"),
        (lambda: mw.bincount(mw.asarray([0.5])), "integers"),
        (lambda: mw.bincount([1, 2], [1.0]), "weights"),
        (lambda: mw.histogram(mw.asarray([1, np.nan])), "not finite"),
        (lambda: mw.histogram(POINTS, [2, 1]), "increase"),
    ],
)
def test_bad_arguments_are_named(interpreter, call, message):
    with pytest.raises(mw.GpuError, match=message):
        call()
