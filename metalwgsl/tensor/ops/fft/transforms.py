"""The Fourier transform along one axis, of which every function in `mw.fft` is made."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from metalwgsl.errors import UnsupportedError
from metalwgsl.runtime.backend import Backend
from metalwgsl.tensor.dtypes import FLOAT32, DType, part_of, require_compute
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.ops.creation.functions import zeros
from metalwgsl.tensor.ops.fft.plans import (
    AxisTransform,
    complex_dtype,
    plan_transform,
    slab_size,
    working_length,
)
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.tensor import Tensor, contiguous
from metalwgsl.tensor.windows import window_capacity

MAX_CACHED_TABLES = 4


def transform(name: str, x: Tensor, step: AxisTransform) -> Tensor:
    axis, backend = step.axis, x.backend
    if not x.shape[axis]:  # There is nothing to bind, and padding would give zeros.
        x = zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.dtype, backend=backend)
    x = contiguous(x, x.dtype if x.dtype.kind == "c" or x.dtype == float else FLOAT32)
    dtype = complex_dtype(x.dtype)
    require_compute(backend, part_of(dtype), name)
    capacity, points = (
        window_capacity(backend.capabilities.limits, dtype),
        slab_size(step, x.shape[: axis + 1]),
    )
    if points > capacity:
        raise UnsupportedError(
            f"{name}: a line of this transform takes {points:,} points, and one binding of "
            f"{backend.capabilities.adapter} holds {capacity:,}. Transform shorter parts."
        )
    if slab_size(step, x.shape) > capacity:
        return contiguous(transform(name, x._swapped(axis), step._replace(axis=x.ndim - 1))._swapped(axis))
    tables = (
        {} if working_length(step.length) == step.length else _bluestein_tables(backend, step.length, dtype)
    )
    return run(
        plan_transform, step, source=contiguous(x, dtype if step.kind == "hermitian" else None), **tables
    )[0]


@functools.lru_cache(MAX_CACHED_TABLES)
def _bluestein_tables(backend: Backend, length: int, dtype: DType) -> dict[str, Any]:
    """A transform is a convolution with a chirp. The tables are worked out in float64, and rounded once."""
    padded, steps = working_length(length), np.arange(length, dtype=np.int64)
    chirp = np.exp(steps * steps % (2 * length) * (-1j * np.pi / length))
    wrapped = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]]).conj()
    tables = {"chirp": chirp, "spectrum": np.fft.fft(wrapped).conj() / padded}
    return {name: asarray(table.astype(dtype), backend=backend) for name, table in tables.items()}
