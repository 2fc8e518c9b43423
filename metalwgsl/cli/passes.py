"""The entry points that one run launches in order, each with its own grid."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from metalwgsl.cli.failures import InputError
from metalwgsl.cli.lookup import find_field
from metalwgsl.kernel.grids import Workgroups
from metalwgsl.kernel.indirect import Indirect
from metalwgsl.kernel.kernel import Kernel
from metalwgsl.wgsl.info import KernelInfo, used_together
from metalwgsl.wgsl.types import Struct


class Counts(NamedTuple):
    """Where in a binding the three workgroup counts of an indirect grid are."""

    binding: str
    offset: int


Grid = tuple[int, ...] | Workgroups


class Pass(NamedTuple):
    kernel: Kernel
    grid: Grid | Counts  # in threads, if it is a plain tuple

    @property
    def threads(self) -> tuple[int, ...]:
        """An indirect grid counts as one workgroup."""
        grid, size = self.grid, self.kernel.info.workgroup_size
        if isinstance(grid, Workgroups):
            return tuple(count * side for count, side in zip((grid.x, grid.y, grid.z), size, strict=True))
        return size if isinstance(grid, Counts) else (*grid, 1, 1)[:3]

    def launch(self, arguments: Mapping[str, object]) -> None:
        grid = self.grid
        if isinstance(grid, Counts):
            self.kernel(Indirect(arguments[grid.binding], grid.offset), **arguments)
        else:
            self.kernel(grid, **arguments)


def largest(passes: Sequence[Pass]) -> Pass:
    return max(passes, key=lambda each: math.prod(each.threads))


def shared_info(kernels: Sequence[Kernel], counts: Sequence[Counts]) -> KernelInfo:
    """The bindings as all the passes together use them."""
    if len(kernels) == 1 and not counts:
        return kernels[0].info
    bindings = used_together([kernel.info for kernel in kernels])
    bindings |= {each.binding: replace(bindings[each.binding], used=True) for each in counts}
    names = dict.fromkeys(kernel.info.entry_point for kernel in kernels)
    return replace(kernels[0].info, entry_point="`, `".join(names), bindings=bindings)


def find_counts(info: KernelInfo, name: str) -> Counts:
    """`name` is a binding or a field of one, such as `work.groups`."""
    field = find_field(info, name)
    type_, offset = field.binding.type, 0
    for member_name in field.path[1:]:
        if not isinstance(type_, Struct):
            raise InputError(f"--pass @{name}: `{field.name}` is in an array. Name one place for the counts.")
        member = next(each for each in type_.members if each.name == member_name)
        type_, offset = member.type, offset + member.offset
    if field.binding.space != "storage":
        raise InputError(f"--pass @{name}: the workgroup counts must be in a storage buffer.")
    return Counts(field.binding.name, offset)
