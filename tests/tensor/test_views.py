"""Views, indexing, assignment and joining."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import metalwgsl as mw
from tests.tensor.comparing import assert_equal

SHAPES = npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)


def counted(shape):
    values = np.arange(np.prod(shape, dtype=int), dtype=np.int32).reshape(shape)
    return values, mw.asarray(values)


@settings(max_examples=100)
@given(SHAPES, st.data())
def test_basic_indexing_reads_and_writes_what_numpy_does(interpreter, shape, data):
    values, tensor = counted(shape)
    key = data.draw(npst.basic_indices(shape, allow_newaxis=True))
    view = tensor[key]
    assert_equal(view, np.asarray(values[key]))
    values[key] = tensor[key] = -1
    assert_equal(tensor, values)
    assert_equal(view, np.asarray(values[key]))


@settings(max_examples=150)
@given(st.permutations([1, 2, 3, 4]), st.permutations([2, 2, 3, 1]), st.integers(0, 4), st.integers(0, 4))
def test_view_succeeds_exactly_where_numpy_needs_no_copy(interpreter, sides, factors, first, second):
    values, tensor = counted((1, 2, 3, 4))
    order = [side - 1 for side in sides]
    values, tensor = values[..., ::2].transpose(order), tensor[..., ::2].transpose(order)
    shape = [int(np.prod(part)) for part in np.split(factors, sorted([first, second]))]
    assert_equal(tensor.reshape(shape), values.reshape(shape))
    if np.shares_memory(values.reshape(shape), values):
        assert tensor.view(shape)._memory is tensor._memory
    else:
        with pytest.raises(mw.ShapeError, match="Use reshape"):
            tensor.view(shape)


def test_views_launch_nothing(interpreter):
    x = mw.empty((2, 3, 4))
    with mw.capture() as graph:
        views = [x.T, x.mT, x[1, ::-1], x.reshape(-1, 2), mw.broadcast_to(x, (5, 2, 3, 4))]
        views += [mw.permute_dims(x, (1, 0, 2)), mw.expand_dims(x, -1), mw.squeeze(x[:1]), mw.reshape(x, 24)]
    assert len(graph) == 0
    expected = [(4, 3, 2), (2, 4, 3), (3, 4), (12, 2), (5, 2, 3, 4), (3, 2, 4), (2, 3, 4, 1), (3, 4), (24,)]
    assert [view.shape for view in views] == expected


@pytest.mark.parametrize(
    "key",
    [
        np.s_[[2, 0, -1]],
        np.s_[:, [1, 1]],
        np.s_[..., np.array([[0], [4]]), ::2],
        np.s_[None, 1, [3, 0]],
        np.s_[np.array(1)],
        np.s_[np.array([True, False, True])],
        np.s_[np.arange(15).reshape(3, 5) % 4 == 0],
        np.s_[np.zeros(3, bool)],
        np.s_[1:, np.arange(5) != 2],
        np.s_[..., [False, True]],
    ],
)
def test_an_array_of_indices_or_a_mask_picks_what_numpy_does(interpreter, key):
    values, tensor = counted((3, 5, 2))
    assert_equal(tensor[key], values[key])


def test_assignment_takes_numbers_arrays_tensors_and_masks(gpu):
    values = np.zeros((3, 4), np.float32)
    tensor = mw.asarray(values)
    for module, x in ((np, values), (mw, tensor)):
        x[0] = [1, 2, 3, 4]
        x[1:, 1] = np.float64([0.5, 9])
        x[2:] = module.arange(4).reshape(1, 1, 4)
        x[x > 2] = -1
    assert_equal(tensor, values)


@given(npst.arrays(bool, st.sampled_from([(3,), (3, 2)])))
def test_assignment_through_a_mask_matches_numpy(gpu, mask):
    values, tensor = counted((3, 2))
    for x in (values, tensor):
        x[mask] *= 10
        x[x < 2] = 7
        x[np.array([False, True, True])] += [1, 2]
        x[np.array([True, False, False])] = x[2]
    assert_equal(tensor, values)


def test_concat_and_stack_match_numpy(interpreter):
    values, tensor = counted((2, 3))
    for axis in (0, -1, None):
        assert_equal(mw.concat([tensor, -values], axis=axis), np.concat([values, -values], axis=axis))
    assert_equal(mw.stack([tensor, tensor > 2], axis=-1), np.stack([values, values > 2], axis=-1))


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: x + mw.ones(2), mw.ShapeError, r"add: the shapes \(2, 3\) and \(2,\)"),
        (lambda x: mw.exp(x, out=x[0]), mw.ShapeError, r"exp: shape \(2, 3\).*\(3,\)"),
        (lambda x: x.__setitem__(0, mw.ones(2)), mw.ShapeError, r"assignment: shape \(2,\).*\(3,\)"),
        (lambda x: x.reshape(4, -1), mw.ShapeError, r"reshape: shape \(2, 3\).*\(4, -1\)"),
        (lambda x: x.transpose(0, 2), mw.ShapeError, r"transpose: axis 2.*\(2, 3\)"),
        (lambda x: x.transpose(0, 0), mw.ShapeError, "twice"),
        (lambda x: mw.squeeze(x, 0), mw.ShapeError, "length 1"),
        (lambda x: mw.concat([x, x.T]), mw.ShapeError, r"concat.*\(2, 3\) and \(3, 2\)"),
        (lambda x: mw.stack([x, x.T]), mw.ShapeError, r"stack.*\(2, 3\) and \(3, 2\)"),
        (lambda x: mw.broadcast_to(x, (4, 2, 3)).fill(0), mw.ShapeError, "is a broadcast"),
        (lambda x: x[[True]], mw.ShapeError, r"mask of shape \(1,\)"),
        (lambda x: x[:, [True]], mw.ShapeError, r"mask of shape \(1,\).*\(2, 3\)"),
        (lambda x: x.__setitem__(x > 0, [1, 2]), mw.ShapeError, r"assignment: shape \(2,\).*\(6,\)"),
        (lambda x: bool(x), mw.ShapeError, "one element"),
        (lambda x: x[2], IndexError, "Index 2 is out of range for axis 0"),
        (lambda x: x[0, 0, 0], IndexError, "Too many"),
        (lambda x: x[0.5], IndexError, "got float"),
    ],
)
def test_a_mistake_names_the_operation_and_changes_nothing(interpreter, mistake, error, message):
    x = mw.ones((2, 3))
    with pytest.raises(error, match=message):
        mistake(x)
    assert x.tolist() == [[1, 1, 1]] * 2
