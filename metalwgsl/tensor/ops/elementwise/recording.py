"""Checking an elementwise operation, and adding it to the pending ones."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from metalwgsl.backends.selection import resolve_device
from metalwgsl.errors import DTypeError
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.buffer import DeviceArray, memory_of
from metalwgsl.runtime.device import Device
from metalwgsl.runtime.memory import Memory
from metalwgsl.tensor.dtypes import COMPLEX64, PYTHON_DTYPES, DType, is_wide, promote, require_compute
from metalwgsl.tensor.fusion.calls import CALLS, Call
from metalwgsl.tensor.fusion.nodes import Node, in_order, tensor_leaf
from metalwgsl.tensor.fusion.signatures import MAX_CACHED_KINDS, Form
from metalwgsl.tensor.intake import asarray, is_python_data
from metalwgsl.tensor.layout import Layout, Shape, broadcast, broadcast_shapes, dense
from metalwgsl.tensor.ops.elementwise.catalogue import OPERATIONS, cost_of
from metalwgsl.tensor.ops.elementwise.expression import cast, combine, number_leaf
from metalwgsl.tensor.ops.elementwise.plans import plan_elementwise
from metalwgsl.tensor.ops.elementwise.storage import storage_of
from metalwgsl.tensor.ops.products.problem import converts_on_load
from metalwgsl.tensor.scheduling.running import check_out, common_device
from metalwgsl.tensor.tensor import Tensor

Number = bool | int | float | complex


class NumberRangeError(DTypeError, OverflowError):
    """A number does not fit the dtype that it must take, which NumPy calls an overflow."""


def apply(name: str, operands: Sequence[Any], out: Any = None) -> Tensor:
    """An operation of the catalogue, on tensors, arrays and numbers."""
    tensors: list[Tensor] = []
    numbers: list[Number] = []
    key: tuple[Any, ...] = (name,)
    for operand in operands:
        if type(operand) is Tensor:
            tensors.append(operand)
            key += operand._memory.device, operand._layout
        elif type(operand) in PYTHON_DTYPES:
            numbers.append(operand)
            key += (type(operand),)
        else:
            return apply(name, [_as_operand(name, each, operands, out) for each in operands], out)
    memories = tuple([tensor._memory for tensor in tensors])
    call = CALLS.get(key) if out is None else None
    if call is None:
        home = out._memory.device if type(out) is Tensor else None if tensors else resolve_device(None)
        device = common_device(name, memories, home)
        types: tuple[Any, ...] = tuple(
            [each._layout.dtype if type(each) is Tensor else type(each) for each in operands]
        )
        expression = _expression(name, device, *types)
        if out is not None:
            return compute_into(name, expression, tensors, numbers, out)
        call = _new_call(name, device, expression, [tensor._layout for tensor in tensors])
        if tensors:
            CALLS.put(key, call)
    return call.produce(memories, packed(call, numbers) if numbers else ())


def create(name: str, device: Device, shape: Shape, expression: Node, numbers: Sequence[Number]) -> Tensor:
    """A new tensor of an expression of numbers and positions."""
    key = name, device, shape, expression
    call = CALLS.get(key) or CALLS.put(key, _new_call(name, device, expression, (), shape))
    return call.produce((), packed(call, numbers))


def convert(name: str, tensor: Tensor, dtype: DType) -> Tensor:
    """A contiguous copy."""
    memory, layout = tensor._memory, tensor._layout
    key = name, memory.device, layout, dtype
    call = CALLS.get(key) or CALLS.put(
        key, _new_call(name, memory.device, cast(tensor_leaf(0, layout.dtype), dtype), [layout])
    )
    return call.produce((memory,), ())


def compute_into(
    name: str, expression: Node, tensors: Sequence[Tensor], numbers: Sequence[Number], out: Any
) -> Tensor:
    """Evaluate an expression into `out`, as if every input were read before anything is written."""
    if type(out) is not Tensor:
        check_out(name, out, (), expression.dtype)
    target = out._memory
    memories: tuple[Memory, ...] = (target,)
    key: tuple[Hashable, ...] = name, expression, target.device, out._layout
    for tensor in tensors:
        if tensor._memory is target and tensor._layout is not out._layout:
            # It may overlap. The result goes to a tensor of its own, which any other work can join.
            apart = _new_call(name, target.device, expression, [each._layout for each in tensors])
            check_out(name, out, apart.result.shape, expression.dtype, broadcasts=True)
            inputs = tuple([each._memory for each in tensors])
            common_device(name, inputs, target.device)
            staged = apart.produce(inputs, packed(apart, numbers))
            return compute_into(name, tensor_leaf(0, expression.dtype), [staged], (), out)
        memories += (tensor._memory,)
        key += tensor._memory.device, tensor._layout
    call = CALLS.get(key)
    if call is None:
        device, layouts = common_device(name, memories), [tensor._layout for tensor in tensors]
        shape = broadcast_shapes(name, *[layout.shape for layout in layouts])
        check_out(name, out, shape, expression.dtype, broadcasts=True)
        call = CALLS.put(key, call_into(name, device, expression, out._layout, layouts))
    call.write(memories, packed(call, numbers) if numbers else ())
    result: Tensor = out
    return result


def call_into(
    name: str,
    device: Device,
    expression: Node,
    target: Layout,
    layouts: Sequence[Layout],
    in_place: bool = True,
) -> Call:
    """For a checked target that no input overlaps. If it is not `in_place`, this is the first to write it."""
    inputs = [broadcast(layout, target.shape, name).squeezed for layout in layouts]
    return Call(device, _form(name, device, cast(expression, target.dtype)), target, inputs, in_place)


def packed(call: Call, numbers: Sequence[Number]) -> tuple[bytes, ...]:
    try:
        return tuple([pack(number) for pack, number in zip(call.packers, numbers, strict=True)])
    except (struct.error, OverflowError):
        pairs = zip(numbers, call.form.numbers, strict=True)
        number, dtype = next(pair for pair in pairs if not _fits(*pair))
        raise NumberRangeError(
            f"{call.form.name}: the number {number!r:.60} is out of range for {dtype}. "
            "Use a number that fits, or convert the tensor to a wider type with .astype."
        ) from None


def as_number(value: Any) -> Number | None:
    """NumPy's scalars count as Python's, so that `x * np.sqrt(2)` stays in the dtype of x."""
    if type(value) in PYTHON_DTYPES:
        plain: Number = value
        return plain
    if isinstance(value, np.generic | np.ndarray):
        if value.ndim or value.dtype.kind not in "biufc":
            return None
        number: Number = float(value) if value.dtype.kind == "f" else value.item()
        return number
    return next((kind(value) for kind in PYTHON_DTYPES if isinstance(value, kind)), None)


def home_of(*operands: Any) -> Backend | None:
    """Where host data must go to meet these operands."""
    return next((memory_of(each).backend for each in operands if isinstance(each, DeviceArray)), None)


def form_of(name: str, expression: Node, **details: Any) -> Form:
    """An operation's form, with its numbers and its cost read from its expression."""
    nodes = in_order([expression])
    numbers = sorted((each for each in nodes if each.name == "number"), key=lambda each: each.slot)
    packers: tuple[Callable[[Any], bytes], ...] = tuple(storage_of(each.dtype).pack for each in numbers)
    dtypes = tuple(each.dtype for each in numbers)
    return Form(
        name, expression=expression, numbers=dtypes, packers=packers, cost=sum(map(cost_of, nodes)), **details
    )


def _new_call(
    name: str, device: Device, expression: Node, layouts: Sequence[Layout], shape: Shape | None = None
) -> Call:
    if shape is None:
        shape = broadcast_shapes(name, *[layout.shape for layout in layouts])
    inputs = [broadcast(layout, shape, name).squeezed for layout in layouts]
    return Call(device, _form(name, device, expression), dense(shape, expression.dtype), inputs)


@functools.lru_cache(MAX_CACHED_KINDS, typed=True)  # np.dtype(bool) == bool
def _expression(name: str, device: Device, *types: DType | type) -> Node:
    """Each operand gets its own leaf, even a tensor that is given twice."""
    leaves: list[Node] = []
    tensors = 0
    for each in types:
        if isinstance(each, type):
            leaves.append(number_leaf(len(leaves) - tensors, each))
        else:
            leaves.append(tensor_leaf(tensors, each))
            tensors += 1
    return combine(name, *leaves, wide=is_wide(device.backend))


@functools.lru_cache(MAX_CACHED_KINDS)
def _form(name: str, device: Device, expression: Node) -> Form:
    """Conversions and copies work on any adapter, and arithmetic needs its dtype's feature."""
    for each in in_order([expression]):
        if each.name in OPERATIONS:
            require_compute(device.backend, each.arguments[-1].dtype, name)
    source = expression.arguments[0] if expression.name == "astype" else None
    widens = bool(source and source.name == "tensor" and converts_on_load(source.dtype, expression.dtype))
    return form_of(name, expression, family="elementwise", planner=plan_elementwise, widens=widens)


def _as_operand(name: str, value: Any, operands: Sequence[Any], out: Any) -> Tensor | Number:
    if type(value) is Tensor:
        return value
    if (number := as_number(value)) is not None:
        return number
    if value is None or isinstance(value, str | bytes | bytearray):
        raise DTypeError(f"{name} takes tensors, arrays and numbers, but got {type(value).__name__}.")
    # A list has no dtype of its own, so like a number it takes that of a float tensor beside it.
    floats = (each.dtype for each in operands if isinstance(each, Tensor) and each.dtype.kind in "fc")
    dtype = next(floats, None) if is_python_data(value) else None
    if dtype is not None and np.iscomplexobj(value):
        dtype = promote(dtype, COMPLEX64)
    return asarray(value, dtype, backend=home_of(value, *operands, out))


def _fits(number: Number, dtype: DType) -> bool:
    try:
        storage_of(dtype).pack(number)
    except (struct.error, OverflowError):
        return False
    return True
