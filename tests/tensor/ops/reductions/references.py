"""Data, views and NumPy's answers for the tests of reductions and softmax."""

import itertools

import numpy as np
from hypothesis import strategies as st

import metalwgsl as mw

NAMES = ("sum", "prod", "mean", "max", "min", "argmax", "argmin", "any", "all")


def sample(shape, dtype=np.int32, seed=0):
    """Integers repeat often, so that argmax has ties to break."""
    random = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    if kind == "f":
        return random.standard_normal(shape).astype(dtype)
    return random.integers(-40 if kind == "i" else 0, 2 if kind == "b" else 40, shape).astype(dtype)


def axis_subsets(ndim):
    return [axes for count in range(ndim + 1) for axes in itertools.combinations(range(ndim), count)]


def expected(name, host, axis=None, keepdims=False):
    """NumPy's result, in float64 for floats."""
    values = host.astype(np.float64) if host.dtype.kind == "f" else host
    if not name.startswith("arg") or not isinstance(axis, tuple):
        with np.errstate(all="ignore"):
            return getattr(np, name)(values, axis=axis, keepdims=keepdims)
    axes = sorted(each % host.ndim for each in axis)
    moved = np.moveaxis(values, axes, range(-len(axes), 0))
    found = getattr(np, name)(moved.reshape(*moved.shape[: host.ndim - len(axes)], -1), axis=-1)
    return np.expand_dims(found, axes) if keepdims else found


def expected_dtype(name, dtype):
    """As the manual gives it, for arrays too short for a sum of bytes to outgrow 32 bits."""
    if name in ("argmax", "argmin", "any", "all"):
        return np.dtype(np.int32 if name.startswith("arg") else np.bool_)
    if name == "mean" and dtype.kind != "f":
        return np.dtype(np.float64 if dtype.itemsize == 8 else np.float32)
    if name in ("sum", "prod") and dtype.kind != "f" and dtype.itemsize < 4:
        return np.dtype(np.uint32 if dtype.kind == "u" else np.int32)
    return dtype


def check(name, host, axis=None, keepdims=False, tensor=None):
    result = getattr(mw, name)(mw.asarray(host) if tensor is None else tensor, axis, keepdims).numpy()
    wanted = np.asarray(expected(name, host, axis, keepdims))
    case = f"{name} of {host.dtype} {host.shape}, axis {axis}"
    dtype = expected_dtype(name, host.dtype)
    assert (result.dtype, result.shape) == (dtype, wanted.shape), case
    if dtype.kind == "f" and name in ("sum", "prod", "mean"):
        precision = max(8 * np.finfo(dtype).eps, 1e-13) * (8 if name == "prod" else 1)
        scale = expected(name, np.abs(np.nan_to_num(host, posinf=0, neginf=0)), axis, keepdims)
        np.testing.assert_allclose(
            result, wanted, precision, precision * np.max(scale, initial=0), err_msg=case
        )
    else:
        np.testing.assert_array_equal(result, wanted.astype(dtype), case)  # Integers wrap.
    return result


def expected_softmax(host, axis):
    with np.errstate(all="ignore"):
        powers = np.exp(host.astype(np.float64) - host.max(axis, keepdims=True))
        return powers / powers.sum(axis, keepdims=True)


def check_softmax(host, axis=-1, tensor=None, rtol=1e-5, atol=1e-37):
    result = mw.softmax(mw.asarray(host) if tensor is None else tensor, axis).numpy()
    assert (result.dtype, result.shape) == (expected_dtype("mean", host.dtype), host.shape)
    np.testing.assert_allclose(
        result, expected_softmax(host, axis), rtol, atol, err_msg=f"{host.shape} {axis}"
    )
    return result


@st.composite
def views(draw, dtype):
    """The same sliced, reversed, permuted or broadcast view of an array and of a tensor."""
    shape = draw(st.lists(st.sampled_from([1, 2, 3, 4, 8, 21]), min_size=1, max_size=3))
    host = sample(shape, dtype, draw(st.integers(0, 99)))
    slices = [slice(None)] * 3 + [
        slice(None, None, -1),
        slice(None, None, 2),
        slice(-3, None),
        slice(1, None),
    ]
    key = tuple(draw(st.sampled_from(slices if side > 1 else slices[:1])) for side in shape)
    order = draw(st.permutations(range(len(shape))))
    host, tensor = host[key].transpose(order), mw.asarray(host)[key].transpose(order)
    if draw(st.booleans()):
        wider = [5 if side == 1 else side for side in host.shape]
        host, tensor = np.broadcast_to(host, wider), mw.broadcast_to(tensor, wider)
    return host, tensor
