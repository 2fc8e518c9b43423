"""The array API's functions that rearrange, join and convert."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from numpy.typing import DTypeLike

from metalwgsl.errors import ShapeError
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor.dtypes import as_dtype, promote
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axes, as_axis, broadcast
from metalwgsl.tensor.ops.elementwise.launching import convert
from metalwgsl.tensor.ops.elementwise.tracing import Traced, home_of
from metalwgsl.tensor.tensor import Tensor, allocate
from metalwgsl.tensor.windows import common_backend

__all__ = ["astype", "broadcast_to", "concat", "expand_dims", "permute_dims", "reshape", "squeeze", "stack"]


def astype(x: Any, dtype: DTypeLike, /, *, copy: bool = True) -> Tensor:
    """A contiguous copy in another dtype, on any adapter. `copy=False` gives x itself if it has that dtype.

    Floats are rounded towards zero to make integers, and integers that do not fit wrap around.
    """
    if isinstance(x, Traced):
        return cast(Tensor, x.astype(dtype))
    tensor, target = asarray(x), as_dtype(dtype)
    return tensor if not copy and tensor.dtype == target else convert("astype", tensor, target)


def reshape(x: Any, /, shape: Any, *, copy: bool | None = None) -> Tensor:
    """The same elements in another shape. It is a view where it can be, unless `copy` decides."""
    tensor = asarray(x, copy=copy or None)
    return tensor.view(shape) if copy is False else tensor.reshape(shape)


def permute_dims(x: Any, /, axes: Sequence[int]) -> Tensor:
    """A view with the axes in the order given."""
    return asarray(x).transpose(tuple(axes))


def broadcast_to(x: Any, /, shape: Any) -> Tensor:
    """A view in which axes of length 1, and new leading axes, repeat. It cannot be written to."""
    tensor = asarray(x)
    return Tensor(tensor._memory, broadcast(tensor._layout, as_shape(shape), "broadcast_to"))


def expand_dims(x: Any, /, axis: int = 0) -> Tensor:
    """A view with a new axis of length 1."""
    tensor = asarray(x)
    place = as_axis(axis, tensor.shape, "expand_dims", tensor.ndim + 1)
    return tensor.view((*tensor.shape[:place], 1, *tensor.shape[place:]))


def squeeze(x: Any, /, axis: int | tuple[int, ...] | None = None) -> Tensor:
    """A view without the given axes of length 1, or without all of them."""
    tensor = asarray(x)
    axes = as_axes(axis, tensor.shape, "squeeze")
    if axis is not None and any(tensor.shape[each] != 1 for each in axes):
        raise ShapeError(f"squeeze: axis {axis} of shape {tensor.shape} does not have length 1.")
    return tensor.view(tuple(side for each, side in enumerate(tensor.shape) if side != 1 or each not in axes))


def concat(arrays: Sequence[Any], /, *, axis: int | None = 0) -> Tensor:
    """Tensors joined along an axis that they have, or flattened and joined for `axis=None`."""
    tensors = _together(arrays, "concat")
    if axis is None:
        tensors, axis = [tensor.reshape(tensor.size) for tensor in tensors], 0
    first = tensors[0].shape
    place = as_axis(axis, first, "concat")
    before, after = first[:place], first[place + 1 :]
    for shape in (tensor.shape for tensor in tensors):
        if len(shape) != len(first) or (shape[:place], shape[place + 1 :]) != (before, after):
            raise ShapeError(f"concat: the shapes {first} and {shape} must be equal except on axis {axis}.")
    length = sum(tensor.shape[place] for tensor in tensors)
    dtype = promote(*(tensor.dtype for tensor in tensors))
    result = allocate(common_backend("concat", *tensors), (*before, length, *after), dtype)
    start = 0
    for tensor in tensors:
        result[(*[slice(None)] * place, slice(start, start + tensor.shape[place]))] = tensor
        start += tensor.shape[place]
    return result


def stack(arrays: Sequence[Any], /, *, axis: int = 0) -> Tensor:
    """Tensors of one shape, joined along a new axis."""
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
    home = home_of(*given)
    return [asarray(each, backend=home_of(each) or home) for each in given]
