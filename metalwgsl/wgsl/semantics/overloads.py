"""Signatures of operators and built-in functions, and the choice among them.

A signature such as "T, T, B -> T" is generic over one scalar type, drawn from a family, and one shape:

    S  the scalar                 T  the scalar, or a vector of it       V  a vector of it
    M  a matrix of it             Q  a square matrix                     V3 a vector of three
    B, I, U  bool, i32 and u32 in the shape of T                         any other word: that very type
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from metalwgsl.wgsl.semantics.rules import (
    Family,
    common_type,
    converts,
    is_abstract,
    scalar_of,
    split_result,
    with_scalar,
)
from metalwgsl.wgsl.semantics.values import Value
from metalwgsl.wgsl.types import BOOL, F32, I32, U32, Matrix, Scalar, Type, Vector

CACHED_CHOICES = 4096
GENERIC = ("S", "T", "V", "V3", "M", "Q")
SAME_SHAPE = {"B": BOOL, "I": I32, "U": U32}
EXACT: dict[str, Type] = {
    str(type_): type_
    for type_ in (BOOL, I32, U32, F32, Vector(2, F32), Vector(4, F32), Vector(4, I32), Vector(4, U32))
}


@dataclass(frozen=True, eq=False)
class Overload:
    parameters: tuple[str, ...]
    result: str
    family: Family
    function: Callable[..., Value] | None  # None where the result depends on other invocations


@dataclass(frozen=True)
class Choice:
    parameters: tuple[Type, ...]
    result: Type
    function: Callable[..., Value] | None


def overloads(signatures: str, family: Family, function: Callable[..., Value] | None) -> tuple[Overload, ...]:
    """One overload for each signature of a list that `;` divides."""
    found = []
    for signature in signatures.replace(" ", "").split(";"):
        parameters, result = signature.split("->")
        found.append(Overload(tuple(filter(None, parameters.split(","))), result, family, function))
    return tuple(found)


@lru_cache(CACHED_CHOICES)
def choose(candidates: tuple[Overload, ...], arguments: tuple[Type, ...], constant: bool) -> Choice | None:
    """The first overload that takes `arguments`. Numbers stay abstract only in a constant expression."""
    for overload in candidates:
        if len(overload.parameters) == len(arguments) and (choice := _fit(overload, arguments, constant)):
            return choice
    return None


def promoted(types: Sequence[Type], family: Family, constant: bool) -> Scalar | None:
    """The best scalar of `family` for all of `types` to be made of."""
    scalars = [scalar for type_ in types if (scalar := scalar_of(type_))]
    common = common_type(scalars)
    if common is None or len(scalars) < len(types):
        return None
    fitting = (scalar for scalar in family if converts(common, scalar))
    return next((scalar for scalar in fitting if constant or not is_abstract(scalar)), None)


def _fit(overload: Overload, arguments: tuple[Type, ...], constant: bool) -> Choice | None:
    pairs = list(zip(overload.parameters, arguments, strict=True))
    generic = [type_ for pattern, type_ in pairs if pattern in GENERIC]
    scalar = promoted(generic, overload.family, constant) if generic else BOOL
    if scalar is None:
        return None
    shape: Type = scalar
    for pattern, type_ in pairs:
        if pattern in GENERIC and pattern != "S":
            if not _has_shape(type_, pattern):
                return None
            shape = with_scalar(type_, scalar)
    parameters = tuple(_instance(pattern, shape, scalar) for pattern in overload.parameters)
    if not all(map(converts, arguments, parameters)):
        return None
    return Choice(parameters, _instance(overload.result, shape, scalar), overload.function)


def _has_shape(type_: Type, pattern: str) -> bool:
    if isinstance(type_, Matrix):
        return pattern == "M" or (pattern == "Q" and type_.columns == type_.rows)
    if isinstance(type_, Vector):
        return pattern in ("T", "V") or (pattern == "V3" and type_.size == 3)
    return pattern == "T" and isinstance(type_, Scalar)


def _instance(pattern: str, shape: Type, scalar: Scalar) -> Type:
    if pattern in GENERIC:
        return scalar if pattern == "S" else shape
    if pattern in SAME_SHAPE:
        return with_scalar(shape, SAME_SHAPE[pattern])
    if pattern == "transposed" and isinstance(shape, Matrix):
        return Matrix(shape.rows, shape.columns, scalar)
    if pattern in ("frexp", "modf"):
        return split_result(pattern, shape)
    return EXACT[pattern]
