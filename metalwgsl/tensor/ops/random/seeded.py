"""Random numbers with no state: a value depends only on the seed and its place in the tensor."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice, resolve_device
from metalwgsl.errors import DTypeError
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.dtypes import FLOAT32, FLOAT64, DType, as_dtype
from metalwgsl.tensor.ops.random.plans import plan_draw
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.tensor import Tensor, contiguous

__all__ = ["rand", "randn"]

KEY_BYTES = 8


def rand(
    shape: Any, dtype: DTypeLike | None = None, *, seed: int | None = None, backend: BackendChoice = None
) -> Tensor:
    """Uniform values in [0, 1).

    Args:
        shape: One side, or a tuple of them.
        dtype: A float type, by default float32.
        seed: It gives the same values on every backend. None gives fresh ones.
        backend: Where to make the tensor.

    Returns:
        A new tensor.
    """
    target, key, device = float_dtype(dtype, "rand"), _key(seed, "rand"), resolve_device(backend)
    return contiguous(
        run(plan_draw, as_shape(shape), *uniform_kind(target), numbers=key, device=device)[0], target
    )


def randn(
    shape: Any, dtype: DTypeLike | None = None, *, seed: int | None = None, backend: BackendChoice = None
) -> Tensor:
    """Standard normal values, always finite. They are drawn in float32, whatever the dtype.

    Args:
        shape: One side, or a tuple of them.
        dtype: A float type, by default float32.
        seed: It gives the same values on every backend, but for their last digits. None gives fresh ones.
        backend: Where to make the tensor.

    Returns:
        A new tensor.
    """
    target, key, device = float_dtype(dtype, "randn"), _key(seed, "randn"), resolve_device(backend)
    return contiguous(
        run(plan_draw, as_shape(shape), FLOAT32, "normal32", numbers=key, device=device)[0], target
    )


def uniform_kind(target: DType) -> tuple[DType, str]:
    """The dtype to draw, and the shader's KIND, for uniform values that stay under 1 as `target`."""
    return FLOAT64 if target == FLOAT64 else FLOAT32, f"uniform{8 * target.itemsize}"


def float_dtype(dtype: DTypeLike | None, operation: str) -> DType:
    if dtype is None:
        return FLOAT32
    if isinstance(dtype, Integral):
        raise DTypeError(f"{operation} takes its shape as one tuple, as in {operation}((2, 3)).")
    target = as_dtype(dtype)
    if target.kind != "f":
        raise DTypeError(
            f"{operation} gives NumPy's floats, not {target}. Scale them, and convert with .astype."
        )
    return target


def _key(seed: int | None, operation: str) -> bytes:
    if seed is None:
        return os.urandom(KEY_BYTES)
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 1 << (8 * KEY_BYTES):
        raise DTypeError(f"{operation}: a seed is a whole number from 0 to 2**64 - 1, but got {seed!r}.")
    return int(seed).to_bytes(KEY_BYTES, "little")
