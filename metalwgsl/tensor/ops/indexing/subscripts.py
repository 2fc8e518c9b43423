"""`tensor[key]` and `tensor[key] = value`."""

from __future__ import annotations

import math
from numbers import Integral
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError, UnsupportedError
from metalwgsl.host.conversion import Mismatch, as_numbers, convert
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.tensor.dtypes import BOOL, INT32
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import indexed
from metalwgsl.tensor.ops.creation.functions import fill
from metalwgsl.tensor.ops.elementwise.expression import cast, tensor_leaf
from metalwgsl.tensor.ops.elementwise.functions import where
from metalwgsl.tensor.ops.elementwise.launching import compute_into
from metalwgsl.tensor.ops.elementwise.tracing import as_number
from metalwgsl.tensor.ops.gathers.functions import take
from metalwgsl.tensor.ops.scans.functions import cumulative_sum
from metalwgsl.tensor.tensor import Tensor, allocate

ASSIGN = "assignment"


def get_item(tensor: Tensor, key: Any) -> Tensor:
    """A view for integers, slices, None and `...`. One array of indices or one mask gives a copy."""
    parts = key if type(key) is tuple else (key,)
    arrays = [place for place, part in enumerate(parts) if not _is_basic(part)]
    if not arrays:
        return Tensor(tensor._memory, indexed(tensor._layout, parts))
    if (mask := _as_mask(tensor, parts)) is not None:
        rows = tensor.reshape(math.prod(mask.shape), *tensor.shape[mask.ndim :])
        return take(rows, np.flatnonzero(mask.numpy()), axis=0)
    place = arrays[0]
    # NumPy moves axes if a slice parts an array from an integer.
    advanced = [at for at, part in enumerate(parts) if not _is_slice_like(part)]
    if len(arrays) > 1 or advanced[-1] - advanced[0] >= len(advanced):
        raise UnsupportedError(
            "An index may hold one array, with any integers next to it. Index in steps, or use mw.take."
        )
    before, indices, after = parts[:place], parts[place], parts[place + 1 :]
    view = get_item(tensor, (*before, slice(None), *after))
    from_end = any(part is Ellipsis for part in before)
    axis = -1 - sum(map(_is_slice_like, after)) if from_end else sum(map(_is_slice_like, before))
    if _is_mask(indices):
        if np.shape(indices) != (view.shape[axis],):
            raise ShapeError(
                f"A mask of shape {np.shape(indices)} does not match its axis of {tensor.shape}. "
                "Beside other indices, a mask covers one axis."
            )
        indices = np.flatnonzero(np.asarray(indices))
    return take(view, indices, axis=axis)


def set_item(tensor: Tensor, key: Any, value: Any) -> None:
    parts = key if type(key) is tuple else (key,)
    if all(map(_is_basic, parts)):
        assign(Tensor(tensor._memory, indexed(tensor._layout, parts)), value)
        return
    mask = _as_mask(tensor, parts)
    if mask is None:
        raise UnsupportedError(
            "Assignment takes integers and slices, or one mask alone. For more, use mw.where(mask, values, "
            "x, out=x), or write a kernel."
        )
    rest = tensor.shape[mask.ndim :]
    # One value for all needs no count, and so no wait for the device.
    rows = int(mask.sum()) if np.ndim(value) > len(rest) else 1
    values = allocate(tensor.backend, (rows, *rest), tensor.dtype)
    assign(values, value)
    if rows > 1:
        ranks = cumulative_sum(mask.reshape(-1), dtype=INT32) - 1
        values = take(values, ranks, axis=0, mode="clip").view(tensor.shape)
    elif rows == 1:
        values = values[0]
    if rows:
        where(mask.reshape(*mask.shape, *[1] * len(rest)), values, tensor, out=tensor)


def assign(target: Tensor, value: Any) -> None:
    """Values are converted only where their meaning holds."""
    if as_number(value) is not None:
        fill(target, value, ASSIGN)
        return
    if isinstance(value, DeviceArray):
        source = asarray(value)
    else:
        try:
            source = asarray(convert(as_numbers(value), target.dtype), backend=target.backend)
        except Mismatch as mismatch:
            raise DTypeError(f"Assignment to a {target.dtype} tensor {mismatch.problem}") from None
    if source._memory is target._memory and source._layout is target._layout:
        return  # This is how `x[key] += y` ends.
    surplus = source.ndim - target.ndim
    if surplus > 0 and math.prod(source.shape[:surplus]) == 1:
        source = source.view(source.shape[surplus:])
    node = tensor_leaf(0, source.dtype)
    if source.dtype.kind != "f" and target.dtype.kind == "f":
        node = cast(node, target.dtype)
    compute_into(ASSIGN, node, [source], (), target)


def _is_slice_like(part: Any) -> bool:
    return part is None or part is Ellipsis or type(part) is slice


def _is_basic(part: Any) -> bool:
    if type(part) is int or _is_slice_like(part):
        return True
    if isinstance(part, Integral) and not isinstance(part, bool):
        return True
    if isinstance(part, Tensor | np.ndarray | list | tuple | range):
        return False
    raise IndexError(
        f"An index is made of integers, slices, None, `...` and arrays, but got {type(part).__name__}."
    )


def _is_mask(part: Any) -> bool:
    return not _is_basic(part) and (part if isinstance(part, Tensor) else np.asarray(part)).dtype == BOOL


def _as_mask(tensor: Tensor, parts: tuple[Any, ...]) -> Tensor | None:
    """The key as a mask over the leading axes, if it is one."""
    if len(parts) > 1 or not _is_mask(parts[0]):
        return None
    mask = asarray(parts[0], backend=tensor.backend)
    if mask.shape != tensor.shape[: mask.ndim]:
        raise ShapeError(f"A mask of shape {mask.shape} does not match the leading axes of {tensor.shape}.")
    return mask
