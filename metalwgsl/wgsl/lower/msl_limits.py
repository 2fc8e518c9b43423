"""What WGSL allows and MSL, as naga writes it, cannot express."""

from __future__ import annotations

from metalwgsl.errors import UnsupportedError
from metalwgsl.wgsl.layout import align_of, size_of
from metalwgsl.wgsl.reflect.program import Program
from metalwgsl.wgsl.types import Array, Struct, Type, Vector

THREADGROUP_SLOTS = 31


def refuse_what_msl_cannot_hold(program: Program) -> None:
    """wgpu does not check these, so they are checked for every target that ends as MSL."""
    name = program.source.name
    if len(program.workgroup_variables) > THREADGROUP_SLOTS:
        raise UnsupportedError(
            f"{name}: the kernel uses {len(program.workgroup_variables)} workgroup variables, but Metal "
            f"takes {THREADGROUP_SLOTS}. Gather some of them in a struct."
        )
    types = {binding.name: binding.type for binding in program.info.bindings.values() if binding.used}
    types.update((variable.name, variable.type) for variable in program.workgroup_variables)
    for variable, type_ in types.items():
        if member := _misplaced_member(type_):
            raise UnsupportedError(
                f"{name}: `{variable}` has {member} in the padding of the vec3 before it, and naga's MSL "
                "would put it at another offset. Reorder the members, or make the vector a vec4."
            )


def _misplaced_member(type_: Type) -> str | None:
    """An MSL vec3 is as large as a vec4. naga packs only a 16- or 32-bit one with no gap after it."""
    if isinstance(type_, Array):
        return _misplaced_member(type_.element)
    if not isinstance(type_, Struct):
        return None
    for member, following in zip(type_.members, type_.members[1:], strict=False):
        if isinstance(member.type, Vector) and member.type.size == 3:
            room = following.offset - member.offset
            packed = room == size_of(member.type) and size_of(member.type.scalar) <= 4
            if room < align_of(member.type) and not packed:
                return f"`{type_.name}.{following.name}`"
    return next(filter(None, (_misplaced_member(member.type) for member in type_.members)), None)
