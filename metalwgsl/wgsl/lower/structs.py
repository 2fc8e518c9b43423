"""Spells types. Structs are declared from their layouts, in a form that naga lays out as WGSL does.

naga forgets an `@align` once its struct is a member of another, so gaps are written with `@size` alone.
naga's GLSL ignores both, so there a gap in a storage buffer is a member.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from metalwgsl.wgsl.layout import align_of, round_up, runtime_array, size_of
from metalwgsl.wgsl.lower.declarations import Declarations
from metalwgsl.wgsl.lower.names import PREFIX
from metalwgsl.wgsl.lower.target import Target
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.semantics.rules import parts
from metalwgsl.wgsl.types import Array, Struct, Type

WORD_BYTES = 4


class Types(Declarations):
    def __init__(self, program: Program, target: Target) -> None:
        super().__init__(program, target)
        self._names: dict[str, str] = {}

    def spell(self, type_: Type) -> str:
        if isinstance(type_, Struct):
            return self._struct_name(type_)
        if type(type_) is Array:
            length = "" if type_.count is None else f", {type_.count}"
            return f"array<{self.spell(type_.element)}{length}>"
        return str(type_)

    def construct(self, type_: Type, arguments: Sequence[str]) -> str:
        if isinstance(type_, Struct) and type_.name in self._filled:
            pairs = zip(arguments, gaps(type_), strict=True)
            arguments = [f"{argument}, {_filler(gap)}()" if gap else argument for argument, gap in pairs]
        return f"{self.spell(type_)}({', '.join(arguments)})"

    def _struct_name(self, struct: Struct) -> str:
        """Its name in the lowered text, where it is declared on first use."""
        if struct.name not in self._names:
            written = self.program.module.by_name.get(struct.name)
            stem = "".join(letter for letter in struct.name.strip("_") if letter not in "<>")
            self._names[struct.name] = name = self.name(struct.name) if written else self.fresh(stem)
            origin = written.start if written else None
            self.declare(f"struct {name} {{ {', '.join(self._members(struct))} }}", origin)
        return self._names[struct.name]

    @cached_property
    def _filled(self) -> set[str]:
        """The structs whose gaps are members."""
        bindings = self.program.info.bindings.values() if self.target.language == "glsl" else ()
        inside = (part for each in bindings if each.space == "storage" for part in parts(each.type))
        return {part.name for part in inside if isinstance(part, Struct)}

    def _members(self, struct: Struct) -> list[str]:
        members = []
        for member, gap in zip(struct.members, gaps(struct), strict=True):
            text = f"{member.name}: {self.spell(member.type)}"
            if self.target.language == "wgsl" and member is struct.members[0]:
                text = f"@align({struct.align}) {text}"
            if gap and struct.name in self._filled:
                text += f", {PREFIX}after_{member.name}: {_filler(gap)}"
            elif gap:
                text = f"@size({size_of(member.type) + gap}) {text}"
            members.append(text)
        return members


def gaps(struct: Struct) -> list[int]:
    """For each member, the bytes between it and the next, if only an `@align` or a `@size` explains them."""
    found = []
    following = [(member.offset, member.type) for member in struct.members[1:]]
    for member, (start, type_) in zip(struct.members, [*following, (struct.size, struct)], strict=True):
        end = member.offset + size_of(member.type)
        in_place = round_up(end, _natural_alignment(type_)) == start or runtime_array(member.type)
        found.append(0 if in_place else start - end)
    return found


def _natural_alignment(type_: Type) -> int:
    """What it would be with no `@align` inside."""
    if not isinstance(type_, (Struct, Array)):
        return align_of(type_)
    return max(align_of(part) for part in parts(type_) if not isinstance(part, (Struct, Array)))


def _filler(gap: int) -> str:
    return f"array<u32, {gap // WORD_BYTES}>"
