"""Functions that are a subscript or a gather under another name."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import ShapeError
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.dtypes import BOOL, INT32
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Shape, as_axis, broadcast_shapes, dense_strides
from metalwgsl.tensor.ops.creation.functions import arange
from metalwgsl.tensor.ops.elementwise.functions import add, multiply
from metalwgsl.tensor.ops.gathers.functions import Mode, beside, gather, take, take_along_axis
from metalwgsl.tensor.ops.gathers.indices import MAX_INDEX, as_indices, narrowed, on_fault
from metalwgsl.tensor.ops.manipulation.functions import broadcast_to, reshape, stack
from metalwgsl.tensor.ops.scans.functions import cumulative_sum
from metalwgsl.tensor.ops.searches.functions import flatnonzero, searchsorted, unraveled
from metalwgsl.tensor.scheduling.schedule import require_countable
from metalwgsl.tensor.tensor import Tensor

__all__ = ["choose", "compress", "extract", "ix_", "ravel_multi_index", "repeat", "unravel_index"]


def repeat(x: Any, /, repeats: Any, axis: int | None = None) -> Tensor:
    """Each slice along an axis several times over.

    Args:
        x: Any tensor.
        repeats: One count for all, or a count for each slice. It then waits for their sum.
        axis: None repeats the elements of the flattened tensor.

    Returns:
        A new tensor.

    >>> mw.repeat(mw.asarray([7, 8, 9]), [2, 0, 1]).tolist()
    [7, 7, 9]
    """
    x, along = _on_axis(beside(x, repeats), axis, "repeat")
    before, side, after = x.shape[:along], x.shape[along], x.shape[along + 1 :]
    counts = as_indices("repeat", repeats)
    if counts.ndim > 1 or counts.size not in (1, side):
        raise ShapeError(
            f"repeat takes one count or {side}, one for each slice, but got shape {counts.shape}."
        )
    if counts.size == 1:
        count = _not_negative(counts.item())
        spread = broadcast_to(x.view(*before, side, 1, *after), (*before, side, count, *after))
        return reshape(spread, (*before, side * count, *after), copy=True)
    if not side:
        return asarray(x, copy=True)
    counts = narrowed(beside(counts, x))
    ends = cumulative_sum(counts)
    # The first sum that overflows is negative.
    least, least_end, total = stack([counts.min(), ends.min(), ends[-1]]).tolist()
    _not_negative(least)
    require_countable(total if least_end >= 0 else MAX_INDEX, "repeat", MAX_INDEX - 1)
    return gather(x, searchsorted(ends, arange(total, backend=x.backend), "right"), along)


def compress(condition: Any, a: Any, axis: int | None = None) -> Tensor:
    """The slices along an axis for which a condition holds. It waits for their count.

    Args:
        condition: One truth value for each slice. Slices past its end are left out.
        a: Any tensor.
        axis: None picks from the flattened tensor.

    Returns:
        A new tensor.
    """
    mask = beside(condition, a)
    if mask.ndim != 1:
        raise ShapeError(f"compress: the condition has one axis, but its shape is {mask.shape}.")
    return take(a, flatnonzero(mask), axis=axis)


def extract(condition: Any, arr: Any) -> Tensor:
    """The elements for which a condition holds. It waits for their count.

    Args:
        condition: One truth value for each element.
        arr: Any tensor.

    Returns:
        A 1-D tensor.
    """
    return compress(beside(condition, arr).reshape(-1), arr)


def choose(a: Any, choices: Sequence[Any], *, mode: Mode = "raise") -> Tensor:
    """For each element, the value of the choice that it numbers.

    Args:
        a: The numbers.
        choices: Tensors that broadcast with `a` and with each other.
        mode: As for `take`.

    Returns:
        A tensor of the shape that they broadcast to.
    """
    options = [beside(choice, a) for choice in choices]
    numbers = beside(as_indices("choose", a, masks=True), options[0] if options else None)
    numbers = numbers.astype(INT32) if numbers.dtype == BOOL else numbers
    shape = broadcast_shapes("choose", numbers.shape, *(option.shape for option in options))
    table = stack([broadcast_to(option, shape) for option in options])
    return take_along_axis(table, broadcast_to(numbers, (1, *shape)), axis=0, mode=mode)[0]


def ix_(*args: Any) -> tuple[Tensor, ...]:
    """Indices that pick every combination: `x[mw.ix_(rows, columns)]` is a block of a matrix.

    Args:
        args: 1-D indices or a mask for each axis.

    Returns:
        A tensor for each, of length 1 on every axis but its own.
    """
    lists = [asarray(each, None if np.size(each) else INT32) for each in args]
    if any(each.ndim != 1 for each in lists):
        raise ShapeError(f"ix_ takes 1-D indices, but got the shapes {[each.shape for each in lists]}.")
    lists = [flatnonzero(each) if each.dtype == BOOL else each for each in lists]
    return tuple(
        each[(None,) * axis + (...,) + (None,) * (len(lists) - axis - 1)] for axis, each in enumerate(lists)
    )


def unravel_index(indices: Any, shape: Any) -> tuple[Tensor, ...]:
    """The index along each axis of positions in a flattened tensor, such as `argmax` gives.

    Args:
        indices: The positions. The call waits to check their range.
        shape: The tensor's shape.

    Returns:
        For each axis an int32 tensor with the shape of `indices`.
    """
    sides = as_shape(shape)
    return unraveled(_within("unravel_index", indices, math.prod(sides), sides), sides)


def ravel_multi_index(multi_index: Sequence[Any], dims: Any) -> Tensor:
    """The positions in a flattened tensor of elements that are given by an index for each axis.

    Args:
        multi_index: Indices for each axis, which broadcast. The call waits to check their range.
        dims: The tensor's shape.

    Returns:
        An int32 tensor.
    """
    sides = as_shape(dims)
    if not sides or len(multi_index) != len(sides):
        raise ShapeError(
            f"ravel_multi_index: shape {sides} needs indices for each axis, but got {len(multi_index)}."
        )
    checked = [
        _within("ravel_multi_index", each, side, sides) for each, side in zip(multi_index, sides, strict=True)
    ]
    return functools.reduce(add, map(multiply, checked, dense_strides(sides)))


def _within(operation: str, indices: Any, side: int, shape: Shape) -> Tensor:
    def refuse(_: object) -> None:
        raise ShapeError(
            f"{operation}: an index is out of range for shape {shape}. Pass them from 0 to {side - 1}."
        )

    require_countable(math.prod(shape), operation, MAX_INDEX)
    found = narrowed(asarray(as_indices(operation, indices)))
    on_fault(((found < 0) | (found >= side)).any(), refuse)
    return found


def _on_axis(x: Tensor, axis: int | None, operation: str) -> tuple[Tensor, int]:
    return (x.reshape(x.size), 0) if axis is None else (x, as_axis(axis, x.shape, operation))


def _not_negative(count: int) -> int:
    if count < 0:
        raise ShapeError(f"repeat: a count is 0 or more, but got {count}.")
    return count
