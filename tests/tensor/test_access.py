"""Elementwise work over every kind of layout: views, broadcasts, ragged ends, overlap and large tensors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.comparing import DTYPES, assert_equal, computes, sample
from tests.tensor.limited import limited
from tests.tensor.sanitized import sanitized

TINY_BINDINGS = mw.Limits(max_storage_binding_size=4096)
SIDES = st.sampled_from([1, 2, 3, 4, 8, 16, 17, 32, 36, 65])


@st.composite
def views(draw, shape):
    """The shape of an array, and a function that takes a view of `shape` from it or from a tensor like it."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2])) for _ in shape]
    margins = [draw(st.sampled_from([0, 0, 1, 4])) for _ in shape]
    sides = [side * abs(step) + margin for side, step, margin in zip(shape, steps, margins, strict=True)]

    def view(base):
        trimmed = base.transpose(np.argsort(order).tolist())[(*(slice(m, None) for m in margins), ...)]
        return trimmed[(*(slice(None, None, step) for step in steps), ...)]

    return [sides[axis] for axis in order], view


def check_maximum_of_views_into_a_view(gpu, data):
    shape = data.draw(st.lists(SIDES, max_size=3).filter(lambda sides: np.prod(sides) < 5000))
    dtype = data.draw(st.sampled_from([each for each in DTYPES if computes(gpu, each)]))
    thin = [data.draw(st.sampled_from([side, side, 1])) for side in shape]
    drawn = [data.draw(views(each)) for each in (shape, thin, shape)]
    arrays = [sample(sides, dtype, seed) for seed, (sides, _) in enumerate(drawn)]
    tensors = [mw.asarray(array) for array in arrays]
    in_place = data.draw(st.booleans())
    for module, bases in ((np, arrays), (mw, tensors)):
        a, b, out = (view(base) for base, (_, view) in zip(bases, drawn, strict=True))
        module.maximum(out if in_place else a, b, out=out)
    assert_equal(tensors[2], arrays[2])


@settings(max_examples=120)
@given(st.data())
def test_any_views_give_numpys_result_and_are_clean_under_the_sanitizer(data):
    with sanitized() as gpu:
        check_maximum_of_views_into_a_view(gpu, data)


@settings(max_examples=15)
@given(st.data())
def test_any_views_give_numpys_result_on_drivers(driver, data):
    check_maximum_of_views_into_a_view(driver, data)


@settings(max_examples=30)
@given(st.data())
def test_any_views_larger_than_a_binding_give_numpys_result(data):
    with limited(TINY_BINDINGS) as gpu:
        check_maximum_of_views_into_a_view(gpu, data)


def test_counting_and_random_numbers_do_not_depend_on_the_binding_size(interpreter):
    expected = mw.rand(5001, seed=2).numpy()
    with limited(TINY_BINDINGS):
        assert_equal(mw.arange(5001), np.arange(5001, dtype=np.int32))
        assert_equal(mw.rand(5001, seed=2), expected)


def test_a_tensor_over_128_mib_works_on_a_driver(driver):
    rows, columns = 8200, 4100
    x = mw.arange(rows * columns).view(rows, columns)
    x += mw.arange(columns)
    turned = x.T.copy()
    picked = np.arange(0, rows, 911)
    expected = (picked[:, None] * columns + 2 * np.arange(columns)).astype(np.int32)
    assert_equal(turned[:, ::911].T, expected)
    assert turned[-1, -1].item() == rows * columns + columns - 2


@pytest.mark.parametrize("dtype", [mw.uint8, mw.float32], ids=str)
def test_lengths_around_every_boundary(gpu, dtype):
    for length in (0, 1, 2, 3, 4, 5, 255, 256, 257, 1023, 1024, 1025, 2051):
        a, b = sample(length, dtype), sample(length, dtype, 1)
        assert_equal(mw.asarray(a) + mw.asarray(b), a + b)


def test_transposes_around_every_tile_boundary(gpu):
    for shape in [(16, 16), (31, 33), (32, 64), (65, 63), (132, 68), (129, 17), (3, 40, 36), (2, 17, 65)]:
        values = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
        assert_equal(mw.asarray(values).mT.copy(), values.mT)


@pytest.mark.parametrize("shape", [(36, 20), (33, 19)])
def test_narrow_and_wide_results_share_a_transposing_kernel(featureless, shape):
    values = sample(shape, np.int32)
    results = mw.fuse(lambda x: (x.astype(mw.int64), x > 50, x + 1))(mw.asarray(values).T)
    for result, expected in zip(results, (values.astype(np.int64), values > 50, values + 1), strict=True):
        assert_equal(result, expected.T)


def test_two_operands_cross_one_tile():
    a, b, c = (sample((40, 52), seed=seed) for seed in range(3))
    with sanitized():
        result = mw.fuse(lambda a, b, c: a - b * c)(mw.asarray(a).T, mw.asarray(b).T, mw.asarray(c.T.copy()))
        assert_equal(result, (a - b * c).T)


@given(npst.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=5, max_dims=5))
def test_broadcasting_matches_numpy(shapes):
    a, b = (sample(shape, seed=seed) for seed, shape in enumerate(shapes.input_shapes))
    with sanitized():
        assert_equal(mw.asarray(a) - mw.asarray(b), np.asarray(a - b))


def test_overlapping_input_and_output_gives_numpys_result(gpu):
    values = sample((40, 40))
    tensor = mw.asarray(values)
    for x in (values, tensor):
        x += x.T
        x[1:] -= x[:-1]
        x *= x[3]
        x += x
        x[:, ::-1] = x
    assert_equal(tensor, values)


@pytest.mark.parametrize("dtype", [mw.bool, mw.float16], ids=str)
def test_writing_part_of_a_word_keeps_the_rest(gpu, dtype):
    values = np.zeros(23, dtype)
    tensor = mw.asarray(values)
    for x in (values, tensor):
        x[:5] = 1
        x[9:18:2] = 1
        x[20:] = 1
    assert_equal(tensor, values)


def test_each_shader_runs_on_the_metal_backend():
    values = sample((36, 20)) - 50
    with mw.use(shared_stand_in()):
        x = mw.asarray(values)
        assert_equal(x.T.copy(), values.T)
        assert_equal(x + x, values + values)
        result = mw.fuse(lambda x, row: mw.sin(x) + mw.tanh(x) * row**2 + x // 3)(x, x[0])
        np.testing.assert_allclose(
            result, np.sin(values) + np.tanh(values) * values[0] ** 2 + values // 3, 1e-5
        )
        assert_equal(mw.asarray(values.astype(np.float64)).astype(mw.int64), values.astype(np.int64))
        flags = x > 0
        flags[::3] = False
        assert flags.numpy().sum() == (values > 0).sum() - (values[::3] > 0).sum()
        uniform = mw.rand(10, seed=1).numpy()
    assert_equal(mw.rand(10, seed=1, backend="interpreter"), uniform)
