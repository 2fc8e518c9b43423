"""Quick packing of the small values that travel with a launch: uniforms and immediates."""

from __future__ import annotations

import operator
import struct
from collections.abc import Sequence
from typing import Any

from metalwgsl.runtime.binding_checks import pack_for
from metalwgsl.runtime.commands import Packer
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import SCALAR_DTYPES, size_of, stride_of
from metalwgsl.wgsl.types import Array, Matrix, Scalar, Struct, Type, Vector

STRUCT_CODES = {"i32": "i", "u32": "I", "i64": "q", "u64": "Q", "f16": "e", "f32": "f", "f64": "d"}
# `struct` refuses what the general packer refuses, and then the general packer words the error.
NOT_PLAIN = (struct.error, TypeError, KeyError, OverflowError)


def value_packer(binding: Binding) -> Packer:
    """Pack for `binding`, in about a microsecond for plain numbers, lists and dicts."""
    size = size_of(binding.type)
    pack_plain = _plain_packer(binding.type, size)

    def pack(value: Any) -> bytes:
        if type(value) is bytes and len(value) == size:
            return value
        try:
            return pack_plain(value)
        except NOT_PLAIN:
            pass
        return pack_for(binding, value)[0].tobytes()

    return pack


def _code(scalar: Scalar, count: int, size: int) -> str:
    return f"{count}{STRUCT_CODES[scalar.name]}{size - count * SCALAR_DTYPES[scalar].itemsize}x"


def _plain_packer(type_: Type, size: int) -> Packer:
    """A packer that pads to `size` bytes."""
    match type_:
        case Scalar():
            return struct.Struct("<" + _code(type_, 1, size)).pack
        case Vector(count, scalar):
            pack = struct.Struct("<" + _code(scalar, count, size)).pack
            return lambda value: pack(*_listed(value, count))
        case Matrix(columns, rows, scalar):
            return _plain_packer(Array(Vector(rows, scalar), columns), size)
        case Array(element, int(length)):
            pack_element = _plain_packer(element, stride_of(element))
            return lambda value: b"".join(map(pack_element, _listed(value, length))).ljust(size, b"\0")
        case Struct():
            return _struct_packer(type_, size)
    raise TypeError(f"{type_} cannot be a uniform or an immediate")


def _struct_packer(type_: Struct, size: int) -> Packer:
    members = type_.members
    ends = [*(member.offset for member in members[1:]), size]
    sizes = [end - member.offset for member, end in zip(members, ends, strict=True)]
    scalars = [member.type for member in members if isinstance(member.type, Scalar)]
    count = len(members)
    pack_fields: Packer
    if len(scalars) == count > 1:
        codes = (_code(scalar, 1, size) for scalar, size in zip(scalars, sizes, strict=True))
        pack_all = struct.Struct("<" + "".join(codes)).pack
        get_all = operator.itemgetter(*(member.name for member in members))
        pack_fields = lambda value: pack_all(*get_all(value))  # noqa: E731
    else:
        packers = [(m.name, _plain_packer(m.type, size)) for m, size in zip(members, sizes, strict=True)]
        pack_fields = lambda value: b"".join([pack(value[name]) for name, pack in packers])  # noqa: E731

    def pack_struct(value: Any) -> bytes:
        if type(value) is not dict:
            if not hasattr(value, "__dataclass_fields__"):
                raise TypeError
            value = vars(value)
        if len(value) != count:
            raise TypeError
        return pack_fields(value)

    return pack_struct


def _listed(value: Any, length: int) -> Any:
    if type(value) not in (list, tuple) or len(value) != length:
        raise TypeError
    return value


def pack_words(words: Sequence[int]) -> bytes:
    """As `u32`, where negative numbers wrap round."""
    return struct.pack(f"<{len(words)}I", *(word & 0xFFFFFFFF for word in words))
