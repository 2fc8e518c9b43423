# ruff: noqa: E501
"""The functions that are composed of others. Each line is evaluated with NumPy and with metalwgsl as `np`."""

import numpy as np
import pytest

import metalwgsl as mw
from tests.tensor.comparing import assert_same_results

RANDOM = np.random.default_rng(0)
ARRAYS = {
    "v": RANDOM.normal(size=7).astype(np.float32),
    "w": RANDOM.normal(size=4).astype(np.float32),
    "m": RANDOM.normal(size=(4, 7)).astype(np.float32),
    "s": RANDOM.normal(size=(4, 4)).astype(np.float32) + 3 * np.eye(4, dtype=np.float32),
    "t": RANDOM.normal(size=(3, 4, 7)).astype(np.float32),
    "i": np.int32([15, -25, 35, 4, 0, -7, 26]),
    "odd": np.float32([[np.nan, np.inf, -np.inf, 0], [1.5, -8, np.nan, 27], [np.nan] * 4]),
    "pixels": np.uint8([[200, 100, 250], [3, 255, 0]]),
    "ends": np.int8([-128, 127, -7, 2]),
    "gaps": np.float32([[np.nan, 2, 5, 0], [1.5, -8, np.nan, 27]]),
}
LINES = {
    "views": """
        np.transpose(t, (1, 2, 0)), np.transpose(t), np.matrix_transpose(t), t.swapaxes(0, -1)
        np.moveaxis(t, (0, 1), (-1, 0)), t.T.ravel(), np.ravel(m, "F"), t.flatten(), np.reshape(m, (2, -1), "F")
        np.flip(t), np.flip(t, (0, 2)), np.flipud(m), np.fliplr(m), [np.rot90(m, k) for k in (-1, 0, 1, 2)]
        m.diagonal(), m.diagonal(5), m.diagonal(-9), np.diagonal(t, -1, 2, 0), np.expand_dims(m, (0, -1))
        np.broadcast_arrays(v, t), np.broadcast_shapes((3, 1), 4), np.atleast_3d(v, m), np.atleast_2d(v)
        np.atleast_1d(2), np.array(v, ndmin=3), np.array([[v[0], 1], [2, v.sum()]]), np.copy(m), t[:1].squeeze()
        np.ndim(t), np.shape(t), np.size(t), np.size(t, 1), np.ascontiguousarray(m.T), v.real, v.imag
    """,
    "joins": """
        np.hstack([v, w, 1]), np.hstack([m, s]), np.vstack([v, m]), np.dstack([m, m]), np.column_stack([w, m])
        np.concatenate([m, m], 1), np.append(m, [1, 2]), np.append(m, s, axis=1), np.unstack(t, axis=1)
        np.insert(v, -2, [1, 2]), np.insert(m, 1, w, axis=1), np.insert(m, 4, 9, axis=0)
        np.delete(v, [0, -1]), np.delete(m, slice(1, 3), axis=1), np.delete(m, 2, 0)
        np.split(m, 2), np.split(v, [2, 5, 9]), np.array_split(v, 3), np.hsplit(s, 2), np.vsplit(m, [1])
        np.tile(v, 2), np.tile(m, (2, 1, 3)), np.tile(t, (0,)), np.roll(m, 3), np.roll(t, (1, -9, 1), (0, 2, 2))
        np.pad(m, 1), np.pad(m, ((0, 2), (1, 0)), constant_values=((1, 2), (3, 4))), np.pad(i, (2, 0))
        [np.pad(m, (2, 9), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
    """,
    "patterns": """
        np.linspace(-1, 2), np.linspace(0, 1, 4, False, True), np.linspace(3, 9, 1), np.linspace(0, 1, 0)
        np.linspace(v.min(), 2, 5), np.linspace(w, 2 * w, 3), np.linspace(-3, 8, 5, dtype=np.int32)
        np.logspace(-2, 2, 5), np.geomspace(1, 256, 9), np.indices((2, 3))
        np.meshgrid(v, w), np.meshgrid(v, w, v, indexing="ij", sparse=True), np.meshgrid(v)
        np.mgrid[0:3, -1:1:5j], np.ogrid[:3, 2:8:2], np.fromfunction(lambda y, x: y - 2 * x, (2, 3))
        np.eye(3), np.eye(2, 4, k=1, dtype=np.int32), np.identity(2), np.tri(3, 4, -1), np.tril(t, 1), np.triu(m, -1)
        np.tril_indices(3), np.triu_indices(3, 1, 4), np.diag(w, -1), np.diag(m, 2), np.vander(w, 3)
        np.hanning(6), np.hamming(5), np.blackman(1)
    """,
    "elementary": """
        v.round(2), np.round(v * 100, -1), np.round(i, -1), np.round(i, 1), round(v[0]), round(v[0], 1)
        divmod(i, 4), divmod(9, v), np.fmod(i, -4), np.fmod(v, 0.3), np.modf(odd), np.exp2(v), np.cbrt(odd)
        np.sinc(i / 4), np.deg2rad(v), np.degrees(v), np.angle(v), np.heaviside(odd, 0.5), v.clip(0, 1)
        np.fmax(odd, odd[1]), np.fmin(0, odd), np.isposinf(odd), np.isneginf(odd), np.nan_to_num(odd, nan=3)
        np.isclose(odd, odd[0], equal_nan=True), np.isclose(v, v + 0.1, atol=0.2), np.isclose(i, 4)
        np.allclose(v, v + 1e-9), np.allclose(v, v + 1e-3), np.array_equal(v, w), np.array_equal(odd, odd, True)
        np.select([v > 1, v > 0], [v, 2], -1), np.add.outer(v, m), np.maximum.reduce(t), np.add.reduce(m, 1)
        np.where(v > 0), np.nextafter(v, 0) - v, np.clip(i, 0, None)
    """,
    "curves": """
        np.diff(m), np.diff(t, 2, 1), np.diff(v > 0), np.diff(m, axis=0, prepend=0, append=m[:1]), np.diff(w, 9)
        np.gradient(v), np.gradient(m, 0.5), np.gradient(m, np.sort(v), axis=1)
        np.trapezoid(m, dx=0.5), np.trapezoid(m, w, axis=0)
        np.interp(m, np.sort(w), w), np.interp([-1, 0, 0.5, 2, 3], [0, 1, 2], [4, 8, 3], left=-5, right=5)
        [f(a, b, k) for f in (np.convolve, np.correlate) for a, b in ((v, w), (w, v)) for k in ("full", "same", "valid")]
        np.polyval(w, m), np.polyval([1, 0, -2], v), np.polyfit(v, m.T, 2)
    """,
    "statistics": """
        t.var(), t.std(1), np.var(t, (0, 2), ddof=1, keepdims=True), np.std(i, correction=1), m.var(0, ddof=1.5)
        np.average(m), np.average(m, 0, w * w), np.average(m, weights=m * m), np.count_nonzero(i), np.ptp(m, 1)
        np.cov(m), np.cov(m, rowvar=False, bias=True), np.cov(v), np.corrcoef(v, m[0]), np.amax(m, 0)
        np.median(v), np.median(t, (0, 1), keepdims=True), np.median(i[1:]), np.median(odd[:2], 0)
        np.percentile(m, 30), np.percentile(t, [5, 50, 100], 1), np.quantile(gaps, [[0.5]], 0, keepdims=True)
        [np.quantile(i, [0.3, 0.75], method=k) for k in ("lower", "higher", "nearest", "midpoint")]
        np.nansum(gaps), np.nanprod(gaps, 0), np.nanmean(gaps, 1), np.nanvar(gaps), np.nanstd(gaps, 1, ddof=1)
        np.nanmax(odd, 1), np.nanmin(odd, 0), np.nanargmax(gaps), np.nanargmin(gaps, 1), np.nanmax(i)
    """,
    "contractions": """
        np.dot(v, v), m.dot(v), np.dot(m.T, t), np.dot(2, m), np.vdot(m, m), np.inner(t, m), np.outer(m, w)
        np.tensordot(t, m), np.tensordot(t, m, ([1], [0])), np.tensordot(v, w, 0), np.vecdot(t, v)
        np.kron(s, v), np.cross(m[:, :3], v[:3]), np.cross(t, t[::-1], axis=0), m.trace(1), np.trace(t)
        np.einsum("ii", s), np.einsum("ii->i", s), np.einsum("ji", m), np.einsum("bij->j", t), np.einsum("i,j", v, w)
        np.einsum("bij,bkj->bik", t, t), np.einsum("...j,...j", t, m), np.einsum("i...,ij->...j", m, s)
        np.einsum("ij, jk, k -> i", s, m, v), np.einsum("ij,ij->ij", m[:1], m), np.einsum("ij,j->ji", m[:1], v)
        np.einsum(t, [..., 1, 2], v, [2], [1, ...]), np.einsum("i,i", i > 0, i < 0), np.einsum("ij,k->", m[:0], v)
    """,
    "integers": """
        np.dot(pixels, [2, 5, 1]), np.convolve(pixels[0], [1, 1]), np.diff(pixels, prepend=0), np.append(pixels, [300])
        np.fmax(pixels, 7) + 100, np.fmod(ends, ends[:, None]), np.union1d(v, [1, 2]) * 2
        np.linalg.det([[16777217, 16777216], [1, 1]]), np.linalg.matrix_rank([[1, 0], [0, 1 << 30]])
    """,
    "linalg": """
        [np.linalg.norm(v, p) for p in (None, 0, 1, 3, -1, np.inf, -np.inf)], np.linalg.norm(t)
        [np.linalg.norm(t, p, (2, 1), True) for p in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)]
        np.linalg.vector_norm(t, axis=(0, 2)), np.linalg.matrix_norm(t, keepdims=True, ord=1), np.linalg.norm(i)
        [np.linalg.matrix_power(s, n) for n in (0, 1, 5, -2)], np.linalg.multi_dot([w, s, m, v])
        np.linalg.diagonal(t, offset=1), np.linalg.trace(t), np.linalg.cholesky(s @ s.T, upper=True)
        np.linalg.qr(m), np.linalg.svd(m, False).S, np.linalg.svdvals(t), np.linalg.eigh(s).eigenvalues
        np.linalg.eigvalsh(s), np.linalg.det(s), np.linalg.slogdet(s), np.linalg.inv(s), np.linalg.pinv(m)
        np.linalg.solve(s, w), np.linalg.lstsq(m.T, v), np.linalg.matrix_rank(t), np.linalg.cond(s)
        np.linalg.eig(s - s.T).eigenvalues.imag, np.linalg.eigvals(s - s.T).imag
    """,
}
CASES = [
    pytest.param(line.strip(), id=f"{family}-{number}")
    for family, lines in LINES.items()
    for number, line in enumerate(lines.strip().splitlines())
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::metalwgsl.GpuWarning")
@pytest.mark.parametrize("line", CASES)
def test_it_gives_what_numpy_does_with_no_optional_feature(featureless, line):
    tensors = {name: mw.asarray(array) for name, array in ARRAYS.items()}
    assert_same_results(eval(line, {"np": mw, **tensors}), eval(line, {"np": np, **ARRAYS}))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_bfloat16_counts_as_a_float(featureless):
    line = (
        "x.round(1), np.nansum(x), np.nanmax(x, 1), np.nanargmin(x, 1), np.median(x, 1), np.nan_to_num(x) + 0"
    )
    values = np.float32([[np.nan, 2.25, 5, -0.75], [1.5, -8, 0.125, 27]])
    tensor = mw.asarray(values, mw.bfloat16)
    assert_same_results(eval(line, {"np": mw, "x": tensor}), eval(line, {"np": np, "x": values}))


def test_a_list_keeps_its_digits_beside_a_double(interpreter):
    x = np.float64([0.25, 0.5])
    line = "np.concatenate([x, [0.1], np.interp(x, [0.1, 0.7], [0.3, 0.9]), np.add.outer(x, 0.1), np.setxor1d(x, [0.1])])"
    ours = eval(line, {"np": mw, "x": mw.asarray(x)})
    np.testing.assert_allclose(ours.numpy(), eval(line, {"np": np, "x": x}), rtol=1e-14)


def test_a_histogram_of_nanosecond_times_counts_the_first_and_the_last(interpreter):
    times = 1_700_000_000_000_000_000 + np.int64([200, 10**9, 4 * 10**9 + 50])
    assert mw.histogram(times, 2)[0].tolist() == np.histogram(times, 2)[0].tolist() == [2, 1]


def test_nan_counts_once_along_the_only_axis(interpreter):
    values = np.float32([np.nan, 1, np.nan, 1])
    assert_same_results(mw.unique(values, return_counts=True, axis=0), np.unique(values, return_counts=True))
