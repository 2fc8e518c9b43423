"""Finding positions: of the elements that are not zero, and of values in a sorted list."""

from __future__ import annotations

import functools
import operator
from typing import Any, Literal

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.listening import refuse_while_capturing
from metalwgsl.tensor.dtypes import BOOL, INT32, is_wide, promote
from metalwgsl.tensor.intake import asarray, is_python_data
from metalwgsl.tensor.layout import Shape, dense_strides
from metalwgsl.tensor.ops.creation.functions import empty, zeros
from metalwgsl.tensor.ops.gathers.functions import beside, take
from metalwgsl.tensor.ops.manipulation.functions import stack
from metalwgsl.tensor.ops.searches.plans import MASK_ALIGNMENT, most_keys, plan_count, plan_list, plan_search
from metalwgsl.tensor.ops.sorts.problem import key_dtype
from metalwgsl.tensor.scheduling.running import common_device, run
from metalwgsl.tensor.scheduling.splitting import spans
from metalwgsl.tensor.tensor import Tensor, contiguous

__all__ = ["argwhere", "digitize", "flatnonzero", "nonzero", "searchsorted"]


def flatnonzero(x: Any, /) -> Tensor:
    """The positions in the flattened tensor of the elements that are not zero. It waits for their count.

    Args:
        x: Any tensor. NaN is not zero.

    Returns:
        A 1-D tensor of int32, in increasing order.
    """
    mask = contiguous(asarray(x), BOOL)
    if not mask.size:
        return empty(0, INT32, backend=mask.backend)
    refuse_while_capturing("make a tensor whose length depends on values, as x[mask] and nonzero do,")
    bits, ends = run(plan_count, mask=mask.copy() if mask._layout.offset % MASK_ALIGNMENT else mask)
    return run(plan_list, int(ends[-1]), bits=bits, ends=ends)[0]


def nonzero(x: Any, /) -> tuple[Tensor, ...]:
    """The indices of the elements that are not zero. It waits for their count.

    Args:
        x: A tensor with at least one axis.

    Returns:
        For each axis a 1-D tensor of int32, in row-major order. As a subscript they pick those elements.

    >>> rows, columns = mw.nonzero(mw.asarray([[0, 5], [7, 0]]))
    >>> rows.tolist(), columns.tolist()
    ([0, 1], [1, 0])
    """
    x = asarray(x)
    if not x.ndim:
        raise ShapeError("nonzero: a tensor with no axes has no indices. Give it one with .reshape(1).")
    return unraveled(flatnonzero(x), x.shape)


def argwhere(x: Any, /) -> Tensor:
    """The indices of the elements that are not zero, one element to a row.

    Args:
        x: Any tensor.

    Returns:
        An int32 tensor of shape (count, x.ndim).
    """
    x = asarray(x)
    return stack(nonzero(x), axis=1) if x.ndim else flatnonzero(x)[:, None][:, :0]


def unraveled(positions: Tensor, shape: Shape) -> tuple[Tensor, ...]:
    """The index along each axis, for row-major positions that are in range."""
    if len(shape) == 1:
        return (positions,)
    return tuple(
        positions // step % max(side, 1) for side, step in zip(shape, dense_strides(shape), strict=True)
    )


def searchsorted(x1: Any, x2: Any, /, side: Literal["left", "right"] = "left", sorter: Any = None) -> Tensor:
    """Where each value would go in a sorted list.

    Args:
        x1: A 1-D tensor in the order of `sort`, so NaN comes last.
        x2: The values, of any shape.
        side: Whether a value goes before the elements that equal it, or after them.
        sorter: The indices that sort `x1`, if it is not sorted itself.

    Returns:
        int32 positions from 0 to `len(x1)`, with the shape of `x2`.

    >>> mw.searchsorted(mw.asarray([1, 3, 3, 8]), [0, 3, 9], side="right").tolist()
    [0, 3, 4]
    """
    if side not in ("left", "right"):
        raise ShapeError(f'searchsorted: `side` is "left" or "right", but got {side!r}.')
    keys, values = comparable("searchsorted", x1, x2)
    if keys.dtype.kind == "c":
        raise DTypeError(f"searchsorted takes real numbers, but got {keys.dtype}. Pass mw.real(x) or abs(x).")
    if keys.ndim != 1:
        raise ShapeError(f"searchsorted: the sorted list has one axis, but its shape is {keys.shape}.")
    if sorter is not None:
        if np.shape(sorter) != keys.shape:
            raise ShapeError(
                f"searchsorted: `sorter` has shape {np.shape(sorter)}, and the list {keys.shape}."
            )
        keys = take(keys, sorter)
    if not keys.size:
        return zeros(values.shape, INT32, backend=keys.backend)
    dtype = key_dtype(keys.dtype)
    keys, values = contiguous(keys, dtype), contiguous(values, dtype)
    # The keys before a value are those before it in each part that fits a binding.
    parts = spans(keys.size, most_keys(keys.backend.capabilities.limits, dtype))
    counts = [
        run(plan_search, side == "right", keys=keys[start:stop], values=values)[0] for start, stop in parts
    ]
    return functools.reduce(operator.add, counts)


def digitize(x: Any, bins: Any, right: bool = False) -> Tensor:
    """The number of the bin that each value falls in, where 0 is the one before the first edge.

    Args:
        x: The values.
        bins: The edges, in increasing or decreasing order. Edges on the device are read, to tell which.
        right: Whether a bin has its larger edge, and not its smaller one.

    Returns:
        int32 numbers from 0 to `len(bins)`, with the shape of `x`.
    """
    edges = np.asarray(bins)
    side: Literal["left", "right"] = "left" if right else "right"
    if edges.ndim != 1 or (edges[:-1] <= edges[1:]).all():
        return searchsorted(bins, x, side)
    if not (edges[:-1] >= edges[1:]).all():
        raise ShapeError("digitize: `bins` must be in increasing or decreasing order.")
    return len(edges) - searchsorted(bins[::-1], x, side)


def comparable(operation: str, first: Any, second: Any) -> tuple[Tensor, Tensor]:
    """Two tensors on one backend, in a dtype that holds both. Python's numbers keep a float tensor's."""

    def operand(given: Any, other: Any) -> Tensor:
        is_weak = is_python_data(given) and isinstance(other, DeviceArray | np.ndarray)
        return beside(given, other, key_dtype(other.dtype) if is_weak and other.dtype.kind in "fc" else None)

    a, b = operand(first, second), operand(second, first)
    common_device(operation, [a._memory, b._memory])
    dtype = promote(a.dtype, b.dtype, wide=is_wide(a.backend))
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)
