"""Changing elements by index: `mw.add.at` and its kin, and NumPy's `put` family."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.tensor.dtypes import BOOL, DType
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axis
from metalwgsl.tensor.ops.creation.functions import arange, full
from metalwgsl.tensor.ops.elementwise import functions as elementwise
from metalwgsl.tensor.ops.elementwise.recording import as_number
from metalwgsl.tensor.ops.gathers.functions import Mode, take, within_side
from metalwgsl.tensor.ops.gathers.indices import IndexedAxis, as_indices, from_front, require_in_range
from metalwgsl.tensor.ops.indexing.selection import is_basic, parse, select
from metalwgsl.tensor.ops.indexing.subscripts import as_values, require_writable
from metalwgsl.tensor.ops.scatters.functions import ASSOCIATIVE, update
from metalwgsl.tensor.ops.searches.functions import flatnonzero, unraveled
from metalwgsl.tensor.scheduling.running import common_device
from metalwgsl.tensor.tensor import Tensor, allocate

__all__ = ["place", "put", "put_along_axis", "putmask"]

ORDERINGS = ("maximum", "minimum", "fmax", "fmin")


def apply_at(function: Callable[..., Tensor], x: Tensor, key: Any, values: Any = None, /) -> None:
    """Do `x[key] = function(x[key], values)` once for each time that `key` names an element.

    Args:
        function: The elementwise function. `mw.add.at` and its kin have it filled in.
        x: The tensor to change.
        key: Any subscript.
        values: They broadcast to `x[key]`. A function of one argument takes none.
    """
    operation = f"{function.__name__}.at"
    _require_tensor(x, operation)
    parts = key if type(key) is tuple else (key,)
    operands = [] if values is None else [_operand(values, x, operation)]
    if all(map(is_basic, parts)):
        function(x[parts], *operands, out=x[parts])
        return
    # On no elements, it only checks the types.
    nothing, *none = (allocate(x.backend, (0,), each.dtype) for each in (x, *operands))
    function(nothing, *none, out=nothing)
    subscript = parse(x, parts)
    require_writable(subscript.view, operation)
    if function is elementwise.subtract:
        function, operands = elementwise.add, [-operands[0].astype(x.dtype, copy=False)]
    if function.__name__ in ASSOCIATIVE:
        operands = [_in_dtype(function.__name__, operands[0], x.dtype)]
    update(select(subscript), function, operands[0] if operands else None)


def put(a: Tensor, ind: Any, v: Any, mode: Mode = "raise") -> None:
    """Write values at positions of the flattened tensor.

    Args:
        a: The tensor to change.
        ind: The positions. Of values with the same position, the last stays.
        v: The values, which are repeated or cut to suit.
        mode: As for `take`.
    """
    _require_tensor(a, "put")
    axis = IndexedAxis("put", (a.size,), 0)
    indices = asarray(within_side(as_indices("put", ind), axis, mode), backend=a.backend).reshape(-1)
    values = _cycled(v, indices.size, a, "put")
    if a._layout.contiguous:
        a.view(-1)[indices] = values
    else:
        require_in_range([(indices, axis)])
        a[unraveled(from_front(indices, a.size), a.shape)] = values


def put_along_axis(arr: Tensor, indices: Any, values: Any, axis: int | None) -> None:
    """Write to each line along an axis at that line's own indices. It undoes `take_along_axis`.

    Args:
        arr: The tensor to change.
        indices: They have as many axes as `arr`, and all but `axis` broadcast.
        values: They broadcast to the indices.
        axis: None stands for the flattened tensor.
    """
    _require_tensor(arr, "put_along_axis")
    picks = as_indices("put_along_axis", indices)
    if axis is None:
        put(arr, picks, values)
        return
    along = as_axis(axis, arr.shape, "put_along_axis")
    if picks.ndim != arr.ndim:
        raise ShapeError(
            f"put_along_axis: indices of shape {picks.shape} need as many axes as shape {arr.shape}."
        )
    grids = np.ix_(*(range(side * (other != along)) for other, side in enumerate(arr.shape)))
    arr[(*grids[:along], picks, *grids[along + 1 :])] = values


def putmask(a: Tensor, /, mask: Any, values: Any) -> None:
    """Where `mask` is true, take the element of `values` at the same position.

    Args:
        a: The tensor to change.
        mask: It has as many elements as `a`.
        values: They are repeated or cut to as many.
    """
    _require_tensor(a, "putmask")
    chosen = asarray(mask, backend=a.backend).reshape(a.shape)
    elementwise.where(chosen, _cycled(values, a.size, a, "putmask").reshape(a.shape), a, out=a)


def place(arr: Tensor, mask: Any, vals: Any) -> None:
    """Where `mask` is true, take the next element of `vals`.

    Args:
        arr: The tensor to change.
        mask: It has as many elements as `arr`.
        vals: They are repeated or cut to suit.
    """
    _require_tensor(arr, "place")
    put(arr, flatnonzero(asarray(mask, backend=arr.backend).reshape(arr.shape)), vals)


def _in_dtype(name: str, values: Tensor, dtype: DType) -> Tensor:
    """Values that have the same effect in a narrower type, so that they can be combined with each other."""
    if name.startswith("logical"):
        values = values.astype(BOOL, copy=False)
    elif name in ORDERINGS and dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
        own, goal = np.iinfo(values.dtype), np.iinfo(dtype)
        values = values.clip(max(own.min, goal.min), min(own.max, goal.max))
    return values.astype(dtype, copy=False)


def _cycled(values: Any, count: int, target: Tensor, operation: str) -> Tensor:
    listed = as_values(values, target).reshape(-1)
    if count and not listed.size:
        raise ShapeError(f"{operation} needs at least one value to write.")
    return (
        listed[:count]
        if listed.size >= count
        else take(listed, arange(count, backend=target.backend), mode="wrap")
    )


def _operand(values: Any, target: Tensor, operation: str) -> Tensor:
    """Host values take the target's dtype if they are of its kind, so that they need no wider arithmetic."""
    if isinstance(values, Tensor):
        common_device(operation, [target._memory, values._memory])
        return values
    number = as_number(values)
    kind = np.asarray(values).dtype if number is None else np.result_type(target.dtype, number)
    dtype = (
        target.dtype
        if np.can_cast(kind, target.dtype, "same_kind") or {kind.kind, target.dtype.kind} == {"i", "u"}
        else None
    )
    if number is None:
        return asarray(values, dtype, backend=target.backend)
    return full((), number, dtype, backend=target.backend)


def _require_tensor(x: Any, operation: str) -> None:
    if not isinstance(x, Tensor):
        raise DTypeError(
            f"{operation} changes a Tensor in place, but got {type(x).__name__}. Upload it with mw.asarray."
        )
