"""`matmul`: its shapes and types."""

from __future__ import annotations

import functools
from typing import Any

from metalwgsl.errors import ShapeError
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.runtime.device import Device
from metalwgsl.tensor.dtypes import FLOAT32, DType, is_bfloat16, is_wide, part_of, promote, require_compute
from metalwgsl.tensor.fusion.calls import CALLS, Call
from metalwgsl.tensor.fusion.nodes import node, tensor_leaf, typed_number
from metalwgsl.tensor.fusion.signatures import MAX_CACHED_KINDS, Form
from metalwgsl.tensor.intake import asarray
from metalwgsl.tensor.layout import Layout, Shape, broadcast, broadcast_shapes, dense
from metalwgsl.tensor.ops.elementwise.expression import cast, combine
from metalwgsl.tensor.ops.elementwise.recording import compute_into, create, form_of
from metalwgsl.tensor.ops.products.plans import plan_product
from metalwgsl.tensor.ops.products.problem import converts_on_load
from metalwgsl.tensor.ops.reductions.plans import plan_reductions
from metalwgsl.tensor.ops.reductions.recording import widened
from metalwgsl.tensor.ops.reductions.reducers import reduce
from metalwgsl.tensor.scheduling.running import check_out, common_device
from metalwgsl.tensor.tensor import Tensor, allocate

__all__ = ["matmul"]


def matmul(x1: Any, x2: Any, /, *, out: Tensor | None = None) -> Tensor:
    """The matrix product over the last two axes. The others broadcast, and a 1-D operand is a vector.

    Args:
        x1: A tensor or an array. A view is read where it lies.
        x2: Another, with as many rows as `x1` has columns.
        out: A tensor of the result's shape to write it to.

    Returns:
        A new tensor with the product, or `out`. float16 accumulates in float32, and integers wrap round.
    """
    if type(x1) is not Tensor or type(x2) is not Tensor:
        x1, x2 = _as_tensors(x1, x2, out)
    first, second = memories = x1._memory, x2._memory
    key = "matmul", first.device, x1._layout, second.device, x2._layout
    call = CALLS.get(key)
    result = call.produce(memories, ()) if call else _first_time(key, x1, x2)
    if out is None:
        return result
    check_out("matmul", out, result.shape, result.dtype)
    return compute_into("matmul", tensor_leaf(0, result.dtype), [result], (), out)


def _first_time(key: tuple[object, ...], x1: Tensor, x2: Tensor) -> Tensor:
    memories = x1._memory, x2._memory
    device = common_device("matmul", memories)
    left, right, shape = _align(x1._layout, x2._layout)
    dtype, form = _form(device, left.dtype, right.dtype)
    if not left.size or not right.size:
        return create("matmul", device, shape, typed_number(0, dtype), [0])
    if dtype.kind == "c":
        return _of_complex(x1, x2, allocate(x1.backend, shape, dtype))
    if form is None:
        computed = dtype if dtype.kind == "f" else widened(dtype)
        return matmul(x1.astype(computed, copy=False), x2.astype(computed, copy=False)).astype(
            dtype, copy=False
        )
    result = dense(shape, dtype)
    if left.shape[-2] == right.shape[-1] == 1 < left.shape[-1]:
        call = _dot_products(device, result, left, right)
    else:
        call = Call(device, form, result, [left, right])
    return CALLS.put(key, call).produce(memories, ())


def _dot_products(device: Device, result: Layout, rows: Layout, columns: Layout) -> Call:
    """No load is used twice, so they are sums of products. Those also fuse with what makes their factors."""
    left, right = rows.squeezed, columns.squeezed
    reduced = (False,) * (len(left.shape) - 1) + (True,)
    return Call(
        device, _dot_form(result.dtype, left.dtype, right.dtype), result, [left, right], reduced=reduced
    )


@functools.lru_cache(MAX_CACHED_KINDS)
def _dot_form(dtype: DType, *factors: DType) -> Form:
    terms = combine("multiply", *(cast(tensor_leaf(*each), widened(dtype)) for each in enumerate(factors)))
    return form_of(
        "matmul", cast(reduce("sum", terms)[0], dtype), family="reduction", planner=plan_reductions
    )


def _of_complex(x1: Tensor, x2: Tensor, result: Tensor) -> Tensor:
    """Four real products, or two if a factor is real. The parts are copied, so that loads are adjacent."""
    (a, *b), (c, *d) = (
        [part.astype(part_of(result.dtype)) for part in (each.real, each.imag)]
        if each.dtype.kind == "c"
        else [each]
        for each in (x1, x2)
    )
    if b and d:
        result.real, result.imag = a @ c - b[0] @ d[0], a @ d[0] + b[0] @ c
    else:
        result.real, result.imag = a @ c, b[0] @ c if b else a @ d[0]
    return result


@functools.lru_cache(MAX_CACHED_KINDS)
def _form(device: Device, *factors: DType) -> tuple[DType, Form | None]:
    """The result's dtype, and the operation unless a factor has to be converted first."""
    dtype = promote(*factors, wide=is_wide(device.backend))
    dtype = FLOAT32 if is_bfloat16(dtype) else dtype
    require_compute(device.backend, dtype, "matmul")
    summed = widened(dtype)
    if dtype.kind == "c" or not all(each == summed or converts_on_load(each, summed) for each in factors):
        return dtype, None
    product = node("product", summed, tuple(cast(tensor_leaf(*each), summed) for each in enumerate(factors)))
    return dtype, form_of("matmul", cast(product, dtype), family="product", planner=plan_product)


def _as_tensors(x1: Any, x2: Any, out: Any) -> tuple[Tensor, Tensor]:
    """Host data goes to the device that another argument is on."""
    home = next((x._memory.backend for x in (x1, x2, out) if isinstance(x, DeviceArray)), None)
    first, second = (asarray(x, backend=None if isinstance(x, DeviceArray) else home) for x in (x1, x2))
    return first, second


def _align(left: Layout, right: Layout) -> tuple[Layout, Layout, Shape]:
    """Two operands as stacks of matrices with one batch shape, and the shape of their product."""
    first, second = left.shape, right.shape
    if not first or not second:
        raise ShapeError(
            f"matmul: both operands need an axis, but the shapes are {first} and {second}. To scale, use *."
        )
    kept = first[-2:-1] + second[1:][-1:]
    if len(first) == 1:
        left = left.restrided((1, *first), (0, *left.strides))
    if len(second) == 1:
        right = right.restrided((*second, 1), (*right.strides, 0))
    if first[-1] != right.shape[-2]:
        raise ShapeError(
            f"matmul: the shapes {first} and {second} do not match, because the first has {first[-1]} "
            f"columns and the second has {right.shape[-2]} rows. Transpose one with .mT, or swap them."
        )
    batch = first[:-2]
    if batch != second[:-2]:
        subject = f"matmul of {first} and {second}, before their last two axes"
        batch = broadcast_shapes(subject, batch, second[:-2])
        left, right = (broadcast(each, (*batch, *each.shape[-2:]), "matmul") for each in (left, right))
    return left, right, batch + kept
