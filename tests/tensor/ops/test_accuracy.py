"""The accuracy of erf, and of the variance in one pass."""

import math

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import computes


def test_erf_is_right_to_a_few_units_in_the_last_place(gpu):
    values = np.concatenate([np.linspace(-7, 7, 561), [1e-20, np.inf, np.nan]])
    for dtype in [each for each in (mw.float32, mw.float64) if computes(gpu, each)]:
        expected = [math.erf(value) for value in values.astype(dtype)]
        ulps = 3 if dtype == mw.float32 else 30
        np.testing.assert_allclose(
            mw.erf(values.astype(dtype)).numpy(), expected, rtol=ulps * np.finfo(dtype).eps
        )


@pytest.mark.parametrize(("shape", "axis"), [((300_001,), None), ((700, 37), 0), ((5, 1000), 1)], ids=str)
def test_the_variance_survives_a_large_mean(driver, shape, axis):
    values = np.random.default_rng(0).normal(1e4, 1, shape).astype(np.float32)
    np.testing.assert_allclose(mw.var(values, axis).numpy(), values.astype(float).var(axis), rtol=1e-3)


def test_the_variance_of_too_few_or_of_what_is_not_finite_is_nan(gpu):
    rows = mw.asarray([[1, math.nan, 2], [math.inf, 0, 1], [1e30, 1e30, 1e30]])
    np.testing.assert_array_equal(rows.var(1).numpy(), [math.nan, math.nan, 0])
    assert math.isnan(mw.ones(1).var(ddof=1))
    assert math.isnan(mw.ones(0).std())
    assert mw.ones(1).var() == 0
