"""The array API's functions that rearrange, join and convert."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import BackendChoice
from metalwgsl.errors import ShapeError, UnsupportedError
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.runtime.memory import Memory
from metalwgsl.tensor.dtypes import as_dtype, is_wide, promote
from metalwgsl.tensor.fusion.calls import MAX_CACHED_CALLS, Call
from metalwgsl.tensor.fusion.nodes import tensor_leaf
from metalwgsl.tensor.intake import as_tensors, asarray
from metalwgsl.tensor.layout import Layout, as_axes, as_axis, broadcast, dense
from metalwgsl.tensor.ops.elementwise.recording import call_into, convert
from metalwgsl.tensor.scheduling.running import common_device
from metalwgsl.tensor.scheduling.schedule import Schedule
from metalwgsl.tensor.tensor import Tensor

__all__ = ["astype", "broadcast_to", "concat", "expand_dims", "permute_dims", "reshape", "squeeze", "stack"]


def astype(x: Any, dtype: DTypeLike, /, *, copy: bool = True, device: BackendChoice = None) -> Tensor:
    """Convert to another dtype, on any adapter.

    Floats are rounded towards zero to make integers, and integers that do not fit wrap around.

    Args:
        x: The values.
        dtype: The result's type.
        copy: False gives x itself if it has that type.
        device: Where the result goes, by default where x is.

    Returns:
        A contiguous copy.
    """
    tensor, target = asarray(x, backend=device), as_dtype(dtype)
    return tensor if not copy and tensor.dtype == target else convert("astype", tensor, target)


def reshape(x: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Tensor:
    """The same elements in another shape.

    Args:
        x: The values.
        shape: The result's shape, of which one side may be -1.
        order: "C" counts with the last axis fastest, and "F" with the first.
        copy: True always copies, and False raises if it would have to.

    Returns:
        A view where strides can express it, and otherwise a copy.
    """
    tensor = asarray(x, copy=copy or None)
    if order == "F":
        return reshape(tensor.T, tuple(shape)[::-1] if np.iterable(shape) else shape, copy=copy).T
    if order != "C":
        raise UnsupportedError(f'reshape: `order` is "C" or "F", but got {order!r}.')
    return tensor.view(shape) if copy is False else tensor.reshape(shape)


def permute_dims(x: Any, /, axes: Sequence[int]) -> Tensor:
    """Reorder the axes.

    Args:
        x: The values.
        axes: Each axis of x once, in the result's order.

    Returns:
        A view.
    """
    return asarray(x).transpose(tuple(axes))


def broadcast_to(x: Any, /, shape: Any) -> Tensor:
    """Repeat axes of length 1, and new leading ones.

    Args:
        x: The values.
        shape: The result's shape.

    Returns:
        A view that cannot be written to.
    """
    tensor = asarray(x)
    return Tensor(tensor._memory, broadcast(tensor._layout, as_shape(shape), "broadcast_to"))


def expand_dims(x: Any, /, axis: int | tuple[int, ...] = 0) -> Tensor:
    """Add axes of length 1.

    Args:
        x: The values.
        axis: Where in the result it goes, or a tuple of such places.

    Returns:
        A view.
    """
    tensor = asarray(x)
    added = axis if isinstance(axis, tuple | list) else [axis]
    ndim, sides = tensor.ndim + len(added), iter(tensor.shape)
    places = as_axes(added, tensor.shape, "expand_dims", ndim)
    return tensor.view(tuple(1 if each in places else next(sides) for each in range(ndim)))


def squeeze(x: Any, /, axis: int | tuple[int, ...] | None = None) -> Tensor:
    """Drop axes of length 1.

    Args:
        x: The values.
        axis: Which to drop, by default all.

    Returns:
        A view.
    """
    tensor = asarray(x)
    axes = as_axes(axis, tensor.shape, "squeeze")
    if axis is not None and any(tensor.shape[each] != 1 for each in axes):
        raise ShapeError(f"squeeze: axis {axis} of shape {tensor.shape} does not have length 1.")
    return tensor.view(tuple(side for each, side in enumerate(tensor.shape) if side != 1 or each not in axes))


def concat(arrays: Sequence[Any], /, axis: int | None = 0) -> Tensor:
    """Join tensors along an axis that they have.

    Args:
        arrays: Tensors whose shapes are equal on the other axes.
        axis: The axis, or None to flatten them first.

    Returns:
        A new tensor.
    """
    tensors = _together(arrays, "concat")
    if axis is None:
        tensors, axis = [tensor.reshape(tensor.size) for tensor in tensors], 0
    device = common_device("concat", [tensor._memory for tensor in tensors])
    place = axis if type(axis) is int else as_axis(axis, tensors[0].shape, "concat")
    layout, calls = _joining(device, place, *[tensor._layout for tensor in tensors])
    result = Memory(device, None if layout.size else 0)  # It is allocated when its first part is launched.
    for call, tensor in zip(calls, tensors, strict=True):
        call.write((result, tensor._memory), ())
    return Tensor(result, layout)


@functools.lru_cache(MAX_CACHED_CALLS)
def _joining(device: Device, axis: int, *parts: Layout) -> tuple[Layout, list[Call]]:
    """The result's layout, and the copy of each part into it."""
    first = parts[0].shape
    place = as_axis(axis, first, "concat")
    before, after = first[:place], first[place + 1 :]
    for shape in (part.shape for part in parts):
        if len(shape) != len(first) or (shape[:place], shape[place + 1 :]) != (before, after):
            raise ShapeError(f"concat: the shapes {first} and {shape} must be equal except on axis {axis}.")
    dtype = promote(*(part.dtype for part in parts), wide=is_wide(device.backend))
    result = dense((*before, sum(part.shape[place] for part in parts), *after), dtype)
    Schedule(device.capabilities).require_room(result.nbytes)
    calls, start = [], 0
    for part in parts:
        target = result.restrided(part.shape, result.strides, start * result.strides[place])
        calls.append(
            call_into("concat", device, tensor_leaf(0, part.dtype), target, [part], in_place=start > 0)
        )
        start += part.shape[place]
    return result, calls


def stack(arrays: Sequence[Any], /, axis: int = 0) -> Tensor:
    """Join tensors along a new axis.

    Args:
        arrays: Tensors of one shape.
        axis: Where in the result the new axis goes.

    Returns:
        A new tensor.
    """
    tensors = _together(arrays, "stack")
    first = tensors[0].shape
    for tensor in tensors:
        if tensor.shape != first:
            raise ShapeError(f"stack: the shapes {first} and {tensor.shape} must be equal.")
    place = as_axis(axis, first, "stack", len(first) + 1)
    return concat([expand_dims(tensor, place) for tensor in tensors], axis=place)


def _together(arrays: Sequence[Any], operation: str) -> list[Tensor]:
    given = list(arrays)
    if not given:
        raise ShapeError(f"{operation} needs at least one tensor.")
    return as_tensors(*given)
