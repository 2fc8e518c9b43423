"""An invalid program is a CompileError at its line, in words that name the cause."""

import pytest

import metalwgsl as mw
from tests.sources import shader

HEAD = "struct S { a: f32 } override size = 4; fn twice(v: f32) -> f32 { return 2 * v; } fn nothing() {}"
BINDINGS = "read x: array<f32>", "y: array<f32>", "count: atomic<u32>"

STATEMENTS = {
    "y[i] = i;": r"is f32, but this is u32\. Convert it with f32",
    "y[i] = x[i] * i;": "cannot be applied to f32 and u32",
    "y[i] = lenght(1.0);": "Did you mean `length`",
    "let total = 1.0; y[i] = totl;": "Did you mean `total`",
    "x[i] = 1;": "`x` is read-only",
    "let a = 1; a = 2;": "Only a `var`",
    "var v = vec3f(); v.xx = vec2f();": "names a component twice",
    "var v = vec2f(); y[i] = v.z;": "no component `z`",
    "var v = vec2f(); let p = &v.x;": "one component",
    "y[i] = S().b;": "no member `b`",
    "y[1.5] = 1;": "index must be",
    "var a: array<f32, 2>; a[2] = 1;": "out of bounds",
    "y[i]++;": "needs an integer",
    "var a = 1.0; a *= vec2f();": "gives vec2f",
    "atomicAdd(count, 1u);": "takes a pointer",
    "atomicAdd(&count, 1.5);": "cannot be called with",
    "let a = x;": "no fixed size",
    "_ = arrayLength(&count);": "runtime-sized",
    "if i { }": "a condition is bool",
    "y[i] = twice(i);": "`v` of `twice` is f32",
    "y[i] = twice();": "takes 1 argument",
    "y[i] = nothing();": "returns no value",
    "let max = 1; _ = max(1, 2);": "not a function",
    "abs(1);": "must be used",
    "_ = vec3f(1, 2);": "cannot be made from",
    "_ = array(1u, 2i);": "one type",
    "_ = -i;": "cannot be applied to u32",
    "_ = i << 1i;": "by a u32",
    "_ = *i;": "needs a pointer",
    "_ = bitcast<vec2u>(i);": "one size",
    "_ = f32;": "is a type",
    "const a = i;": "Declare it with `let`",
    "var a: array<f32>;": "runtime-sized",
    "var p = &y;": "cannot hold a pointer",
    "return 1;": "no return type",
    "switch i { case 1 {} }": "default",
    "switch i { case 1, 1 {} default {} }": "twice",
    "switch i { case i {} default {} }": "must be a constant",
    "switch 1.0 { default {} }": "i32",
    "const_assert 1 > 2;": "is false",
}
DECLARATIONS = {
    "fn f(a: bool) -> i32 { if a { return 1; } }": "without returning",
    "fn f() -> i32 { loop { break; } }": "without returning",
    "fn f() -> i32 { return; }": "must return",
    "fn f(a: array<f32>) {}": "Pass a pointer",
    "alias A = vec3<S>;": "where T is one of",
    "alias A = array<f32, 0>;": "at least 1",
    "alias A = array<f32, 2.5>;": "must be an integer",
    "alias A = array<array<f32>, 2>;": "no fixed size",
    "alias A = array<f32, 2000000000>;": "4 GiB",
    "alias A = f16;": "enable f16",
    "alias A = flaot;": "unknown type",
    "struct T { a: array<f32>, b: f32 }": "last member",
    "struct T { @align(12) a: f32 }": "power of two",
    "struct T { @align(4) a: vec4f }": "less than the 16 bytes",
    "struct T { @size(2) a: f32 }": "less than the 4 bytes",
    "const c = size;": "depends on an override",
    "var<private> a: array<f32, size>;": "var<workgroup>",
    "fn f() { @size(4) {} }": "a statement cannot have",
    "override o: vec2f;": "number or a bool",
    "var v: f32;": "needs an address space",
    "var<workgroup> v = 1;": "initial value",
    "var<private> v: atomic<u32>;": "holds an atomic",
    "@group(1) @binding(0) var<storage> v: bool;": "Use u32",
    "@group(1) @binding(0) var<storage, write> v: u32;": "read_write",
    "@group(1) @binding(0) var<uniform> v: array<vec2f, 2>;": "multiple of 16 bytes",
    "struct T { a: f32, b: S } @group(1) @binding(0) var<uniform> v: T;": "`b` in `v` starts at byte 4",
    "struct T { a: S, b: f32 } @group(1) @binding(0) var<uniform> v: T;": "follows the struct",
}


@pytest.mark.parametrize(("statement", "words"), STATEMENTS.items(), ids=STATEMENTS)
def test_invalid_statement(statement, words):
    with pytest.raises(mw.CompileError, match=words) as caught:
        mw.init("interpreter").compile(None, shader(f"\n{statement}\n", *BINDINGS, head=HEAD))
    assert caught.value.line == 7


@pytest.mark.parametrize(("declaration", "words"), DECLARATIONS.items(), ids=DECLARATIONS)
def test_invalid_declaration(declaration, words):
    with pytest.raises(mw.CompileError, match=words) as caught:
        mw.init("interpreter").compile(None, shader("", *BINDINGS, head=f"{HEAD}\n{declaration}"))
    assert caught.value.line == 2


def test_a_type_that_doubles_with_each_line_is_refused():
    structs = "".join(f"struct S{k + 1} {{ a: S{k}, b: S{k} }}" for k in range(25))
    with pytest.raises(mw.CompileError, match="members in all"):
        mw.reflect(shader("", head="struct S0 { a: f32 }" + structs))


def test_a_fixed_subgroup_size_is_unsupported_and_not_ignored():
    source = "enable subgroup_size_control; @compute @workgroup_size(32) @subgroup_size(32) fn main() {}"
    with pytest.raises(mw.UnsupportedError, match="cannot choose the size of a subgroup"):
        mw.Kernel(source, backend="interpreter")(1)
