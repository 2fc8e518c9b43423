"""A sample of each family of built-in operations. Each is run with NumPy and with metalwgsl as `xp`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_random = np.random.default_rng(0)
FLOATS = _random.normal(size=(67, 301)).astype(np.float32)
INTEGERS = _random.integers(-1000, 1000, 70_001).astype(np.int32)
EDGES = np.array([np.nan, np.inf, -np.inf, 0, -0.0, -14.9, 1e-8, 0.5, 100], np.float32)
# Softmax of long rows takes the most registers of any built-in kernel.
MASKED_ROWS = np.where(_random.random((4, 32_000)) < 0.3, -np.inf, _random.normal(size=(4, 32_000)))


class Sample(NamedTuple):
    compute: Callable[[Any, Any], Any]
    data: np.ndarray[Any, Any]
    tolerance: float = 1e-4  # of a float, as a share of the largest finite result
    feature: str | None = None


def _softmax(xp: Any, x: Any) -> Any:
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True) if xp is np else xp.softmax(x)


def _added_at(xp: Any, x: Any) -> Any:
    totals = xp.zeros(16, dtype=xp.int32)
    xp.add.at(totals, x & 15, x)
    return totals


def _is_uniform(xp: Any, x: Any) -> Any:
    """Whether a quarter of the draws fall in each quarter, to the nearest tenth."""
    draws = xp.random.default_rng(1).random(x.shape[0], dtype=xp.float32)
    return (xp.bincount((draws * 4).astype(xp.int32)) * 40 + x.shape[0] // 2) // x.shape[0]


SAMPLES = {
    "arithmetic": Sample(lambda xp, x: x * x - x[0] / (2 + xp.abs(x)), FLOATS),
    "transposed and sliced": Sample(lambda xp, x: x.T[::2, 3:] + 1, FLOATS),
    "integer division": Sample(lambda xp, x: x // 7 * 100 + x % -9, INTEGERS),
    "exp, tanh and sin": Sample(lambda xp, x: xp.exp(x) * xp.tanh(x) + xp.sin(x), FLOATS),
    "log of NaN and infinity": Sample(lambda xp, x: xp.log(x), EDGES),
    "tests of NaN and infinity": Sample(lambda xp, x: xp.isnan(x) ^ (xp.isinf(x) & (x > 0)), EDGES),
    "maximum with NaN": Sample(lambda xp, x: xp.maximum(x, 0.25), EDGES),
    "float16": Sample(lambda xp, x: x * 3 + 1, FLOATS.astype(np.float16), 2e-3, "f16"),
    "int64": Sample(lambda xp, x: (x << 33) // x.astype(xp.int32).max(), INTEGERS.astype(np.int64), 0, "i64"),
    "sum of rows": Sample(lambda xp, x: xp.sum(x, axis=1), FLOATS),
    "max of columns": Sample(lambda xp, x: xp.max(x, axis=0), FLOATS),
    "argmax": Sample(lambda xp, x: xp.argmax(x), INTEGERS),
    "softmax": Sample(_softmax, MASKED_ROWS.astype(np.float32)),
    "matmul": Sample(lambda xp, x: x @ x.T, FLOATS),
    "cumulative_sum": Sample(lambda xp, x: xp.cumsum(x), INTEGERS),
    "sort": Sample(lambda xp, x: xp.sort(x), INTEGERS),
    "indexing": Sample(lambda xp, x: x[xp.abs(x)], INTEGERS),
    "masks": Sample(lambda xp, x: x[x > 0], INTEGERS),
    "scatter": Sample(_added_at, INTEGERS),
    "random": Sample(_is_uniform, INTEGERS),
    "fft": Sample(lambda xp, x: xp.fft.rfft(x[:, :256]), FLOATS),
}
