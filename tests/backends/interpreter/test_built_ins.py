"""Each operator and built-in function, on the interpreter and on a driver."""

import re

import numpy as np
import pytest

import metalwgsl as mw
from metalwgsl.kernel.definition import define
from metalwgsl.wgsl.semantics.calls import BUILT_INS
from metalwgsl.wgsl.semantics.intrinsics import DERIVATIVES
from tests.backends.interpreter.random_programs import EDGES
from tests.sources import shader

COUNT = 256

# `a`, `b` and `c` are vec4u of arbitrary bits, `s` and `t` the same as vec4i, and `x`, `y` and `z` are vec4f
# between -4 and 4. Each expression is a scalar or a vector.
EXACT = """
a + b; a - b; a * b; a / b; a % b; s / t; s % t; -s; ~a; a << b; s >> b; a >> b; s < t; a >= b; s * t.x
a.x / b; abs(s); sign(s); min(s, t); max(a, b); clamp(s, min(s, t), t); dot(s, t); all(a > b); any(a == b)
select(a, b, s < t); select(a, b, s.x < 0); countOneBits(s); countLeadingZeros(s); countTrailingZeros(a)
firstLeadingBit(s); firstLeadingBit(a); firstTrailingBit(s); reverseBits(s)
extractBits(s, b.x % 40, c.x % 40); extractBits(a, b.x % 40, c.x % 40); insertBits(s, t, b.x % 40, c.x % 40)
dot4U8Packed(a.x, b.x); dot4I8Packed(a.x, b.x); pack4xI8(s); pack4xU8(a); pack4xI8Clamp(s); pack4xU8Clamp(a)
unpack4xI8(a.x); unpack4xU8(a.x); pack4x8snorm(x); pack4x8unorm(x); pack2x16snorm(x.xy); pack2x16unorm(x.xy)
pack2x16float(round(x.xy * 64) / 64); vec4i(x * 1e9); vec4u(x * 2e9); vec4i(x); vec4<bool>(trunc(x))
bitcast<vec4u>(x); floor(x); ceil(x); trunc(x); round(trunc(x * 2) / 2); sign(x); step(x, y); abs(x)
min(x, y); saturate(x); clamp(x, -abs(y), abs(z)); frexp(x).exp; frexp(x).fract; modf(x).whole; modf(x).fract
ldexp(x, s % 20)
"""
# The tolerance is the specification's loosest for these arguments: that of sin and cos.
APPROXIMATE = """
x / y; (x + 9) % 1.75; fract(x); fma(x, y, z); mix(x, y, z); mix(x, y, z.x); smoothstep(-abs(y), abs(z), x)
sin(x * 0.7); cos(x * 0.7); tan(x / 4); asin(x / 4); acos(x / 4); atan(x); atan2(x, y); degrees(x); radians(x)
sinh(x); cosh(x); tanh(x); asinh(x); acosh(abs(x) + 1); atanh(x / 5); exp(x); exp2(x); log(abs(x))
log2(abs(x)); pow(abs(x), y); sqrt(abs(x)); inverseSqrt(abs(x)); length(x); length(x.x); distance(x, y)
normalize(x); dot(x, y); cross(x.xyz, y.xyz); reflect(x, y); refract(normalize(x), normalize(y), abs(z.x))
faceForward(x, y, z); determinant(mat2x2(x.xy, y.xy)); determinant(mat3x3(x.xyz, y.xyz, z.xyz))
determinant(mat4x4(x, y, z, x.wzyx)); mat3x4(x, y, z) * z.xyz; z * mat3x4(x, y, z)
(mat2x4(x, y) * mat3x2(z.xy, z.zw, x.xy))[2]; transpose(mat3x4(x, y, z))[3]
(mat2x4(x, y) * z.x - mat2x4(y, z))[1]; vec4f(s); vec4f(a); unpack4x8snorm(a.x); unpack4x8unorm(a.x)
unpack2x16snorm(a.x); unpack2x16unorm(a.x); unpack2x16float(a.x & 0xB7FFB7FF); quantizeToF16(x) / 4
"""
WIDE = """
vec4u((vec4<u64>(a) * vec4<u64>(b)) >> vec4(29u)); vec4i(vec4<i64>(s) * 3li / vec4<i64>(t))
vec4u(vec4<u64>(s) % 1000000007lu); vec4<i64>(s) < vec4<i64>(a)
vec4f(vec4h(trunc(x * 4)) * vec4h(trunc(y * 4)) + 0.5h); vec4i(vec4h(trunc(x * 100)))
"""
DOUBLE = "vec4i(vec4<f64>(s) * 0.5lf + 0.25lf)"
# These run in a branch that only some lanes take.
SUBGROUP = """
subgroupAdd(a); subgroupMul(a | vec4(1u)); subgroupMin(s); subgroupMax(x); subgroupXor(s); subgroupOr(a & b)
subgroupAnd(a | b | c | vec4(i)); subgroupAll(s.x > 0 || i < 64); subgroupAny(s.x < 0 && i < 64)
subgroupInclusiveAdd(s)
subgroupExclusiveAdd(a); subgroupInclusiveMul(s.x); subgroupExclusiveMul(a.x); subgroupBallot(s.x < 0)
subgroupBroadcastFirst(a.x)
"""
SOME_LANES = "c.y % 3 != 0"
SHUFFLES = """
subgroupBroadcast(a, 3u); subgroupShuffle(x, b.x % 4); subgroupShuffleXor(s, 2u); quadBroadcast(a.x, 1u)
select(0u, subgroupShuffleUp(a.x, 1u), i % 4 > 0); select(0u, subgroupShuffleDown(a.x, 2u), i % 4 < 2)
quadSwapX(a); quadSwapY(a); quadSwapDiagonal(a)
"""


def listed(text):
    return [expression.strip() for expression in re.split("[;\n]", text.strip())]


def evaluate(backend, expressions, scalar, guard="true"):
    rng = np.random.default_rng(5)
    bits = np.where(
        rng.random((COUNT, 3, 4)) < 0.5,
        rng.choice(EDGES, (COUNT, 3, 4)),
        rng.integers(0, 2**32, (COUNT, 3, 4)),
    )
    operands = """let a = bits[i][0]; let b = bits[i][1]; let c = bits[i][2];
        let s = vec4i(a); let t = vec4i(b);
        let x = reals[i][0]; let y = reals[i][1]; let z = reals[i][2];"""
    bindings = "read bits: array<array<vec4u, 3>>", "read reals: array<array<vec4f, 3>>"
    head = "enable f16;" if any("vec4h" in each for each in expressions) else ""
    stores = ""
    for row, expression in enumerate(expressions):
        alone = shader(f"{operands} let result = {expression};", *bindings, head=head)
        stores += f"out[i][{row}] = {widened(expression, scalar, alone)};\n"
    output = f"out: array<array<vec4<{scalar}>, {len(expressions)}>>"
    source = shader(f"{operands} if {guard} {{\n{stores}}}", *bindings, output, size=64, head=head)
    out = np.zeros((COUNT, len(expressions), 4), {"u32": np.uint32, "f32": np.float32}[scalar])
    mw.Kernel(source, backend=backend)(COUNT, bits=bits, reals=rng.uniform(-4, 4, (COUNT, 3, 4)), out=out)
    return out


def widened(expression, scalar, source):
    """`expression` as a vec4 of `scalar`. A float becomes a u32 by its bits, once -0.0 is made 0.0."""
    program = define(source).program
    type_ = program.semantics.declared_type(program.entry.body.statements[-1])
    size, element = getattr(type_, "size", 1), str(getattr(type_, "scalar", type_))
    vector = f"vec4<{element}>({expression}{f', {element}()' * (4 - size)})"
    if (element, scalar) == ("f32", "u32"):
        return f"select(bitcast<vec4u>({vector}), vec4u(), {vector} == vec4f())"
    return f"vec4<{scalar}>({vector})"


def disagreements(native, text, scalar="u32", guard="true", interpreter="interpreter"):
    expressions = listed(text)
    ours, theirs = (evaluate(each, expressions, scalar, guard) for each in (interpreter, native))
    same = np.isclose(ours, theirs, rtol=2**-11, atol=2**-11) if scalar == "f32" else ours == theirs
    assert ours.any(axis=(0, 2)).all(), "an expression that is always zero tests nothing"
    return [expression for row, expression in enumerate(expressions) if not same[:, row].all()]


def test_exact_operations_match_the_driver_to_the_bit(native):
    assert disagreements(native, EXACT) == []


def test_float_functions_match_the_driver_within_their_accuracy(native):
    assert disagreements(native, APPROXIMATE, "f32") == []


def test_16_and_64_bit_arithmetic_matches_the_driver(native):
    assert disagreements(native, WIDE + DOUBLE * ("f64" in native.capabilities.features)) == []


@pytest.mark.parametrize(
    ("text", "guard"), [(SUBGROUP, SOME_LANES), (SHUFFLES, "true")], ids=["sums", "shuffles"]
)
def test_subgroup_operations_match_the_driver(native, text, guard):
    size = np.zeros((), np.uint32)
    mw.Kernel(shader("let count = subgroupAdd(1u); if i == 0 { size = count; }", "size: u32", size=64))(
        64, size=size
    )
    interpreter = mw.init("interpreter", adapter=f"subgroups of {size}")
    assert disagreements(native, text, guard=guard, interpreter=interpreter) == []


@pytest.mark.parametrize("size", [32, 64])
def test_the_subgroup_operations_test_something_at_the_sizes_of_gpus(size):
    interpreter = mw.init("interpreter", adapter=f"subgroups of {size}")
    results = evaluate(interpreter, listed(SUBGROUP), "u32", SOME_LANES)
    assert results.any(axis=(0, 2)).all()


def test_every_built_in_is_compared():
    compared = set(re.findall(r"\w+", EXACT + APPROXIMATE + SUBGROUP + SHUFFLES))
    # test_language.py checks subgroupElect against the specification.
    assert set(BUILT_INS) - compared == {*DERIVATIVES, "subgroupElect"}
