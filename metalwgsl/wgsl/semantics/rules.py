"""The specification's families of types, and its automatic conversions between them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from metalwgsl.wgsl.layout import struct_of
from metalwgsl.wgsl.types import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    U32,
    U64,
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

# Each family is in the order in which an abstract number prefers its members.
Family = tuple[Scalar, ...]
CONCRETE_INTEGERS: Family = (I32, U32, I64, U64)
CONCRETE_FLOATS: Family = (F32, F16, F64)
CONCRETE_NUMBERS = CONCRETE_INTEGERS + CONCRETE_FLOATS
INTEGERS = (ABSTRACT_INT, *CONCRETE_INTEGERS)
FLOATS = (ABSTRACT_FLOAT, *CONCRETE_FLOATS)
NUMBERS = INTEGERS + FLOATS
SIGNED = (ABSTRACT_INT, I32, I64, *FLOATS)
BOOLS: Family = (BOOL,)
SCALARS = NUMBERS + BOOLS
_SPLIT_RESULTS = ("__frexp_result", "__modf_result")


class Invalid(Exception):
    """A rule is broken. Whoever knows the place turns this into a CompileError."""


def scalar_of(type_: Type) -> Scalar | None:
    """The one scalar type of a scalar, a vector, a matrix, a `split_result`, or an array of those."""
    match type_:
        case Scalar():
            return type_
        case Vector() | Matrix():
            return type_.scalar
        case Array(element):
            return scalar_of(element)
        case Struct(name, members) if name.startswith(_SPLIT_RESULTS):
            return scalar_of(members[0].type)
    return None


def with_scalar(type_: Type, scalar: Scalar) -> Type:
    """The same shape, made of another scalar."""
    match type_:
        case Scalar():
            return scalar
        case Vector(size):
            return Vector(size, scalar)
        case Matrix(columns, rows):
            return Matrix(columns, rows, scalar)
        case Array(element, count):
            return Array(with_scalar(element, scalar), count)
        case Struct(name, members) if name.startswith(_SPLIT_RESULTS) and scalar in FLOATS:
            return split_result(name.split("_")[2], with_scalar(members[0].type, scalar))
    return type_


def split_result(function: str, shape: Type) -> Struct:
    """What `frexp` or `modf` gives for a `shape`. It is abstract if that is, and converts as that does."""
    exponent = with_scalar(shape, ABSTRACT_INT if is_abstract(shape) else I32)
    fields = [("fract", shape), ("exp", exponent) if function == "frexp" else ("whole", shape)]
    laid_out = struct_of(f"__{function}_result_{shape}", [(name, concretized(each)) for name, each in fields])
    members = (replace(member, type=each) for member, (_, each) in zip(laid_out.members, fields, strict=True))
    return replace(laid_out, members=tuple(members))


def is_abstract(type_: Type) -> bool:
    return scalar_of(type_) in (ABSTRACT_INT, ABSTRACT_FLOAT)


def concretized(type_: Type) -> Type:
    scalar = scalar_of(type_)
    if scalar == ABSTRACT_INT:
        return with_scalar(type_, I32)
    return with_scalar(type_, F32) if scalar == ABSTRACT_FLOAT else type_


def converts(source: Type, target: Type) -> bool:
    """Whether a `source` is accepted where a `target` is wanted."""
    if source == target:
        return True
    have, want = scalar_of(source), scalar_of(target)
    if want is None or with_scalar(source, want) != target:
        return False
    return (have == ABSTRACT_INT and want in NUMBERS) or (have == ABSTRACT_FLOAT and want in FLOATS)


def common_type(types: Iterable[Type]) -> Type | None:
    """The one of `types` that all the others convert to."""
    common: Type | None = None
    for type_ in types:
        if common is None or converts(common, type_):
            common = type_
        elif not converts(type_, common):
            return None
    return common


def element_of(type_: Type) -> tuple[Type, int | None] | None:
    """What indexing gives, and how many there are. None if the type cannot be indexed."""
    match type_:
        case Vector(size, scalar):
            return scalar, size
        case Matrix(columns, rows, scalar):
            return Vector(rows, scalar), columns
        case Array(element, count):
            return element, count
    return None


def fixed_elements(type_: Type) -> tuple[Type, int]:
    """The element type and length of a vector, a matrix or a fixed-size array."""
    element, length = element_of(type_) or (type_, 0)
    return element, length or 0


def parts(type_: Type) -> Iterator[Type]:
    """`type_` and the types nested in it. A struct that appears twice is visited once."""
    stack, seen = [type_], set[str]()
    while stack:
        current = stack.pop()
        if isinstance(current, Struct):
            if current.name in seen:
                continue
            seen.add(current.name)
            stack += [member.type for member in current.members]
        elif isinstance(current, Array):
            stack.append(current.element)
        yield current


def is_plain(type_: Type) -> bool:
    return not isinstance(type_, Pointer | Handle | RawBuffer)


def has_fixed_size(type_: Type) -> bool:
    return not any(isinstance(part, Array) and part.count is None for part in parts(type_))


def has_atomic(type_: Type) -> bool:
    return any(isinstance(part, Atomic) for part in parts(type_))


def has_bool(type_: Type) -> bool:
    return any(scalar_of(part) == BOOL for part in parts(type_))


def is_constructible(type_: Type) -> bool:
    """Whether whole values of the type can be made, loaded, stored and passed."""
    if isinstance(type_, Scalar | Vector | Matrix):
        return True
    return is_plain(type_) and has_fixed_size(type_) and not has_atomic(type_)


def listed(types: Iterable[Type]) -> str:
    return f"({', '.join(map(str, types))})"
