"""Value constructors and conversions, such as `vec3f(v.xy, 1)`, `array(1, 2)`, `u32(x)` and `bitcast`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.semantics import values
from metalwgsl.wgsl.semantics.bits import reinterpret
from metalwgsl.wgsl.semantics.folding import apply, coerce, concrete, convert, known
from metalwgsl.wgsl.semantics.overloads import promoted
from metalwgsl.wgsl.semantics.rules import (
    CONCRETE_NUMBERS,
    FLOATS,
    SCALARS,
    Invalid,
    common_type,
    converts,
    is_constructible,
    listed,
    scalar_of,
    with_scalar,
)
from metalwgsl.wgsl.semantics.typed import CONSTRUCT, Constant, Typed
from metalwgsl.wgsl.types import ABSTRACT_INT, U32, Array, Matrix, Scalar, Struct, Type, Vector


def inferred_type(name: str, arguments: Sequence[Typed]) -> Type:
    """The type that `vec3(...)`, `mat2x2(...)` or `array(...)` makes."""
    types = [argument.type for argument in arguments]
    if name == "array":
        if element := common_type(types):
            return Array(element, len(types))
    elif name.startswith("vec"):
        if scalar := promoted(types or [ABSTRACT_INT], SCALARS, constant=True):
            return Vector(int(name[3]), scalar)
    elif scalar := promoted(types, FLOATS, constant=True):
        return Matrix(int(name[3]), int(name[5]), scalar)
    raise Invalid(f"`{name}` needs arguments of one type, but these are {listed(types)}.")


def construct(type_: Type, arguments: Sequence[Typed]) -> Typed:
    if not is_constructible(type_):
        raise Invalid(f"values of {type_} cannot be constructed.")
    if not arguments:
        return Constant(type_, values.zero(type_))
    made = _conversion(type_, arguments) or _composite(type_, arguments)
    if made is None:
        raise Invalid(f"{type_} cannot be made from {listed(argument.type for argument in arguments)}.")
    return made


def _conversion(type_: Type, arguments: Sequence[Typed]) -> Typed | None:
    if len(arguments) != 1 or not isinstance(type_, Scalar | Vector | Matrix):
        return None
    scalar = scalar_of(type_)
    if scalar and with_scalar(arguments[0].type, scalar) == type_:
        return convert(arguments[0], type_)
    return None


def _composite(type_: Type, arguments: Sequence[Typed]) -> Typed | None:
    count = len(arguments)
    match type_:
        case Vector(size, scalar):
            wanted = [with_scalar(argument.type, scalar) for argument in arguments]
            if wanted == [scalar] and (fitted := _fitted(arguments, wanted)):
                return apply(
                    CONSTRUCT, type_, lambda value: np.broadcast_to(value, (size, len(value))), fitted
                )
            sizes = [each.size if isinstance(each, Vector) else 1 for each in wanted]
            flat = all(isinstance(each, Scalar | Vector) for each in wanted)
            if flat and sum(sizes) == size and (fitted := _fitted(arguments, wanted)):
                return apply(CONSTRUCT, type_, lambda *pieces: values.components(pieces), fitted)
        case Matrix(columns, rows, scalar):
            if fitted := _fitted(arguments, [Vector(rows, scalar)] * columns):
                return apply(CONSTRUCT, type_, values.stack, fitted)
            if fitted := _fitted(arguments, [scalar] * (columns * rows)):
                return apply(
                    CONSTRUCT, type_, lambda *each: values.stack(*each).reshape(columns, rows, -1), fitted
                )
        case Array(element, length):
            if length == count and (fitted := _fitted(arguments, [element] * count)):
                return apply(CONSTRUCT, type_, lambda *elements: values.each(values.stack, *elements), fitted)
        case Struct(_, members):
            if fitted := _fitted(arguments, [member.type for member in members]):
                return apply(CONSTRUCT, type_, lambda *fields: fields, fitted)
    return None


def _fitted(arguments: Sequence[Typed], wanted: Sequence[Type]) -> list[Typed] | None:
    if len(arguments) == len(wanted) and all(map(converts, (each.type for each in arguments), wanted)):
        return list(map(coerce, arguments, wanted))
    return None


def bitcast(target: Type, argument: Typed) -> Typed:
    value = known(argument)
    if scalar_of(argument.type) == ABSTRACT_INT and value is not None and value.min() >= 0:
        argument = coerce(argument, with_scalar(argument.type, U32))
    argument = concrete(argument)
    source, scalar = argument.type, scalar_of(target)
    numeric = all(
        isinstance(each, Scalar | Vector) and scalar_of(each) in CONCRETE_NUMBERS for each in (source, target)
    )
    if scalar is None or not numeric or size_of(source) != size_of(target):
        raise Invalid(f"`bitcast` needs numbers or vectors of one size in bytes, not {source} and {target}.")
    dtype = values.DTYPES[scalar]
    return apply("bitcast", target, lambda bits: reinterpret(bits, dtype), [argument])
