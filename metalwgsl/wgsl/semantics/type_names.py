"""Turns a type as it is written into a Type, and lays out structs."""

from __future__ import annotations

from collections.abc import Iterable

from metalwgsl.wgsl.layout import align_of, size_of, struct_of
from metalwgsl.wgsl.semantics import rules, textures
from metalwgsl.wgsl.semantics.context import Context
from metalwgsl.wgsl.semantics.rules import Invalid
from metalwgsl.wgsl.semantics.spaces import DEFAULT_ACCESS, check_access
from metalwgsl.wgsl.semantics.typed import Stage, stage_of
from metalwgsl.wgsl.suggestions import did_you_mean
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import (
    BOOL,
    F16,
    F32,
    I32,
    U32,
    Array,
    Atomic,
    Handle,
    Matrix,
    Pointer,
    RawBuffer,
    Scalar,
    Struct,
    Type,
    Vector,
)

# The depth that the specification promises is 15. This limit keeps recursion over types shallow.
MAX_TYPE_DEPTH = 64
MAX_TYPE_BYTES = 2**32 - 1
# A struct of two structs of two structs... has a dtype that doubles with each line.
MAX_TYPE_FIELDS = 65_536

_SIZES = (2, 3, 4)
_SUFFIXES = {"i": I32, "u": U32, "f": F32, "h": F16}
_VECTORS = {f"vec{size}": size for size in _SIZES}
_MATRICES = {f"mat{columns}x{rows}": (columns, rows) for columns in _SIZES for rows in _SIZES}
PREDECLARED: dict[str, Type] = {
    **{scalar.name: scalar for scalar in (BOOL, *rules.CONCRETE_NUMBERS)},
    **{name + end: Vector(size, _SUFFIXES[end]) for name, size in _VECTORS.items() for end in "iufh"},
    **{name + end: Matrix(*shape, _SUFFIXES[end]) for name, shape in _MATRICES.items() for end in "fh"},
}
INFERABLE = frozenset({"array", *_VECTORS, *_MATRICES})
_EXTENSION_HANDLES = ("binding_array", "acceleration_structure", "ray_query")
_RAY_STRUCTS = ("RayDesc", "RayIntersection")
_OTHER_NAMES = frozenset({"atomic", "ptr", *textures.TYPE_NAMES, *_EXTENSION_HANDLES, *_RAY_STRUCTS})


def names_type(name: tree.Name) -> bool:
    if name.declaration is not None:
        return isinstance(name.declaration, tree.Alias | tree.Struct)
    word = name.name
    return word in PREDECLARED or word in INFERABLE or word in _OTHER_NAMES


def unknown(name: str, kind: str, candidates: Iterable[str]) -> Invalid:
    return Invalid(f"unknown {kind} `{name}`.{did_you_mean(name, candidates)}")


def resolve(semantics: Context, name: tree.Expression, overridable: bool = False) -> Type:
    """The type that `name` spells. If `overridable`, it may be an array whose length is an override."""
    try:
        if not isinstance(name, tree.Name):
            raise Invalid("a type is needed here.")
        if name.declaration is None:
            return _predeclared(semantics, name, overridable)
        if not names_type(name):
            raise Invalid(f"`{name.name}` is not a type.")
        if name.template:
            raise Invalid(f"`{name.name}` takes no template arguments.")
        type_ = semantics.resolved_type(name.declaration)
        if not overridable and name.declaration in semantics.override_sized:
            raise Invalid("only a `var<workgroup>` can be an array whose length depends on an override.")
        return type_
    except Invalid as invalid:
        raise semantics.error(name, invalid) from None


def is_override_sized(semantics: Context, name: tree.Name) -> bool:
    if name.declaration is None and (name.name, len(name.template)) in (("array", 2), ("buffer", 1)):
        return stage_of(semantics.value(name.template[-1])) == Stage.OVERRIDE
    return name.declaration in semantics.override_sized


def require_f16(semantics: Context) -> None:
    if not semantics.module.declares("enable", "f16"):
        raise Invalid("f16 needs the line `enable f16;` at the top of the file.")


def _predeclared(semantics: Context, name: tree.Name, overridable: bool) -> Type:
    word, template = name.name, name.template
    if word in PREDECLARED:
        if template:
            raise Invalid(f"`{word}` takes no template arguments.")
        if rules.scalar_of(PREDECLARED[word]) == F16:
            require_f16(semantics)
        return PREDECLARED[word]
    if word in textures.TYPE_NAMES:
        return textures.handle_type(name, lambda argument: resolve(semantics, argument))
    if word in _RAY_STRUCTS:
        raise semantics.unsupported(name, f"`{word}`")
    if word == "buffer":
        return _buffer(semantics, template, overridable)
    if word in _EXTENSION_HANDLES:
        return Handle(_spelling(semantics, name))
    if word == "array":
        return _array(semantics, template, overridable)
    if word == "ptr":
        return _pointer(semantics, template)
    if word in _VECTORS:
        return Vector(_VECTORS[word], _scalar_argument(semantics, name, (*rules.CONCRETE_NUMBERS, BOOL)))
    if word in _MATRICES:
        return Matrix(*_MATRICES[word], _scalar_argument(semantics, name, rules.CONCRETE_FLOATS))
    if word == "atomic":
        return Atomic(_scalar_argument(semantics, name, (*rules.CONCRETE_INTEGERS, F32)))
    raise unknown(word, "type", [*PREDECLARED, *textures.TYPE_NAMES, *semantics.module.by_name])


def _spelling(semantics: Context, name: tree.Expression) -> str:
    if not isinstance(name, tree.Name):
        return semantics.source.text[name.start : name.end]
    arguments = ", ".join(_spelling(semantics, argument) for argument in name.template)
    return f"{name.name}<{arguments}>" if arguments else name.name


def _scalar_argument(semantics: Context, name: tree.Name, family: rules.Family) -> Scalar:
    scalar = resolve(semantics, name.template[0]) if len(name.template) == 1 else None
    if not isinstance(scalar, Scalar) or scalar not in family:
        choices = ", ".join(map(str, family))
        raise Invalid(f"write `{name.name}<T>`, where T is one of {choices}.")
    return scalar


def _array(semantics: Context, template: tuple[tree.Expression, ...], overridable: bool) -> Type:
    if len(template) not in (1, 2):
        raise Invalid("write `array<T, N>`, or `array<T>` for one whose length the buffer decides.")
    element = resolve(semantics, template[0])
    if isinstance(element, RawBuffer):
        raise Invalid(f"{element} cannot be the element of an array. Make one larger buffer.")
    if not rules.is_plain(element) or not rules.has_fixed_size(element):
        raise Invalid(f"{element} cannot be the element of an array, because it has no fixed size.")
    if len(template) == 1:
        return _bounded(semantics, Array(element, None))
    if not overridable and stage_of(semantics.value(template[1])) == Stage.OVERRIDE:
        semantics.tolerate(
            template[1], "only a `var<workgroup>` can be an array whose length depends on an override."
        )
    count = semantics.known_integer(template[1], "the length of an array", minimum=1, overridable=True)
    return _bounded(semantics, Array(element, count))


def _buffer(semantics: Context, template: tuple[tree.Expression, ...], overridable: bool) -> Type:
    if not template:
        return RawBuffer(U32, None, None)
    if len(template) > 1:
        raise Invalid("write `buffer<N>` for N bytes, or `buffer` for one whose size the binding decides.")
    nbytes = semantics.known_integer(template[0], "the size of a buffer", 1, overridable)
    unit = size_of(F16 if semantics.module.declares("enable", "f16") else U32)
    if nbytes % unit:
        raise Invalid(f"the size of a buffer must be a multiple of {unit} bytes, but it is {nbytes}.")
    return _bounded(semantics, RawBuffer(U32, -(-nbytes // size_of(U32)), nbytes))


def _pointer(semantics: Context, template: tuple[tree.Expression, ...]) -> Type:
    words = [each.name if isinstance(each, tree.Name) else "" for each in template]
    if len(template) not in (2, 3) or words[0] not in DEFAULT_ACCESS or words[0] == "handle":
        raise Invalid("write `ptr<function, T>`, with function, private, workgroup, uniform or storage.")
    target = resolve(semantics, template[1], overridable=words[0] == "workgroup")
    if isinstance(target, Pointer | Handle):
        raise Invalid(f"a pointer cannot point to {target}.")
    return Pointer(words[0], target, check_access(words[0], words[2] if len(words) == 3 else None))


def lay_out(semantics: Context, struct: tree.Struct) -> Type:
    if not struct.members:
        raise Invalid(f"struct `{struct.name}` needs at least one member.")
    fields: list[tuple[str, Type]] = []
    aligns: dict[str, int] = {}
    sizes: dict[str, int] = {}
    for member in struct.members:
        type_ = resolve(semantics, member.type)
        try:
            _check_member(member.name, type_, last=member is struct.members[-1])
            if align := semantics.attribute_integer(member, "align", minimum=1):
                aligns[member.name] = _checked_align(align, type_)
            if size := semantics.attribute_integer(member, "size", minimum=1):
                sizes[member.name] = _checked_size(size, type_)
        except Invalid as invalid:
            raise semantics.error(member, invalid) from None
        fields.append((member.name, type_))
    return _bounded(semantics, struct_of(struct.name, fields, aligns, sizes))


def _check_member(name: str, type_: Type, last: bool) -> None:
    if not rules.is_plain(type_):
        raise Invalid(f"`{name}` is {type_}, which a struct cannot hold.")
    if not rules.has_fixed_size(type_) and not (last and isinstance(type_, Array)):
        raise Invalid(
            f"`{name}` has no fixed size. Only a struct's last member can be a runtime-sized array."
        )


def _checked_align(align: int, type_: Type) -> int:
    if align & (align - 1):
        raise Invalid(f"@align({align}) must be a power of two.")
    if align < align_of(type_):
        raise Invalid(f"@align({align}) is less than the {align_of(type_)} bytes that {type_} needs.")
    return align


def _checked_size(size: int, type_: Type) -> int:
    if not rules.has_fixed_size(type_):
        raise Invalid("@size cannot be applied to a runtime-sized array.")
    if size < size_of(type_):
        raise Invalid(f"@size({size}) is less than the {size_of(type_)} bytes that {type_} takes.")
    return size


def _bounded(semantics: Context, type_: Type) -> Type:
    depth, fields = _extent(semantics, type_)
    if depth > MAX_TYPE_DEPTH:
        raise Invalid(f"types are nested more than {MAX_TYPE_DEPTH} deep here.")
    if fields > MAX_TYPE_FIELDS:
        raise Invalid(f"{type_} has more than {MAX_TYPE_FIELDS:,} members in all. Use arrays.")
    if size_of(type_) > MAX_TYPE_BYTES:
        raise Invalid(f"{type_} takes {size_of(type_):,} bytes, and a type must be smaller than 4 GiB.")
    return type_


def _extent(semantics: Context, type_: Type) -> tuple[int, int]:
    """How deep a type nests, and how many members it has once flattened."""
    if isinstance(type_, Array):
        depth, fields = _extent(semantics, type_.element)
        return depth + 1, fields
    if not isinstance(type_, Struct):
        return 0, 1
    if type_.name not in semantics.struct_extents:
        inner = [_extent(semantics, member.type) for member in type_.members]
        semantics.struct_extents[type_.name] = 1 + max(d for d, _ in inner), sum(f for _, f in inner)
    return semantics.struct_extents[type_.name]
