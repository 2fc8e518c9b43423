"""Views that move, reverse or repeat axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from metalwgsl.errors import ShapeError
from metalwgsl.runtime.host_data import as_shape
from metalwgsl.tensor import layout
from metalwgsl.tensor.intake import as_tensors, asarray
from metalwgsl.tensor.layout import Shape, as_axes, as_axis
from metalwgsl.tensor.ops.manipulation.functions import broadcast_to, reshape
from metalwgsl.tensor.tensor import Tensor, contiguous

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes", "diagonal", "flip",
    "fliplr", "flipud", "matrix_transpose", "moveaxis", "ravel", "rot90", "sliding_window_view", "swapaxes",
    "transpose",
]  # fmt: skip

Axes = int | Sequence[int] | None


def transpose(x: Any, /, axes: Sequence[int] | None = None) -> Tensor:
    """Reorder the axes.

    Args:
        x: The values.
        axes: Each axis of x once, in the result's order. By default they are reversed.

    Returns:
        A view.
    """
    return asarray(x).transpose(axes)


def matrix_transpose(x: Any, /) -> Tensor:
    """Swap the last two axes.

    Args:
        x: A matrix, or a stack of them.

    Returns:
        A view.
    """
    return asarray(x).mT


def swapaxes(x: Any, /, axis1: int, axis2: int) -> Tensor:
    """Exchange two axes.

    Args:
        x: The values.
        axis1: One axis.
        axis2: The other.

    Returns:
        A view.
    """
    tensor = asarray(x)
    first, second = (as_axis(axis, tensor.shape, "swapaxes") for axis in (axis1, axis2))
    return tensor.transpose([{first: second, second: first}.get(axis, axis) for axis in range(tensor.ndim)])


def moveaxis(x: Any, /, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Move some axes, and keep the others in order.

    Args:
        x: The values.
        source: The axes to move.
        destination: Where each goes.

    Returns:
        A view.
    """
    tensor = asarray(x)
    moved, places = (as_axes(axes, tensor.shape, "moveaxis") for axes in (source, destination))
    if len(moved) != len(places):
        raise ShapeError(f"moveaxis: the axes {source} need as many places, but got {destination}.")
    others = (axis for axis in range(tensor.ndim) if axis not in moved)
    order = [moved[places.index(axis)] if axis in places else next(others) for axis in range(tensor.ndim)]
    return tensor.transpose(order)


def ravel(x: Any, /, order: str = "C") -> Tensor:
    """Flatten to one axis.

    Args:
        x: The values.
        order: "C" counts with the last axis fastest, and "F" with the first.

    Returns:
        A view if the elements already lie in that order with no gaps, and otherwise a copy.
    """
    return contiguous(reshape(x, -1, order))


def flip(x: Any, /, axis: Axes = None) -> Tensor:
    """Reverse the order of the elements.

    Args:
        x: The values.
        axis: The axes to reverse, by default all.

    Returns:
        A view.
    """
    tensor = asarray(x)
    axes = as_axes(axis, tensor.shape, "flip")
    return tensor[tuple(slice(None, None, -1 if each in axes else 1) for each in range(tensor.ndim))]


def flipud(x: Any, /) -> Tensor:
    """Reverse the first axis.

    Args:
        x: The values.

    Returns:
        A view.
    """
    return flip(x, 0)


def fliplr(x: Any, /) -> Tensor:
    """Reverse the second axis.

    Args:
        x: The values.

    Returns:
        A view.
    """
    return flip(x, 1)


def rot90(x: Any, /, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Tensor:
    """Turn by right angles, anticlockwise as a matrix is printed.

    Args:
        x: The values.
        k: How many turns.
        axes: The plane to turn in.

    Returns:
        A view.
    """
    tensor = asarray(x)
    plane = as_axes(axes, tensor.shape, "rot90")
    if len(plane) != 2:
        raise ShapeError(f"rot90 turns in the plane of two axes, but got {axes}.")
    first, second = plane
    for _ in range(k % 4):
        tensor = swapaxes(flip(tensor, second), first, second)
    return tensor


def diagonal(x: Any, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The elements on a diagonal.

    Args:
        x: The values.
        offset: How far above the main diagonal it is.
        axis1: The axis of the rows.
        axis2: The axis of the columns.

    Returns:
        A view without those axes, and with the diagonal as its last.
    """
    tensor = asarray(x)
    as_axes((axis1, axis2), tensor.shape, "diagonal")
    block = moveaxis(tensor, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    *outer, down, across = block._layout.strides
    return block._restrided((*block.shape[:-2], min(block.shape[-2:])), (*outer, down + across))


def sliding_window_view(x: Any, /, window_shape: int | Sequence[int], axis: Axes = None) -> Tensor:
    """Look at each window of a given shape. It is `lib.stride_tricks.sliding_window_view` too.

    Args:
        x: The values.
        window_shape: The window's length along each of the axes.
        axis: The axes to slide along, by default all.

    Returns:
        A view to read from, whose last axes are the window's. Its windows overlap.
    """
    tensor, window = asarray(x), as_shape(window_shape)
    axes = as_axes(axis, tensor.shape, "sliding_window_view")
    if len(window) != len(axes) or any(n > tensor.shape[each] for n, each in zip(window, axes, strict=True)):
        raise ShapeError(f"A window of shape {window} does not fit the axes {axes} of shape {tensor.shape}.")
    shape, strides = list(tensor.shape), tensor._layout.strides
    for length, each in zip(window, axes, strict=True):
        shape[each] -= length - 1
    return tensor._restrided((*shape, *window), (*strides, *(strides[each] for each in axes)))


def broadcast_shapes(*shapes: Any) -> Shape:
    """Find the shape that an elementwise operation would give.

    Args:
        *shapes: Its operands' shapes.

    Returns:
        The shape.
    """
    return layout.broadcast_shapes("broadcast_shapes", *map(as_shape, shapes))


def broadcast_arrays(*arrays: Any) -> tuple[Tensor, ...]:
    """Bring tensors to one shape.

    Args:
        *arrays: The tensors.

    Returns:
        A view of each, which cannot be written to if its elements repeat.
    """
    tensors = as_tensors(*arrays)
    shape = layout.broadcast_shapes("broadcast_arrays", *(tensor.shape for tensor in tensors))
    return tuple(broadcast_to(tensor, shape) for tensor in tensors)


def atleast_1d(*arrays: Any) -> Any:
    """Give a number an axis.

    Args:
        *arrays: The tensors.

    Returns:
        A view, or a tuple of them if several are given.
    """
    return _indexed(arrays, [(None,)])


def atleast_2d(*arrays: Any) -> Any:
    """Add leading axes to make two.

    Args:
        *arrays: The tensors.

    Returns:
        A view, or a tuple of them if several are given.
    """
    return _indexed(arrays, [(None, None), (None,)])


def atleast_3d(*arrays: Any) -> Any:
    """Add axes to make three: (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1).

    Args:
        *arrays: The tensors.

    Returns:
        A view, or a tuple of them if several are given.
    """
    return _indexed(arrays, [(None, None, None), (None, ..., None), (..., None)])


def along(tensor: Tensor, axis: int, key: Any) -> Tensor:
    """`tensor[:, :, key]`, with the key on `axis`, which counts from the front."""
    return tensor[(*[slice(None)] * axis, key)]


def _indexed(arrays: Sequence[Any], keys: Sequence[Any]) -> Any:
    """`keys` has an index for each number of axes that is too few."""
    views = tuple(each[keys[each.ndim]] if each.ndim < len(keys) else each for each in as_tensors(*arrays))
    return views[0] if len(views) == 1 else views
