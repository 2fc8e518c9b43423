"""Libraries that take any array of the standard. Each is compared with itself on NumPy's arrays."""

import einops.array_api as einops
import numpy as np
import pytest

import metalwgsl as mw
from tests.subprocesses import run_python
from tests.tensor.comparing import assert_equal, sample

# SciPy reads SCIPY_ARRAY_API when it is imported, so this needs a process of its own.
SCIENCE = """
import warnings
import scipy.special, sklearn
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from tests.tensor.limited import without_features

def results(x, y):
    pca, ridge = PCA(3, svd_solver="full").fit(x), Ridge(solver="svd").fit(x, y)
    by_covariance = PCA(2, svd_solver="covariance_eigh").fit_transform(x)
    fitted = [pca.components_, pca.explained_variance_, pca.transform(x), by_covariance]
    return [*fitted, ridge.coef_, ridge.predict(x), scipy.special.softmax(x, axis=1)]

warnings.filterwarnings("error", ".*copied to the host")
sklearn.set_config(array_api_dispatch=True)
x = np.random.default_rng(0).normal(size=(60, 5)).astype(np.float32) * np.float32([5, 4, 3, 2, 1])
y = x @ np.float32([1, -2, 0, 3, 0.5]) + 4
for backend in mw.init(), without_features():
    with mw.use(backend):
        for actual, expected in zip(results(mw.asarray(x), mw.asarray(y)), results(x, y), strict=True):
            assert isinstance(actual, mw.Tensor)
            np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-3, atol=1e-4, strict=True)
"""


def test_scikit_learn_and_scipy_compute_with_tensors():
    run_python(SCIENCE, {"SCIPY_ARRAY_API": "1"})


@pytest.mark.filterwarnings("error:.*copied to the host")
@pytest.mark.parametrize(
    "call",
    [
        lambda x: einops.rearrange(x, "b (h p) w -> b h (w p)", p=2),
        lambda x: einops.reduce(x, "b (h 2) (w 3) -> b h w", "max"),
        lambda x: einops.repeat(x, "b h w -> b (h 2) w c", c=3),
        lambda x: einops.pack([x, x[..., 0]], "b h *")[0],
    ],
)
def test_einops_rearranges_tensors(driver, call):
    values = sample((2, 4, 6))
    assert_equal(call(mw.asarray(values)), np.asarray(call(values)))
