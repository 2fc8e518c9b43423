"""The specification's memory layout rules, and the NumPy dtypes that match them byte for byte."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from metalwgsl.wgsl import types
from metalwgsl.wgsl.types import Array, Atomic, Matrix, Member, Scalar, Struct, Type, Vector

SCALAR_DTYPES: dict[Scalar, np.dtype[Any]] = {
    types.I32: np.dtype(np.int32),
    types.U32: np.dtype(np.uint32),
    types.I64: np.dtype(np.int64),
    types.U64: np.dtype(np.uint64),
    types.F16: np.dtype(np.float16),
    types.F32: np.dtype(np.float32),
    types.F64: np.dtype(np.float64),
}
BOOL_BYTES = 4


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def align_of(type_: Type) -> int:
    match type_:
        case Scalar() | Atomic():
            return size_of(type_)
        case Vector(size, scalar) | Matrix(_, size, scalar):
            return (2 if size == 2 else 4) * size_of(scalar)
        case Array(element):
            return align_of(element)
        case Struct():
            return type_.align
    raise TypeError(f"{type_} has no memory layout")


def size_of(type_: Type) -> int:
    """Bytes of one value. A runtime-sized array counts as one element, as in a minimum binding size."""
    match type_:
        case Scalar():
            return BOOL_BYTES if type_ == types.BOOL else SCALAR_DTYPES[type_].itemsize
        case Atomic(scalar):
            return size_of(scalar)
        case Vector(size, scalar):
            return size * size_of(scalar)
        case Matrix(columns):
            return columns * align_of(type_)
        case Array(element, count):
            return (1 if count is None else count) * stride_of(element)
        case Struct():
            return type_.size
    raise TypeError(f"{type_} has no memory layout")


def stride_of(element: Type) -> int:
    """Bytes from one element to the next in an array of `element`."""
    return round_up(size_of(element), align_of(element))


def struct_of(
    name: str,
    fields: Iterable[tuple[str, Type]],
    aligns: Mapping[str, int] | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Struct:
    """Lay out a struct. `aligns` and `sizes` hold its members' `@align` and `@size`, by name."""
    members, end, widest = [], 0, 1
    for field, type_ in fields:
        align = (aligns or {}).get(field, align_of(type_))
        members.append(Member(field, type_, round_up(end, align)))
        end = members[-1].offset + (sizes or {}).get(field, size_of(type_))
        widest = max(widest, align)
    return Struct(name, tuple(members), widest, round_up(end, widest))


def runtime_array(type_: Type) -> tuple[int, Type] | None:
    """The offset and element type of the runtime-sized array that `type_` is or ends in."""
    offset = 0
    if isinstance(type_, Struct):
        offset, type_ = type_.members[-1].offset, type_.members[-1].type
    if isinstance(type_, Array) and type_.count is None:
        return offset, type_.element
    return None


def least_size(type_: Type) -> int:
    """As `size_of`, but it ends with the first element of a runtime-sized array."""
    tail = runtime_array(type_)
    return size_of(type_) if tail is None else tail[0] + stride_of(tail[1])


def dtype_of(type_: Type, length: int = 0) -> np.dtype[Any]:
    """The dtype with the bytes of `type_`, whose runtime-sized array, if any, has `length` elements."""
    match type_:
        case Scalar():
            return SCALAR_DTYPES[type_]
        case Atomic(scalar):
            return SCALAR_DTYPES[scalar]
        case Vector(size, scalar):
            return np.dtype((SCALAR_DTYPES[scalar], (size,)))
        case Matrix(columns, rows, scalar):
            return dtype_of(Array(Vector(rows, scalar), columns))
        case Array(element, count):
            inner = element_dtype(element)
            return np.dtype((inner.base, (length if count is None else count, *inner.shape)))
        case Struct(_, members):
            tail = runtime_array(type_)
            return np.dtype(
                {
                    "names": [member.name for member in members],
                    "formats": [dtype_of(member.type, length) for member in members],
                    "offsets": [member.offset for member in members],
                    "itemsize": type_.size if tail is None else tail[0] + length * stride_of(tail[1]),
                }
            )
    raise TypeError(f"{type_} has no memory layout")


def element_dtype(element: Type) -> np.dtype[Any]:
    """The dtype of one array element. NumPy has no padded subarrays, so a vec3 shows its fourth slot."""
    if isinstance(element, Vector) and element.size == 3:
        element = Vector(4, element.scalar)
    return dtype_of(element)
