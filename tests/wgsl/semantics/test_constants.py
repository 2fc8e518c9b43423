"""Types and values of constant expressions, against the specification."""

import pytest

from metalwgsl.errors import CompileError
from metalwgsl.wgsl.semantics import MissingOverride, Semantics
from metalwgsl.wgsl.source import Source
from metalwgsl.wgsl.syntax.parser import parse


def declared(text, name="it", **overrides):
    source = Source(f"enable f16; {text}")
    semantics = Semantics(source, parse(source), overrides)
    declaration = semantics.module.by_name[name]
    return semantics.declared_type(declaration), lambda: semantics.declared_value(declaration)


@pytest.mark.parametrize(
    ("expression", "type_", "value"),
    [
        ("1 + 2", "abstract-int", 3),
        ("1 + 2.5", "abstract-float", 3.5),
        ("1 + 2u", "u32", 3),
        ("1f / 3", "f32", 0.3333333432674408),
        ("1h / 3", "f16", 0.333251953125),
        ("-7 / 2", "abstract-int", -3),
        ("(1 << 40) >> 38", "abstract-int", 4),
        ("0xFFFFFFFFu + 2", "u32", 1),
        ("u32(-1i)", "u32", 2**32 - 1),
        ("u32(4294967295)", "u32", 2**32 - 1),
        ("i32(-2147483648)", "i32", -(2**31)),
        ("i32(1e20)", "i32", 2**31 - 1),
        ("1lu << 63", "u64", 2**63),
        ("0.1lf", "f64", 0.1),
        ("false && 1 / 0 == 1", "bool", False),
        ("sqrt(4)", "abstract-float", 2.0),
        ("max(1, 2.5f)", "f32", 2.5),
        ("countOneBits(7)", "i32", 3),
        ("select(1, 2u, true)", "u32", 2),
        ("vec3(1, vec2(2.5, 3)).zyx", "vec3<abstract-float>", [3.0, 2.5, 1.0]),
        ("vec2()", "vec2<abstract-int>", [0, 0]),
        ("vec2u(vec2(1.9, -1))", "vec2u", [1, 0]),
        ("vec2(1, 2) < vec2(2)", "vec2<bool>", [True, False]),
        ("mat2x2(1, 2, 3, 4) * vec2f(1, 10)", "vec2f", [31.0, 42.0]),
        ("vec2f(1, 10) * mat2x2(1, 2, 3, 4)", "vec2f", [21.0, 43.0]),
        ("array(1, 2u)", "array<u32, 2>", [1, 2]),
        ("array(vec2(1, 2), vec2(3, 4))[1][0]", "abstract-int", 3),
        ("array<S, 2>()[1]", "S", [0.0, [0, 0]]),
        ("S(1, vec2(2, 3)).b.y", "u32", 3),
        ("frexp(6f).exp", "i32", 3),
        ("bitcast<f32>(0xBF800000)", "f32", -1.0),
        ("pack4x8unorm(vec4(0, 0.5, 1, 2))", "u32", 0xFFFF8000),
    ],
)
def test_type_and_value(expression, type_, value):
    found, evaluate = declared(f"const it = {expression}; struct S {{ a: f32, b: vec2u }}")
    assert (str(found), evaluate()) == (type_, value)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("9223372036854775807 + 1", "does not fit"),
        ("2147483648i", "does not fit in i32"),
        ("1u + -1", "does not fit in u32"),
        ("1 / 0", "zero"),
        ("1u << 32", "only 32 bits"),
        ("0x40000000i << 1", "does not fit"),
        ("i32(-2147483648) / -1", "overflows"),
        ("1e39f", "too large"),
        ("f16(70000)", "too large"),
        ("1.0 / 0.0", "infinity"),
        ("sqrt(-1)", "NaN"),
        ("clamp(1, 3, 2)", "low limit"),
        ("extractBits(1u, 30, 3)", "reach past"),
        ("array(1, 2)[2]", "out of bounds"),
    ],
)
def test_values_that_wgsl_forbids(expression, words):
    with pytest.raises(CompileError, match=words):
        declared(f"const it = {expression};")


def test_declarations_come_in_any_order_and_may_hide_predeclared_names():
    type_, _ = declared("alias it = array<f32, max>; alias f32 = vec2<u32>; const max = min(3, 4);")
    assert str(type_) == "array<vec2u, 3>"


def test_an_override_has_a_type_before_it_has_a_value():
    text = "override it = n * 2; override n: u32;"
    type_, evaluate = declared(text)
    assert str(type_) == "u32"
    with pytest.raises(MissingOverride) as caught:
        evaluate()
    assert caught.value.name == "n"
    assert declared(text, n=4)[1]() == 8


def test_a_default_that_is_replaced_is_not_evaluated():
    assert declared("override n = 0; override it = 8 / n;", it=3)[1]() == 3


def test_the_struct_layouts_of_the_specification():
    text = """struct A { u: f32, v: f32, w: vec2<f32>, @size(16) x: f32 }
        struct it { a: vec2<f32>, b: vec3<f32>, c: f32, d: f32, @align(16) e: A,
            f: vec3<f32>, g: array<A, 3>, h: i32 }"""
    struct, _ = declared(text)
    assert [member.offset for member in struct.members] == [0, 16, 28, 32, 48, 80, 96, 192]
    assert (struct.align, struct.size) == (16, 208)


def test_the_type_at_the_end_of_a_long_chain_of_lets_needs_no_recursion():
    source = Source("fn f(v0: vec2u) {" + "".join(f"let v{k + 1} = v{k}.yx;" for k in range(3000)) + "}")
    module = parse(source)
    last = module.by_name["f"].body.statements[-1]
    assert str(Semantics(source, module).type_of(last.initializer)) == "vec2u"
