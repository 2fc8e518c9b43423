"""Weighted means, spread and correlation."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import DTypeLike

from metalwgsl.errors import ShapeError
from metalwgsl.tensor.dtypes import part_of
from metalwgsl.tensor.intake import as_inexact, asarray
from metalwgsl.tensor.layout import as_axes, as_keepdims
from metalwgsl.tensor.ops.contractions.functions import conjugated
from metalwgsl.tensor.ops.elementwise.functions import clip, positive, sqrt
from metalwgsl.tensor.ops.inspection.functions import in_one_dtype
from metalwgsl.tensor.ops.manipulation.axes import Axes, atleast_2d, moveaxis
from metalwgsl.tensor.ops.manipulation.functions import concat, squeeze
from metalwgsl.tensor.ops.reductions.recording import reduced
from metalwgsl.tensor.tensor import Tensor

__all__ = ["average", "corrcoef", "count_nonzero", "cov", "ptp", "std", "var"]


def var(
    x: Any,
    /,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    correction: float | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Find the variance. It stays accurate where the mean is far larger than the spread.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.
        ddof: What to take off the count before dividing by it. 1 gives a sample's unbiased variance.
        correction: The array API's name for `ddof`.
        dtype: The type to convert x to first.
        out: A tensor to store the result in.

    Returns:
        The mean squared distance from the mean.
    """
    tensor = as_inexact(asarray(x, dtype))
    result = _variance(tensor, axis, keepdims, correction or ddof).astype(part_of(tensor.dtype), copy=False)
    return result if out is None else positive(result, out=out)


def std(
    x: Any,
    /,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    correction: float | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Find the standard deviation.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.
        ddof: As for `var`.
        correction: The array API's name for `ddof`.
        dtype: The type to convert x to first.
        out: A tensor to store the result in.

    Returns:
        The square root of the variance.
    """
    tensor = as_inexact(asarray(x, dtype))
    result = sqrt(_variance(tensor, axis, keepdims, correction or ddof)).astype(
        part_of(tensor.dtype), copy=False
    )
    return result if out is None else positive(result, out=out)


def average(x: Any, /, axis: Axes = None, weights: Any = None, *, keepdims: bool = False) -> Tensor:
    """Find a weighted mean.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        weights: A weight for each value, or for each index of those axes.
        keepdims: Whether to keep the axes, with length 1.

    Returns:
        The sum of the weighted values over the sum of the weights.
    """
    if weights is None:
        return asarray(x).mean(axis, keepdims)
    tensor, shares = map(as_inexact, in_one_dtype(x, weights))
    axes = as_axes(axis, tensor.shape, "average")
    if shares.shape != tensor.shape:
        if axis is None or shares.shape != tuple(tensor.shape[each] for each in axes):
            raise ShapeError(
                f"average: weights of shape {shares.shape} do not suit axis {axis} of {tensor.shape}."
            )
        shares = moveaxis(shares[(..., *[None] * (tensor.ndim - len(axes)))], range(len(axes)), axes)
    return (tensor * shares).sum(axes, keepdims) / shares.sum(axes, keepdims)


def count_nonzero(x: Any, /, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Count what is not 0 or False.

    Args:
        x: The values.
        axis: The axes to count along, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The counts, as int32.
    """
    return asarray(x).astype(bool, copy=False).sum(axis, keepdims)


def ptp(x: Any, /, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Find the range of the values.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The greatest less the least.
    """
    tensor, keeps = asarray(x), as_keepdims(keepdims, "ptp")
    return tensor.max(axis, keeps) - tensor.min(axis, keeps)


def cov(x: Any, /, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> Tensor:
    """Estimate a covariance matrix.

    Args:
        x: A row of observations for each variable.
        y: More variables, in the same form.
        rowvar: False takes the variables from the columns.
        bias: Whether `ddof` is 0 by default, and not 1.
        ddof: What to take off the number of observations before dividing by it.

    Returns:
        A row and a column for each variable, or a number if there is only one.
    """
    parts = [as_inexact(each) for each in in_one_dtype(x, *([] if y is None else [y]))]
    if any(part.ndim > 2 for part in parts):
        raise ShapeError(
            f"cov takes vectors and matrices, but got the shapes {[each.shape for each in parts]}."
        )
    rows = [atleast_2d(part if rowvar else part.T) for part in parts]
    table = rows[0] if y is None else concat(rows)
    centred = table - table.mean(1, keepdims=True)
    return squeeze(
        centred @ conjugated(centred).T / max(table.shape[1] - (int(not bias) if ddof is None else ddof), 0)
    )


def corrcoef(x: Any, /, y: Any = None, rowvar: bool = True) -> Tensor:
    """Find Pearson's correlation coefficients.

    Args:
        x: A row of observations for each variable.
        y: More variables, in the same form.
        rowvar: False takes the variables from the columns.

    Returns:
        A row and a column for each variable, or a number if there is only one.
    """
    matrix = atleast_2d(cov(x, y, rowvar))
    spreads = sqrt(matrix.diagonal().real)
    result = squeeze(matrix / spreads / spreads[:, None])
    return result if result.dtype.kind == "c" else clip(result, -1, 1)


def _variance(tensor: Tensor, axis: Axes, keepdims: bool, ddof: float) -> Tensor:
    """In float32 at least."""
    if tensor.dtype.kind == "c":
        return _variance(tensor.real, axis, keepdims, ddof) + _variance(tensor.imag, axis, keepdims, ddof)
    count = math.prod([tensor.shape[each] for each in as_axes(axis, tensor.shape, "var")])
    squares = reduced("squares", tensor, axis, as_keepdims(keepdims, "var"), None, None)
    return squares / (float(count - ddof) if count > ddof else math.nan)
