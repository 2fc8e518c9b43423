"""Spells constants flat: every number has its type's suffix, and every vector lists all its components."""

from __future__ import annotations

from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from metalwgsl.wgsl import types
from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.semantics import values
from metalwgsl.wgsl.semantics.rules import element_of

if TYPE_CHECKING:
    from metalwgsl.wgsl.lower.unit import Unit

_SUFFIXES = {"i32": "i", "u32": "u", "i64": "li", "u64": "lu", "f16": "h", "f32": "f", "f64": "lf"}
_LEAST = {"i32": -(2**31), "i64": -(2**63)}


def spelled_literal(unit: Unit, type_: types.Type, value: values.Value) -> str:
    if isinstance(type_, types.Scalar):
        return _number(unit, type_, value[0])
    if isinstance(type_, types.Vector):
        return f"{type_}({', '.join([_number(unit, type_.scalar, each) for each in value[:, 0]])})"
    if not isinstance(type_, types.Matrix) and is_zero(value):
        return f"{unit.spell(type_)}()"
    if isinstance(type_, types.Struct):
        members = zip(type_.members, value, strict=True)
        return unit.construct(type_, [spelled_literal(unit, member.type, part) for member, part in members])
    element, count = element_of(type_) or (type_, 0)
    parts = (values.each(itemgetter(position), value) for position in range(count or 0))
    return unit.construct(type_, [spelled_literal(unit, element, part) for part in parts])


def is_zero(value: values.Value) -> bool:
    """Whether every bit is 0, which -0.0 fails."""
    return not any(leaf.view(f"u{leaf.itemsize}").any() for leaf in values.leaves(value))


def _number(unit: Unit, scalar: types.Scalar, number: Any) -> str:
    name, plain = scalar.name, number.item()
    if name == "bool":
        return "true" if plain else "false"
    suffix = _SUFFIXES[name]
    if plain == _LEAST.get(name) and name[0] == "i":  # Its digits alone are out of range.
        return f"({plain + 1}{suffix} - 1{suffix})"
    if plain - plain != 0:
        return _not_finite(unit, scalar, number)
    text = str(number) if name == "f32" else repr(plain)
    return f"({text}{suffix})" if text[0] == "-" else text + suffix


def _not_finite(unit: Unit, scalar: types.Scalar, number: Any) -> str:
    """An infinity or a NaN has no literal, so it is made from its bits when the kernel runs."""
    if scalar == types.F16:
        return f"f16({_not_finite(unit, types.F32, np.float32(number))})"
    word = types.U32 if scalar == types.F32 else types.U64
    bits = Code(word, _number(unit, word, number.view(values.DTYPES[word])))
    return unit.apply("bitcast", scalar, unit.at_run_time(bits)).text
