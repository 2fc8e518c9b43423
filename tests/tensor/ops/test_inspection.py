"""The array API's questions about namespaces, devices and dtypes, and the composed functions' refusals."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_equal, computes


def test_a_tensors_namespace_is_the_package(interpreter):
    assert mw.ones(1).__array_namespace__(api_version=mw.__array_api_version__) is mw
    with pytest.raises(ValueError, match=r"2025\.12"):
        mw.ones(1).__array_namespace__(api_version="2019.12")


def test_a_device_is_a_backend(native):
    other, x = mw.init("interpreter"), mw.arange(3)
    assert x.device is native
    assert x.to_device(native) is x
    assert_equal(x.to_device(other), np.int32([0, 1, 2]))
    makers = [mw.zeros, mw.ones, mw.empty, mw.arange, mw.eye, mw.asarray, mw.zeros_like]
    made = [make(2, device=other) for make in makers]
    made += [
        mw.linspace(0, 1, 2, device=other),
        mw.astype(x, float, device=other),
        mw.from_dlpack(x, device=other),
    ]
    assert {each.device for each in made} == {other}
    assert {native, other} <= set(mw.__array_namespace_info__().devices())


def test_the_listed_dtypes_are_those_that_the_adapter_computes_in(gpu):
    info = mw.__array_namespace_info__()
    assert info.default_device() is gpu
    for dtype in mw.bool, mw.int8, mw.uint64, mw.float64, mw.complex64, mw.complex128:
        assert (dtype.name in info.dtypes()) == computes(gpu, dtype)
    assert set(info.dtypes(kind="real floating")) <= {"float32", "float64"}


def test_with_no_f64_integers_meet_floats_in_float32(featureless):
    x, counts = mw.asarray([1.0, 2.0, 6.0]), mw.asarray([1, 2, 3])
    mask = x > 1
    assert_equal((x * mask).sum() / mask.sum(), np.array(4, np.float32))
    assert_equal(x @ counts, np.array(23, np.float32))
    assert_equal(mw.concat([x, counts]), np.float32([1, 2, 6, 1, 2, 3]))
    assert (x * counts * 1j).dtype == mw.result_type(counts, mw.complex64) == mw.complex64
    with pytest.raises(mw.UnsupportedError, match="f64"):
        x + mw.ones(3, mw.float64)


def test_limits_and_kinds_of_dtypes():
    assert (mw.finfo(mw.complex64).eps, mw.finfo(mw.bfloat16).eps) == (2**-23, 2**-7)
    assert mw.iinfo(mw.int8).min == -128
    assert mw.isdtype(mw.uint16, ("real floating", "integral"))
    assert not mw.isdtype(mw.bool, "numeric")
    assert (mw.can_cast(mw.int8, mw.int16), mw.can_cast(mw.int8, mw.uint64)) == (True, False)


def test_linear_algebra_on_the_host_shows_in_a_profile(native):
    matrix = mw.eye(8)
    with mw.profile() as profile:
        mw.linalg.inv(matrix)
    assert (profile.downloaded, profile.uploaded) == (256, 256)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: mw.einsum("ij,jk", x, x), mw.ShapeError, r"'ij,jk' does not suit the shapes \(\(2, 3\)"),
        (lambda x: mw.einsum("ii", x), mw.ShapeError, "einsum"),
        (lambda x: mw.tensordot(x, x, 1), mw.ShapeError, "do not match"),
        (lambda x: mw.split(x, 2, axis=1), mw.ShapeError, "array_split"),
        (lambda x: mw.moveaxis(x, (0, 1), 0), mw.ShapeError, "as many places"),
        (lambda x: mw.pad(x, -1), mw.ShapeError, "none negative"),
        (lambda x: mw.percentile(x, 101), ValueError, "from 0 to 100"),
        (lambda x: mw.median(x[:0]), mw.ShapeError, "no elements"),
        (lambda x: mw.convolve(x, x), mw.ShapeError, "two vectors"),
        (lambda x: mw.average(x, 0, [1, 2, 3]), mw.ShapeError, "weights of shape"),
        (lambda x: mw.expand_dims(x, 9), IndexError, "axis 9 is out of range"),
        (lambda x: mw.linalg.inv(x.T @ x), mw.linalg.LinAlgError, "Singular"),
    ],
)
def test_a_mistake_is_named(interpreter, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(mw.ones((2, 3)))
