"""`sort` and `argsort`."""

from __future__ import annotations

import functools
from typing import Any

from metalwgsl.runtime.backend import Backend
from metalwgsl.tensor.dtypes import BOOL, FLOAT16, FLOAT32, INT32, UINT8, UINT32
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Layout, as_axis
from metalwgsl.tensor.ops.gathers.functions import take_along_axis
from metalwgsl.tensor.ops.sorts.plans import plan_sort, plan_split, tuning_for
from metalwgsl.tensor.ops.sorts.problem import SortProblem
from metalwgsl.tensor.schedule import MAX_CACHED_SCHEDULES, Region, Runner
from metalwgsl.tensor.tensor import Tensor, allocate, contiguous

__all__ = ["argsort", "sort"]

# The 32-bit type that holds every value of a narrower one.
WIDENED = {BOOL: UINT32, UINT8: UINT32, FLOAT16: FLOAT32}


def sort(x: Any, /, *, axis: int | None = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """A copy that is sorted along an axis, or flattened and sorted for `axis=None`.

    Equal elements keep their order, in both directions and whatever `stable` says. -0.0 equals 0.0, and
    NaN counts as larger than infinity, so it comes last, or first if `descending`.
    """
    return _along_axis(asarray(x), axis, bool(descending), False)


def argsort(x: Any, /, *, axis: int | None = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """The int32 indices that put `x` in the order of `sort`. Apply them with `take` or `take_along_axis`."""
    return _along_axis(asarray(x), axis, bool(descending), True)


def _along_axis(x: Tensor, axis: int | None, descending: bool, wants_indices: bool) -> Tensor:
    if axis is None:
        x, axis = x.reshape(x.size), 0
    along = as_axis(axis, x.shape, "argsort" if wants_indices else "sort")
    dtype = INT32 if wants_indices else x.dtype
    if not x.size:
        return allocate(x.backend, x.shape, dtype)
    sort_rows = _sort_wide_rows if x.dtype.itemsize == 8 else _sort_rows
    rows = contiguous(x._swapped(along), WIDENED.get(x.dtype))
    return contiguous(sort_rows(rows, descending, wants_indices)._swapped(along), dtype)


def _sort_rows(x: Tensor, descending: bool, wants_indices: bool) -> Tensor:
    run = _prepare(x.backend, x._layout, descending, wants_indices)
    result = allocate(x.backend, x.shape, INT32 if wants_indices else x.dtype)
    run(keys=x._memory, result=result._memory)
    return result


def _sort_wide_rows(x: Tensor, descending: bool, wants_indices: bool) -> Tensor:
    """Two stable sorts, by the low word and then by the high one."""
    low, high = allocate(x.backend, x.shape, UINT32), allocate(x.backend, x.shape, UINT32)
    _prepare_split(x.backend, x._layout)(keys=x._memory, low=low._memory, high=high._memory)
    pick = functools.partial(take_along_axis, mode="clip")  # The indices are in range, so it need not wait.
    by_low = _sort_rows(low, descending, True)
    order = pick(by_low, _sort_rows(pick(high, by_low), descending, True))
    return order if wants_indices else pick(x, order)


@functools.lru_cache(MAX_CACHED_SCHEDULES)
def _prepare(backend: Backend, layout: Layout, descending: bool, wants_indices: bool) -> Runner:
    length = layout.shape[-1]
    keys, result = Region("keys", layout.dtype, layout.offset), Region("result", UINT32)
    problem = SortProblem(layout.size // length, length, keys, result, descending, wants_indices)
    return plan_sort(problem, backend.capabilities.limits, tuning_for(backend.capabilities)).runner(backend)


@functools.lru_cache(MAX_CACHED_SCHEDULES)
def _prepare_split(backend: Backend, layout: Layout) -> Runner:
    keys = Region("keys", layout.dtype, layout.offset)
    return plan_split(layout.size, keys, backend.capabilities.limits).runner(backend)
