"""Operations on 64-bit numbers, which naga accepts and then treats as it would 32-bit ones."""

from __future__ import annotations

import warnings

from metalwgsl.errors import GpuWarning
from metalwgsl.wgsl.layout import size_of
from metalwgsl.wgsl.lower.code import Code
from metalwgsl.wgsl.lower.structs import WORD_BYTES
from metalwgsl.wgsl.lower.unit import Unit
from metalwgsl.wgsl.semantics.rules import scalar_of, with_scalar
from metalwgsl.wgsl.syntax import tree
from metalwgsl.wgsl.types import F32, F64, I64, U32, U64, Vector

# In these formulas T is the type of `v`, U is that shape of u64, and W is that shape of u32.
_LEADING = "select(countLeadingZeros(high), 32u + countLeadingZeros(low), high == {W}())"
_TRAILING = "select(countTrailingZeros(low), 32u + countTrailingZeros(high), low == {W}())"
_FROM_WORDS = {
    "countOneBits": "{U}(countOneBits(low) + countOneBits(high))",
    "countLeadingZeros": f"{{U}}({_LEADING})",
    "countTrailingZeros": f"{{U}}({_TRAILING})",
    "firstLeadingBit": f"63lu - {{U}}({_LEADING})",
    "firstTrailingBit": f"select({{U}}({_TRAILING}), ~{{U}}(), (low | high) == {{W}}())",
    "reverseBits": "({U}(reverseBits(low)) << {W}(32u)) | {U}(reverseBits(high))",
}
_FIELD = "let start = min(offset, 64u); let width = min(count, 64u - start);"
_OF_FIELD = {
    "extractBits": "return select((v << {W}(64u - start - width)) >> {W}(64u - width), {T}(), width == 0u);",
    "insertBits": "let mask = {T}((~{U}() >> {W}(64u - width)) << {W}(start)); "
    "return select((v & ~mask) | ((bits << {W}(start)) & mask), v, width == 0u);",
}
ON_BITS = (*_FROM_WORDS, *_OF_FIELD)
_TRANSCENDENTAL = frozenset(
    "exp exp2 log log2 pow sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh".split()  # noqa: SIM905
)


def bits_by_words(unit: Unit, code: Code) -> Code | None:
    """Vulkan counts and moves the bits of 32-bit integers only. Wider ones are wrong, or end the process."""
    name, type_ = code.operation, code.type
    if scalar_of(type_) not in (I64, U64):
        return None
    if name in _OF_FIELD:
        body, roles = _FIELD + _OF_FIELD[name], ["v", *["bits"] * (name == "insertBits"), "offset", "count"]
    else:
        # The leading bit of a negative number is its highest zero.
        bits = "v ^ (v >> {W}(63u))" if (name, scalar_of(type_)) == ("firstLeadingBit", I64) else "v"
        words = "let low = {W}(bits); let high = {W}(bits >> {W}(32u));"
        body, roles = f"let bits = {{U}}({bits}); {words} return {{T}}({_FROM_WORDS[name]});", ["v"]
    body = body.format(T=type_, U=with_scalar(type_, U64), W=with_scalar(type_, U32))
    return unit.helper(name, type_, body, **dict(zip(roles, code.operands, strict=True)))


def bitcast_by_words(unit: Unit, code: Code) -> Code | None:
    """naga casts component by component, so it cannot split a 64-bit number or join one."""
    (given,), wanted = code.operands, code.type
    splits, joins = (scalar_of(each) in (I64, U64, F64) for each in (given.type, wanted))
    if splits == joins:
        return None
    words = Vector(size_of(wanted) // WORD_BYTES, U32)
    whole = with_scalar(given.type if splits else wanted, U64)
    half = with_scalar(whole, U32)
    if splits:
        halves = f"{words}({half}(bits), {half}(bits >> {half}(32u))){'.xzyw' * (words.size == 4)}"
        body = f"let bits = bitcast<{whole}>(v); return {unit.apply('bitcast', wanted, Code(words, halves))};"
    else:
        low, high = ("xz", "yw") if words.size == 4 else "xy"
        bits = f"{whole}(words.{low}) | ({whole}(words.{high}) << {half}(32u))"
        first = f"let words = {unit.apply('bitcast', words, Code(given.type, 'v'))};"
        body = f"{first} return bitcast<{wanted}>({bits});"
    return unit.helper("bitcast", wanted, body, v=given)


def whole_by_floor(unit: Unit, code: Code) -> Code | None:
    """Mesa rounds an f64 of 1.5 to 1, and leaves one over 2^24 as it is. Its `floor` is right."""
    (number,) = code.operands
    type_ = number.type
    if scalar_of(type_) != F64:
        return None
    body = f"let down = floor(v); let rest = v - down; let up = down + 1lf; let half = {type_}(0.5lf);"
    if code.operation == "round":
        up = "(rest > half) | ((rest == half) & (floor(down * half) != down * half))"
    else:
        up = f"(v < {type_}()) & (rest > {type_}())"
    result = f"select(down, up, {up})"
    if code.operation == "modf":
        result = f"{unit.spell(code.type)}(v - {result}, {result})"
    return unit.helper(code.operation, code.type, f"{body} return {result};", v=number)


def in_single_precision(unit: Unit, code: Code, origin: tree.Node | None) -> Code:
    """No GPU language has these for an f64. naga passes them on, and a driver may give any number."""
    if code.operation not in _TRANSCENDENTAL or scalar_of(code.type) != F64 or unit.target.language == "wgsl":
        return code
    file, line, _, _ = unit.program.source.locate((origin or unit.program.entry).start)
    message = (
        f"{file}:{line}: no GPU has `{code.operation}` of an f64, so it is computed in f32. "
        "Convert its argument to mean that, or apply the function to a float64 tensor for double precision."
    )
    warnings.warn_explicit(message, GpuWarning, file, line)
    narrow = with_scalar(code.type, F32)
    operands = dict(zip("xy", code.operands, strict=False))
    body = f"return {code.type}({code.operation}({', '.join(f'{narrow}({each})' for each in operands)}));"
    return unit.helper(code.operation, code.type, body, **operands)
