"""A binding as plain arrays of numbers, one for each innermost member of its structs."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import Shape, innermost, unwrapped, value_shape
from metalwgsl.wgsl.info import Binding, is_loaded
from metalwgsl.wgsl.layout import dtype_of
from metalwgsl.wgsl.texels import FORMATS
from metalwgsl.wgsl.types import Array, Atomic, Struct, TextureType, Type, Vector

ANY_LENGTH = -1  # the side of a runtime-sized array, as `reshape` spells it
_PADDING_NAME = re.compile(r"_*(pad|padding|unused|reserved)_?\d*|_\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Field:
    """A binding, or a member of it at any depth. A leaf is a field that has no members.

    A field spans the arrays that it lies in: the field `mass` of an `array<Body>` is an `array<f32>`.
    """

    binding: Binding
    path: tuple[str, ...]  # from the binding's name down
    type: Type
    struct_depth: int = 0  # how many of its arrays are arrays of structs that hold it

    @classmethod
    def of(cls, binding: Binding) -> Field:
        return cls(binding, (binding.name,), binding.type)

    @classmethod
    def of_texels(cls, binding: Binding, format_name: str | None = None) -> Field:
        """A texture as an array of the values that a shader reads."""
        assert isinstance(binding.type, TextureType)
        format_name, scalar = format_name or binding.format, binding.type.scalar
        channels = (
            FORMATS[format_name].channels if format_name else 1 if binding.sample_type == "depth" else 4
        )
        return cls(
            binding, (binding.name,), Array(Vector(channels, scalar) if channels > 1 else scalar, None)
        )

    def __hash__(self) -> int:
        return hash(self.path)

    @cached_property
    def name(self) -> str:
        return ".".join(self.path)

    @cached_property
    def members(self) -> dict[str, Field]:
        struct, depth = innermost(self.type), len(self.counts)
        return {
            each.name: Field(self.binding, (*self.path, each.name), _in_arrays(self.type, each.type), depth)
            for each in (struct.members if isinstance(struct, Struct) else ())
        }

    @property
    def sole_array(self) -> Field | None:
        """Its one member, if it is a struct of one array. That array may be given in its place."""
        return None if unwrapped(self.type) is self.type else next(iter(self.members.values()))

    @cached_property
    def leaves(self) -> list[Field]:
        return [leaf for member in self.members.values() for leaf in member.leaves] or [self]

    @cached_property
    def counts(self) -> Shape:
        """The lengths of its arrays, outermost first. Only the first can be ANY_LENGTH."""
        counts, type_ = [], self.type
        while isinstance(type_, Array):
            counts.append(type_.count or ANY_LENGTH)
            type_ = type_.element
        return tuple(counts)

    @cached_property
    def inner(self) -> Shape:
        """The shape of one scalar, vector or matrix."""
        return value_shape(innermost(self.type))

    @cached_property
    def fixed_shape(self) -> Shape:
        """Its shape, less the axis of a runtime-sized array."""
        return tuple(count for count in self.counts if count != ANY_LENGTH) + self.inner

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(innermost(self.type)).base

    @property
    def runtime_sized(self) -> bool:
        return ANY_LENGTH in self.leaves[-1].counts

    @property
    def is_runtime_array(self) -> bool:
        """Whether it is the runtime-sized array itself, and not a member of its elements."""
        return ANY_LENGTH in self.counts and not self.struct_depth

    @property
    def is_atomic(self) -> bool:
        return isinstance(innermost(self.type), Atomic)

    @cached_property
    def is_padding(self) -> bool:
        return any(_PADDING_NAME.fullmatch(name) for name in self.path[1:])

    @property
    def is_output_only(self) -> bool:
        return self.binding.used and self.binding.writable and not is_loaded(self.binding)

    @property
    def is_table(self) -> bool:
        """Whether it is one flat record or an array of them, so that its numbers have one plain order."""
        if len(self.leaves) == 1:
            return True
        depth = int(isinstance(unwrapped(self.type), Array))
        regular = all(leaf.struct_depth == depth for leaf in self.leaves)
        return regular and (bool(depth) or not self.runtime_sized)

    @property
    def rows(self) -> int | None:
        """How many records a table has, or ANY_LENGTH. None if it is one value and no array."""
        is_array = isinstance(unwrapped(self.type), Array) or len(self.leaves) == 1
        return self.leaves[0].counts[0] if is_array and self.leaves[0].counts else None

    def cell_shape(self, leaf: Field) -> Shape:
        """The shape of `leaf` in one record of a table."""
        return leaf.shape() if self.rows is None else leaf.shape()[1:]

    def width(self, leaf: Field) -> int:
        return math.prod(self.cell_shape(leaf))

    def shape(self, length: int = ANY_LENGTH) -> Shape:
        return tuple(length if count == ANY_LENGTH else count for count in self.counts) + self.inner

    def lead(self, array: HostArray) -> Shape:
        """The axes of `array` that stand for the runtime-sized array."""
        return tuple(array.shape[: array.ndim - len(self.fixed_shape)])

    def within(self, value: Any, outer: Field | None = None) -> HostArray:
        """Its view of the value of its binding, or of a field that holds it."""
        for name in self.path[len(outer.path) if outer else 1 :]:
            value = value[name]
        return np.asarray(value, None if self.members else self.dtype)

    def split(self, value: Any) -> LeafArrays:
        return {leaf: leaf.within(value, self) for leaf in self.leaves}


LeafArrays = dict[Field, HostArray]


def _in_arrays(outer: Type, element: Type) -> Type:
    return Array(_in_arrays(outer.element, element), outer.count) if isinstance(outer, Array) else element
