"""A binding as plain arrays, one for each field that has no struct inside it."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.host.packing import Shape, innermost, layout_of, value_shape
from metalwgsl.runtime.binding_checks import binding_error, find_binding
from metalwgsl.wgsl.info import Binding, KernelInfo
from metalwgsl.wgsl.layout import dtype_of
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.types import Array, Atomic, Struct, Type

_PADDING = re.compile(r"_*(pad|padding|unused|reserved)_?\d*")


@dataclass(frozen=True)
class Part:
    """A binding, or a member at any depth of it. `bodies.mass` is that member of every element."""

    binding: Binding
    path: tuple[str, ...]  # the members below the binding
    type: Type
    around: tuple[int | None, ...] = ()  # the lengths of the arrays that it lies in

    def __hash__(self) -> int:
        return hash((self.binding.name, self.path))

    @functools.cached_property
    def name(self) -> str:
        return ".".join((self.binding.name, *self.path))

    @functools.cached_property
    def counts(self) -> tuple[int | None, ...]:
        """The lengths of the arrays around it and of its own. Only the first can be None."""
        counts, type_ = self.around, self.type
        while isinstance(type_, Array):
            counts, type_ = (*counts, type_.count), type_.element
        return counts

    @functools.cached_property
    def members(self) -> dict[str, Part]:
        struct = innermost(self.type)
        members = struct.members if isinstance(struct, Struct) else ()
        return {m.name: Part(self.binding, (*self.path, m.name), m.type, self.counts) for m in members}

    @functools.cached_property
    def fields(self) -> list[Part]:
        """The parts in it that hold only numbers."""
        return [field for member in self.members.values() for field in member.fields] or [self]

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(innermost(self.type)).base

    @functools.cached_property
    def fixed_shape(self) -> Shape:
        """Its shape, less the axis of a runtime-sized array."""
        return (*filter(None, self.counts), *value_shape(innermost(self.type)))

    @property
    def runtime_sized(self) -> bool:
        return self.counts[:1] == (None,)

    @property
    def is_runtime_array(self) -> bool:
        return self.runtime_sized and not self.around

    @property
    def is_atomic(self) -> bool:
        return isinstance(innermost(self.type), Atomic)

    @property
    def is_padding(self) -> bool:
        return any(_PADDING.fullmatch(name) for name in self.path)

    @property
    def is_output_only(self) -> bool:
        return self.binding.used and self.binding.writable and not self.binding._loaded

    def member(self, name: object) -> Part:
        if name in self.members:
            return self.members[str(name)]
        advice = did_you_mean(str(name), self.members)
        listed = ", ".join(self.members) or "none"
        raise binding_error(
            self.binding, f"has no field `{self.name}.{name}`.{advice} The fields there are: {listed}."
        )

    def within(self, value: Any, outer: Part | None = None) -> HostArray:
        """Its numbers in the value of its binding, or of an outer part."""
        for name in self.path[len(outer.path) if outer else 0 :]:
            value = value[name]
        return np.asarray(value, self.dtype)

    def lead(self, array: HostArray) -> Shape:
        """The axes of `array` that stand for the runtime-sized array."""
        return tuple(array.shape[: array.ndim - len(self.fixed_shape)])


Arrays = Mapping[Part, HostArray]


class Parts(Mapping[str, Part]):
    """The bindings of a kernel that take numbers."""

    def __init__(self, info: KernelInfo) -> None:
        self._info = info
        numeric = (binding for binding in info.bindings.values() if binding.space != "handle")
        self._parts = {binding.name: Part(binding, (), binding.type) for binding in numeric}

    def __getitem__(self, name: str) -> Part:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def find(self, dotted_name: object) -> Part:
        first, *members = str(dotted_name).split(".")
        binding = find_binding(self._info, first)
        if first not in self:
            raise binding_error(binding, f"is {binding.type}, which takes no numbers. Leave it out.")
        return functools.reduce(Part.member, members, self[first])


def assemble(part: Part, arrays: Arrays) -> Any:
    """A new value for `part`, which a kernel takes as an argument and can write back to."""
    if not part.members:
        array = arrays[part]
        if array.ndim or part.binding.writable:
            return array.copy()
        # Python's integers, because arithmetic on a length must not wrap as an unsigned one would.
        return array[()] if array.dtype.kind == "f" else int(array)
    if isinstance(part.type, Struct):
        return {name: assemble(member, arrays) for name, member in part.members.items()}
    first = part.fields[0]
    shape = first.lead(arrays[first]) + part.fixed_shape
    records = np.zeros(shape, layout_of(part.type).host_form(1)[1])
    for field in part.fields:
        field.within(records, part)[...] = arrays[field]
    return records
