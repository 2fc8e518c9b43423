"""The shaders under the sanitizer, at other adapters' limits, and on Metal."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.limited import SMALL_BINDINGS, WEBGPU_DEFAULTS, limited
from tests.tensor.ops.reductions.references import check, check_softmax, sample
from tests.tensor.sanitized import sanitized


def run_every_kernel():
    check("sum", sample(70_001))
    check("mean", sample((5, 1031), np.float32), 1)
    check("max", sample((2100, 36), np.float32), 0)
    check("argmin", sample((2100, 36), np.float32), 0)
    check("argmax", sample((3, 70, 5)), (0, 2))
    check("any", sample((9, 37), bool), 1)
    check_softmax(sample((3, 1028), np.float32))
    check_softmax(sample((2, 70, 5), np.float32), 1)
    check_softmax(sample(33_001, np.float32))


@pytest.mark.parametrize("subgroup_size", [4, 32, 64, None])
def test_the_shaders_are_clean_at_any_subgroup_size(subgroup_size):
    with sanitized(subgroup_size):
        run_every_kernel()


def test_the_plans_for_the_limits_that_webgpu_guarantees_are_right():
    with limited(WEBGPU_DEFAULTS):
        run_every_kernel()
        check_softmax(sample((2, 16384), np.float32))


def test_the_shaders_run_on_metal():
    with mw.use(shared_stand_in()):
        run_every_kernel()
        check("min", sample((3, 70), np.int64) << 40, 1)
        check("sum", sample((3, 70), np.int64) << 40, 1)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "int64", "float64"])
def test_narrow_and_wide_elements_are_read_within_bounds_in_every_kernel(dtype):
    with sanitized():
        for shape, axis in ((2100, 32), 0), ((70, 3), 0), ((20_001,), None):
            host = sample(shape, dtype)
            check("max", host, axis)
            check("argmin", host, axis)


# In the last, a single step along the first axis is more than a binding.
@pytest.mark.parametrize("shape", [(25_001,), (150, 200), (7000, 3), (2, 12_004)])
def test_tensors_larger_than_one_binding(shape):
    with limited(SMALL_BINDINGS):
        host = sample(shape, np.float32)
        for axis in range(host.ndim):
            check("mean", host, axis)
            check("argmax", host, axis)
            check_softmax(host, axis)
        check("argmax", host.T[::-1], tensor=mw.asarray(host).T[::-1])
