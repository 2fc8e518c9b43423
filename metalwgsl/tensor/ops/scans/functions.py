"""Running totals and products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.tensor.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT32,
    DType,
    as_dtype,
    is_exact,
    part_of,
    require_compute,
)
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import as_axis
from metalwgsl.tensor.ops.creation.functions import full
from metalwgsl.tensor.ops.elementwise.functions import multiply, where
from metalwgsl.tensor.ops.scans.plans import columns_fit, plan_scan
from metalwgsl.tensor.scheduling.running import run
from metalwgsl.tensor.tensor import Tensor, contiguous

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]


def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    """The running totals along an axis. Integers wrap round, and float16 accumulates in float32.

    Args:
        x: Any tensor.
        axis: Only a 1-D tensor may leave it out.
        dtype: `x` is converted to it first. By default bool and small integers widen to 32 bits.
        include_initial: Put a zero before the totals.

    Returns:
        A new tensor.

    >>> mw.cumulative_sum(mw.asarray([1, 2, 3]), include_initial=True).tolist()
    [0, 1, 3, 6]
    """
    return _cumulative("cumulative_sum", asarray(x), axis, dtype, bool(include_initial), False)


def cumulative_prod(
    x: Any, /, *, axis: int | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    """The running products along an axis.

    Args:
        x: Any tensor.
        axis: Only a 1-D tensor may leave it out.
        dtype: As for `cumulative_sum`.
        include_initial: Put a one before the products.

    Returns:
        A new tensor.
    """
    return _cumulative("cumulative_prod", asarray(x), axis, dtype, bool(include_initial), True)


def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """NumPy's form of `cumulative_sum`.

    Args:
        a: Any tensor.
        axis: None flattens it.
        dtype: As for `cumulative_sum`.

    Returns:
        A new tensor.
    """
    return _cumulative(
        "cumsum", asarray(a).reshape(-1) if axis is None else asarray(a), axis, dtype, False, False
    )


def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """NumPy's form of `cumulative_prod`.

    Args:
        a: Any tensor.
        axis: None flattens it.
        dtype: As for `cumulative_sum`.

    Returns:
        A new tensor.
    """
    return _cumulative(
        "cumprod", asarray(a).reshape(-1) if axis is None else asarray(a), axis, dtype, False, True
    )


def accumulate(
    function: Callable[..., Tensor], array: Any, axis: int = 0, dtype: DTypeLike | None = None
) -> Tensor:
    """The running results of an associative function along an axis, as `np.maximum.accumulate` gives.

    Args:
        function: The elementwise function. `mw.maximum.accumulate` and its kin have it filled in.
        array: Any tensor with axes.
        axis: The axis to run along.
        dtype: `array` is converted to it first.

    Returns:
        A new tensor.
    """
    x, name = asarray(array), f"{function.__name__}.accumulate"
    along = as_axis(axis, x.shape, name)
    if function.__name__ in ("add", "multiply"):
        return _cumulative(name, x, along, dtype, False, function is multiply)
    nothing = x[None][:0]
    return running(
        function, x.astype(function(nothing, nothing).dtype if dtype is None else dtype, copy=False), along
    )


def running(function: Callable[..., Tensor], x: Tensor, axis: int, runs: Tensor | None = None) -> Tensor:
    """A scan by any associative function, in steps that each reach twice as far back.

    With `runs`, which broadcasts to x, it starts again wherever that changes along the axis.
    """
    results, before = x.copy(), (slice(None),) * axis
    for step in range(max(x.shape[axis] - 1, 0).bit_length()):
        earlier, later = (*before, slice(-(1 << step))), (*before, slice(1 << step, None))
        joined = function(results[earlier], results[later])
        results[later] = (
            joined if runs is None else where(runs[earlier] == runs[later], joined, results[later])
        )
    return results


def _cumulative(
    operation: str, x: Tensor, axis: int | None, dtype: DTypeLike | None, initial: bool, product: bool
) -> Tensor:
    layout = x._layout
    is_ready = dtype is None and layout.dtype in (FLOAT32, INT32) and layout.contiguous and layout.size
    if is_ready and len(layout.shape) == 1:  # The general rules take longer than a short scan.
        along = 0 if axis is None else as_axis(axis, layout.shape, operation)
        return run(plan_scan, along, initial, product, source=x)[0]
    if not x.ndim:
        x = x.view(1)
    if axis is None and x.ndim > 1:
        raise ShapeError(
            f"{operation}: shape {x.shape} has several axes. Pass axis=, or flatten it with .reshape(-1)."
        )
    along = 0 if axis is None else as_axis(axis, x.shape, operation)
    wanted = as_dtype(dtype) if dtype is not None else _widened(x.dtype) if is_exact(x.dtype) else x.dtype
    if wanted == BOOL:
        raise DTypeError(f"{operation}: the result cannot be bool. Pass a numeric dtype, such as mw.int32.")
    accumulator = _widened(wanted)
    require_compute(x.backend, accumulator, operation)
    if accumulator == FLOAT64:  # Its sums pass between workgroups as 64-bit integers.
        require_compute(x.backend, INT64, f"{operation} of float64")
    if wanted != accumulator and wanted != x.dtype:
        x = x.astype(wanted)
    return contiguous(_scan(contiguous(x, accumulator), along, initial, product), wanted)


def _widened(dtype: DType) -> DType:
    """The type that holds the running results."""
    return dtype if dtype.itemsize >= 4 else {"b": INT32, "i": INT32, "u": UINT32}.get(dtype.kind, FLOAT32)


def _scan(x: Tensor, axis: int, initial: bool, product: bool) -> Tensor:
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if not x.size or (product and x.dtype.kind == "c"):
        result = full((*before, length + initial, *after), int(product), x.dtype, backend=x.backend)
        result[(slice(None),) * axis + (slice(int(initial), None),)] = running(multiply, x, axis)
        return result
    if x.dtype.kind == "c":
        parts = _scan(x[..., None].view(part_of(x.dtype)), axis, initial, product)
        return contiguous(parts).view(x.dtype)[..., 0]
    if not columns_fit(length, math.prod(after), x.dtype, x.backend.capabilities.limits):
        return _scan(x._swapped(axis).copy(), x.ndim - 1, initial, product)._swapped(axis)
    return run(plan_scan, axis, initial, product, source=x)[0]
