"""Keeps Apple's compiler from reusing, after a barrier, what it saw in workgroup memory before it.

naga passes workgroup memory to a kernel as parameters, which that compiler takes for unaliased: nothing that
it does not see, a barrier included, can change them. It must know that two addresses are equal to reuse a
value, so every address gets a skew added. That is 0, but after each barrier a 0 that looks different.
"""

from __future__ import annotations

from metalwgsl.wgsl.layout import round_up, size_of
from metalwgsl.wgsl.lower.code import Code, Path, spelled_steps
from metalwgsl.wgsl.lower.passes.reshaped import Reshaped
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.reflect.program import WORKGROUP_GRANULE, Program
from metalwgsl.wgsl.types import U32, Array, Atomic, Struct, Type

METAL_THREADGROUP_BYTES = 32768


class Skewed(Reshaped):
    """The skew goes on the first index. A variable that may have none is kept as the first of a pair."""

    @staticmethod
    def is_needed(unit: Unit, type_: Type, space: str) -> bool:
        return space == "workgroup" and unit.target.language == "msl" and not _is_atomic(type_)

    def __init__(self, unit: Unit, name: str, type_: Type, space: str) -> None:
        super().__init__(unit, name, type_, space)
        self.stored_type = stored_in_msl(unit.program, type_)

    def reference(self, path: Path) -> str:
        return self._skewed(path, _skew(self.unit)) or super().reference(path)

    def uniform_load(self, path: Path) -> Code:
        place = self._skewed(path, _barrier(self.unit, "workgroupBarrier").text)
        if place is None or isinstance(path.type, Atomic):
            value = super().uniform_load(path)
        else:
            value = Code(path.type, place)
        body = f"{_barrier(self.unit, 'workgroupBarrier')}; return value;"
        return self.unit.helper("before_barrier", value.type, body, value=value)

    def _skewed(self, path: Path, skew: str) -> str | None:
        if self.stored_type is not self.type:
            return f"{self.name}[{skew}]{spelled_steps(path.steps)}"
        type_ = self.type
        for at, step in enumerate(path.steps):
            if isinstance(type_, Struct):
                type_ = next(member.type for member in type_.members if member.name == step)
            elif isinstance(type_, Array) and type_.count == 1:
                type_ = type_.element
            elif isinstance(type_, Array) and isinstance(step, Code):
                index = Code(U32, f"{step if step.type == U32 else f'u32({step})'} + {skew}")
                return self.name + spelled_steps((*path.steps[:at], index, *path.steps[at + 1 :]))
        return None


def stored_in_msl(program: Program, type_: Type) -> Type:
    """How a workgroup variable of this type is declared. Pairs are made only if they all fit."""
    if not _needs_pair(type_):
        return type_
    sizes = (each.size * (1 + _needs_pair(each.type)) for each in program.workgroup_variables)
    fits = sum(round_up(size, WORKGROUP_GRANULE) for size in sizes) <= METAL_THREADGROUP_BYTES
    return Array(type_, 2) if fits or 2 * size_of(type_) <= WORKGROUP_GRANULE else type_


def barrier_changes_skew(unit: Unit, code: Code) -> Code | None:
    """Each barrier is a call of a function that also changes the skew."""
    skewed = any(not _is_atomic(variable.type) for variable in unit.program.workgroup_variables)
    return _barrier(unit, code.operation) if skewed else None


def _skew(unit: Unit) -> str:
    return unit.run_time_zero("skew").text


def _barrier(unit: Unit, name: str) -> Code:
    """A call that gives the new skew."""
    return unit.helper(name, U32, f"{name}(); {_skew(unit)} *= 3u; return {_skew(unit)};")


def _is_atomic(type_: Type) -> bool:
    return _is_atomic(type_.element) if isinstance(type_, Array) else isinstance(type_, Atomic)


def _needs_pair(type_: Type) -> bool:
    """Whether some part is in no array of several elements. A bounds check turns the index of one into 0."""
    if isinstance(type_, Struct):
        return any(_needs_pair(member.type) for member in type_.members)
    if isinstance(type_, Array):
        return type_.count == 1 and _needs_pair(type_.element)
    return not isinstance(type_, Atomic)
