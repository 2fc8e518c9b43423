"""The public reductions. Each takes one axis, a tuple of them, or None for all."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.errors import DTypeError, ShapeError
from metalwgsl.runtime.backend import Backend
from metalwgsl.tensor.dtypes import DType, as_dtype, require_compute
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Layout, as_axes, dense
from metalwgsl.tensor.ops.creation.functions import full
from metalwgsl.tensor.ops.reductions.operations import converts_on_load, describe_operation
from metalwgsl.tensor.ops.reductions.stages import CompiledStage, compile_stages, run_stages
from metalwgsl.tensor.tensor import Tensor
from metalwgsl.tensor.windows import common_backend

__all__ = ["all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum"]

Axes = int | Sequence[int] | None

MAX_CACHED_PLANS = 1024
# The result for no elements. The other reductions have none.
OF_NOTHING = {"sum": 0, "prod": 1, "mean": math.nan, "any": False, "all": True}


def sum(
    x: Any, /, axis: Axes = None, keepdims: bool = False, *, dtype: DTypeLike | None = None, out: Any = None
) -> Tensor:
    """The sum, in `dtype` if that is given. Integers wrap round, so pass mw.int64 for large totals."""
    return _reduce("sum", x, axis, keepdims, out, dtype)


def prod(
    x: Any, /, axis: Axes = None, keepdims: bool = False, *, dtype: DTypeLike | None = None, out: Any = None
) -> Tensor:
    """The product, in `dtype` if that is given."""
    return _reduce("prod", x, axis, keepdims, out, dtype)


def mean(
    x: Any, /, axis: Axes = None, keepdims: bool = False, *, dtype: DTypeLike | None = None, out: Any = None
) -> Tensor:
    """The mean, which is NaN for no elements. Integers give float32, except int64, which gives float64."""
    return _reduce("mean", x, axis, keepdims, out, dtype)


def max(x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None) -> Tensor:
    """The greatest element, or NaN if there is one."""
    return _reduce("max", x, axis, keepdims, out)


def min(x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None) -> Tensor:
    """The least element, or NaN if there is one."""
    return _reduce("min", x, axis, keepdims, out)


def argmax(x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None) -> Tensor:
    """The index of the first greatest element or the first NaN, as if the axes were flattened into one."""
    return _reduce("argmax", x, axis, keepdims, out)


def argmin(x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None) -> Tensor:
    """The index of the first least element or the first NaN, as if the axes were flattened into one."""
    return _reduce("argmin", x, axis, keepdims, out)


def any(x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None) -> Tensor:
    """Whether any element is not zero."""
    return _reduce("any", x, axis, keepdims, out)


def all(x: Any, /, axis: Axes = None, keepdims: bool = False, *, out: Any = None) -> Tensor:
    """Whether no element is zero."""
    return _reduce("all", x, axis, keepdims, out)


class _Plan(NamedTuple):
    stages: tuple[CompiledStage, ...]  # none if there are no elements
    written: Layout
    result: DType


def _reduce(
    name: str, x: Any, axis: Axes, keepdims: bool, out: Any, dtype: DTypeLike | None = None
) -> Tensor:
    tensor = asarray(x)
    if dtype is not None:
        dtype = as_dtype(dtype)
        if not converts_on_load(tensor.dtype, dtype):
            tensor = tensor.astype(dtype)
    if axis is not None and type(axis) is not int:
        axis = as_axes(axis, tensor.shape, name)
    memory = tensor._memory
    stages, written, result_dtype = _plan(name, memory.backend, tensor._layout, axis, bool(keepdims), dtype)
    if not stages:
        value = OF_NOTHING.get(name, 0)
        result = full(written.shape, value, dtype=result_dtype, backend=memory.backend)
    else:
        result = Tensor(run_stages(stages, memory), written)
        if written.dtype is not result_dtype:
            result = result.astype(result_dtype)
    return result if out is None else _stored(name, result, out)


@functools.lru_cache(MAX_CACHED_PLANS)
def _plan(
    name: str, backend: Backend, layout: Layout, axis: Axes, keepdims: bool, dtype: DType | None
) -> _Plan:
    axes = as_axes(axis, layout.shape, name)
    count = math.prod(layout.shape[each] for each in axes)
    if not count and name not in OF_NOTHING:
        raise ShapeError(
            f"{name}: the axes {axes} of shape {layout.shape} hold no elements, so there is no result. "
            "Reduce other axes, or test for an empty tensor first."
        )
    operation = describe_operation(name, layout.dtype, count, dtype)
    require_compute(backend, layout.dtype, name)
    require_compute(backend, operation.written, name)
    sides = (
        1 if each in axes else side for each, side in enumerate(layout.shape) if keepdims or each not in axes
    )
    stages = compile_stages(backend, operation, layout, axes, count) if layout.size else ()
    return _Plan(stages, dense(tuple(sides), operation.written), operation.result)


def _stored(name: str, result: Tensor, out: Any) -> Tensor:
    if not isinstance(out, Tensor):
        raise DTypeError(f"{name}: `out` must be a Tensor, but got {type(out).__name__}.")
    if out.shape != result.shape:
        raise ShapeError(f"{name}: the result has shape {result.shape}, but `out` has shape {out.shape}.")
    if not np.can_cast(result.dtype, out.dtype):
        raise DTypeError(f"{name}: the result is {result.dtype}, which `out`, of {out.dtype}, cannot hold.")
    common_backend(name, result, out)
    out[...] = result
    return out
