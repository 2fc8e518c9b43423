"""Order statistics, by sorting."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.errors import ShapeError, UnsupportedError
from metalwgsl.tensor.dtypes import is_exact
from metalwgsl.tensor.intake import as_inexact, asarray
from metalwgsl.tensor.layout import as_axes
from metalwgsl.tensor.ops.elementwise.functions import isnan, where
from metalwgsl.tensor.ops.gathers.functions import take
from metalwgsl.tensor.ops.manipulation.axes import Axes, moveaxis
from metalwgsl.tensor.ops.sorts.functions import sort
from metalwgsl.tensor.tensor import Tensor

__all__ = ["median", "percentile", "quantile"]

# From the place that a quantile falls on, counted in sorted values, to the place that a method takes.
METHODS: dict[str, Callable[[Any], Any]] = {
    "linear": lambda place: place,
    "lower": np.floor,
    "higher": np.ceil,
    "nearest": np.rint,
    "midpoint": lambda place: (np.floor(place) + np.ceil(place)) / 2,
}


def median(x: Any, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Find the middle value.

    Args:
        x: The values.
        axis: The axes to reduce, by default all.
        keepdims: Whether to keep them, with length 1.

    Returns:
        The middle value or the mean of the two, or NaN if any value is NaN.
    """
    lines, shape = _sorted_lines(x, axis, keepdims, "median")
    count = len(lines)
    middle = as_inexact(lines[(count - 1) // 2 : count // 2 + 1]).mean(0)
    return _with_nan(middle, lines).reshape(shape)


def quantile(
    x: Any, /, q: Any, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """Find the values that given parts of the data lie below.

    Args:
        x: The values.
        q: A number from 0 to 1, or several. A tensor of them is read on the host.
        axis: The axes to reduce, by default all.
        method: What to give between two values: "linear", "lower", "higher", "nearest" or "midpoint".
        keepdims: Whether to keep the axes, with length 1.

    Returns:
        A tensor with the axes of q and then those left of x. It is NaN where any value is.
    """
    parts = np.asarray(q, np.float64)
    if not np.all((parts >= 0) & (parts <= 1)):
        raise ValueError(
            f"A quantile is from 0 to 1, and a percentile from 0 to 100, but got the quantile {q}."
        )
    if method not in METHODS:
        raise UnsupportedError(f"quantile: there is no method {method!r}. Choose from {', '.join(METHODS)}.")
    lines, shape = _sorted_lines(x, axis, keepdims, "quantile")
    places = METHODS[method](parts.ravel() * (len(lines) - 1))
    result = take(lines, np.floor(places).astype(int), axis=0)
    if method in ("linear", "midpoint"):
        low, high = as_inexact(result), as_inexact(take(lines, np.ceil(places).astype(int), axis=0))
        weights = asarray(places[:, None] % 1, low.dtype, backend=low.backend)
        result = where(low == high, low, low + (high - low) * weights)
    return _with_nan(result, lines).reshape(parts.shape + shape)


def percentile(
    x: Any, /, q: Any, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Tensor:
    """`quantile`, in hundredths.

    Args:
        x: The values.
        q: A number from 0 to 100, or several.
        axis: The axes to reduce, by default all.
        method: As for `quantile`.
        keepdims: Whether to keep the axes, with length 1.

    Returns:
        A tensor with the axes of q and then those left of x.
    """
    return quantile(x, np.asarray(q, np.float64) / 100, axis, method=method, keepdims=keepdims)


def _sorted_lines(x: Any, axis: Axes, keepdims: bool, operation: str) -> tuple[Tensor, tuple[int, ...]]:
    """A sorted column for each result, and the shape of the results."""
    tensor = asarray(x)
    axes = as_axes(axis, tensor.shape, operation)
    count = math.prod(tensor.shape[each] for each in axes)
    if not count:
        raise ShapeError(f"{operation}: the axes {axes} of shape {tensor.shape} hold no elements.")
    shape = tuple(
        1 if each in axes else side for each, side in enumerate(tensor.shape) if keepdims or each not in axes
    )
    return sort(moveaxis(tensor, axes, range(-len(axes), 0)).reshape(math.prod(shape), count)).T, shape


def _with_nan(result: Tensor, lines: Tensor) -> Tensor:
    """NaN sorts last."""
    return result if is_exact(lines.dtype) else where(isnan(lines[-1]), math.nan, result)
