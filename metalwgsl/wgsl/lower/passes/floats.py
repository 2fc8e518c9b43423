"""Operations on floats that naga or a driver gets wrong."""

from __future__ import annotations

from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.rules import scalar_of, with_scalar
from metalwgsl.wgsl.types import F16, F32, I32, U32, Scalar, Struct, Type, Vector

# The least and the greatest numbers that are both of this type and an f32.
_RANGES: dict[Scalar | None, tuple[int, int]] = {I32: (-(2**31), 2**31 - 2**7), U32: (0, 2**32 - 2**8)}
_TWO_HALVES, _FOUR_HALVES = Vector(2, F16), Vector(4, F16)


def saturating_conversion(unit: Unit, code: Code) -> Code | None:
    """A float beyond an integer type's range becomes the nearest that fits. naga's GLSL lets it overflow."""
    given = code.operands[0]
    if scalar_of(given.type) != F32 or scalar_of(code.type) not in _RANGES:
        return None
    low, high = _RANGES[scalar_of(code.type)]
    return Code(code.type, f"{code.type}(clamp({given}, {given.type}({low}f), {given.type}({high}f)))")


def halves_in_words(unit: Unit, code: Code) -> Code | None:
    """naga casts component by component, so it cannot put two f16 in a word or take them out."""
    (given,), wanted = code.operands, code.type
    if given.type == wanted:
        return Code(wanted, given.text)
    if given.type == _TWO_HALVES:
        value = f"bitcast<{wanted}>({packed_halves(unit, 'v')})"
    elif given.type == _FOUR_HALVES:
        value = f"bitcast<{wanted}>(vec2u({packed_halves(unit, 'v.xy')}, {packed_halves(unit, 'v.zw')}))"
    elif wanted == _TWO_HALVES:
        value = f"vec2h({unpacked_halves(unit, 'bitcast<u32>(v)')})"
    elif wanted == _FOUR_HALVES:
        low, high = (unpacked_halves(unit, f"bitcast<u32>(v.{each})") for each in "xy")
        value = f"vec4h(vec4f({low}, {high}))"
    else:
        return None
    return unit.helper("bitcast", wanted, f"return {value};", v=given)


def packed_halves(unit: Unit, halves: str) -> Code:
    return unit.apply("pack2x16float", U32, Code(Vector(2, F32), f"vec2f({halves})"))


def unpacked_halves(unit: Unit, word: str) -> Code:
    return unit.apply("unpack2x16float", Vector(2, F32), Code(U32, word))


def unpack_each_half(unit: Unit, code: Code) -> Code:
    """Where Mesa 22 can work out the word, it takes the second half for 0."""
    body = "return vec2f(unpack2x16float(word).x, unpack2x16float(word >> 16u).x);"
    return unit.helper("unpack", code.type, body, word=code.operands[0])


def pack_signed_by_hand(unit: Unit, code: Code) -> Code:
    """Where Mesa 22 can work out the vector, a negative component's sign spills over the later ones."""
    (vector,) = code.operands
    assert isinstance(vector.type, Vector)
    floats, size, bits = vector.type, vector.type.size, 32 // vector.type.size
    steps = f"floor(0.5f + {2 ** (bits - 1) - 1}f * clamp(v, {floats}(-1f), {floats}(1f)))"
    packed = " | ".join(f"(fields[{at}] << {at * bits}u)" for at in range(size))
    body = f"let fields = vec{size}u(vec{size}i({steps})) & vec{size}u({2**bits - 1}u); return {packed};"
    return unit.helper("pack", U32, body, v=vector)


def opaque_bits(unit: Unit, code: Code) -> Code | None:
    """Under fast math, a compiler that sees bits come from a float, or go into one, takes them for finite.

    It then removes tests for NaN and infinity, and the code that makes one. It cannot see through an XOR with
    a zero that it does not know.
    """
    (given,), wanted = code.operands, code.type
    from_float, to_float = (scalar_of(each) == F32 for each in (given.type, wanted))
    if from_float and scalar_of(wanted) in _RANGES:
        return Code(wanted, f"({code} ^ {_zero_like(unit, wanted)})")
    if to_float and scalar_of(given.type) in _RANGES:
        return unit.operation(
            code.operation, wanted, Code(given.type, f"{given} ^ {_zero_like(unit, given.type)}")
        )
    return None


def _zero_like(unit: Unit, type_: Type) -> str:
    return f"{type_}({scalar_of(type_)}({unit.run_time_zero('zero')}))"


def named_parts(unit: Unit, code: Code) -> Code:
    """The results of `frexp` and `modf` have types with no names, so they move to structs that have.

    Mesa has no `frexp` of an f16, so that goes through an f32, which is exact.
    """
    (number,), struct = code.operands, code.type
    assert isinstance(struct, Struct)
    widened = f"{with_scalar(number.type, F32)}(v)" if scalar_of(number.type) == F16 else "v"
    members = ", ".join(f"{member.type}(parts.{member.name})" for member in struct.members)
    body = f"let parts = {code.operation}({widened}); return {unit.spell(struct)}({members});"
    return unit.helper(code.operation, struct, body, v=number)
