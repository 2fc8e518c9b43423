"""The built-in functions that count, move, pack and reinterpret bits."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from metalwgsl.wgsl.semantics.operators import total
from metalwgsl.wgsl.semantics.overloads import Overload, overloads
from metalwgsl.wgsl.semantics.rules import CONCRETE_INTEGERS
from metalwgsl.wgsl.semantics.values import Lanes, Value, cast

_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


def reinterpret(value: Lanes, dtype: Any) -> Value:
    """The same bits as another scalar type. Where the sizes differ, component 0 holds the lowest bits."""
    if value.itemsize == np.dtype(dtype).itemsize:
        return value.view(dtype)
    result = np.ascontiguousarray(np.atleast_2d(value).T).view(dtype).T
    return result[0] if len(result) == 1 else result


def _unsigned(value: Value) -> Value:
    return value.view(f"u{value.itemsize}")


def _width(value: Value) -> int:
    return int(value.itemsize) * 8


def _count_ones(value: Value) -> Value:
    return np.bitwise_count(_unsigned(value)).astype(value.dtype)


def _bit_length(value: Value) -> Value:
    smeared = _unsigned(value)
    for step in range(_width(value).bit_length() - 1):
        smeared = smeared | (smeared >> (1 << step))
    return _count_ones(smeared).view(value.dtype)


def _trailing_zeros(value: Value) -> Value:
    return _count_ones(~value & (value - 1))


def _first_leading_bit(value: Value) -> Value:
    return _bit_length(np.where(value < 0, ~value, value)) - 1


def _first_trailing_bit(value: Value) -> Value:
    return np.where(value == 0, ~value, _trailing_zeros(value))


def _reverse(value: Value) -> Value:
    return _REVERSED_BYTES[np.ascontiguousarray(value).byteswap().view(np.uint8)].view(value.dtype)


def _field(value: Value, offset: Value, count: Value) -> tuple[Value, Value]:
    """A bit field's offset and length, cut to fit in `value`."""
    offset = np.minimum(offset, _width(value))
    return offset.astype(value.dtype), np.minimum(count, _width(value) - offset).astype(value.dtype)


def _extract(value: Value, offset: Value, count: Value) -> Value:
    offset, count = _field(value, offset, count)
    # Moving the field to the top and back extends the sign of a signed type.
    field = (value << (_width(value) - offset - count)) >> (_width(value) - count)
    return np.where(count == 0, value.dtype.type(0), field)


def _insert(value: Value, bits: Value, offset: Value, count: Value) -> Value:
    offset, count = _field(value, offset, count)
    mask = ((value.dtype.type(1) << count) - 1) << offset
    return (value & ~mask) | ((bits << offset) & mask)


def _pack(narrow: Any, clamp: bool = False) -> Callable[[Value], Value]:
    def pack(value: Value) -> Value:
        if clamp:
            value = np.clip(value, np.iinfo(narrow).min, np.iinfo(narrow).max)
        return reinterpret(value.astype(narrow), np.uint32)

    return pack


def _unpack(narrow: Any, wide: Any) -> Callable[[Value], Value]:
    return lambda packed: reinterpret(packed, narrow).astype(wide)


def _pack_normalized(narrow: Any) -> Callable[[Value], Value]:
    scale, low = np.iinfo(narrow).max, -1 if np.iinfo(narrow).min else 0

    def pack(value: Value) -> Value:
        steps = np.floor(0.5 + scale * np.clip(value.astype(np.float64), low, 1))
        return reinterpret(cast(steps, np.dtype(narrow)), np.uint32)

    return pack


def _unpack_normalized(narrow: Any) -> Callable[[Value], Value]:
    scale = np.iinfo(narrow).max
    return lambda packed: np.maximum(reinterpret(packed, narrow).astype(np.float32) / scale, -1)


def _packed_dot(narrow: Any, wide: Any) -> Callable[[Value, Value], Value]:
    unpack = _unpack(narrow, wide)
    return lambda left, right: total(unpack(left) * unpack(right))


BITS: dict[str, tuple[Overload, ...]] = {
    "countLeadingZeros": overloads("T -> T", CONCRETE_INTEGERS, lambda x: _width(x) - _bit_length(x)),
    "countOneBits": overloads("T -> T", CONCRETE_INTEGERS, _count_ones),
    "countTrailingZeros": overloads("T -> T", CONCRETE_INTEGERS, _trailing_zeros),
    "extractBits": overloads("T, u32, u32 -> T", CONCRETE_INTEGERS, _extract),
    "firstLeadingBit": overloads("T -> T", CONCRETE_INTEGERS, _first_leading_bit),
    "firstTrailingBit": overloads("T -> T", CONCRETE_INTEGERS, _first_trailing_bit),
    "insertBits": overloads("T, T, u32, u32 -> T", CONCRETE_INTEGERS, _insert),
    "reverseBits": overloads("T -> T", CONCRETE_INTEGERS, _reverse),
    "dot4I8Packed": overloads("u32, u32 -> i32", (), _packed_dot(np.int8, np.int32)),
    "dot4U8Packed": overloads("u32, u32 -> u32", (), _packed_dot(np.uint8, np.uint32)),
    "pack2x16float": overloads("vec2f -> u32", (), _pack(np.float16)),
    "pack2x16snorm": overloads("vec2f -> u32", (), _pack_normalized(np.int16)),
    "pack2x16unorm": overloads("vec2f -> u32", (), _pack_normalized(np.uint16)),
    "pack4x8snorm": overloads("vec4f -> u32", (), _pack_normalized(np.int8)),
    "pack4x8unorm": overloads("vec4f -> u32", (), _pack_normalized(np.uint8)),
    "pack4xI8": overloads("vec4i -> u32", (), _pack(np.int8)),
    "pack4xI8Clamp": overloads("vec4i -> u32", (), _pack(np.int8, clamp=True)),
    "pack4xU8": overloads("vec4u -> u32", (), _pack(np.uint8)),
    "pack4xU8Clamp": overloads("vec4u -> u32", (), _pack(np.uint8, clamp=True)),
    "unpack2x16float": overloads("u32 -> vec2f", (), _unpack(np.float16, np.float32)),
    "unpack2x16snorm": overloads("u32 -> vec2f", (), _unpack_normalized(np.int16)),
    "unpack2x16unorm": overloads("u32 -> vec2f", (), _unpack_normalized(np.uint16)),
    "unpack4x8snorm": overloads("u32 -> vec4f", (), _unpack_normalized(np.int8)),
    "unpack4x8unorm": overloads("u32 -> vec4f", (), _unpack_normalized(np.uint8)),
    "unpack4xI8": overloads("u32 -> vec4i", (), _unpack(np.int8, np.int32)),
    "unpack4xU8": overloads("u32 -> vec4u", (), _unpack(np.uint8, np.uint32)),
}
