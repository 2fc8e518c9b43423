"""All that generated kernels know of each dtype: how it is held, loaded, stored and rounded."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from metalwgsl.tensor.dtypes import DType, bfloat16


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


def _complex(part: str, code: str) -> Storage:
    """Its parts are converted one at a time."""
    return Storage(f"vec2<{part}>", lambda number: struct.pack(f"<2{code}", number.real, number.imag), "")


def _short(code: str) -> Storage:
    """An integer of 8 or 16 bits, which is held in 32."""
    size, signed = struct.calcsize(code), code.islower()
    value, spare, mask = "i32" if signed else "u32", 32 - 8 * size, hex((1 << 8 * size) - 1)
    decode = f"(bitcast<i32>({{0}} << {spare}u) >> {spare}u)" if signed else f"({{0}} & {mask}u)"
    return Storage(
        value,
        _packer(f"{code}{4 - size}x"),
        decode.format("integer_bits({0}).x"),
        decode,
        f"(u32({{0}}) & {mask}u)",
        decode.format("u32({0})"),
    )


_KINDS = {"i": "int", "u": "uint", "f": "float", "V": "bfloat", "c": "complex"}
_STORAGE: dict[str, Storage] = {
    "bool": Storage(
        "bool", _packer("?3x"), "any({0}.digits != vec2u())", "(({0} & 0xffu) != 0u)", "u32({0})"
    ),
    "int8": _short("b"),
    "uint8": _short("B"),
    "int16": _short("h"),
    "uint16": _short("H"),
    "int32": Storage("i32", _packer("i"), "bitcast<i32>(integer_bits({0}).x)"),
    "uint32": Storage("u32", _packer("I"), "integer_bits({0}).x"),
    "int64": Storage("i64", _packer("q"), "integer_bits({0})"),
    "uint64": Storage("u64", _packer("Q"), "integer_bits({0})"),
    # It is computed in f32 and rounded after each operation, as NumPy does it.
    "float16": Storage(
        "f32",
        _packer("e2x"),
        "f32_from_half(float_bits({0}, 10, 5).x)",
        "f32_from_half({0} & 0xffffu)",
        "half_from_f32({0})",
        "f32_from_half(half_from_f32({0}))",
    ),
    "float32": Storage("f32", _packer("f"), "bitcast<f32>(float_bits({0}, 23, 8).x)"),
    "float64": Storage("f64", _packer("d"), "float_bits({0}, 52, 11)"),
    # It is converted only to and from float32.
    "bfloat16": Storage(
        "f32",
        lambda number: np.array([number, 0], bfloat16()).tobytes(),
        "",
        "bitcast<f32>({0} << 16u)",
        "(bfloat_from_f32({0}) >> 16u)",
        "bitcast<f32>(bfloat_from_f32({0}))",
    ),
    "complex64": _complex("f32", "f"),
    "complex128": _complex("f64", "d"),
}

# What holds a 64-bit value on an adapter that lacks its type. It can only be moved and converted.
BITS = "vec2u"
COMPLEX_BITS = "vec4u"
# Between the two forms of one 64-bit type, where the adapter has it and lacks the other.
INTEGER_TO_BITS = "vec2u(u32({0}), u32({0} >> 32u))"
INTEGER_FROM_BITS = "(({T}({0}.y) << 32u) | {T}({0}.x))"


def name_of(dtype: DType) -> str:
    """As `dtype.name`, which imports a module, and so fails while Python shuts down."""
    return "bool" if dtype.kind == "b" else f"{_KINDS[dtype.kind]}{8 * dtype.itemsize}"


def storage_of(dtype: DType) -> Storage:
    return _STORAGE[name_of(dtype)]
