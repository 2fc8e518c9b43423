"""Counting values into bins."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.host.conversion import HostArray
from metalwgsl.tensor.dtypes import BOOL, INT32, UINT32, DType, as_floating, is_wide
from metalwgsl.tensor.intake import as_inexact, asarray
from metalwgsl.tensor.ops.creation.functions import ones, zeros
from metalwgsl.tensor.ops.elementwise.functions import add
from metalwgsl.tensor.ops.gathers.functions import beside
from metalwgsl.tensor.ops.gathers.indices import MAX_INDEX, as_indices, narrowed
from metalwgsl.tensor.ops.manipulation.functions import stack
from metalwgsl.tensor.ops.scatters.functions import Selection, update
from metalwgsl.tensor.ops.searches.functions import searchsorted
from metalwgsl.tensor.ops.sorts.problem import key_dtype
from metalwgsl.tensor.scheduling.schedule import require_countable
from metalwgsl.tensor.tensor import Tensor

__all__ = ["bincount", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Tensor:
    """How often each number from 0 to the largest occurs. It waits for the largest.

    Args:
        x: A 1-D tensor of integers that are not negative.
        weights: What each element adds to its bin in place of 1.
        minlength: The least number of bins.

    Returns:
        int32 counts, or sums of floats if there are weights.

    >>> mw.bincount(mw.asarray([3, 1, 3])).tolist()
    [0, 1, 0, 2]
    """
    if getattr(x, "dtype", None) == BOOL:
        x = x.astype(INT32)
    numbers = beside(as_indices("bincount", x), weights)
    if numbers.ndim != 1 or operator.index(minlength) < 0:
        raise ShapeError(
            f"bincount takes one axis and no negative `minlength`, but got {numbers.shape} and {minlength}."
        )
    # As an unsigned number a negative one is the largest, so one pass finds both.
    largest = int(narrowed(numbers).astype(UINT32).max()) if numbers.size else -1
    if largest >= MAX_INDEX:
        raise ShapeError(
            f"bincount takes numbers from 0 to {MAX_INDEX - 1}, but some are negative or larger."
        )
    return _tally("bincount", numbers, max(largest + 1, minlength), weights)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Tensor, Tensor]:
    """How many values fall between each pair of edges. A bin has its lower edge, and the last one both.

    Args:
        a: The values, of any shape. Those outside the edges are left out, and so is NaN.
        bins: The number of equal bins, or their edges in increasing order. For the name of one of NumPy's
            rules, such as "auto", the values are read to choose the edges.
        range: The outer edges of equal bins. Without it, the call waits for the least and largest value.
        density: Divide by the total and by each bin's width.
        weights: What each value adds to its bin in place of 1.

    Returns:
        The int32 counts, which are floats with `weights` or `density`, and the edges.
    """
    counts, (edges,) = _histogram("histogram", [beside(a, weights)], [bins], [range], density, weights)
    return counts, edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Tensor, Tensor, Tensor]:
    """`histogram` of points in a plane.

    Args:
        x: The points' first coordinates.
        y: Their second ones.
        bins: A number or edges for both coordinates, or a pair with either for each.
        range: A pair of outer edges for each coordinate.
        density: Divide by the total and by each bin's area.
        weights: What each point adds to its bin in place of 1.

    Returns:
        The counts, as floats, with x along the first axis, the edges of x, and the edges of y.
    """
    pair = bins if _length(bins) == 2 else (bins, bins)
    ranges = (None, None) if range is None else range
    counts, edges = _histogram("histogram2d", [beside(x, y), beside(y, x)], pair, ranges, density, weights)
    return as_inexact(counts), edges[0], edges[1]


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Tensor, list[Tensor]]:
    """`histogram` of points with any number of coordinates.

    Args:
        sample: A tensor with a row for each point, or a list with a tensor for each coordinate.
        bins: A number for all coordinates, or a list with a number or edges for each.
        range: A pair of outer edges for each coordinate.
        density: Divide by the total and by each bin's volume.
        weights: What each point adds to its bin in place of 1.

    Returns:
        The counts, as floats, with an axis for each coordinate, and a list of each one's edges.
    """
    if not isinstance(sample, list | tuple):
        sample = asarray(sample)
        sample = [sample] if sample.ndim == 1 else sample.T
    columns = [beside(column, weights) for column in sample]
    each = bins if _length(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    counts, edges = _histogram("histogramdd", columns, each, ranges, density, weights)
    return as_inexact(counts), edges


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Tensor:
    """The edges that `histogram` would use.

    Args:
        a: The values.
        bins: The number of equal bins, or their edges.
        range: The outer edges of equal bins.
        weights: They do not change the edges.

    Returns:
        A 1-D tensor with one more element than there are bins.
    """
    values = asarray(a)
    return _uploaded(_edges("histogram_bin_edges", values, bins, range), values)


def _length(bins: Any) -> int:
    return len(list(bins)) if np.iterable(bins) else 0


def _tally(operation: str, numbers: Tensor, bins: int, weights: Any) -> Tensor:
    amounts = ones((), INT32, backend=numbers.backend)
    if weights is not None:
        amounts = beside(weights, numbers)
        if amounts.shape != numbers.shape:
            raise ShapeError(
                f"{operation}: the weights have shape {amounts.shape}, and the values {numbers.shape}."
            )
        amounts = as_inexact(amounts)
        amounts = amounts.astype(key_dtype(amounts.dtype), copy=False)
    totals = zeros(bins, amounts.dtype, backend=numbers.backend)
    update(Selection(totals, 0, numbers), add, amounts)
    return totals


def _histogram(
    operation: str,
    columns: list[Tensor],
    bins: Sequence[Any],
    ranges: Sequence[Any],
    density: bool | None,
    weights: Any,
) -> tuple[Tensor, list[Tensor]]:
    if not len(columns) == len(bins) == len(ranges) or len({column.shape for column in columns}) != 1:
        raise ShapeError(
            f"{operation} takes coordinates of one shape, with bins and a range for each, but got the shapes "
            f"{[column.shape for column in columns]}, {len(bins)} bins and {len(ranges)} ranges."
        )
    edges = [_edges(operation, *each) for each in zip(columns, bins, ranges, strict=True)]
    # Each axis has a bin more at either end, for the values outside.
    shape = [len(each) + 1 for each in edges]
    require_countable(math.prod(shape), operation, MAX_INDEX)
    numbers = None
    for column, each, side in zip(columns, edges, shape, strict=True):
        found = searchsorted(_thresholds(each, key_dtype(column.dtype)), column, "right")
        numbers = found if numbers is None else numbers * side + found
    assert numbers is not None
    counts = (
        _tally(operation, numbers, math.prod(shape), weights).view(shape)[(slice(1, -1),) * len(shape)].copy()
    )
    if density:
        volumes = functools.reduce(np.multiply.outer, [np.diff(each.astype(float)) for each in edges])
        shares = counts / counts.sum()
        counts = shares / asarray(volumes, np.finfo(shares.dtype).dtype, backend=shares.backend)
    return counts, [_uploaded(*each) for each in zip(edges, columns, strict=True)]


def _edges(operation: str, values: Tensor, bins: Any, outer: Any) -> HostArray:
    """NumPy's edges, from the least and the largest value alone. Only a named rule reads all the values."""
    if values.dtype.kind == "c":
        raise DTypeError(f"{operation} takes real numbers, but got {values.dtype}. Pass mw.abs(x).")
    dtype = key_dtype(values.dtype)
    seen = np.empty(0, dtype)
    if isinstance(bins, str):
        seen = values.numpy().astype(dtype)
    elif not (bins := np.asarray(bins)).ndim and outer is None and values.size:
        seen = stack([values.min(), values.max()]).numpy().astype(dtype)
    if not np.size(bins) or (outer is not None and _length(outer) != 2):
        raise ShapeError(
            f"{operation} needs some `bins`, and a `range` is a pair, but got {bins} and {outer}."
        )
    try:
        return np.histogram_bin_edges(
            seen, bins, None if outer is None else (float(outer[0]), float(outer[1]))
        )
    except (TypeError, ValueError) as error:
        raise ShapeError(f"{operation}: {error}.") from None


def _thresholds(edges: HostArray, dtype: DType) -> HostArray:
    """The least value of `dtype` in each bin and past the last. Comparing with these rounds no value."""
    if dtype.kind != "f":
        limits, exact = np.iinfo(dtype), [min(max(edge, -(2.0**65)), 2.0**65) for edge in edges.tolist()]
        # A float edge past 2^53 stands for every integer that rounds to it, such as the largest value.
        *slack, last = (int(math.ulp(edge) / 2) if edges.dtype.kind == "f" else 0 for edge in exact)
        firsts = [*map(operator.sub, map(math.ceil, exact), slack), math.floor(exact[-1]) + last + 1]
        return np.array([max(first, limits.min) for first in firsts if first <= limits.max], dtype)
    with np.errstate(over="ignore"):
        rounded = edges.astype(dtype)
    too_low = np.append(rounded[:-1] < edges[:-1], rounded[-1] <= edges[-1])
    following = np.where(rounded == np.inf, np.nan, np.nextafter(rounded, np.inf))  # NaN sorts last.
    return np.where(too_low, following, rounded).astype(dtype)


def _uploaded(edges: HostArray, values: Tensor) -> Tensor:
    if edges.dtype.kind != "f":
        return asarray(edges.tolist(), backend=values.backend)
    return asarray(
        edges, key_dtype(as_floating(values.dtype, is_wide(values.backend))), backend=values.backend
    )
