"""Applying an operation: at once to tensors, or symbolically inside a fused function."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from metalwgsl.backends.selection import resolve
from metalwgsl.errors import DTypeError, UnsupportedError
from metalwgsl.runtime.backend import Backend
from metalwgsl.runtime.bounded_cache import BoundedCache
from metalwgsl.runtime.buffer import DeviceArray
from metalwgsl.tensor.dtypes import PYTHON_DTYPES, DType, as_dtype
from metalwgsl.tensor.intake import asarray, is_python_data
from metalwgsl.tensor.layout import Shape, broadcast_shapes
from metalwgsl.tensor.operators import Operators
from metalwgsl.tensor.ops.elementwise.expression import (
    Node,
    cast,
    combine,
    number_leaf,
    tensor_leaf,
    tensor_slots,
)
from metalwgsl.tensor.ops.elementwise.launching import MAX_CACHED_PLANS, Plan, compute_into
from metalwgsl.tensor.ops.elementwise.statements import Number
from metalwgsl.tensor.tensor import Tensor
from metalwgsl.tensor.windows import common_backend

# By operation, and then each operand's backend and layout, or its Python type.
single_plans: BoundedCache[Plan] = BoundedCache(MAX_CACHED_PLANS)


class Trace:
    """The tensors and numbers that the leaves of some expressions stand for."""

    __slots__ = ("numbers", "tensors")

    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.numbers: list[Number] = []

    def node(self, operand: Traced | Tensor | Number) -> Node:
        if isinstance(operand, Traced):
            if operand._trace is not self:
                raise UnsupportedError(
                    "A value from one call of a fused function was used in another. Pass it as an argument."
                )
            return operand._node
        if isinstance(operand, Tensor):
            slot = next((i for i, known in enumerate(self.tensors) if known is operand), len(self.tensors))
            self.tensors[slot : slot + 1] = [operand]
            return tensor_leaf(slot, operand._layout.dtype)
        self.numbers.append(operand)
        return number_leaf(len(self.numbers) - 1, type(operand))

    def shape(self, node: Node, operation: str) -> Shape:
        return broadcast_shapes(operation, *(self.tensors[slot].shape for slot in tensor_slots([node])))


class Traced(Operators):
    """What a fused function sees in place of a tensor."""

    __slots__ = ("_is_argument", "_node", "_trace")

    def __init__(self, trace: Trace, node: Node, is_argument: bool = False) -> None:
        self._trace = trace
        self._node = node
        self._is_argument = is_argument

    @property
    def dtype(self) -> DType:
        return self._node.dtype

    @property
    def shape(self) -> Shape:
        return self._trace.shape(self._node, "fuse")

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def copy(self) -> Traced:
        return Traced(self._trace, self._node)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Traced:
        return Traced(self._trace, cast(self._node, as_dtype(dtype)))

    def __repr__(self) -> str:
        return f"<{self.dtype} value of shape {self.shape} inside a fused function>"

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise UnsupportedError(
            "Inside a fused function a tensor has no values yet, and only elementwise operations apply. "
            "Choose with mw.where instead of `if`, use mw's functions instead of math's, and index, "
            "reshape or reduce outside the function."
        )

    __array__ = __bool__ = __float__ = __int__ = __getitem__ = __setitem__ = __iter__ = __len__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(Tensor, name):
            self._refuse()
        raise AttributeError(f"A tensor has no attribute {name!r}.")


def apply(name: str, operands: Sequence[Any], out: Any = None) -> Any:
    tensors: list[Tensor] = []
    numbers: list[Number] = []
    key: list[object] = [name]
    for operand in operands:
        if type(operand) is Tensor:
            tensors.append(operand)
            key += operand._memory.backend, operand._layout
        elif type(operand) in PYTHON_DTYPES:
            numbers.append(operand)
            key.append(type(operand))
        else:
            return _apply_to_others(name, operands, out)
    if out is not None:
        if type(out) is Traced:
            return _record(name, operands, out, out._trace)
        return compute_into(name, _expression(name, operands), tensors, numbers, out)
    if not tensors:
        key.append(resolve(None))
    plan = single_plans.get(tuple(key))
    if plan is None:
        backend = common_backend(name, *tensors) if tensors else resolve(None)
        plan = Plan(name, backend, [_expression(name, operands)], [tensor._layout for tensor in tensors])
        single_plans.put(tuple(key), plan)
    return plan.produce([tensor._memory for tensor in tensors], numbers)


def as_number(value: Any) -> Number | None:
    """NumPy's scalars count as Python's, so that `x * np.sqrt(2)` stays in the dtype of x."""
    if type(value) in PYTHON_DTYPES:
        plain: Number = value
        return plain
    if isinstance(value, np.generic | np.ndarray):
        if value.ndim or value.dtype.kind not in "biuf":
            return None
        number: Number = float(value) if value.dtype.kind == "f" else value.item()
        return number
    return next((kind(value) for kind in PYTHON_DTYPES if isinstance(value, kind)), None)


def home_of(*operands: Any) -> Backend | None:
    """Where host data must go to meet these operands."""
    for operand in operands:
        if isinstance(operand, Traced):
            return operand._trace.tensors[0].backend
        if isinstance(operand, DeviceArray):
            return operand._memory.backend  # type: ignore[no-any-return]
    return None


def _expression(name: str, operands: Sequence[Tensor | Number]) -> Node:
    """Each operand gets its own leaf, even a tensor that is given twice."""
    leaves: list[Node] = []
    tensors = 0
    for operand in operands:
        if isinstance(operand, Tensor):
            leaves.append(tensor_leaf(tensors, operand._layout.dtype))
            tensors += 1
        else:
            leaves.append(number_leaf(len(leaves) - tensors, type(operand)))
    return combine(name, *leaves)


def _apply_to_others(name: str, operands: Sequence[Any], out: Any) -> Any:
    trace = None
    known = list(operands)
    for index, operand in enumerate(operands):
        kind = type(operand)
        if kind is Traced:
            trace = operand._trace
        elif kind is not Tensor and kind not in PYTHON_DTYPES:
            known[index] = _as_operand(name, operand, operands, out)
    return apply(name, known, out) if trace is None else _record(name, known, out, trace)


def _as_operand(name: str, value: Any, operands: Sequence[Any], out: Any) -> Tensor | Number:
    if (number := as_number(value)) is not None:
        return number
    if value is None or isinstance(value, str | bytes | bytearray | complex):
        raise DTypeError(f"{name} takes tensors, arrays and real numbers, but got {type(value).__name__}.")
    # A list has no dtype of its own, so like a number it takes that of a float tensor beside it.
    floats = (o.dtype for o in operands if isinstance(o, Tensor | Traced) and o.dtype.kind == "f")
    dtype = next(floats, None) if is_python_data(value) else None
    return asarray(value, dtype, backend=home_of(value, *operands, out))


def _record(name: str, operands: Sequence[Any], out: Any, trace: Trace) -> Traced:
    node = combine(name, *map(trace.node, operands))
    if out is None:
        return Traced(trace, node)
    if type(out) is not Traced or out._is_argument:
        raise UnsupportedError(
            f"{name}: a fused function cannot change a tensor in place. Write `x = x + y`, return the "
            "result, and call the function with out=."
        )
    if not np.can_cast(node.dtype, out.dtype):
        raise DTypeError(f"{name}: the result is {node.dtype}, which cannot replace {out.dtype} in place.")
    out._node = cast(node, out.dtype)
    return out
