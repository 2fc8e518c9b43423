"""Bools that naga or a driver gets wrong."""

from __future__ import annotations

from metalwgsl.wgsl.layout import struct_of
from metalwgsl.wgsl.lower.code import Code, Path
from metalwgsl.wgsl.lower.names import PREFIX
from metalwgsl.wgsl.lower.passes.reshaped import POSITION, Reshaped, returning_array
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.rules import has_bool, with_scalar
from metalwgsl.wgsl.types import BOOL, U32, Array, Struct, Type

_VALUE = f"{PREFIX}given"


def bool_operators_give_bools(unit: Unit, code: Code) -> Code | None:
    """In MSL `p | q` is an int, which may not be narrowed to a bool inside the braces of a constructor."""
    return Code(BOOL, f"bool{code}") if code.type == BOOL else None


class BoolsAsWords(Reshaped):
    """Keeps the bools of a workgroup array or struct as u32, and converts them at each load and store.

    naga lays them out one byte apart, and NVIDIA's Vulkan driver then mixes up neighbours.
    """

    @staticmethod
    def is_needed(unit: Unit, type_: Type, space: str) -> bool:
        composite = isinstance(type_, (Array, Struct))
        return space == "workgroup" and unit.target.language == "spirv" and composite and has_bool(type_)

    def __init__(self, unit: Unit, name: str, type_: Type, space: str) -> None:
        super().__init__(unit, name, type_, space)
        self.stored_type = _as_words(type_)

    def load(self, path: Path) -> Code:
        stored = super().load(path._replace(type=_as_words(path.type)))
        return self._converted(stored, path.type) if has_bool(path.type) else stored

    def uniform_load(self, path: Path) -> Code:
        stored = super().uniform_load(path._replace(type=_as_words(path.type)))
        return self._converted(stored, path.type) if has_bool(path.type) else stored

    def store(self, path: Path, value: Code) -> str:
        return super().store(path, self._converted(value, _as_words(value.type)))

    def _converted(self, value: Code, wanted: Type) -> Code:
        given, unit = value.type, self.unit
        if given == wanted:
            return value
        if isinstance(given, Array) and isinstance(wanted, Array):
            element = self._converted(Code(given.element, f"{_VALUE}[{POSITION}]"), wanted.element)
            body = returning_array(unit, wanted, element)
        elif isinstance(given, Struct) and isinstance(wanted, Struct):
            pairs = zip(given.members, wanted.members, strict=True)
            members = [self._converted(Code(a.type, f"{_VALUE}.{a.name}"), b.type).text for a, b in pairs]
            body = f"return {unit.construct(wanted, members)};"
        else:
            return Code(wanted, f"{wanted}({value})")
        return unit.helper("convert", wanted, body, **{_VALUE: value})


def _as_words(type_: Type) -> Type:
    if not has_bool(type_):
        return type_
    if isinstance(type_, Array):
        return Array(_as_words(type_.element), type_.count)
    if isinstance(type_, Struct):
        return struct_of(
            f"__words_{type_.name}", [(each.name, _as_words(each.type)) for each in type_.members]
        )
    return with_scalar(type_, U32)
