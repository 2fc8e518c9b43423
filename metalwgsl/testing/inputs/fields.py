"""The fields of a kernel's bindings by name, and arguments that are built from their arrays."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from metalwgsl.host.conversion import HostArray
from metalwgsl.host.fields import Field
from metalwgsl.host.packing import layout_of
from metalwgsl.runtime.binding_checks import binding_error, find_binding
from metalwgsl.runtime.textures.sampler import Sampler, state_of
from metalwgsl.wgsl.info import KernelInfo
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.types import SamplerType, Struct

Arrays = Mapping[Field, HostArray]


class Parts(Mapping[str, Field]):
    """The bindings of a kernel that take numbers."""

    def __init__(self, info: KernelInfo) -> None:
        self._info = info
        self._parts = {
            name: Field.of_texels(binding) if binding.dimension else Field.of(binding)
            for name, binding in info.bindings.items()
            if binding.space != "handle" or (binding.dimension and binding.used)
        }
        used = (name for name, b in info.bindings.items() if b.used and isinstance(b.type, SamplerType))
        self.samplers = dict.fromkeys(used, Sampler())  # They are the same in every example.

    @property
    def filters(self) -> bool:
        return any(state_of(sampler).filters for sampler in self.samplers.values())

    def __getitem__(self, name: str) -> Field:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def find(self, dotted_name: object) -> Field:
        first, *members = str(dotted_name).split(".")
        binding = find_binding(self._info, first)
        if first not in self:
            way_out = "Give it one mw.Sampler" if binding.used else "Leave it out"
            raise binding_error(binding, f"is {binding.type}, which takes no numbers. {way_out}.")
        return functools.reduce(find_member, members, self[first])


def find_member(outer: Field, name: object) -> Field:
    if name in outer.members:
        return outer.members[str(name)]
    advice = did_you_mean(str(name), outer.members)
    listed = ", ".join(outer.members) or "none"
    raise binding_error(
        outer.binding, f"has no field `{outer.name}.{name}`.{advice} The fields there are: {listed}."
    )


def assemble(part: Field, arrays: Arrays) -> Any:
    """A new value for `part`, which a kernel takes as an argument and can write back to."""
    if not part.members:
        array = arrays[part]
        if array.ndim or part.binding.writable:
            return array.copy()
        # Python's integers, because arithmetic on a length must not wrap as an unsigned one would.
        return array[()] if array.dtype.kind == "f" else int(array)
    if isinstance(part.type, Struct):
        return {name: assemble(member, arrays) for name, member in part.members.items()}
    first = part.leaves[0]
    shape = first.lead(arrays[first]) + part.fixed_shape
    records = np.zeros(shape, layout_of(part.type).host_form(1)[1])
    for field in part.leaves:
        field.within(records, part)[...] = arrays[field]
    return records
