"""What each address space can hold."""

from __future__ import annotations

from itertools import pairwise

from metalwgsl.wgsl.layout import round_up, stride_of
from metalwgsl.wgsl.semantics.rules import Invalid, has_atomic, has_bool, has_fixed_size, parts
from metalwgsl.wgsl.types import Array, Handle, Pointer, RawBuffer, Struct, Type

UNIFORM_ALIGNMENT = 16
# With this language extension, a uniform may be laid out as storage is.
STANDARD_LAYOUT = "uniform_buffer_standard_layout"
DEFAULT_ACCESS = {
    "function": "read_write",
    "private": "read_write",
    "workgroup": "read_write",
    "uniform": "read",
    "storage": "read",
    "immediate": "read",
    "handle": "read",
}
HOST_SPACES = ("storage", "uniform", "immediate")


def check_access(space: str, written: str | None) -> str:
    """The access mode of a variable or pointer."""
    if space not in DEFAULT_ACCESS:
        raise Invalid(f"unknown address space `{space}`. Use storage, uniform, workgroup or private.")
    if written is None:
        return DEFAULT_ACCESS[space]
    if space != "storage":
        raise Invalid(f"only `storage` takes an access mode, so write `{space}` alone.")
    if written not in ("read", "read_write"):
        raise Invalid(f"the access mode of storage is `read` or `read_write`, not `{written}`.")
    return written


def check_variable(name: str, space: str, access: str, type_: Type, standard_layout: bool) -> None:
    if space == "handle":
        if not isinstance(type_, Handle):
            raise Invalid(
                f"`{name}` needs an address space, as in var<storage>, var<uniform> or var<private>."
            )
        return
    if isinstance(type_, Handle) and (space != "function" or type_.spelling != "ray_query"):
        if not type_.spelling.startswith("binding_array"):
            raise Invalid(f"`{name}` is {type_}, so declare it at module scope with no address space.")
    elif isinstance(type_, Pointer):
        raise Invalid(f"a `var` cannot hold a pointer. Declare `{name}` with `let`.")
    if isinstance(type_, RawBuffer):
        if space not in (("storage", "uniform", "workgroup") if type_.nbytes else ("storage",)):
            places = "A `buffer` belongs in var<storage>, and a `buffer<N>` also in a uniform or a workgroup"
            raise Invalid(f"`{name}` is {type_}, which var<{space}> cannot hold. {places}.")
        return
    if space != "storage" and not has_fixed_size(type_):
        raise Invalid(f"`{name}` holds a runtime-sized array, which only var<storage> can. Give it a length.")
    if has_atomic(type_) and (space not in ("storage", "workgroup") or access != "read_write"):
        raise Invalid(f"`{name}` holds an atomic, so it must be var<storage, read_write> or var<workgroup>.")
    if space in HOST_SPACES and has_bool(type_):
        raise Invalid(f"`{name}` holds a bool, which cannot be shared with the host. Use u32.")
    if space == "uniform" and not standard_layout:
        check_uniform_layout(f"`{name}`", type_)


def has_uniform_layout(type_: Type) -> bool:
    """Whether it keeps the rules for uniforms that `requires uniform_buffer_standard_layout` lifts."""
    try:
        check_uniform_layout("", type_)
    except Invalid:
        return False
    return True


def check_uniform_layout(subject: str, type_: Type) -> None:
    _check_uniform_stride(subject, type_)
    for struct in parts(type_):
        if not isinstance(struct, Struct):
            continue
        for member in struct.members:
            label = f"`{member.name}` in {subject}"
            _check_uniform_stride(label, member.type)
            if isinstance(member.type, Array | Struct) and member.offset % UNIFORM_ALIGNMENT:
                raise Invalid(
                    f"{label} starts at byte {member.offset}, but in a uniform an array or a struct must "
                    f"start at a multiple of {UNIFORM_ALIGNMENT}. Mark it @align(16), or use var<storage>."
                )
        for member, following in pairwise(struct.members):
            if not isinstance(member.type, Struct):
                continue
            room = round_up(member.type.size, UNIFORM_ALIGNMENT)
            if following.offset - member.offset < room:
                raise Invalid(
                    f"`{following.name}` in {subject} follows the struct `{member.name}`, which in a uniform "
                    f"takes a multiple of {UNIFORM_ALIGNMENT} bytes. Mark it @align(16), or use var<storage>."
                )


def _check_uniform_stride(label: str, type_: Type) -> None:
    while isinstance(type_, Array):
        if (stride := stride_of(type_.element)) % UNIFORM_ALIGNMENT:
            raise Invalid(
                f"{label} is {type_}, {stride} bytes an element, but each element of a uniform array must "
                f"take a multiple of {UNIFORM_ALIGNMENT} bytes. Use an array of vec4, or var<storage>."
            )
        type_ = type_.element
