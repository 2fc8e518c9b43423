import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import metalwgsl as mw
from tests.backends.metal.opening import shared_stand_in
from tests.tensor.comparing import assert_equal, sample
from tests.tensor.limited import SMALL_BINDINGS, WEBGPU_DEFAULTS, limited

WIDTHS = [np.bool_, np.int8, np.float16, np.float32, np.int64, np.complex64, np.complex128]
MASK = np.array([[1, 0, 1, 1, 0]] * 2 + [[0, 0, 1, 0, 0]] * 2, bool)
ROWS, COLUMNS = np.array([2, -3, 2, 1], np.int32), np.array([4, 0, -1, 4], np.int32)
# For a tensor of shape (3, 4, 5).
KEYS = [
    np.s_[ROWS],
    np.s_[ROWS, :, COLUMNS],
    np.s_[:, ROWS, COLUMNS],
    np.s_[1, ::-1, COLUMNS],
    np.s_[ROWS[:, None], ROWS, 1:],
    np.s_[None, ROWS, ..., ROWS, COLUMNS],
    np.s_[:, MASK],
    np.s_[::-1, :, MASK[0]],
    np.s_[np.array(1), MASK],
    np.s_[MASK[0, :3], 1, [0, 3]],
    np.s_[np.array(-1)],
    np.s_[True, 1],
    np.s_[..., False],
    np.s_[ROWS[:0], ROWS[:0]],
]


def uploaded(key):
    parts = key if isinstance(key, tuple) else (key,)
    return tuple(mw.asarray(part) if isinstance(part, np.ndarray) else part for part in parts)


def check(host, key, tensor=None, device_key=None):
    """Read, and then write a different value for each pick, so that it shows which duplicate stays."""
    x = mw.asarray(host) if tensor is None else tensor
    ours = uploaded(key) if device_key is None else device_key
    assert_equal(x[ours], np.asarray(host[key]))
    for values in (sample(np.shape(host[key]), host.dtype, seed=1), 1):
        x[ours] = host[key] = values
        assert_equal(x, host)


@st.composite
def subscripts(draw, shape):
    picked = draw(hnp.array_shapes(min_dims=0, max_dims=2, max_side=3))
    key, axis = [], 0
    while axis < len(shape) and (not key or draw(st.integers(0, 4))):
        side, kind = shape[axis], draw(st.sampled_from(["array", "array", "mask", "integer", "slice", "new"]))
        width = draw(st.integers(0, len(shape) - axis)) if kind == "mask" else int(kind != "new")
        strategies = {
            "array": hnp.arrays(
                draw(st.sampled_from(["i4", "i8"])), picked, elements=st.integers(-side, side - 1)
            ),
            "mask": hnp.arrays(bool, shape[axis : axis + width]),
            "integer": st.integers(-side, side - 1),
            "slice": st.slices(side),
            "new": st.none(),
        }
        key.append(draw(strategies[kind]))
        axis += width
    return tuple(key)


@settings(max_examples=50)
@given(shape=hnp.array_shapes(max_dims=4, max_side=4), data=st.data())
def test_any_subscript_of_any_view_does_as_in_numpy(interpreter, shape, data):
    order = data.draw(st.permutations(range(len(shape))))
    steps = tuple(slice(None, None, data.draw(st.sampled_from([1, 1, -1, 2]))) for _ in shape)
    whole = np.arange(np.prod(shape), dtype=np.float32).reshape(shape) + 100
    tensor = mw.asarray(whole)
    host, view = whole.transpose(order)[steps], tensor.transpose(order)[steps]
    key = data.draw(subscripts(host.shape))
    mixed = tuple(
        ours if data.draw(st.booleans()) else part for part, ours in zip(key, uploaded(key), strict=True)
    )
    try:
        host[key]
    except IndexError:
        with pytest.raises(IndexError):
            view[mixed]
        return
    check(host, key, view, mixed)
    assert_equal(tensor, whole)


def test_arrays_and_masks_on_every_driver(driver):
    for key in (np.s_[ROWS], np.s_[ROWS, :, COLUMNS], np.s_[:, MASK]):
        check(sample((3, 4, 5)), key)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_elements_of_every_width_need_no_feature(featureless, dtype):
    for key in (np.s_[ROWS.astype(np.int64), 1:, COLUMNS.astype(np.uint8) % 5], np.s_[:, MASK], np.s_[ROWS]):
        check(sample((3, 4, 5), dtype), key)


@pytest.mark.parametrize("dtype", [np.uint8, np.complex64])
def test_neighbours_in_a_word_are_written_together(driver, dtype):
    check(sample(4001, dtype), np.random.default_rng(0).integers(0, 4001, 900))


@pytest.mark.parametrize("side", [3, 5000, 300_000, 2_000_000])
def test_the_last_of_many_duplicates_stays(driver, side):
    host, picks = np.zeros(side, np.int32), np.random.default_rng(0).integers(-side, side, 70_001)
    x = mw.asarray(host)
    x[mw.asarray(picks)] = host[picks] = np.arange(len(picks), dtype=np.int32)
    assert_equal(x, host)


def test_values_and_indices_may_be_views_of_the_target(interpreter):
    host = np.array([3, 0, 1, 1, 2], np.int32)
    x = mw.asarray(host)
    x[x[:4]], host[host[:4].copy()] = x[1:], host[1:].copy()
    assert_equal(x, host)
    x[[4, 4, 0]] += 10
    host[[4, 4, 0]] += 10
    assert_equal(x, host)


@pytest.mark.parametrize(
    ("index", "dtype"), [(4, "i4"), (-5, "i4"), (2**32 - 1, "u4"), (2**32 + 1, "i8"), (2**64 - 1, "u8")]
)
def test_an_index_out_of_range_is_named_and_nothing_is_written(featureless, index, dtype):
    host, picks = sample((3, 4)), np.array([1, index], dtype)
    x, message = mw.asarray(host), rf"index {index} is out of range for axis 1 of shape \(3, 4\)"
    for key in ((0, picks), ([0, 1], picks)):
        for ours in (key, uploaded(key)):
            with pytest.raises(IndexError, match=message):
                x[ours]
            with pytest.raises(IndexError, match=message):
                x[ours] = [-1, -2]
    assert_equal(x, host)


def test_bad_subscripts_and_values_are_named(interpreter):
    x = mw.zeros((3, 4), mw.int32)
    for key, message in [
        (np.s_[[0, 1], [0, 1, 2]], "do not broadcast"),
        (np.s_[:, [True, False]], r"mask of shape \(2,\)"),
        (np.s_[[0.5]], "indices are integers"),
        (np.s_[[0], [0], [0]], "Too many indices"),
        (np.s_[[[0], [0, 1]]], "indices"),
    ]:
        with pytest.raises(IndexError, match=message):
            x[key]
    with pytest.raises(mw.ShapeError, match="does not broadcast"):
        x[[0, 1]] = [1, 2, 3]
    with pytest.raises(mw.DTypeError):
        x[[0, 1]] = 0.5
    with pytest.raises(mw.ShapeError, match="broadcast"):
        mw.broadcast_to(x[0], (3, 4))[[0]] = 1
    assert not x.any()


def test_a_replay_follows_and_checks_a_device_scalar(gpu):
    x, step = mw.zeros((3, 2)), mw.asarray(0)
    with mw.capture() as graph:
        x[step] = x[step - 1] + 1
        step += 1
    for _ in range(3):
        graph.replay()
    with pytest.raises(IndexError, match="index 3 "):
        graph.replay()
    assert x.tolist() == [[1, 1], [2, 2], [3, 3]]


def test_a_mask_reads_back_only_its_count(interpreter):
    x = mw.rand(100_000, seed=0)
    with mw.profile() as profile:
        kept = x[x < 0.5]
        x[x < 0.5] = kept * 2
    assert profile.downloaded <= 8
    assert not profile.uploaded


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_tensors_larger_than_a_binding(dtype):
    size, rng = 90_000 // np.dtype(dtype).itemsize, np.random.default_rng(0)
    with limited(SMALL_BINDINGS):
        check(sample(size, dtype), rng.integers(0, size, 11_000).astype(np.int32))
        check(sample((size // 9, 9), dtype), np.s_[rng.integers(0, size // 9, 50), ::-2])


def test_the_sanitizer_finds_nothing():
    with limited(WEBGPU_DEFAULTS):
        for key in KEYS:
            check(sample((3, 4, 5)), key)
        check(sample(9000), [7, 8000, 7])


def test_the_metal_backend_reads_and_writes():
    with mw.use(shared_stand_in()):
        check(sample((3, 4, 5)), np.s_[:, MASK])
        check(sample(4), ROWS)
