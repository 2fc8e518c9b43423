"""What each reduction means for each dtype, and adding one to the pending operations."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from metalwgsl.errors import DTypeError, ShapeError, UnsupportedError
from metalwgsl.runtime.commands import WORD_BYTES
from metalwgsl.runtime.device import Device
from metalwgsl.tensor.dtypes import (
    BOOL,
    FLOAT32,
    INT32,
    INT64,
    UINT32,
    DType,
    as_floating,
    is_bfloat16,
    is_exact,
    is_wide,
    part_of,
    require_compute,
)
from metalwgsl.tensor.fusion.calls import CALLS, Call
from metalwgsl.tensor.fusion.nodes import Node, tensor_leaf, typed_number
from metalwgsl.tensor.fusion.signatures import MAX_CACHED_KINDS, Form
from metalwgsl.tensor.layout import Layout, as_axes, dense
from metalwgsl.tensor.ops.elementwise.expression import cast, combine
from metalwgsl.tensor.ops.elementwise.recording import compute_into, convert, create, form_of, packed
from metalwgsl.tensor.ops.reductions.plans import plan_reductions
from metalwgsl.tensor.ops.reductions.reducers import INDEXED, reduce
from metalwgsl.tensor.scheduling.running import check_out
from metalwgsl.tensor.tensor import Tensor, allocate

Axes = int | Sequence[int] | None

# The result for no elements. The other reductions have none.
OF_NOTHING = {"sum": 0, "prod": 1, "mean": math.nan, "squares": 0, "any": False, "all": True}
MAX_INDEX = np.iinfo(UINT32).max - 1  # The shader keeps the last one for "none yet".


def reduced(name: str, tensor: Tensor, axis: Axes, keepdims: bool, out: Any, dtype: DType | None) -> Tensor:
    if axis is not None and type(axis) is not int:
        axis = as_axes(axis, tensor.shape, name)
    memory = tensor._memory
    key = name, memory.device, tensor._layout, axis, keepdims, dtype
    call = CALLS.get(key)
    result = call.produce((memory,), call.numbers) if call else _first_time(key, tensor)
    if out is None:
        return result
    check_out(name, out, result.shape, result.dtype)
    return compute_into(name, tensor_leaf(0, result.dtype), [result], (), out)


def reduction_call(device: Device, form: Form, result: Layout, source: Layout, axes: Sequence[int]) -> Call:
    mask = tuple([axis in axes for axis, side in enumerate(source.shape) if side != 1])
    return Call(device, form, result, [source.squeezed], reduced=mask)


def widened(dtype: DType) -> DType:
    """The type to accumulate in."""
    if dtype.itemsize >= WORD_BYTES:
        return dtype
    return {"i": INT32, "u": UINT32, "b": UINT32}.get(dtype.kind, FLOAT32)


def _first_time(key: tuple[str, Device, Layout, Axes, bool, DType | None], tensor: Tensor) -> Tensor:
    name, device, layout, axis, keepdims, dtype = key
    axes = as_axes(axis, layout.shape, name)
    if name not in ("any", "all") and (layout.dtype if dtype is None else dtype).kind == "c":
        return _of_complex(
            name, tensor if dtype is None else tensor.astype(dtype, copy=False), axes, keepdims
        )
    count = math.prod([layout.shape[each] for each in axes])
    if not count and name not in OF_NOTHING:
        raise ShapeError(
            f"{name}: the axes {axes} of shape {layout.shape} hold no elements, so there is no result. "
            "Reduce other axes, or test for an empty tensor first."
        )
    dtype = result_dtype(name, layout.dtype, count, dtype, is_wide(device.backend))
    form = _form(name, device, layout.dtype, dtype)
    sides = [
        1 if each in axes else side for each, side in enumerate(layout.shape) if keepdims or each not in axes
    ]
    if not count or (count == 1 and name in INDEXED):
        return create(name, device, tuple(sides), typed_number(0, dtype), [OF_NOTHING.get(name, 0)])
    if count == 1 and name == "squares":
        return (tensor - tensor).astype(dtype).view(sides)
    if count == 1:
        return convert(name, tensor, dtype).view(sides)
    call = reduction_call(device, form, dense(tuple(sides), dtype), layout, axes)
    call.numbers = packed(call, [count] if name == "mean" else [])
    return CALLS.put(key, call).produce((tensor._memory,), call.numbers)


def _of_complex(name: str, tensor: Tensor, axes: Sequence[int], keepdims: bool) -> Tensor:
    """Sums work on the parts, as one more axis. A product multiplies halves together until one is left."""
    if name in ("sum", "mean"):
        parts = reduced(name, tensor[..., None].view(part_of(tensor.dtype)), axes, keepdims, None, None)
        return parts.view(tensor.dtype)[..., 0]
    if name != "prod":
        raise DTypeError(f"{name} does not take complex numbers. Take their .real, .imag or abs first.")
    kept = [axis for axis in range(tensor.ndim) if axis not in axes]
    count, size = (math.prod([tensor.shape[axis] for axis in some]) for some in (axes, kept))
    factors = tensor.transpose([*axes, *kept]).copy().view(count, size)
    if not count:
        factors = allocate(tensor.backend, (1, size), tensor.dtype).fill(1)
    while half := len(factors) // 2:
        factors[:half] *= factors[-half:]
        factors = factors[:-half]
    shape = [
        1 if axis in axes else side for axis, side in enumerate(tensor.shape) if keepdims or axis in kept
    ]
    return factors.copy().view(shape)


def result_dtype(
    name: str, element: DType, count: int, chosen: DType | None = None, wide: bool = True
) -> DType:
    """`count` elements go into each result."""
    if chosen is not None:
        if chosen == BOOL or (name == "mean" and chosen.kind not in "fc"):
            raise DTypeError(f"{name} cannot give {chosen}. Pass a dtype such as mw.float32, or none.")
        return chosen
    if name in INDEXED:
        if count - 1 > MAX_INDEX:
            raise UnsupportedError(
                f"{name} searches at most {MAX_INDEX + 1:,} elements, but got {count:,}. Search it in parts."
            )
        return INT32 if count <= 1 << 31 else INT64
    if name == "mean":
        return as_floating(element, wide)
    if name == "squares":
        return widened(as_floating(element, wide))
    if name in ("any", "all"):
        return BOOL
    if is_bfloat16(element):
        return FLOAT32
    if name in ("max", "min") or element.itemsize >= WORD_BYTES or not is_exact(element):
        return element
    # As in the array API, narrow integers give the default type, but int64 if their sum may outgrow it.
    default, greatest = (INT32, 1) if element == BOOL else (widened(element), np.iinfo(element).max)
    return INT64 if name == "sum" and count * greatest > np.iinfo(default).max else default


@functools.lru_cache(MAX_CACHED_KINDS)
def _form(name: str, device: Device, element: DType, result: DType) -> Form:
    require_compute(device.backend, element, name)
    if name not in INDEXED:
        require_compute(device.backend, result, name)
    expression = cast(_expression(name, tensor_leaf(0, element), result), result)
    return form_of(name, expression, family="reduction", planner=plan_reductions)


def _expression(name: str, element: Node, result: DType) -> Node:
    if name in ("any", "all"):
        return reduce("max" if name == "any" else "min", cast(cast(element, BOOL), UINT32))[0]
    if name in ("max", "min", *INDEXED):
        return reduce(name, cast(element, widened(element.dtype)))[-1]
    if name == "squares":  # The sum of squared distances from the mean, for `var`.
        return reduce("moments", cast(element, result))[-1]
    (total,) = reduce("prod" if name == "prod" else "sum", cast(cast(element, result), widened(result)))
    return combine("divide", total, typed_number(0, total.dtype)) if name == "mean" else total
