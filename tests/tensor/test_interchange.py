"""Tensors among Python, NumPy and users' kernels."""

import copy
import operator
import pickle

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_equal, sample

ADD = """
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) { y[id.x] += x[id.x] + f32(id.x); }
}"""
ARITHMETIC = ["add", "sub", "mul", "floordiv", "mod", "pow", "and_", "or_", "xor", "lshift", "rshift"]


@pytest.mark.parametrize("name", [*ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge"])
def test_operators_match_numpy_in_every_form(interpreter, name):
    a, b, function = np.int32([5, 2, 3]), np.int32([2, 2, 4]), getattr(operator, name)
    assert_equal(function(mw.asarray(a), mw.asarray(b)), function(a, b))
    assert_equal(function(3, mw.asarray(b)), function(3, b))
    assert_equal(function(a, mw.asarray(b)), function(a, b))
    if name in ARITHMETIC:
        x = mw.asarray(a)
        assert getattr(operator, "i" + name.rstrip("_"))(x, b) is x
        assert_equal(x, function(a, b))


def test_numpy_functions_accept_tensors(interpreter):
    x, host = mw.asarray([-1.0, 4.0]), np.ones(2, np.float32)
    alias = host
    with pytest.warns(mw.GpuWarning, match="writes to a NumPy array"):
        host += x
    assert alias.tolist() == [0, 5]
    assert_equal(np.sqrt(np.abs(x)), np.float32([1, 2]))
    assert np.cbrt(x * x * x).tolist() == [-1, 4]
    assert np.asarray(x, np.float64).dtype == np.float64
    assert (np.sum(x).item(), np.median(x)) == (3, 1.5)


def test_a_tensor_acts_as_a_python_number_and_sequence(interpreter):
    x = mw.arange(3)
    assert (float(x[1]), int(x[2]), bool(x[0])) == (1.0, 2, False)
    assert ("abc"[x[1]], f"{x[2] / 3:.2f}") == ("b", "0.67")
    assert (len(x), [each.item() for each in x], 2 in x, 3 in x) == (3, [0, 1, 2], True, False)
    assert (x == "text") is False


def test_dlpack_goes_through_the_host_both_ways(interpreter):
    values = sample((2, 3))
    np.testing.assert_array_equal(np.from_dlpack(mw.from_dlpack(values).T), values.T, strict=True)
    with pytest.raises(BufferError):
        mw.ones(2).__dlpack__(copy=False)


def test_pickling_and_copying_are_by_value(gpu):
    values = sample((50, 40), np.int64)
    view = mw.asarray(values)[::25, 1]
    pickled = pickle.dumps(view)
    copies = [pickle.loads(pickled), copy.copy(view), copy.deepcopy(view)]
    view.fill(-1)
    assert len(pickled) < 400
    for each in copies:
        assert_equal(each, values[::25, 1])
    assert pickle.loads(pickle.dumps(mw.exp)) is mw.exp


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3), (2000,), (7, 300), (9, 8, 40)])
def test_repr_shows_what_numpy_would(interpreter, shape):
    values = sample(shape, np.int32) % 10
    shown = np.array2string(values, separator=", ", prefix="Tensor(")
    assert repr(mw.asarray(values)) == f"Tensor({shown}, shape={shape}, dtype=int32, on interpreter)"


def test_any_view_goes_into_a_kernel_and_is_written_back(gpu):
    add, values = mw.Kernel(ADD), sample((8, 64))
    tensor, other = mw.asarray(values), mw.asarray(values)
    original = values.copy()
    for key in (np.s_[:], np.s_[1], np.s_[2, 3:], np.s_[:, 5], np.s_[::-2, ::3]) * 2:
        add(x=other[key], y=tensor[key])
        values[key] += original[key] + np.arange(values[key].size).reshape(values[key].shape)
    add(x=tensor[0], y=tensor[7])
    values[7] += values[0] + np.arange(64)
    assert_equal(tensor, values)


def test_a_kernel_refuses_a_wrong_dtype_and_a_broadcast_to_write(interpreter):
    add, spread = mw.Kernel(ADD), mw.broadcast_to(mw.ones(1), 4)
    y = mw.zeros(4)
    add(x=spread, y=y)
    assert y.tolist() == [1, 2, 3, 4]
    with pytest.raises(mw.BindingError, match=r"`y`.*broadcast"):
        add(x=y, y=spread)
    with pytest.raises(mw.BindingError, match=r"`x`.*int32"):
        add(x=mw.arange(4), y=y)


def test_a_float16_view_that_ends_inside_a_word_keeps_its_neighbour(native):
    double = mw.Kernel("""
        enable f16;
        @group(0) @binding(0) var<storage, read_write> x: array<f16>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            if i < arrayLength(&x) { x[i] *= 2; }
        }""")
    x = mw.asarray(np.ones(6, np.float16))
    double(x=x[:3])
    assert x.tolist() == [2, 2, 2, 1, 1, 1]


def test_operations_can_be_captured_and_replayed(gpu):
    x = mw.zeros(4)
    with mw.capture() as graph:
        x += (x + 1) * 2
        assert "shape=(4,)" in repr(x)
    bystanders = [mw.zeros(4) for _ in range(3)]
    graph.replay(3)
    assert x.tolist() == [26] * 4
    assert [each.tolist() for each in bystanders] == [[0] * 4] * 3
