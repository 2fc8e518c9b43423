"""Which operations share a kernel. Each program is checked against NumPy in float64, under the sanitizer."""

import math

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.backends.interpreter import InterpreterBackend
from tests.tensor.limited import WEBGPU_DEFAULTS, limited
from tests.tensor.planning import launches_of, pending_at_most
from tests.tensor.sanitized import sanitized


def layer_norm(xp, x, gain):
    mean = xp.mean(x, axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(xp.mean((x - mean) ** 2, axis=-1, keepdims=True) + 1e-5) * gain


def softmax(xp, x):
    weights = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


def relax(xp, u, v):
    v[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return v


def neighbours(xp, u):
    return sum(xp.roll(xp.roll(u, down, 0), right, 1) for down in (-1, 0, 1) for right in (-1, 0, 1))


def update(xp, x, y):
    x *= 0.9
    x += 0.1 * y
    return x


def attention(xp, q, k, v):
    return softmax(xp, q @ k.mT / math.sqrt(q.shape[-1])) @ v


# Each has its launches, its function and the shapes of its arguments.
PROGRAMS = {
    "a chain through views and creation": (
        1,
        lambda xp, x: (x * 2).T[1:] + xp.arange(6) - xp.ones(1),
        [(6, 5)],
    ),
    "several results": (1, lambda xp, x, y: (x + y, xp.exp(x) - y), [(33,), (33,)]),
    "a stencil into a slice": (1, relax, [(9, 11), (9, 11)]),
    "a periodic stencil": (
        1,
        lambda xp, u: xp.roll(u, 1, 0) + xp.roll(u, (-1, 2), (0, 1)) - 2 * u,
        [(9, 11)],
    ),
    "a roll of a pending result, into a sum": (
        2,
        lambda xp, u: xp.sum(xp.roll(u * 2, 1, 1) * u, axis=0),
        [(9, 11)],
    ),
    "rolls of rolls": (1, neighbours, [(9, 11)]),
    "a dot product and the work around it": (1, lambda xp, a, b: xp.sqrt((a - b) @ (a - b)), [(70,), (70,)]),
    "a dot product for each row": (1, lambda xp, a, b: xp.einsum("ij,ij->i", a - 1, b), [(5, 70)] * 2),
    "updates in place": (1, update, [(33,), (33,)]),
    "a cube that is summed": (
        1,
        lambda xp, p, c: xp.sum((p[:, None] - c[None]) ** 2, axis=2),
        [(9, 4), (5, 4)],
    ),
    "reductions over one axis": (1, lambda xp, x: (xp.min(x, axis=0), xp.mean(x * x, axis=0)), [(40, 7)]),
    "layer norm": (1, layer_norm, [(5, 70), (70,)]),
    "softmax by hand": (1, softmax, [(5, 70)]),
    "a layer": (1, lambda xp, x, w, b: x + xp.maximum(x @ w + b, 0), [(20, 24), (24, 24), (24,)]),
    "attention": (3, attention, [(2, 5, 8)] * 3),
    "dear work under a broadcast": (2, lambda xp, x, y: xp.exp(x)[:, None] * y, [(9,), (40,)]),
    "cheap work under a broadcast": (1, lambda xp, x, y: (x + 1)[:, None] * y, [(9,), (40,)]),
}


def check(function, shapes):
    """The number of launches."""
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape, np.float32) for shape in shapes]
    tensors = [mw.asarray(each) for each in arrays]
    names, results = launches_of(lambda: function(mw, *tensors))
    expected = function(np, *(each.astype(np.float64) for each in arrays))
    for pair in zip(results, expected, strict=True) if type(results) is tuple else [(results, expected)]:
        np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-5)
    return len(names)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_takes_the_launches_that_pay(name):
    launches, *program = PROGRAMS[name]
    with sanitized():
        assert check(*program) == launches


@pytest.mark.parametrize("name", ["layer norm", "a layer", "a stencil into a slice"])
def test_generated_kernels_run_on_drivers(driver, name):
    launches, *program = PROGRAMS[name]
    assert check(*program) == launches


def test_rows_that_are_kept_in_registers_are_right():
    with limited(WEBGPU_DEFAULTS):
        assert check(layer_norm, [(3, 2052), (2052,)]) == 1


def test_a_difference_of_broadcasts_is_computed_again_by_each_kernel_that_sums_it():
    def pull(xp, p):
        gaps = p[None] - p[:, None]
        return xp.sum(gaps / (1 + xp.sum(gaps * gaps, axis=2, keepdims=True)), axis=1)

    with sanitized(), mw.profile() as profile:
        check(pull, [(9, 3)])
    assert [each.name.split("+")[0] for each in profile.launches] == ["subtract"] * 2


@pytest.mark.parametrize("length", [2, 3])
def test_many_short_rows_are_right(length):
    def shares(xp, x):
        return softmax(xp, x), xp.argmax(x[1:], axis=1), xp.sum(x.T.copy()[:, 1:], axis=0)

    with limited(WEBGPU_DEFAULTS):
        check(shares, [((1 << 18) // length + 77, length)])


def test_the_results_of_neighbouring_columns_are_stored_together():
    def columns(xp, x, total):
        total[4:-4] += xp.sum(x, axis=0)
        total[1:-7] -= xp.min(x, axis=0)
        return total, xp.argmax(x, axis=0), xp.max(x, axis=0) > 1

    with limited(WEBGPU_DEFAULTS):
        check(columns, [(2100, 12), (20,)])


def test_a_kernel_binds_no_more_than_the_adapter_allows():
    with limited(WEBGPU_DEFAULTS):
        assert check(lambda xp, *xs: sum(xs), [(5,)] * 20) <= 4


def test_a_sum_that_is_too_long_for_one_kernel_stores_only_its_running_total():
    def blur(xp, u, weights):
        total = xp.zeros((4, 4))
        for row, column in np.ndindex(5, 5):
            total += weights[row, column] * u[row : row + 4, column : column + 4]
        return total

    with sanitized():
        assert check(blur, [(8, 8), (5, 5)]) == 3


def test_a_product_reads_half_precision_weights_where_they_lie(interpreter):
    x, weights = np.float32([[1, 2, 3]]), np.float16([[1, 2], [3, 4], [0.5, 6]])
    left, right = mw.asarray(x), mw.asarray(weights)
    for product in lambda: left @ right, lambda: left @ right.astype(mw.float32):
        names, result = launches_of(product)
        assert (len(names), result.tolist()) == (1, (x @ weights).tolist())


def test_float_results_are_the_same_bits_with_fusion_off(native, monkeypatch):
    def program(x, y):
        z = mw.exp(-0.5 * x * x) / (1 + y * y) + mw.sqrt(mw.abs(x)) * y
        return mw.where(z > 1, mw.log(z) * x + y, (z + x) - x).numpy()

    tensors = [mw.randn(4096, seed=seed) for seed in (1, 2)]
    fused = program(*tensors)
    pending_at_most(monkeypatch, native, 1)
    np.testing.assert_array_equal(program(*tensors), fused)


def test_attention_over_a_growing_cache_compiles_few_kernels():
    with mw.use(InterpreterBackend()), mw.profile() as profile:
        q, k, v = (mw.asarray(np.full((2, 1, 8), value, np.float32)) for value in (1, 2, 3))
        keys, values = k, v
        while keys.shape[1] < 40:
            keys, values = mw.concat([keys, k], axis=1), mw.concat([values, v], axis=1)
            np.testing.assert_allclose(attention(mw, q, keys, values), 3, rtol=1e-6)
    assert 0 < profile.compiles <= 8
