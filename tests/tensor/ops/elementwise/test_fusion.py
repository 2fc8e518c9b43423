"""`@mw.fuse`."""

import math
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import metalwgsl as mw
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.tensor.fusion.grouping import MAX_NUMBERS
from tests.tensor.comparing import all_pairs, assert_equal, computes, sample


@mw.fuse
def gelu(x):
    """The tanh form."""
    return 0.5 * x * (1 + mw.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def launches_of(call):
    with mw.capture() as graph:
        results = call()
    del results
    return len(graph)


def test_a_function_becomes_one_launch(gpu):
    values = np.linspace(-20, 20, 1001)
    x = mw.asarray(values, mw.float32)
    expected = 0.5 * values * (1 + np.tanh(np.sqrt(2 / np.pi) * (values + 0.044715 * values**3)))
    np.testing.assert_allclose(gelu(x).numpy(), expected, rtol=1e-5, atol=1e-6)
    assert launches_of(lambda: gelu(x)) == 1


@pytest.mark.parametrize("dtype", [mw.float32, mw.float64], ids=str)
def test_a_driver_does_no_algebra_that_changes_rounding_or_nan(gpu, dtype):
    def traps(a, b):
        return (a + b) - a, a - a, (a > 0) * b, a * b - a * b, -a + a, a / a

    dtype = dtype if computes(gpu, dtype) else mw.float32
    a, b = all_pairs(np.array([0, 0.1, -1, 1e17, np.inf, np.nan], dtype))
    x = mw.asarray(a)
    with np.errstate(all="ignore"):
        for result, expected in zip(mw.fuse(traps)(x, mw.asarray(b)), traps(a, b), strict=True):
            assert_equal(result, expected)
        x -= x
        assert_equal(x, a - a)


STEPS = st.tuples(
    st.sampled_from([operator.add, operator.sub, operator.mul]),
    st.integers(0, 9),
    st.integers(0, 9) | st.sampled_from([0.0, 1.0, 0.3]),
)


@settings(max_examples=12)
@given(st.lists(STEPS, min_size=2, max_size=8))
def test_fused_arithmetic_equals_numpys_bit_for_bit(native, steps):
    def program(*values):
        for operation, left, right in steps:
            other = right if isinstance(right, float) else values[right % len(values)]
            values = (operation(values[left % len(values)], other), *values)
        return values[0]

    arrays = np.random.default_rng(0).uniform(1, 2, (2, 64)).astype(np.float32)
    assert_equal(mw.fuse(program)(*map(mw.asarray, arrays)), program(*arrays))


def test_a_fused_function_keeps_its_name_and_pickles():
    assert (gelu.__name__, gelu.__doc__) == ("gelu", "The tanh form.")
    assert pickle.loads(pickle.dumps(gelu)) is gelu


def test_new_numbers_are_seen_and_compile_nothing(interpreter):
    settings = {"shift": 0.0}
    scale = mw.fuse(lambda x, by: x * math.sqrt(by) + settings["shift"])
    x = mw.ones(3)
    scale(x, 1.0).numpy()
    scale(x, 1.0).numpy()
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


def test_a_long_chain_and_more_tensors_or_numbers_than_a_launch_takes_work(interpreter):
    count = interpreter.capabilities.limits.max_storage_buffers + 2
    assert mw.fuse(lambda *xs: sum(xs))(*(mw.ones(2) for _ in range(count))).tolist() == [count] * 2
    assert mw.fuse(lambda x: sum([x] * 1500))(mw.ones(2)).tolist() == [1500] * 2
    for count in (MAX_NUMBERS, MAX_NUMBERS + 1, 600):
        assert mw.fuse(sum)(range(count), mw.zeros(1, mw.int64)).item() == sum(range(count))


def test_a_value_knows_its_size_and_can_be_copied(interpreter):
    @mw.fuse
    def shares(x):
        y = x.copy()
        y /= x.size
        return x, y

    assert [each.tolist() for each in shares(mw.ones(2))] == [[1, 1], [0.5, 0.5]]


def test_it_takes_reductions_views_and_products(interpreter):
    centred = mw.fuse(lambda x: {"y": x - x.mean(axis=1, keepdims=True), "gram": x @ x.T})
    results = centred(np.float32([[1, 2, 6], [0, 0, 3]]))
    assert results["y"].tolist() == [[-2, -1, 3], [-1, -1, 2]]
    assert results["gram"].tolist() == [[41, 18], [18, 9]]


def test_an_outer_tensor_is_seen_as_it_was_when_it_was_used(interpreter):
    momentum = mw.ones(1)

    @mw.fuse
    def step(gradient):
        update = gradient * momentum
        momentum[...] *= 10
        return update

    assert (step(mw.ones(1)).item(), momentum.item()) == (1, 10)
