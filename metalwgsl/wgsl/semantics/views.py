"""WGSL's `buffer_view` extension: pointers that show the bytes of a `buffer` as another type."""

from __future__ import annotations

from collections.abc import Sequence

from metalwgsl.wgsl.layout import align_of, least_size, round_up, runtime_array, stride_of
from metalwgsl.wgsl.semantics import folding, rules, spaces, type_names
from metalwgsl.wgsl.semantics.context import Context
from metalwgsl.wgsl.semantics.rules import Invalid
from metalwgsl.wgsl.semantics.typed import BufferView, Typed
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import I32, U32, Array, Pointer, RawBuffer, Struct, Type


def view_call(semantics: Context, callee: tree.Name, arguments: Sequence[Typed]) -> BufferView:
    """A call of `bufferView` or `bufferArrayView`."""
    name, roles = callee.name, tree.VIEW_CALLS[callee.name]
    pointer = arguments[0].type if len(arguments) == 1 + len(roles) else None
    if len(callee.template) != 1 or not isinstance(pointer, Pointer) or type(pointer.target) is not RawBuffer:
        raise Invalid(f"write `{name}<T>(&b, {', '.join(roles)})`, where `b` is a `buffer`.")
    type_ = type_names.resolve(semantics, callee.template[0])
    if not rules.is_plain(type_) or rules.has_atomic(type_) or rules.has_bool(type_):
        raise Invalid(f"a buffer cannot be viewed as {type_}. A view holds plain numbers, and no atomics.")
    alignment = align_of(type_)
    if pointer.space == "uniform" and not semantics.module.declares("requires", spaces.STANDARD_LAYOUT):
        spaces.check_uniform_layout("the view", type_)
        if isinstance(type_, Array | Struct):
            alignment = round_up(alignment, spaces.UNIFORM_ALIGNMENT)
    extent = tuple(map(_byte_count, roles, arguments[1:]))
    known = [None if (value := folding.known(each)) is None else int(value[0]) for each in extent]
    _check_constants(pointer.target, type_, alignment, *known)
    if "size" in roles and rules.has_fixed_size(type_):
        raise Invalid(f"{type_} has no runtime-sized array, so view it with `bufferView`.")
    return BufferView(Pointer(pointer.space, type_, pointer.access), arguments[0], extent, alignment)


def as_parameter(argument: Typed, wanted: Type) -> Typed | None:
    """A pointer to a `buffer<N>` suits a parameter that points to a smaller one, or to a plain `buffer`."""
    given = argument.type
    match given, wanted:
        case Pointer(space, RawBuffer(nbytes=int(have)), access), Pointer(target=RawBuffer() as target):
            if wanted == Pointer(space, target, access) and (target.nbytes or 0) <= have:
                return argument if target.nbytes is None else BufferView(wanted, argument, (), 1)
    return None


def _byte_count(role: str, argument: Typed) -> Typed:
    if argument.type != I32 and not rules.converts(argument.type, U32):
        raise Invalid(f"the {role} of a view must be an i32 or a u32, but this is {argument.type}.")
    if (value := folding.known(argument)) is not None and value[0] < 0:
        raise Invalid(f"the {role} of a view cannot be negative, but it is {value[0]}.")
    return folding.convert(argument, U32)


def _check_constants(
    buffer: RawBuffer, type_: Type, alignment: int, offset: int | None, size: int | None = None
) -> None:
    if offset and offset % alignment:
        raise Invalid(f"a view of {type_} must start at a multiple of {alignment} bytes, not at {offset}.")
    least = least_size(type_)
    if size is not None and (tail := runtime_array(type_)):
        stride = stride_of(tail[1])
        if size < least or (size - least) % stride:
            sizes = f"{least}, {least + stride}, {least + 2 * stride}"
            raise Invalid(f"a view of {type_} takes {sizes} bytes and so on, not {size}.")
    end = (offset or 0) + (size or least)
    if buffer.nbytes is not None and end > buffer.nbytes:
        raise Invalid(f"this view of {type_} reaches byte {end}, which is past the end of {buffer}.")
