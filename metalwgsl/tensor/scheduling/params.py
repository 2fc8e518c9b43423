"""Packing a built-in kernel's uniform by the names of its members.

A struct takes a mapping or, below the top level, a tuple in the order of its members. An array or a vector
takes a sequence. A negative `u32` wraps round. Leading members that a plan does not name are its numbers,
which each run supplies as bytes, and names that the struct lacks under its defines are ignored.
"""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from metalwgsl.runtime.values import STRUCT_CODES
from metalwgsl.wgsl.info import Binding
from metalwgsl.wgsl.layout import SCALAR_DTYPES, size_of, stride_of
from metalwgsl.wgsl.types import U32, Array, Member, Scalar, Struct, Type, Vector

WORD_MASK = 0xFFFFFFFF


class ParamsFormat:
    """How the members with these `names` lie in a uniform. One that is no struct goes by its own name."""

    def __init__(self, binding: Binding, names: Collection[str]) -> None:
        uniform, size = binding.type, size_of(binding.type)
        members = uniform.members if isinstance(uniform, Struct) else (Member(binding.name, uniform, 0),)
        self.numbers_bytes = end = next((member.offset for member in members if member.name in names), size)
        self._members = [member for member in members if member.offset >= end]
        codes = "<"
        for member in self._members:
            for offset, scalar in _scalars(member.type, member.offset):
                codes += f"{offset - end}x{STRUCT_CODES[scalar.name]}"
                end = offset + SCALAR_DTYPES[scalar].itemsize
        self.pack = struct.Struct(f"{codes}{size - end}x").pack

    def flattened(self, params: Mapping[str, Any]) -> list[Any]:
        """The arguments of `pack`."""
        values: list[Any] = []
        for member in self._members:
            _flatten(member.type, params[member.name], values)
        return values


def _scalars(type_: Type, offset: int) -> Iterator[tuple[int, Scalar]]:
    match type_:
        case Scalar():
            yield offset, type_
        case Vector(count, scalar):
            yield from ((offset + index * size_of(scalar), scalar) for index in range(count))
        case Array(element, int(count)):
            for index in range(count):
                yield from _scalars(element, offset + index * stride_of(element))
        case Struct():
            for member in type_.members:
                yield from _scalars(member.type, offset + member.offset)


def _flatten(type_: Type, value: Any, values: list[Any]) -> None:
    if type(type_) is Scalar:
        values.append(value & WORD_MASK if type_.name == U32.name else value)
    elif isinstance(type_, Struct):
        items = [value[member.name] for member in type_.members] if isinstance(value, Mapping) else value
        for member, item in zip(type_.members, items, strict=True):
            _flatten(member.type, item, values)
    elif isinstance(type_, Vector | Array):
        for item in value:
            _flatten(type_.scalar if isinstance(type_, Vector) else type_.element, item, values)
