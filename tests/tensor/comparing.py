"""Comparing tensors with NumPy's arrays, and the values that break careless kernels."""

import numpy as np

import metalwgsl as mw

DTYPES = [mw.bool, mw.uint8, mw.int32, mw.uint32, mw.int64, mw.float16, mw.float32, mw.float64]
FEATURES = {mw.float16: "f16", mw.float64: "f64", mw.complex128: "f64", mw.int64: "i64", mw.uint64: "i64"}


def computes(gpu, dtype):
    return dtype not in FEATURES or FEATURES[dtype] in gpu.capabilities.features


def sample(shape, dtype=np.float32, seed=0):
    """Small whole numbers, which every dtype holds exactly."""
    values = np.random.default_rng(seed).integers(0, 2 if dtype == np.bool_ else 100, shape)
    return np.asarray(values).astype(dtype)


def assert_equal(tensor, expected, note=""):
    assert isinstance(tensor, mw.Tensor)
    np.testing.assert_array_equal(tensor.numpy(), expected, err_msg=note, strict=True)


def assert_close(tensor, expected, ulps, note="", *, dtype=np.float32):
    """Within some units in the last place, with the same NaNs, infinities and signs of zero.

    A GPU may flush a subnormal float32 to zero.
    """
    actual = tensor.numpy()
    assert (actual.dtype, actual.shape) == (dtype, expected.shape), note
    limits = np.finfo(dtype)
    with np.errstate(all="ignore"):
        rounded = expected.astype(dtype)
    least = float(limits.smallest_subnormal if actual.dtype == np.float16 else limits.smallest_normal)
    wide = actual.astype(np.float64), rounded.astype(np.float64)
    np.testing.assert_allclose(*wide, rtol=ulps * float(limits.eps), atol=least, err_msg=note)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]), err_msg=note)


def evaluate_all(names, *tensors):
    """Some of mw's functions on the same operands, several to a kernel, since compiling takes the time."""
    results = {}
    for start in range(0, len(names), 6):
        batch = names[start : start + 6]
        fused = mw.fuse(lambda *values, batch=batch: [getattr(mw, name)(*values) for name in batch])
        results.update(zip(batch, fused(*tensors), strict=True))
    return results


def all_pairs(values):
    return tuple(side.ravel() for side in np.meshgrid(values, values))


def assert_like_numpy(name, *arguments, **options):
    """The values of `mw.name` on uploaded arrays are those of `np.name`. Indices and counts are int32."""

    def compare(ours, theirs):
        if isinstance(theirs, tuple | list):
            for pair in zip(ours, theirs, strict=True):
                compare(*pair)
            return
        assert ours.shape == np.shape(theirs)
        assert ours.dtype in (theirs.dtype, {"i": mw.int32, "f": mw.float32}.get(theirs.dtype.kind)), name
        rounded = theirs.dtype.kind == "f" and (ours.dtype != theirs.dtype or options.get("density"))
        np.testing.assert_allclose(ours.numpy(), theirs, rtol=1e-6 if rounded else 0, err_msg=name)

    tensors = [mw.asarray(each) if isinstance(each, np.ndarray) else each for each in arguments]
    compare(getattr(mw, name)(*tensors, **options), getattr(np, name)(*arguments, **options))


def assert_same_results(actual, expected, place=()):
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected), place
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same_results(*pair, (*place, index))
        return
    assert isinstance(actual, mw.Tensor) or isinstance(expected, type(actual)), place
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype.kind) == (expected.shape, expected.dtype.kind), place
    np.testing.assert_allclose(actual, expected, rtol=2e-4, atol=2e-5, err_msg=str(place))
