"""A store leaves the padding of a struct as it was."""

from __future__ import annotations

from collections.abc import Iterator

from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.lower.code import Code, Path, spelled_steps
from metalwgsl.wgsl.lower.names import PREFIX
from metalwgsl.wgsl.lower.passes.reshaped import Reshaped, for_each
from metalwgsl.wgsl.lower.structs import gaps
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.rules import parts
from metalwgsl.wgsl.types import Array, Struct, Type


class PaddingKept(Reshaped):
    """Stores a struct to a buffer member by member where its padding is a member too, and would be written.

    That is so for all padding in naga's MSL, and in GLSL for the gaps that `structs` fills.
    """

    @staticmethod
    def is_needed(unit: Unit, type_: Type, space: str) -> bool:
        return space == "storage" and _has_padding_members(unit, type_)

    def store(self, path: Path, value: Code) -> str:
        if not _has_padding_members(self.unit, path.type):
            return super().store(path, value)
        steps = [
            s if isinstance(s, str) else Code(s.type, f"{PREFIX}at{n}") for n, s in enumerate(path.steps)
        ]
        pairs = [(new, old) for new, old in zip(steps, path.steps, strict=True) if isinstance(new, Code)]
        lets = "".join(f"let {new} = {old}; " for new, old in pairs)
        stores = self._stores(self.name + spelled_steps(tuple(steps)), f"{PREFIX}whole", path.type, 0)
        return f"{{ {lets}let {PREFIX}whole = {value}; {' '.join(stores)} }}"

    def _stores(self, place: str, value: str, type_: Type, depth: int) -> Iterator[str]:
        if not _has_padding_members(self.unit, type_):
            yield f"{place} = {value};"
        elif isinstance(type_, Struct):
            for member in type_.members:
                yield from self._stores(
                    f"{place}.{member.name}", f"{value}.{member.name}", member.type, depth
                )
        elif isinstance(type_, Array):
            index = f"{PREFIX}element{depth}"
            inner = self._stores(f"{place}[{index}]", f"{value}[{index}]", type_.element, depth + 1)
            yield for_each(type_, " ".join(inner), index)


def _has_padding_members(unit: Unit, type_: Type) -> bool:
    structs = (part for part in parts(type_) if isinstance(part, Struct))
    if unit.target.language == "msl":
        return any(sum(size_of(member.type) for member in each.members) < each.size for each in structs)
    return unit.target.language == "glsl" and any(any(gaps(each)) for each in structs)
