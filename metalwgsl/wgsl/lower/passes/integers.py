"""Integer operations that naga or a driver gets wrong."""

from __future__ import annotations

from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.rules import CONCRETE_INTEGERS, scalar_of, with_scalar
from metalwgsl.wgsl.types import I32, I64, U32, U64, Scalar

ON_BYTES = (
    *("pack4xI8", "pack4xU8", "pack4xI8Clamp", "pack4xU8Clamp"),
    *("dot4I8Packed", "dot4U8Packed"),
)
_SIGNED = (I32, I64)
_WIDE_OF_SAME_SIGN: dict[tuple[Scalar | None, Scalar | None], Scalar] = {(U32, I64): U64, (I32, U64): I64}


def known_zero_divisor(unit: Unit, code: Code) -> Code | None:
    """Dividing by a `let` that is 0 is no error, but naga refuses it if it sees the literal."""
    dividend, divisor = code.operands
    if divisor.known is None or divisor.known.all() or scalar_of(code.type) not in CONCRETE_INTEGERS:
        return None
    return unit.operation(code.operation, code.type, dividend, unit.at_run_time(divisor))


def guarded_division(unit: Unit, code: Code) -> Code | None:
    """WGSL gives `a / 0` and `a % 0` the values of `a / 1` and `a % 1`. naga's GLSL has no such guard."""
    divisor = code.operands[1].known
    if scalar_of(code.type) not in CONCRETE_INTEGERS or (divisor is not None and (divisor > 0).all()):
        return None
    return _divided(unit, code)


def signed_remainder(unit: Unit, code: Code) -> Code | None:
    """Neither Vulkan nor GLSL defines `%` of a negative number."""
    return _divided(unit, code) if scalar_of(code.type) in _SIGNED else None


def _divided(unit: Unit, code: Code) -> Code:
    a, b = code.operands
    stem, formula = ("divide", "a / d") if code.operation == "/" else ("remainder", "a - d * (a / d)")
    return unit.helper(
        stem, code.type, f"let d = b + {b.type}(b == {b.type}(0)); return {formula};", a=a, b=b
    )


def shift_modulo_width(unit: Unit, code: Code) -> Code | None:
    """WGSL counts a shift modulo the width. The other languages leave a longer one undefined."""
    value, amount = code.operands
    last_bit = 8 * size_of(scalar_of(code.type) or U32) - 1
    if amount.known is not None and amount.known.max() <= last_bit:
        return None
    masked = Code(amount.type, f"({amount} & {amount.type}({last_bit}u))")
    return unit.operation(code.operation, code.type, value, masked)


def widen_by_own_sign(unit: Unit, code: Code) -> Code | None:
    """In SPIR-V, naga extends by the sign of the result's type, so widen first and change the sign after."""
    narrow = code.operands[0]
    wide = _WIDE_OF_SAME_SIGN.get((scalar_of(narrow.type), scalar_of(code.type)))
    if wide is None:
        return None
    return Code(code.type, f"{code.type}({unit.apply(code.operation, with_scalar(code.type, wide), narrow)})")


def extend_sign_by_shifting(unit: Unit, code: Code) -> Code | None:
    """Mesa 22 simplifies a comparison of `i64(x)` with a constant wrongly, so that `i64(-1) < 0` is false."""
    narrow = code.operands[0]
    if (scalar_of(narrow.type), scalar_of(code.type)) != (I32, I64):
        return None
    words, wide = with_scalar(code.type, U32), with_scalar(code.type, U64)
    return Code(code.type, f"({code.type}({wide}({words}({narrow})) << {words}(32u)) >> {words}(32u))")


def unsigned_abs(unit: Unit, code: Code) -> Code | None:
    """GLSL's `abs` takes an unsigned number for a signed one."""
    (number,) = code.operands
    return Code(code.type, number.text) if scalar_of(code.type) in (U32, U64) else None


def unsigned_leading_bit(unit: Unit, code: Code) -> Code | None:
    """naga 29's MSL gives `firstLeadingBit` of an unsigned number with all bits set as it does for -1."""
    if scalar_of(code.type) != U32:
        return None
    return Code(code.type, f"({code.type}(31) - countLeadingZeros({code.operands[0]}))")


def signed_leading_bit(unit: Unit, code: Code) -> Code | None:
    """Where the number was converted from a float, Mesa 26 finds the leading bit of its magnitude."""
    if scalar_of(code.type) != I32:
        return None
    words = with_scalar(code.type, U32)
    body = f"return {code.type}(firstLeadingBit({words}(v ^ (v >> {words}(31u)))));"
    return unit.helper(code.operation, code.type, body, v=code.operands[0])


def bytes_in_a_function(unit: Unit, code: Code) -> Code:
    """naga's MSL and GLSL spell these out with operators and too few brackets, which a call supplies."""
    named = dict(zip("ab", code.operands, strict=False))
    return unit.helper(code.operation, code.type, f"return {code.operation}({', '.join(named)});", **named)


def unpack_by_shifting(unit: Unit, code: Code) -> Code:
    """Where the word is a converted bool, NVIDIA's Vulkan driver gives its first byte for the second too."""
    body = f"return bitcast<{code.type}>(vec4u(word) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u);"
    return unit.helper(code.operation, code.type, body, word=code.operands[0])


def subtract_atomically_by_adding(unit: Unit, code: Code) -> Code:
    """naga's GLSL adds the operand with `-` in front, which turns `-x` into a decrement."""
    pointer, value = code.operands
    return Code(code.type, f"atomicAdd({pointer}, {code.type}(0) - {unit.at_run_time(value)})")
