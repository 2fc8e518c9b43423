"""Products of vectors and of tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from metalwgsl.errors import ShapeError
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axes, as_axis
from metalwgsl.tensor.ops.elementwise.functions import multiply
from metalwgsl.tensor.ops.inspection.functions import in_one_dtype
from metalwgsl.tensor.ops.manipulation.axes import diagonal, moveaxis
from metalwgsl.tensor.ops.manipulation.functions import stack
from metalwgsl.tensor.ops.products.functions import matmul
from metalwgsl.tensor.tensor import Tensor

__all__ = ["cross", "dot", "inner", "kron", "outer", "tensordot", "trace", "vdot", "vecdot"]


def dot(a: Any, b: Any, /, out: Tensor | None = None) -> Tensor:
    """NumPy's dot product, which is `a @ b` for vectors and matrices.

    Args:
        a: A tensor, whose last axis is summed over.
        b: A tensor, whose last axis but one is. If either is a number, the other is scaled by it.
        out: A tensor to store the result in.

    Returns:
        The product, with the other axes of a and then those of b.
    """
    left, right = in_one_dtype(a, b)
    if not left.ndim or not right.ndim:
        return multiply(left, right, out=out)
    if right.ndim <= 2:
        return matmul(left, right, out=out)
    product = tensordot(left, right, (-1, -2))
    return product if out is None else multiply(product, True, out=out)


def vdot(a: Any, b: Any, /) -> Tensor:
    """The dot product of flattened tensors.

    Args:
        a: A tensor, which is conjugated.
        b: A tensor of the same size.

    Returns:
        One number.
    """
    return vecdot(*(each.reshape(-1) for each in in_one_dtype(a, b)))


def vecdot(x1: Any, x2: Any, /, *, axis: int = -1) -> Tensor:
    """The dot product of each pair of vectors.

    Args:
        x1: Vectors, which are conjugated.
        x2: Vectors of the same length. The other axes broadcast.
        axis: The axis that the vectors lie along.

    Returns:
        The products, without that axis.
    """
    left, right = (moveaxis(each, axis, -1) for each in in_one_dtype(x1, x2))
    if left.shape[-1] != right.shape[-1]:
        raise ShapeError(f"vecdot: the vectors have lengths {left.shape[-1]} and {right.shape[-1]}.")
    return matmul(conjugated(left)[..., None, :], right[..., None])[..., 0, 0]


def inner(a: Any, b: Any, /) -> Tensor:
    """Sum products over the last axes.

    Args:
        a: A tensor.
        b: A tensor whose last axis has the same length, or a number.

    Returns:
        The product, with the other axes of a and then those of b.
    """
    left, right = in_one_dtype(a, b)
    return tensordot(left, right, (-1, -1)) if left.ndim and right.ndim else left * right


def outer(a: Any, b: Any, /) -> Tensor:
    """Multiply each element by each.

    Args:
        a: A tensor, which is flattened.
        b: Another.

    Returns:
        A matrix with a row for each element of a.
    """
    left, right = in_one_dtype(a, b)
    return left.reshape(-1)[:, None] * right.reshape(-1)


def tensordot(x1: Any, x2: Any, /, axes: int | Sequence[Any] = 2) -> Tensor:
    """Sum products over pairs of axes.

    Args:
        x1: A tensor.
        x2: Another.
        axes: The axes of x1 and the axes of x2, or how many of the last of x1 and the first of x2.

    Returns:
        The product, with the other axes of x1 and then those of x2.
    """
    left, right = in_one_dtype(x1, x2)
    pairs = axes if isinstance(axes, Sequence) else (range(-axes, 0), range(axes))
    first, second = (
        as_axes(some, each.shape, "tensordot") for some, each in zip(pairs, (left, right), strict=True)
    )
    summed = [left.shape[axis] for axis in first]
    if summed != [right.shape[axis] for axis in second]:
        raise ShapeError(
            f"tensordot: the axes {first} of {left.shape} do not match the axes {second} of {right.shape}."
        )
    left, right = moveaxis(left, first, range(-len(first), 0)), moveaxis(right, second, range(len(second)))
    rows, columns, depth = left.shape[: left.ndim - len(first)], right.shape[len(second) :], math.prod(summed)
    product = left.reshape(math.prod(rows), depth) @ right.reshape(depth, math.prod(columns))
    return product.view((*rows, *columns))


def kron(a: Any, b: Any, /) -> Tensor:
    """The Kronecker product.

    Args:
        a: A tensor.
        b: Another.

    Returns:
        A block of b for each element of a, scaled by it.
    """
    left, right = in_one_dtype(a, b)
    outside, inside = ((1,) * (max(left.ndim, right.ndim) - each.ndim) + each.shape for each in (left, right))
    left = left.view([each for side in outside for each in (side, 1)])
    right = right.view([each for side in inside for each in (1, side)])
    return (left * right).view([m * n for m, n in zip(outside, inside, strict=True)])


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Tensor:
    """The cross product of each pair of vectors.

    Args:
        x1: Vectors of length 3.
        x2: Others. The other axes broadcast.
        axis: The axis that the vectors lie along.

    Returns:
        Vectors at right angles to both.
    """
    operands = in_one_dtype(x1, x2)
    if any(each.shape[as_axis(axis, each.shape, "cross")] != 3 for each in operands):
        shapes = " and ".join(str(each.shape) for each in operands)
        raise ShapeError(f"cross: axis {axis} must have length 3, but the shapes are {shapes}.")
    a, b = (moveaxis(each, axis, 0) for each in operands)
    return stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], axis=axis)


def trace(
    x: Any, /, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Tensor:
    """Sum a diagonal.

    Args:
        x: The values.
        offset: How far above the main diagonal it is.
        axis1: The axis of the rows.
        axis2: The axis of the columns.
        dtype: The type to sum in.

    Returns:
        The sums, without those axes.
    """
    return diagonal(asarray(x), offset, axis1, axis2).sum(-1, dtype=dtype)


def conjugated(tensor: Tensor) -> Tensor:
    """The conjugates, with no copy of real numbers."""
    return tensor.conj() if tensor.dtype.kind == "c" else tensor
