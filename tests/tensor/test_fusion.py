"""`@mw.fuse`."""

import math
import pickle

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.kernel.builtin import builtin_kernel
from tests.tensor.comparing import assert_equal, sample


@mw.fuse
def gelu(x):
    """The tanh form."""
    return 0.5 * x * (1 + mw.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def launches_of(call):
    with mw.capture() as graph:
        call()
    return len(graph)


def test_a_function_becomes_one_launch(gpu):
    values = np.linspace(-20, 20, 1001)
    x = mw.asarray(values, mw.float32)
    expected = 0.5 * values * (1 + np.tanh(np.sqrt(2 / np.pi) * (values + 0.044715 * values**3)))
    np.testing.assert_allclose(gelu(x).numpy(), expected, rtol=1e-5, atol=1e-6)
    assert launches_of(lambda: gelu(x)) == 1


def test_a_fused_function_keeps_its_name_and_pickles():
    assert (gelu.__name__, gelu.__doc__) == ("gelu", "The tanh form.")
    assert pickle.loads(pickle.dumps(gelu)) is gelu


def test_new_numbers_are_seen_and_compile_nothing(interpreter):
    settings = {"shift": 0.0}
    scale = mw.fuse(lambda x, by: x * math.sqrt(by) + settings["shift"])
    x = mw.ones(3)
    scale(x, 1.0)
    compiled = builtin_kernel.cache_info().misses
    for root in (2, 3.0, np.float32(4)):
        settings["shift"] = root
        assert scale(x, by=root**2).tolist() == [2 * root] * 3
    assert builtin_kernel.cache_info().misses == compiled


def test_branches_on_numbers_closures_arrays_and_nesting_work(interpreter):
    bias = mw.arange(3.0)

    @mw.fuse
    def layer(x, weights, rectify, unused):
        y = x * weights
        y += bias
        return mw.maximum(y, 0) if rectify else np.abs(gelu(y)).astype(mw.int32)

    x, weights = mw.asarray([[-10.0], [10.0]]), np.float32([1, 2, 3])
    assert layer(x, weights, True, mw.ones(7)).tolist() == [[0, 0, 0], [10, 21, 32]]
    assert_equal(layer(x, weights, False, None), np.int32([[0, 0, 0], [10, 21, 32]]))
    assert launches_of(lambda: layer(x, bias, False, None)) == 1


def test_results_of_one_shape_share_a_kernel(interpreter):
    several = mw.fuse(lambda a, b: (a + b, b * 2, a > b, "label"))
    a, b = sample((2, 3)), sample(3, seed=1)
    x, y = mw.asarray(a), mw.asarray(b)
    *results, label = several(x, y)
    for result, expected in zip(results, (a + b, b * 2, a > b), strict=True):
        assert_equal(result, expected)
    assert label == "label"
    assert launches_of(lambda: several(x, y)) == 2


def test_out_may_be_an_argument(interpreter):
    x = mw.arange(4.0)
    step = mw.fuse(lambda x, y: x * x + y)
    assert step(x, x[::-1], out=x) is x
    assert x.tolist() == [3, 3, 5, 9]


def test_a_long_chain_and_more_tensors_than_bindings_work(interpreter):
    count = interpreter.capabilities.limits.max_storage_buffers + 2
    assert mw.fuse(lambda *xs: sum(xs))(*(mw.ones(2) for _ in range(count))).tolist() == [count] * 2
    assert mw.fuse(lambda x: sum([x] * 1500))(mw.ones(2)).tolist() == [1500] * 2


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x > 0 else -x,
        math.exp,
        mw.sum,
        lambda x: x[0],
        lambda x: x.__iadd__(1),
        lambda x: x @ x,
    ],
)
def test_what_is_not_elementwise_is_refused_with_a_way_out(interpreter, function):
    x = mw.ones(2)
    with pytest.raises(mw.UnsupportedError, match="fused function"):
        mw.fuse(function)(x)
    assert x.tolist() == [1, 1]
