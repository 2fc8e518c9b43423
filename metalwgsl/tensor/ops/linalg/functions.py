"""Norms and products of matrices, on the device."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from metalwgsl.errors import ShapeError
from metalwgsl.tensor.dtypes import FLOAT16, FLOAT32
from metalwgsl.tensor.intake import as_inexact, asarray
from metalwgsl.tensor.layout import as_axes
from metalwgsl.tensor.ops.contractions.einsum import einsum
from metalwgsl.tensor.ops.contractions.functions import cross, outer, tensordot, vecdot
from metalwgsl.tensor.ops.creation.patterns import eye
from metalwgsl.tensor.ops.elementwise.functions import sqrt
from metalwgsl.tensor.ops.inspection.functions import ndim
from metalwgsl.tensor.ops.linalg.factorisations import inv, svdvals
from metalwgsl.tensor.ops.manipulation.axes import Axes, matrix_transpose, moveaxis
from metalwgsl.tensor.ops.manipulation.functions import broadcast_to, expand_dims
from metalwgsl.tensor.ops.products.functions import matmul
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "cross", "diagonal", "matmul", "matrix_norm", "matrix_power", "matrix_transpose", "multi_dot", "norm",
    "outer", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


def diagonal(x: Any, /, *, offset: int = 0) -> Tensor:
    """Take a diagonal of the last two axes.

    Args:
        x: A matrix, or a stack of them.
        offset: How far above the main diagonal it is.

    Returns:
        A view.
    """
    return asarray(x).diagonal(offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """Sum a diagonal of the last two axes.

    Args:
        x: A matrix, or a stack of them.
        offset: How far above the main diagonal it is.
        dtype: The type to sum in.

    Returns:
        A sum for each matrix.
    """
    return asarray(x).trace(offset, -2, -1, dtype)


def vector_norm(x: Any, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Tensor:
    """Find the lengths of vectors.

    Args:
        x: The values.
        axis: The axes that make one vector, by default all.
        keepdims: Whether to keep them, with length 1.
        ord: The p of the p-norm. `inf` and `-inf` give the extreme magnitudes, and 0 counts what is not 0.

    Returns:
        The norms.
    """
    tensor = as_inexact(x)
    if tensor.dtype == FLOAT16:  # Its squares overflow from 256.
        return vector_norm(tensor.astype(FLOAT32), axis=axis, keepdims=keepdims, ord=ord).astype(FLOAT16)
    sizes = abs(tensor)
    if ord == math.inf and tensor.size:
        return sizes.max(axis, keepdims)
    if ord == -math.inf:
        return sizes.min(axis, keepdims)
    if ord == 0:
        return (sizes != 0).sum(axis, keepdims).astype(sizes.dtype)
    if ord in (1, math.inf):
        return sizes.sum(axis, keepdims)
    if ord == 2:
        return sqrt((sizes * sizes).sum(axis, keepdims))
    return (sizes**ord).sum(axis, keepdims) ** (1 / ord)


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: float | str = "fro") -> Tensor:
    """Find the norms of matrices.

    Args:
        x: A matrix, or a stack of them.
        keepdims: Whether to keep the last two axes, with length 1.
        ord: "fro", 1 for the largest column sum, `inf` for the largest row sum, 2 for the largest singular
            value, their negatives for the smallest, or "nuc". Singular values are found on the host.

    Returns:
        The norms.
    """
    tensor = as_inexact(x)
    axes = as_axes((-2, -1), tensor.shape, "matrix_norm")
    if ord == "fro":
        return vector_norm(tensor, axis=axes, keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        sizes = svdvals(tensor)
    elif ord in (1, -1, math.inf, -math.inf):
        sizes = abs(tensor).sum(-2 if ord in (1, -1) else -1)
    else:
        raise ValueError(f'matrix_norm: there is no order {ord!r}. Choose "fro", "nuc", or ±1, ±2 or ±inf.')
    result = vector_norm(sizes, axis=-1, ord=1 if isinstance(ord, str) else ord * math.inf)
    return result[..., None, None] if keepdims else result


def norm(x: Any, /, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """NumPy's norm, of vectors or of matrices.

    Args:
        x: The values.
        ord: As for `vector_norm` or `matrix_norm`. By default it is the root of the sum of squares.
        axis: One axis for vectors, or two for matrices. By default it is all that x has.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The norms.
    """
    tensor = asarray(x)
    axes = as_axes(axis, tensor.shape, "norm")
    if isinstance(ord, str) and len(axes) == 1:
        raise ShapeError(f"norm: the order {ord!r} is for matrices. A vector's is a number.")
    if ord is None or len(axes) == 1:
        return vector_norm(tensor, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ShapeError(f"norm: an order needs one axis or two, but got {axes} of shape {tensor.shape}.")
    result = matrix_norm(moveaxis(tensor, axes, (-2, -1)), ord=ord)
    return expand_dims(result, axes) if keepdims else result


def matrix_power(x: Any, n: int, /) -> Tensor:
    """Multiply a matrix by itself.

    Args:
        x: A square matrix, or a stack of them.
        n: The exponent. For a negative one the inverse is found first, on the host.

    Returns:
        The power.
    """
    tensor, exponent = asarray(x), operator.index(n)
    if tensor.ndim < 2 or tensor.shape[-1] != tensor.shape[-2]:
        raise ShapeError(f"matrix_power takes square matrices, but the shape is {tensor.shape}.")
    if exponent == 0:
        return broadcast_to(
            eye(tensor.shape[-1], dtype=tensor.dtype, backend=tensor.backend), tensor.shape
        ).copy()
    base = result = inv(tensor) if exponent < 0 else tensor.copy()
    for bit in f"{abs(exponent):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


def multi_dot(arrays: Sequence[Any], /) -> Tensor:
    """Multiply a chain of matrices, in a cheap order.

    Args:
        arrays: The matrices. The first and the last may be vectors.

    Returns:
        Their product.
    """
    axes = [[index, index + 1] for index in range(len(arrays))]
    axes[0], axes[-1] = axes[0][-ndim(arrays[0]) :], axes[-1][: ndim(arrays[-1])]
    return einsum(*(each for pair in zip(arrays, axes, strict=True) for each in pair))
