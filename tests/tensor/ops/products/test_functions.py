import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import metalwgsl as mw
from metalwgsl.tensor.dtypes import can_compute
from tests.tensor.ops.products.operands import assert_same, check_product, on_device, whole_numbers


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((68, 44), (44, 36)),
        ((2, 33, 37), (2, 37, 65)),
        ((50, 300), (300,)),
        ((301,), (301, 50)),
        ((5000,), (5000,)),
        ((70, 3, 3), (70, 3, 3)),
        ((20, 6000), (6000, 20)),
    ],
    ids=["aligned", "odd batch", "matrix vector", "vector matrix", "dot", "small", "long depth"],
)
def test_each_kind_of_product_matches_numpy(gpu, left, right):
    check_product(left, right)


def test_every_side_around_a_tile_boundary_is_right(native):
    for side in (31, 32, 33, 63, 64, 65):
        check_product((side, 21), (21, 35))
        check_product((35, 21), (21, side))
    for depth in (1, 2, 7, 8, 9, 15, 16, 17):
        check_product((33, depth), (depth, 35))


@settings(max_examples=20)
@given(mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=3, max_side=5))
def test_batches_broadcast_and_vectors_lose_their_axis_as_in_numpy(shapes):
    with mw.use("interpreter"):
        check_product(*shapes.input_shapes)


@st.composite
def views(draw, shape):
    """The same view of a larger array on the host and on the device, with NaN all round it."""
    steps = [draw(st.sampled_from([1, 1, 2, -1])) for _ in shape]
    margin = draw(st.sampled_from([0, 1, 4]))
    key = tuple(slice(margin, margin + side * abs(step)) for side, step in zip(shape, steps, strict=True))
    strides = tuple(slice(None, None, step) for step in steps)
    host = np.full([part.stop + margin for part in key], np.nan, np.float32)
    host[key][strides] = whole_numbers(shape)
    return host[key][strides], on_device(host, draw(st.sampled_from("CT")))[key][strides]


@settings(max_examples=12)
@given(st.data(), st.tuples(*[st.sampled_from([1, 4, 18, 36])] * 3))
def test_views_are_read_where_they_lie(native, data, sides):
    (left, x1), (right, x2) = data.draw(views((2, *sides[:2]))), data.draw(views(sides[1:]))
    assert_same(x1 @ x2, left @ right)


def test_a_transposed_operand_is_not_copied(native):
    x = mw.asarray(whole_numbers((44, 36)))
    with mw.capture() as graph:
        x.T @ x
    assert len(graph) == 1


def test_a_replay_sees_new_values(native):
    first, second, right = (whole_numbers((20, 6000), seed=seed) for seed in range(3))
    x1, x2 = mw.asarray(first), mw.asarray(right.T)
    with mw.capture() as graph:
        result = x1 @ x2
    x1[...] = mw.asarray(second)
    graph.replay()
    assert_same(result, second @ right.T)


def test_random_floats_are_within_rounding_of_float64_and_repeat(native):
    random = np.random.default_rng(0)
    left, right = random.standard_normal((2, 200, 200), np.float32)
    result, exact = mw.matmul(left, right).numpy(), left.astype(np.float64) @ right
    assert np.linalg.norm(result - exact) < 1e-6 * np.linalg.norm(exact)
    assert_same(mw.matmul(left, right), result)


@pytest.mark.parametrize("columns", [35, 1])
def test_nan_and_infinity_reach_only_their_own_results(gpu, columns):
    left, right = np.ones((33, 37), np.float32), np.ones((37, columns), np.float32)
    left[32, 36], left[5, 0] = np.inf, np.nan
    assert_same(mw.matmul(left, right), (left[:, :, None] * right).sum(axis=1))


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.uint32, np.int64, np.uint8, np.bool_])
def test_other_types_match_numpy(native, dtype):
    if not can_compute(native, np.dtype(dtype)):
        dtype = np.float32
    check_product((19, 23), (23, 20), dtype=dtype)
    check_product((9, 200), (200,), dtype=dtype)


@pytest.mark.parametrize(("rows", "depth"), [(1, 4100), (20, 100), (20, 4100)])
def test_float16_accumulates_in_float32_and_rounds_once(native, rows, depth):
    random = np.random.default_rng(0)
    # Every partial sum is exact in float32, and few are in float16.
    left, right = (random.integers(0, 64, (2, rows, depth)) / 16).astype(np.float16)
    assert_same(mw.matmul(left, right.T), (left.astype(np.float64) @ right.T).astype(np.float16))


def test_integers_wrap_round(gpu):
    x = np.full((3, 3), 2**30 + 1, np.int32)
    assert_same(mw.matmul(x, x), x @ x)


def test_mixed_types_promote(native):
    left, right = whole_numbers((3, 3), np.float16), whole_numbers((3, 3))
    assert_same(mw.matmul(left, right), left @ right)


def test_a_missing_feature_names_the_way_out(gpu):
    x = mw.asarray(np.ones((2, 2), np.float16))
    if "f16" in gpu.capabilities.features:
        assert_same(x @ x, np.full((2, 2), 2, np.float16))
    else:
        with pytest.raises(mw.UnsupportedError, match=r"matmul.*astype\(mw.float32\)"):
            x @ x


@pytest.mark.parametrize(
    ("left", "right"),
    [((0, 3), (3, 2)), ((2, 0), (0, 3)), ((0,), (0,)), ((0, 2, 3), (3, 2)), ((2, 3), (3, 0))],
)
def test_empty_operands_give_an_empty_result_or_zeros(gpu, left, right):
    check_product(left, right)


def test_host_data_joins_the_tensor_on_its_device(native):
    host = whole_numbers((3, 3))
    x = mw.asarray(host, backend="interpreter")
    for result in (host @ x, x @ host, x @ host.tolist()):
        assert result.backend is x.backend
        assert_same(result, host @ host)
    with pytest.raises(mw.BindingError, match="matmul: one tensor is on"):
        x @ mw.asarray(host)


def test_out_may_be_fresh_a_view_or_an_operand(interpreter):
    host = whole_numbers((3, 3))
    x, wide = mw.asarray(host), mw.asarray(np.full((7, 3), 9, np.float32))
    first = wide[:3]
    assert mw.matmul(x, x, out=first) is first
    mw.matmul(x, x, out=wide[4:].T)
    assert_same(wide, np.vstack([host @ host, np.full((1, 3), 9, np.float32), (host @ host).T]))
    same = x
    x @= x
    assert_same(same, host @ host)


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ((2, 3), (4, 5), r"\(2, 3\) and \(4, 5\).*3 columns.*4 rows"),
        ((3,), (4,), r"\(3,\) and \(4,\)"),
        ((), (3,), r"need an axis.*\(\) and \(3,\)"),
        ((2, 3, 3), (5, 3, 3), r"\(2, 3, 3\) and \(5, 3, 3\).*do not broadcast"),
    ],
)
def test_a_shape_error_gives_both_shapes(native, left, right, message):
    with pytest.raises(mw.ShapeError, match=f"matmul.*{message}"):
        mw.matmul(np.ones(left, np.float32), np.ones(right, np.float32))


def test_a_wrong_out_is_refused_and_left_alone(native):
    x = mw.asarray(np.ones((3, 3), np.float32))
    with pytest.raises(mw.ShapeError, match=r"\(3, 3\).*\(2, 3, 3\)"):
        mw.matmul(x, x, out=mw.asarray(np.ones((2, 3, 3), np.float32)))
    with pytest.raises(mw.DTypeError, match="must be a Tensor"):
        mw.matmul(x, x, out=np.ones((3, 3), np.float32))
    narrow = mw.asarray(np.ones((3, 3), np.int32))
    with pytest.raises(mw.DTypeError, match="cannot hold"):
        mw.matmul(x, x, out=narrow)
    assert_same(narrow, np.ones((3, 3), np.int32))
