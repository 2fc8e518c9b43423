"""`cumulative_sum`."""

from __future__ import annotations

import functools
import math
from typing import Any

from numpy.typing import DTypeLike

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.runtime.backend import Backend
from metalwgsl.tensor.dtypes import (
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    UINT32,
    DType,
    as_dtype,
    require_compute,
)
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Layout, Shape, as_axis
from metalwgsl.tensor.ops.scans.plans import columns_fit, scan_columns, scan_rows, tuning_for
from metalwgsl.tensor.schedule import MAX_CACHED_SCHEDULES, Region, Runner, Schedule
from metalwgsl.tensor.tensor import Tensor, allocate, contiguous

__all__ = ["cumulative_sum"]

DEFAULT_RESULTS = {BOOL: INT32, UINT8: UINT32}
ACCUMULATORS = {UINT8: UINT32, FLOAT16: FLOAT32}


def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    """The running totals along an axis, which only a 1-D tensor may leave out.

    `include_initial` puts a zero before them. `dtype` converts `x` first. Without it, bool sums to int32,
    uint8 to uint32, and the others keep their type; integers wrap round. float16 accumulates in float32.
    """
    x = asarray(x)
    if not x.ndim:
        x = x.view(1)
    if axis is None and x.ndim > 1:
        raise ShapeError(
            f"cumulative_sum: shape {x.shape} has several axes. Pass axis=, or flatten it with .reshape(-1)."
        )
    along = 0 if axis is None else as_axis(axis, x.shape, "cumulative_sum")
    wanted = DEFAULT_RESULTS.get(x.dtype, x.dtype) if dtype is None else as_dtype(dtype)
    if wanted == BOOL:
        raise DTypeError("cumulative_sum: a sum cannot be bool. Pass a numeric dtype, such as mw.int32.")
    accumulator = ACCUMULATORS.get(wanted, wanted)
    _require_features(x.backend, accumulator)
    if wanted != accumulator and wanted != x.dtype:
        x = x.astype(wanted)
    return contiguous(_scan(contiguous(x, accumulator), along, bool(include_initial)), wanted)


def _require_features(backend: Backend, dtype: DType) -> None:
    require_compute(backend, dtype, "cumulative_sum")
    if dtype == FLOAT64:  # Its sums pass between workgroups as 64-bit integers.
        require_compute(backend, INT64, "cumulative_sum of float64")


def _scan(x: Tensor, axis: int, initial: bool) -> Tensor:
    shape, run = _prepare(x.backend, x._layout, axis, initial)
    if not x.size:
        return allocate(x.backend, shape, x.dtype).fill(0)
    if run is None:
        return _scan(x._swapped(axis).copy(), x.ndim - 1, initial)._swapped(axis)
    result = allocate(x.backend, shape, x.dtype)
    run(source=x._memory, result=result._memory)
    return result


@functools.lru_cache(MAX_CACHED_SCHEDULES)
def _prepare(backend: Backend, layout: Layout, axis: int, initial: bool) -> tuple[Shape, Runner | None]:
    """The result's shape, and the launches. There are none for columns too large to bind where they lie."""
    before, length, after = layout.shape[:axis], layout.shape[axis], layout.shape[axis + 1 :]
    shape = (*before, length + initial, *after)
    outer, inner = math.prod(before), math.prod(after)
    schedule = Schedule(backend.capabilities.limits)
    source, result = Region("source", layout.dtype, layout.offset), Region("result", layout.dtype)
    if not layout.size:
        return shape, None
    if inner == 1:
        scan_rows(schedule, source, result, (outer, length), tuning_for(backend.capabilities), initial)
    elif columns_fit(length, inner, layout.dtype, schedule.limits):
        scan_columns(schedule, source, result, (outer, length, inner), initial)
    else:
        return shape, None
    return shape, schedule.runner(backend)
