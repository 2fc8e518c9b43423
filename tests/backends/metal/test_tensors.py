"""Built-in operations, as MSL on the stand-in, against the wgpu backend."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import metalwgsl as mw
from tests.targets import open_target

RNG = np.random.default_rng(0)
FLOATS = RNG.normal(size=(37, 301)).astype(np.float32)
MASKED = np.where(RNG.random(FLOATS.shape) < 0.3, -np.inf, FLOATS).astype(np.float32)
INTEGERS = RNG.integers(-1000, 1000, 70_001).astype(np.int32)

CASES = {
    "add": (lambda a: mw.add(a, a), FLOATS),
    "add, broadcast": (lambda a: a + a[0], FLOATS),
    "add, transposed": (lambda a: a.T + 1, FLOATS),
    "add, int32": (lambda a: a + a, INTEGERS),
    "add, float16": (lambda a: a + a, FLOATS.astype(np.float16)),
    "sum": (mw.sum, FLOATS),
    "sum, rows": (lambda a: mw.sum(a, axis=1), FLOATS),
    "sum, columns": (lambda a: mw.sum(a, axis=0), FLOATS),
    "sum, int32": (mw.sum, INTEGERS),
    "sum, int64": (mw.sum, INTEGERS.astype(np.int64) << 33),
    "argmax": (mw.argmax, INTEGERS),
    "softmax": (mw.softmax, FLOATS),
    "softmax, masked": (mw.softmax, MASKED),
    "softmax, columns": (lambda a: mw.softmax(a, axis=0), FLOATS),
    "softmax, one long row": (lambda a: mw.softmax(a.reshape((-1,))), FLOATS),
    "matmul": (lambda a: mw.matmul(a, a.T), FLOATS),
    "cumulative_sum": (mw.cumulative_sum, INTEGERS),
    "sort": (mw.sort, INTEGERS[:9000]),
}


@pytest.mark.parametrize(("operation", "host"), CASES.values(), ids=CASES)
def test_it_computes_what_wgpu_does(gpu, operation, host):
    found = operation(mw.asarray(host, backend=gpu)).numpy()
    expected = operation(mw.asarray(host, backend=open_target("native"))).numpy()
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if found.dtype.kind == "f":
        assert_allclose(found, expected, rtol=1e-3, atol=1e-5 * np.abs(expected).max(), equal_nan=False)
    else:
        assert found.tolist() == expected.tolist()
