"""A binding as a set of plain numeric arrays, one for each innermost field. All readers fill these."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metalwgsl.cli.console import format_bytes
from metalwgsl.cli.failures import InputError
from metalwgsl.cli.numbers import HostArray
from metalwgsl.host.packing import innermost, value_shape
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.layout import dtype_of, runtime_array, size_of, stride_of
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.types import Array, Struct, Type

Shape = tuple[int, ...]
FieldPath = tuple[str, ...]

ANY_LENGTH = -1  # the side of a runtime-sized array, as `reshape` spells it
_PADDING_NAME = re.compile(r"_*pad(ding)?_?\d*|_\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Leaf:
    """A field that holds no struct, across all the arrays that it lies in."""

    path: FieldPath  # from the binding's name down
    counts: Shape  # the lengths of those arrays, outermost first
    struct_depth: int  # how many of them are arrays of structs
    inner: Shape  # of one scalar, vector or matrix
    dtype: np.dtype[Any]

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def runtime_sized(self) -> bool:
        return ANY_LENGTH in self.counts

    @property
    def is_padding(self) -> bool:
        return len(self.path) > 1 and _PADDING_NAME.fullmatch(self.path[-1]) is not None

    def shape(self, length: int = ANY_LENGTH) -> Shape:
        return tuple(length if count == ANY_LENGTH else count for count in self.counts) + self.inner

    def within(self, value: HostArray, depth: int = 1) -> HostArray:
        """Its view of `value`, which is the whole of what the first `depth` names of its path lead to."""
        for name in self.path[depth:]:
            value = value[name]
        return value


Filled = dict[Leaf, HostArray]


@dataclass(frozen=True)
class Part:
    """A binding, or a field of one. The field `mass` of an `array<Body>` is an `array<f32>`."""

    binding: Binding
    path: FieldPath
    type: Type
    max_bytes: int  # for the whole binding

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @cached_property
    def leaves(self) -> list[Leaf]:
        return [leaf for leaf in leaves_of(self.binding) if leaf.path[: len(self.path)] == self.path]

    @property
    def runtime_sized(self) -> bool:
        return any(leaf.runtime_sized for leaf in self.leaves)

    @property
    def is_table(self) -> bool:
        """Whether it is one flat record or an array of them, so that its numbers have one plain order."""
        if len(self.leaves) == 1:
            return True
        depth = int(isinstance(self.type, Array))
        regular = all(leaf.struct_depth == depth for leaf in self.leaves)
        return regular and (bool(depth) or not self.runtime_sized)

    @property
    def rows(self) -> int | None:
        """How many records a table has, or ANY_LENGTH. None if it is one value and no array."""
        is_array = isinstance(self.type, Array) or len(self.leaves) == 1
        return self.leaves[0].counts[0] if is_array and self.leaves[0].counts else None

    def cell_shape(self, leaf: Leaf) -> Shape:
        """The shape of `leaf` in one record of a table."""
        return leaf.shape() if self.rows is None else leaf.shape()[1:]

    def width(self, leaf: Leaf) -> int:
        return math.prod(self.cell_shape(leaf))

    def field(self, name: str) -> Part:
        struct = innermost(self.type)
        members = (
            {member.name: member.type for member in struct.members} if isinstance(struct, Struct) else {}
        )
        found = spelled_like(name, members)
        if found is None:
            known = f"Its fields are: {', '.join(members)}." if members else f"It is {self.type}."
            raise InputError(f"`{self.name}` has no field `{name:.60}`.{did_you_mean(name, members)} {known}")
        return Part(self.binding, (*self.path, found), _rewrapped(self.type, members[found]), self.max_bytes)

    def within(self, whole: HostArray) -> HostArray:
        """Its view of the binding's value."""
        for name in self.path[1:]:
            whole = whole[name]
        return whole

    def split(self, value: HostArray) -> Filled:
        return {leaf: leaf.within(value, len(self.path)) for leaf in self.leaves}

    def check_length(self, length: int, origin: str) -> None:
        """Refuse a runtime-sized array that the adapter could not bind, before anything is allocated."""
        tail = runtime_array(self.binding.type)
        nbytes = size_of(self.binding.type) if tail is None else tail[0] + length * stride_of(tail[1])
        if nbytes > self.max_bytes:
            raise InputError(
                f"{origin}: `{self.binding.name}` would be too large, at {format_bytes(nbytes)}. "
                f"The limit here for one binding is {format_bytes(self.max_bytes)}."
            )


def find_binding(info: KernelInfo, name: str) -> Binding:
    binding = info.bindings.get(name)
    if binding is None:
        advice = (
            f"{did_you_mean(name, info.bindings)} Its bindings are: {', '.join(info.bindings) or 'none'}."
        )
        if name in info.overrides:
            advice = f" That is an override: use --set {name}=VALUE."
        raise InputError(f"The kernel `{info.entry_point}` has no binding `{name:.60}`.{advice}")
    if binding.space == "handle":
        raise InputError(f"`{name}` is {binding.type}, and textures and samplers cannot be bound.")
    return binding


def find_part(info: KernelInfo, name: str, max_bytes: int = 0) -> Part:
    """The part that a dotted name such as `params.dt` means. Only reading into it needs `max_bytes`."""
    first, *fields = name.strip().split(".")
    binding = find_binding(info, first)
    part = Part(binding, (first,), binding.type, max_bytes)
    for field in fields:
        part = part.field(field)
    return part


def leaves_of(binding: Binding) -> list[Leaf]:
    return list(_leaves(binding.type, (binding.name,), ()))


def folded(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


def spelled_like(name: str, known: Iterable[str]) -> str | None:
    """The one of `known` that is `name`, or that alone differs from it only in case or punctuation."""
    alike = [each for each in known if folded(each) == folded(name)]
    if name in alike:
        return name
    return alike[0] if len(alike) == 1 else None


def _leaves(type_: Type, path: FieldPath, outer: Shape) -> Iterator[Leaf]:
    counts = outer
    while isinstance(type_, Array):
        counts, type_ = (*counts, type_.count or ANY_LENGTH), type_.element
    if isinstance(type_, Struct):
        for member in type_.members:
            yield from _leaves(member.type, (*path, member.name), counts)
    else:
        yield Leaf(path, counts, len(outer), value_shape(type_), dtype_of(type_).base)


def _rewrapped(outer: Type, element: Type) -> Type:
    return Array(_rewrapped(outer.element, element), outer.count) if isinstance(outer, Array) else element
