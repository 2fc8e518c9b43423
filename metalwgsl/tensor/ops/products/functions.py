"""`matmul`: its shapes and types."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.tensor.dtypes import BOOL, UINT8, UINT32, DType, promote, require_compute
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Layout, Shape, broadcast, broadcast_shapes, indexed
from metalwgsl.tensor.ops.products.launch import MAX_CACHED_RECIPES, multiply
from metalwgsl.tensor.tensor import Tensor, allocate
from metalwgsl.tensor.windows import common_backend

__all__ = ["matmul"]


class Alignment(NamedTuple):
    """Two operands as stacks of matrices with one batch shape, and the result that they give."""

    left: Layout
    right: Layout
    shape: Shape
    dtype: DType


def matmul(x1: Any, x2: Any, /, *, out: Tensor | None = None) -> Tensor:
    """The matrix product over the last two axes. The others broadcast, and a 1-D operand is a vector.

    Views are read where they lie. float16 accumulates in float32, and integers wrap round.
    """
    if type(x1) is not Tensor or type(x2) is not Tensor:
        x1, x2 = _as_tensors(x1, x2, out)
    backend = common_backend("matmul", x1, x2)
    left, right, shape, dtype = _align(x1._layout, x2._layout)
    if out is not None:
        _check_out(out, x1, shape, dtype)
    computed = UINT32 if dtype in (BOOL, UINT8) else dtype
    require_compute(backend, computed, "matmul")

    if not left.size or not right.size:
        result = allocate(backend, shape, dtype).fill(0)
    elif left.dtype != computed or right.dtype != computed:
        result = matmul(x1.astype(computed, copy=False), x2.astype(computed, copy=False))
        result = result.astype(dtype, copy=False)
    else:
        target = out if out is not None and _takes_result(out, x1, x2) else None
        result = multiply(Tensor(x1._memory, left), Tensor(x2._memory, right), shape, dtype, target)
    if out is None or result is out:
        return result
    out[...] = result
    return out


def _as_tensors(x1: Any, x2: Any, out: Any) -> tuple[Tensor, Tensor]:
    """Host data goes to the device that another argument is on."""
    home = next((x._memory.backend for x in (x1, x2, out) if isinstance(x, DeviceArray)), None)
    first, second = (asarray(x, backend=None if isinstance(x, DeviceArray) else home) for x in (x1, x2))
    return first, second


@functools.lru_cache(MAX_CACHED_RECIPES)
def _align(left: Layout, right: Layout) -> Alignment:
    shapes = f"{left.shape} and {right.shape}"
    if not left.shape or not right.shape:
        raise ShapeError(f"matmul: both operands need an axis, but the shapes are {shapes}. To scale, use *.")
    kept = (*left.shape[-2:-1], *right.shape[1:][-1:])
    if len(left.shape) == 1:
        left = indexed(left, (None, ...))
    if len(right.shape) == 1:
        right = indexed(right, (..., None))
    if left.shape[-1] != right.shape[-2]:
        raise ShapeError(
            f"matmul: the shapes {shapes} do not match, because the first has {left.shape[-1]} columns and "
            f"the second has {right.shape[-2]} rows. Transpose one with .mT, or swap them."
        )
    batch = broadcast_shapes(
        f"matmul of {shapes}, before their last two axes", left.shape[:-2], right.shape[:-2]
    )
    stacks = [broadcast(each, (*batch, *each.shape[-2:]), "matmul") for each in (left, right)]
    return Alignment(stacks[0], stacks[1], (*batch, *kept), promote(left.dtype, right.dtype))


def _check_out(out: object, operand: Tensor, shape: Shape, dtype: DType) -> None:
    if not isinstance(out, Tensor):
        raise DTypeError(f"matmul: `out` must be a Tensor, not {type(out).__name__}. Make one with mw.empty.")
    common_backend("matmul", operand, out)
    if out.shape != shape:
        raise ShapeError(f"matmul: the result has shape {shape}, but `out` has shape {out.shape}.")
    if not np.can_cast(dtype, out.dtype):
        raise DTypeError(
            f"matmul: the result is {dtype}, which `out`, being {out.dtype}, would narrow. "
            "Convert the operands first, with .astype."
        )


def _takes_result(out: Tensor, x1: Tensor, x2: Tensor) -> bool:
    """Whether a kernel can write straight into `out`."""
    apart = out._memory is not x1._memory and out._memory is not x2._memory
    return apart and out._layout.contiguous and out._layout.offset == 0 and out.dtype == x1.dtype
