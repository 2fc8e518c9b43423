"""Evaluates what is known before a launch, and refuses the constants that WGSL calls errors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from metalwgsl.wgsl.semantics import typed
from metalwgsl.wgsl.semantics.overloads import Choice
from metalwgsl.wgsl.semantics.rules import (
    FLOATS,
    INTEGERS,
    Invalid,
    concretized,
    converts,
    is_abstract,
    scalar_of,
)
from metalwgsl.wgsl.semantics.typed import Constant, Typed
from metalwgsl.wgsl.semantics.values import DTYPES, Lanes, Value, cast, leaves
from metalwgsl.wgsl.types import ABSTRACT_INT, BOOL, Array, Scalar, Struct, Type

# The operations that can overflow an abstract integer, on Python's unbounded integers.
_EXACT: dict[tuple[str, int], Callable[..., Any]] = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("-", 1): operator.neg,
    ("dot", 2): lambda left, right: (left * right).sum(0),
}
_RANGES = {each: (np.iinfo(DTYPES[each]).min, np.iinfo(DTYPES[each]).max) for each in INTEGERS}
_WITH_FORBIDDEN_ARGUMENTS = frozenset(("/", "%", "<<", ">>", "clamp", "extractBits", "insertBits"))
CACHED_CONSTANTS = 1024


class BadConstant(Invalid):
    """The types are right, and the values are not."""


def known(expression: Typed) -> Value | None:
    return expression.value if isinstance(expression, Constant) else None


@lru_cache(CACHED_CONSTANTS, typed=True)
def literal(value: bool | int | float, scalar: Scalar) -> Constant:
    """A number as it is written, which is never -0.0. Kernels repeat a few, so they and their conversions
    are shared."""
    return number(value, scalar)


def number(value: bool | int | float, scalar: Scalar) -> Constant:
    if scalar in INTEGERS:
        _require_range(int(value), int(value), scalar)
    with np.errstate(all="ignore"):
        array = np.array([value], DTYPES[scalar])
    if scalar in FLOATS and not np.isfinite(array[0]):
        raise BadConstant(f"this number is too large for {scalar}.")
    return Constant(scalar, array)


def apply(name: str, type_: Type, function: Callable[..., Value], operands: Sequence[Typed]) -> Typed:
    """`function` of `operands`: its value if they are constants, or else the expression."""
    constants = [operand for operand in operands if isinstance(operand, Constant)]
    if len(constants) < len(operands):
        return typed.Apply(type_, function, tuple(operands), name)
    stage = typed.stage_of(*constants)
    for constant in constants:
        if constant.value is None:
            return Constant(type_, None, stage, constant.missing)
    with np.errstate(all="ignore"):
        return Constant(type_, function(*(constant.value for constant in constants)), stage)


def call(name: str, choice: Choice, arguments: Sequence[Typed], evaluated: bool = True) -> Typed:
    """An operator or a pure built-in. Bad values are no error where they are never `evaluated`."""
    assert choice.function is not None
    operands = list(map(coerce, arguments, choice.parameters))
    result = apply(name, choice.result, choice.function, operands)
    if evaluated and (type(result) is Constant or name in _WITH_FORBIDDEN_ARGUMENTS):
        values: list[Any] = list(map(known, operands))
        _check_arguments(name, choice.result, values)
        if known(result) is not None:
            _check_result(name, choice.result, values, known(result))
    return result


def coerce(expression: Typed, target: Type) -> Typed:
    """The automatic conversion of an abstract number."""
    if expression.type is target or expression.type == target:
        return expression
    if type(expression) is Constant and type(target) is Scalar:
        return _coerced_number(expression, target)
    return _coerced(expression, target)


def _coerced(expression: Typed, target: Type) -> Typed:
    if not converts(expression.type, target):
        raise Invalid(f"expected {target}, but this is {expression.type}.")
    return convert(expression, target)


_coerced_number = lru_cache(CACHED_CONSTANTS)(_coerced)


def concrete(expression: Typed) -> Typed:
    return coerce(expression, concretized(expression.type)) if is_abstract(expression.type) else expression


def convert(expression: Typed, target: Type) -> Typed:
    """A conversion to the same shape of another scalar, as `f32(x)` makes."""
    scalar = scalar_of(target)
    if expression.type == target or scalar is None:
        return expression
    value = known(expression)
    if value is not None and scalar_of(expression.type) == ABSTRACT_INT and scalar in INTEGERS:
        _require_range(int(value.min()), int(value.max()), scalar)
    result = apply(typed.CONSTRUCT, target, lambda lanes: _cast(lanes, target), [expression])
    if value is not None and not is_finite(known(result)) and is_finite(value):
        raise BadConstant(f"{max(np.abs(leaf).max() for leaf in leaves(value))} is too large for {scalar}.")
    return result


def _cast(value: Value, target: Type) -> Value:
    while isinstance(target, Array):
        target = target.element
    if isinstance(target, Struct):  # the result of `frexp` or `modf`
        return tuple(_cast(part, member.type) for part, member in zip(value, target.members, strict=True))
    return cast(value, DTYPES[target if isinstance(target, Scalar) else scalar_of(target) or BOOL])


def is_finite(value: Value) -> bool:
    return all(leaf.dtype.kind != "f" or np.isfinite(leaf).all() for leaf in leaves(value))


def _require_range(low: int, high: int, scalar: Scalar) -> None:
    least, most = _RANGES[scalar]
    for extreme in (low, high):
        if not least <= extreme <= most:
            raise BadConstant(f"{extreme} does not fit in {scalar}, which holds {least} to {most}.")


def _check_arguments(name: str, result: Type, values: list[Lanes | None]) -> None:
    """The errors that a constant argument makes even beside a run-time one."""
    scalar = scalar_of(result)
    if scalar is None or not values or (last := values[-1]) is None:
        return
    width = DTYPES[scalar].itemsize * 8
    before = values[-2] if len(values) > 1 else None
    if name in ("/", "%") and scalar in INTEGERS and not last.all():
        raise BadConstant("this divides an integer by a constant zero.")
    if name in ("<<", ">>") and scalar != ABSTRACT_INT and last.max() >= width:
        raise BadConstant(f"this shifts by {last.max()}, but {scalar} has only {width} bits.")
    if before is None:
        return
    if name == "clamp" and (before > last).any():
        raise BadConstant("the low limit of `clamp` is above its high limit.")
    if name in ("extractBits", "insertBits") and int(before[0]) + int(last[0]) > width:
        raise BadConstant(f"the offset and count of `{name}` reach past the {width} bits of {scalar}.")


def _shifted_left(value: Lanes, count: Lanes) -> Any:
    return value << np.minimum(count, 64)  # which already overflows every type


def _check_result(name: str, type_: Type, values: list[Lanes], result: Value) -> None:
    scalar = scalar_of(type_)
    exact = None
    if name == "<<":
        exact = _shifted_left
    elif scalar == ABSTRACT_INT:
        exact = _EXACT.get((name, len(values)))
    if exact and scalar:
        unbounded = exact(*(value.astype(object) for value in values))
        _require_range(unbounded.min(), unbounded.max(), scalar)
    elif name in ("/", "%") and values[0].dtype.kind == "i":
        if ((values[0] == np.iinfo(values[0].dtype).min) & (values[1] == -1)).any():
            raise BadConstant(f"dividing the most negative {scalar} by -1 overflows.")
    elif not is_finite(result) and all(map(is_finite, values)):
        raise BadConstant(f"this constant `{name}` gives an infinity or a NaN, which WGSL forbids.")
