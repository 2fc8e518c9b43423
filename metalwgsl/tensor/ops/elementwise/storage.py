"""All that generated kernels know of each dtype: how it is held, loaded, stored and rounded."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from metalwgsl.tensor.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT32, INT64, UINT8, UINT32, DType


class Storage(NamedTuple):
    """Each template takes one WGSL expression as {0}."""

    value: str  # the WGSL type that holds one element
    pack: Callable[[Any], bytes]  # a number, as whole words of the uniform. It raises if that does not fit.
    from_exact: str  # an `Exact` of wide.wgsl, rounded to the dtype
    # For a type that shares its word: its value from a word's low bits, its bits, and a result cut to it.
    decode: str = "{0}"
    encode: str = "{0}"
    narrow: str = "{0}"


def _packer(code: str) -> Callable[[Any], bytes]:
    return struct.Struct(f"<{code}").pack


STORAGE: dict[DType, Storage] = {
    BOOL: Storage("bool", _packer("?3x"), "any({0}.digits != vec2u())", "(({0} & 0xffu) != 0u)", "u32({0})"),
    UINT8: Storage(
        "u32", _packer("B3x"), "integer_bits({0}).x", "({0} & 0xffu)", "({0} & 0xffu)", "(({0}) & 0xffu)"
    ),
    INT32: Storage("i32", _packer("i"), "bitcast<i32>(integer_bits({0}).x)"),
    UINT32: Storage("u32", _packer("I"), "integer_bits({0}).x"),
    INT64: Storage("i64", _packer("q"), "integer_bits({0})"),
    # It is computed in f32 and rounded after each operation, as NumPy does it.
    FLOAT16: Storage(
        "f32",
        _packer("e2x"),
        "f32_from_half(float_bits({0}, 10, 5).x)",
        "f32_from_half({0} & 0xffffu)",
        "half_from_f32({0})",
        "f32_from_half(half_from_f32({0}))",
    ),
    FLOAT32: Storage("f32", _packer("f"), "bitcast<f32>(float_bits({0}, 23, 8).x)"),
    FLOAT64: Storage("f64", _packer("d"), "float_bits({0}, 52, 11)"),
}

# What holds a 64-bit value on an adapter that lacks its type. It can only be moved and converted.
BITS = "vec2u"
# Between the two forms of one 64-bit type, where the adapter has it and lacks the other.
INTEGER_TO_BITS = "vec2u(u32({0}), u32({0} >> 32u))"
INTEGER_FROM_BITS = "((i64({0}.y) << 32u) | i64({0}.x))"
