"""Distinct elements and sets. Each sorts, and those whose length depends on the values wait for it."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

from metalwgsl.pickling import pickled
from metalwgsl.tensor.dtypes import BOOL, INT32, is_exact
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axis
from metalwgsl.tensor.ops.creation.functions import empty, full, full_like, ones
from metalwgsl.tensor.ops.elementwise.functions import isnan
from metalwgsl.tensor.ops.gathers.functions import gather, take
from metalwgsl.tensor.ops.manipulation.functions import concat
from metalwgsl.tensor.ops.scans.functions import cumulative_sum
from metalwgsl.tensor.ops.scatters.functions import Selection, scatter
from metalwgsl.tensor.ops.searches.functions import comparable, flatnonzero, searchsorted
from metalwgsl.tensor.ops.sorts.functions import argsort, lexsort, sort
from metalwgsl.tensor.tensor import Tensor

__all__ = [
    "intersect1d", "isin", "setdiff1d", "setxor1d", "union1d", "unique", "unique_all", "unique_counts",
    "unique_inverse", "unique_values",
]  # fmt: skip


@pickled
class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


@pickled
class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


@pickled
class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class _Runs:
    """The runs of equal items in sorted order. An item is an element, or a slice along an axis."""

    def __init__(
        self, x: Any, axis: int | None = None, equal_nan: bool = False, ordered: bool = False
    ) -> None:
        """`ordered` keeps the order of the sort, which `indices` and `inverse` need."""
        x = asarray(x)
        self.axis = 0 if axis is None else as_axis(axis, x.shape, "unique")
        self.shape = x.shape if axis is None else (x.shape[self.axis],)
        if axis is None and not ordered:
            items = self.sorted = sort(x, axis=None)
        elif axis is None:
            self.order = argsort(x, axis=None)
            items = self.sorted = gather(x.reshape(x.size), self.order, 0)
        else:
            others = [other for other in range(x.ndim) if other != self.axis]
            rows = x.transpose(self.axis, *others).reshape(*self.shape, x.size // max(*self.shape, 1))
            self.order = lexsort(rows.T[::-1] if rows.size else full(self.shape, 0, backend=x.backend)[None])
            items, self.sorted = gather(rows, self.order, 0), gather(x, self.order, self.axis)
        differs = items[1:] != items[:-1]
        if equal_nan and (axis is None or x.ndim == 1) and not is_exact(x.dtype):
            differs &= ~(isnan(items[1:]) & isnan(items[:-1]))
        self.is_first = ones(len(items), BOOL, backend=x.backend)
        self.is_first[1:] = differs if axis is None else differs.any(axis=1)

    @cached_property
    def starts(self) -> Tensor:
        return flatnonzero(self.is_first)

    @cached_property
    def values(self) -> Tensor:
        return gather(self.sorted, self.starts, self.axis)

    @cached_property
    def indices(self) -> Tensor:
        return gather(self.order, self.starts, 0)

    @cached_property
    def inverse(self) -> Tensor:
        numbers = empty(self.order.shape, INT32, backend=self.order.backend)
        scatter(Selection(numbers, 0, self.order), cumulative_sum(self.is_first) - 1)
        return numbers.view(self.shape)

    @cached_property
    def counts(self) -> Tensor:
        ends = full_like(self.starts, self.is_first.size)
        ends[:-1] = self.starts[1:]
        return ends - self.starts


def unique_values(x: Any, /) -> Tensor:
    """The distinct elements. Each NaN is distinct.

    Args:
        x: Any tensor. It is flattened.

    Returns:
        A sorted 1-D tensor.
    """
    return _Runs(x).values


def unique_counts(x: Any, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs.

    Args:
        x: Any tensor. It is flattened.

    Returns:
        The named tuple `values`, `counts`.
    """
    runs = _Runs(x)
    return UniqueCountsResult(runs.values, runs.counts)


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """The distinct elements, and where each element of `x` is among them.

    Args:
        x: Any tensor.

    Returns:
        The named tuple `values`, `inverse_indices`. `values[inverse_indices]` is `x`.
    """
    runs = _Runs(x, ordered=True)
    return UniqueInverseResult(runs.values, runs.inverse)


def unique_all(x: Any, /) -> UniqueAllResult:
    """The distinct elements, with all that the other `unique_` functions give.

    Args:
        x: Any tensor.

    Returns:
        The named tuple `values`, `indices`, `inverse_indices`, `counts`. `indices` has the position in the
        flattened tensor where each value first occurs.
    """
    runs = _Runs(x, ordered=True)
    return UniqueAllResult(runs.values, runs.indices, runs.inverse, runs.counts)


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    """The distinct elements in sorted order, as NumPy gives them.

    Args:
        ar: Any tensor.
        return_index: Also give the position where each first occurs.
        return_inverse: Also give where each element of `ar` is among them.
        return_counts: Also give how often each occurs.
        axis: Compare whole slices along this axis, such as rows for 0.
        equal_nan: Whether all NaNs count as one element.

    Returns:
        The elements, or a tuple of them and what else was asked for, in that order.

    >>> values, counts = mw.unique(mw.asarray([3, 1, 3]), return_counts=True)
    >>> values.tolist(), counts.tolist()
    ([1, 3], [1, 2])
    """
    runs = _Runs(ar, axis, equal_nan, return_index or return_inverse)
    asked = {"indices": return_index, "inverse": return_inverse, "counts": return_counts}
    extras = [getattr(runs, name) for name, wanted in asked.items() if wanted]
    return (runs.values, *extras) if extras else runs.values


def isin(x1: Any, x2: Any, /, assume_unique: bool = False, invert: bool = False) -> Tensor:
    """Whether each element is one of a set of values. It does not wait.

    Args:
        x1: The elements.
        x2: The set, of any shape.
        assume_unique: NumPy's hint, which changes nothing here.
        invert: Give whether each is not in the set.

    Returns:
        A bool tensor with the shape of `x1`.
    """
    elements, members = comparable("isin", x1, x2)
    if not members.size:
        return full_like(elements, bool(invert), BOOL)
    if members.dtype.kind == "c":  # They cannot be searched, but their ranks can.
        ranks = _Runs(concat([elements, members], axis=None), ordered=True).inverse
        elements, members = ranks[: elements.size].reshape(elements.shape), ranks[elements.size :]
    members = sort(members, axis=None)
    nearest = take(members, searchsorted(members, elements), mode="clip")
    return nearest != elements if invert else nearest == elements


def union1d(ar1: Any, ar2: Any) -> Tensor:
    """The distinct elements that are in either tensor.

    Args:
        ar1: Any tensor.
        ar2: Another.

    Returns:
        A sorted 1-D tensor.
    """
    return _Runs(concat(comparable("union1d", ar1, ar2), axis=None), equal_nan=True).values


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Tensor:
    """The distinct elements that are in both tensors.

    Args:
        ar1: Any tensor.
        ar2: Another.
        assume_unique: NumPy's hint, which changes nothing here.

    Returns:
        A sorted 1-D tensor.
    """
    first, second = comparable("intersect1d", ar1, ar2)
    return unique_values(first[isin(first, second)])


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Tensor:
    """The distinct elements of one tensor that are not in another.

    Args:
        ar1: Any tensor.
        ar2: The elements to leave out.
        assume_unique: Keep the order of `ar1`, and do not look for duplicates in it.

    Returns:
        A 1-D tensor, which is sorted unless `assume_unique`.
    """
    kept = isin(ar1, ar2, invert=True)
    rest = asarray(ar1, backend=kept.backend)[kept]
    return rest if assume_unique else _Runs(rest, equal_nan=True).values


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Tensor:
    """The distinct elements that are in just one of two tensors.

    Args:
        ar1: Any tensor.
        ar2: Another.
        assume_unique: NumPy's hint, which changes nothing here.

    Returns:
        A sorted 1-D tensor.
    """
    first, second = comparable("setxor1d", ar1, ar2)
    return sort(concat([setdiff1d(first, second), setdiff1d(second, first)]))
