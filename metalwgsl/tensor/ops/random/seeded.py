"""Counter-based random numbers: a value depends only on the seed and its place in the tensor."""

from __future__ import annotations

import functools
import os
from numbers import Integral
from typing import Any

from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice, resolve
from metalwgsl.errors import DTypeError, UnsupportedError
from metalwgsl.kernel.builtin import builtin_kernel
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.runtime.values import pack_words
from metalwgsl.tensor.dtypes import FLOAT32, FLOAT64, UINT8, DType, as_dtype
from metalwgsl.tensor.layout import Shape
from metalwgsl.tensor.planning.dispatch import ceil_div, plan_flat, power_of_two_below
from metalwgsl.tensor.repeated_launch import RepeatedLaunch
from metalwgsl.tensor.tensor import Tensor, allocate, contiguous
from metalwgsl.tensor.windows import window_capacity

__all__ = ["rand", "randn"]

MAX_CACHED_SIZES = 1024
KEY_BYTES = 8
BYTES_PER_COUNTER = 16
MAX_COUNTERS = 1 << 32
# Several counters for each invocation share the work of expanding the key.
COUNTERS_PER_THREAD = 4


def rand(
    shape: Any, dtype: DTypeLike | None = None, *, seed: int | None = None, backend: BackendChoice = None
) -> Tensor:
    """Uniform values in [0, 1). A seed gives the same ones on every backend, and no seed fresh ones."""
    target = _float_dtype(dtype, "rand")
    stored = FLOAT64 if target == FLOAT64 else FLOAT32
    kind = f"uniform{8 * target.itemsize}"
    return contiguous(_generate(resolve(backend), as_shape(shape), stored, kind, _key(seed, "rand")), target)


def randn(
    shape: Any, dtype: DTypeLike | None = None, *, seed: int | None = None, backend: BackendChoice = None
) -> Tensor:
    """Standard normal values, always finite. They are drawn in float32, whatever the dtype."""
    target, key = _float_dtype(dtype, "randn"), _key(seed, "randn")
    return contiguous(_generate(resolve(backend), as_shape(shape), FLOAT32, "normal32", key), target)


def _generate(backend: Backend, shape: Shape, dtype: DType, kind: str, key: bytes) -> Tensor:
    result = allocate(backend, shape, dtype)
    for launch in _launches(backend, result.nbytes, kind):
        launch(result._memory, leading=key)
    return result


@functools.lru_cache(MAX_CACHED_SIZES)
def _launches(backend: Backend, nbytes: int, kind: str) -> list[RepeatedLaunch]:
    limits = backend.capabilities.limits
    total = ceil_div(nbytes, BYTES_PER_COUNTER)
    if total > MAX_COUNTERS:
        raise UnsupportedError("A random tensor can fill at most 64 GiB. Make it in parts, with a seed each.")
    most = power_of_two_below(window_capacity(limits, UINT8)) // BYTES_PER_COUNTER
    launches = []
    for first in range(0, total, most):
        count = min(most, total - first)
        plan = plan_flat(count, limits, COUNTERS_PER_THREAD)
        kernel = builtin_kernel(
            backend,
            "random.wgsl",
            KIND=kind,
            WIDTH=plan.workgroup_size[0],
            COUNTERS=COUNTERS_PER_THREAD,
            HAS_U64="i64" in backend.capabilities.features,
        )
        windows = {"result": (0, first * BYTES_PER_COUNTER, count * BYTES_PER_COUNTER)}
        params = bytes(KEY_BYTES) + pack_words((first, count))
        launches.append(RepeatedLaunch(kernel, plan.workgroups, windows, params=params))
    return launches


def _key(seed: int | None, operation: str) -> bytes:
    if seed is None:
        return os.urandom(KEY_BYTES)
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 1 << (8 * KEY_BYTES):
        raise DTypeError(f"{operation}: a seed is a whole number from 0 to 2**64 - 1, but got {seed!r}.")
    return int(seed).to_bytes(KEY_BYTES, "little")


def _float_dtype(dtype: DTypeLike | None, operation: str) -> DType:
    if dtype is None:
        return FLOAT32
    if isinstance(dtype, Integral):
        raise DTypeError(f"{operation} takes its shape as one tuple, as in mw.{operation}((2, 3)).")
    target = as_dtype(dtype)
    if target.kind != "f":
        raise DTypeError(f"{operation} gives floats, not {target}. Scale them, and convert with .astype.")
    return target
