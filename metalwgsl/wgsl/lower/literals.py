"""Spells constants flat: every number has its type's suffix, and every vector lists all its components."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.lower.structs import Types
from metalwgsl.wgsl.semantics import values
from metalwgsl.wgsl.semantics.rules import fixed_elements
from metalwgsl.wgsl.types import F16, F32, LITERAL_SUFFIXES, U32, U64, Matrix, Scalar, Struct, Type, Vector

_SUFFIXES = {scalar.name: suffix for suffix, scalar in LITERAL_SUFFIXES.items()}
_LEAST = {"i32": -(2**31), "i64": -(2**63)}


class Literals:
    """An infinity or a NaN has no literal, so `from_bits` makes it when the kernel runs."""

    def __init__(self, types: Types, from_bits: Callable[[Scalar, Code], Code]) -> None:
        self._types = types
        self._from_bits = from_bits

    def spelled(self, type_: Type, value: values.Value) -> str:
        if isinstance(type_, Scalar):
            return self._number(type_, value[0])
        if isinstance(type_, Vector):
            return f"{type_}({', '.join([self._number(type_.scalar, each) for each in value[:, 0]])})"
        if not isinstance(type_, Matrix) and is_zero(value):
            return f"{self._types.spell(type_)}()"
        if isinstance(type_, Struct):
            parts = [self.spelled(each.type, part) for each, part in zip(type_.members, value, strict=True)]
        else:
            element, count = fixed_elements(type_)
            parts = [self.spelled(element, values.each(itemgetter(at), value)) for at in range(count)]
        return self._types.construct(type_, parts)

    def _number(self, scalar: Scalar, number: Any) -> str:
        name, plain = scalar.name, number.item()
        if name == "bool":
            return "true" if plain else "false"
        suffix = _SUFFIXES[name]
        if plain == _LEAST.get(name):  # Its digits alone are out of range.
            return f"({plain + 1}{suffix} - 1{suffix})"
        if not math.isfinite(plain):
            return self._not_finite(scalar, number)
        # NumPy's `str` of a number would follow the user's print options.
        text = f"{plain:.9g}" if name == "f32" else repr(plain)
        return f"({text}{suffix})" if text[0] == "-" else text + suffix

    def _not_finite(self, scalar: Scalar, number: Any) -> str:
        if scalar == F16:
            return f"f16({self._not_finite(F32, np.float32(number))})"
        word = U32 if scalar == F32 else U64
        return self._from_bits(scalar, Code(word, self._number(word, number.view(values.DTYPES[word])))).text


def is_zero(value: values.Value) -> bool:
    """Whether every bit is 0, which -0.0 fails."""
    return not any(leaf.view(f"u{leaf.itemsize}").any() for leaf in values.leaves(value))
