"""Reductions that take NaN for a missing value, and leave it out."""

from __future__ import annotations

import math
from typing import Any

from metalwgsl.tensor.dtypes import is_exact
from metalwgsl.tensor.intake import as_inexact, asarray
from metalwgsl.tensor.ops.elementwise.functions import isnan, sqrt, where
from metalwgsl.tensor.ops.manipulation.axes import Axes
from metalwgsl.tensor.tensor import Tensor

__all__ = ["nanargmax", "nanargmin", "nanmax", "nanmean", "nanmin", "nanprod", "nanstd", "nansum", "nanvar"]


def nansum(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Sum what is not NaN.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The sums.
    """
    return _filled(asarray(x), 0).sum(axis, keepdims)


def nanprod(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Multiply what is not NaN.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The products.
    """
    return _filled(asarray(x), 1).prod(axis, keepdims)


def nanmean(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Find the mean of what is not NaN.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The means, or NaN where there is nothing else.
    """
    tensor = as_inexact(x)
    return _filled(tensor, 0).mean(axis, keepdims) / (~isnan(tensor)).mean(
        axis, keepdims, dtype=tensor.real.dtype
    )


def nanvar(x: Any, /, axis: Axes = None, *, keepdims: bool = False, ddof: float = 0) -> Tensor:
    """Find the variance of what is not NaN.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.
        ddof: As for `var`.

    Returns:
        The variances, or NaN where there are too few values.
    """
    tensor = as_inexact(x)
    distances = where(isnan(tensor), 0, abs(tensor - nanmean(tensor, axis, keepdims=True)))
    freedom = (~isnan(tensor)).sum(axis, keepdims).astype(distances.dtype) - ddof
    return (distances * distances).sum(axis, keepdims) / where(freedom > 0, freedom, math.nan)


def nanstd(x: Any, /, axis: Axes = None, *, keepdims: bool = False, ddof: float = 0) -> Tensor:
    """Find the standard deviation of what is not NaN.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.
        ddof: As for `var`.

    Returns:
        The square roots of `nanvar`.
    """
    return sqrt(nanvar(x, axis, keepdims=keepdims, ddof=ddof))


def nanmax(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Find the greatest that is not NaN.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The greatest values, or NaN where there is nothing else.
    """
    tensor = asarray(x)
    return _unless_empty(_filled(tensor, -math.inf).max(axis, keepdims), tensor, axis, keepdims)


def nanmin(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Find the least that is not NaN.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The least values, or NaN where there is nothing else.
    """
    tensor = asarray(x)
    return _unless_empty(_filled(tensor, math.inf).min(axis, keepdims), tensor, axis, keepdims)


def nanargmax(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Find where the greatest that is not NaN is.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The indices, or 0 where there is nothing else.
    """
    tensor = asarray(x)
    return (tensor == nanmax(tensor, axis, keepdims=True)).argmax(axis, keepdims)


def nanargmin(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Find where the least that is not NaN is.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The indices, or 0 where there is nothing else.
    """
    tensor = asarray(x)
    return (tensor == nanmin(tensor, axis, keepdims=True)).argmax(axis, keepdims)


def _filled(tensor: Tensor, value: float) -> Tensor:
    return tensor if is_exact(tensor.dtype) else where(isnan(tensor), value, tensor)


def _unless_empty(result: Tensor, tensor: Tensor, axis: Axes, keepdims: bool) -> Tensor:
    return result if is_exact(tensor.dtype) else where(isnan(tensor).all(axis, keepdims), math.nan, result)
