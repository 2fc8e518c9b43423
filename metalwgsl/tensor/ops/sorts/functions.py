"""Sorting, and the indices that sort."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import ShapeError
from metalwgsl.tensor.dtypes import INT32
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axis
from metalwgsl.tensor.ops.elementwise.functions import isnan
from metalwgsl.tensor.ops.elementwise.recording import home_of
from metalwgsl.tensor.ops.gathers.functions import take_along_axis
from metalwgsl.tensor.ops.gathers.indices import IndexedAxis, as_indices
from metalwgsl.tensor.ops.sorts.plans import plan_sort, plan_split
from metalwgsl.tensor.ops.sorts.problem import key_dtype
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.tensor import Tensor, allocate, contiguous

__all__ = ["argpartition", "argsort", "lexsort", "partition", "sort"]

# The indices of a sort are in range, so this need not wait.
_pick = functools.partial(take_along_axis, mode="clip")


def sort(
    x: Any,
    /,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    kind: str | None = None,
) -> Tensor:
    """A copy that is sorted along an axis.

    -0.0 equals 0.0, and NaN counts as larger than infinity. Complex numbers go by their real parts first.

    Args:
        x: Any tensor with axes.
        axis: None sorts the flattened tensor.
        descending: Put the largest first.
        stable: Equal elements keep their order, in both directions and whatever this says.
        kind: NumPy's choice of algorithm, which changes nothing here.

    Returns:
        A new tensor.
    """
    return _along_axis(asarray(x), axis, bool(descending), False)


def argsort(
    x: Any,
    /,
    axis: int | None = -1,
    *,
    descending: bool = False,
    stable: bool = True,
    kind: str | None = None,
) -> Tensor:
    """The indices that put `x` in the order of `sort`. Apply them with `take` or `take_along_axis`.

    Args:
        x: Any tensor with axes.
        axis: None sorts the flattened tensor.
        descending: Put the largest first.
        stable: It always is.
        kind: NumPy's choice of algorithm, which changes nothing here.

    Returns:
        An int32 tensor.
    """
    return _along_axis(asarray(x), axis, bool(descending), True)


def lexsort(keys: Any, axis: int = -1) -> Tensor:
    """The indices that sort by the last key, with ties broken by the one before it, and so on.

    Args:
        keys: Tensors of one shape, or a tensor with a key at each index of its first axis.
        axis: The axis of the keys to sort along.

    Returns:
        An int32 tensor with the shape of a key.
    """
    given = list(keys)
    tensors = [asarray(key, backend=home_of(key, *given)) for key in given]
    if len({key.shape for key in tensors}) != 1:
        raise ShapeError(f"lexsort takes keys of one shape, but got {[key.shape for key in tensors]}.")
    along = as_axis(axis, tensors[0].shape, "lexsort")
    return contiguous(_order_by([key._swapped(along) for key in tensors], False)._swapped(along))


def partition(a: Any, kth: Any, axis: int | None = -1) -> Tensor:
    """A copy with no larger element before place `kth`, and no smaller one after it. It is sorted in full.

    Args:
        a: Any tensor with axes.
        kth: One place, or several.
        axis: None stands for the flattened tensor.

    Returns:
        A new tensor.
    """
    return sort(_with_places("partition", asarray(a), kth, axis), axis)


def argpartition(a: Any, kth: Any, axis: int | None = -1) -> Tensor:
    """The indices that put `a` in the order of `partition`.

    Args:
        a: Any tensor with axes.
        kth: One place, or several.
        axis: None stands for the flattened tensor.

    Returns:
        An int32 tensor.
    """
    return argsort(_with_places("argpartition", asarray(a), kth, axis), axis)


def _with_places(operation: str, x: Tensor, kth: Any, axis: int | None) -> Tensor:
    shape = (x.size,) if axis is None else x.shape
    IndexedAxis(operation, shape, as_axis(axis or 0, shape, operation)).from_front(
        np.asarray(as_indices(operation, kth))
    )
    return x


def _along_axis(x: Tensor, axis: int | None, descending: bool, wants_indices: bool) -> Tensor:
    if axis is None:
        x, axis = x.reshape(x.size), 0
    along = as_axis(axis, x.shape, "argsort" if wants_indices else "sort")
    rows = _sort_rows(x._swapped(along), descending, wants_indices)
    return contiguous(rows._swapped(along), INT32 if wants_indices else x.dtype)


def _sort_rows(x: Tensor, descending: bool, wants_indices: bool) -> Tensor:
    if not x.size:
        return allocate(x.backend, x.shape, INT32 if wants_indices else x.dtype)
    if x.dtype.itemsize <= 4:
        return run(plan_sort, descending, wants_indices, keys=contiguous(x, key_dtype(x.dtype)))[0]
    if x.dtype.kind == "c":
        real, imaginary = x.real, x.imag
        keys = [imaginary, real, isnan(real).astype(INT32) * 2 + isnan(imaginary)]
    else:
        keys = list(run(plan_split, keys=contiguous(x)))
    order = _order_by(keys, descending)
    return order if wants_indices else _pick(x, order)


def _order_by(keys: Sequence[Tensor], descending: bool) -> Tensor:
    """A stable sort of the rows by each key in turn."""
    order = _sort_rows(keys[0], descending, True)
    for key in keys[1:]:
        order = _pick(order, _sort_rows(_pick(key, order), descending, True))
    return order
